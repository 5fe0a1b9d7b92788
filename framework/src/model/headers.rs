//! The headers that every request to a model carries, and the keys in them.

use anyhow::Result;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};

use crate::config::{Header, ModelConfig, Provider};
use crate::domain::Fault;

/// The headers for this model. A request that `is_signed` needs no key.
pub fn headers(config: &ModelConfig, is_signed: bool) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    let is_anthropic = config.provider == Provider::Anthropic;
    if is_anthropic {
        let wrong = |_| misconfigured("`anthropic_version` must be a date such as 2023-06-01");
        headers.insert("anthropic-version", config.anthropic_version.parse().map_err(wrong)?);
    }
    if let Some(variable) = config.api_key_env.as_deref().filter(|_| !is_signed) {
        let otherwise =
            if config.provider == Provider::Bedrock { ", or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY" } else { "" };
        let advice = format!("export the key for {} in it{otherwise}", config.name);
        let (name, prefix) = if is_anthropic { ("x-api-key".parse()?, "") } else { (AUTHORIZATION, "Bearer ") };
        headers.insert(name, secret_value(variable, prefix, &advice)?);
    }
    for (name, header) in &config.headers {
        let value = match header {
            Header::Fixed(value) => value.clone(),
            Header::Secret(variable) => {
                secret_value(variable, "", &format!("export the `{name}` header for {} in it", config.name))?
            }
        };
        headers.insert(name, value);
    }
    Ok(headers)
}

pub fn secret_value(variable: &str, prefix: &str, advice: &str) -> Result<HeaderValue> {
    let secret = secret_in(variable).ok_or_else(|| misconfigured(format!("{variable} is not set; {advice}")))?;
    let mut value = HeaderValue::from_str(&format!("{prefix}{secret}"))
        .map_err(|_| misconfigured(format!("{variable} holds characters that no key has; set it again")))?;
    value.set_sensitive(true);
    Ok(value)
}

fn misconfigured(message: impl Into<String>) -> anyhow::Error {
    Fault::Usage(message.into()).blame_model()
}

pub fn secret_in(variable: &str) -> Option<String> {
    std::env::var(variable).ok().map(|secret| secret.trim().to_owned()).filter(|secret| !secret.is_empty())
}
