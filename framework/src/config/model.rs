//! `[model]`, `[[models]]` and `[analysis_model]`.

use std::time::Duration;

use anyhow::Result;
use reqwest::Url;
use serde::Deserialize;

use super::prices::list_price;
use super::source::{Source, Span, is_variable_name};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Provider {
    OpenaiCompatible,
    Openrouter,
    Anthropic,
    Openai,
    Bedrock,
    Command,
}

/// What signs a request to Bedrock where there is no API key. The last is optional.
pub const AWS_VARIABLES: [&str; 3] = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];

/// Dollars for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cached_input: Option<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ModelConfig {
    pub provider: Provider,
    pub name: String,
    pub base_url: Url,
    pub region: String,
    pub command: Option<String>,
    pub api_key_env: Option<String>,
    pub price: Option<Price>,
    /// The price is the user's own, so it counts even where the provider reports a cost.
    pub is_price_set: bool,
    pub max_tokens: u32,
    pub max_tokens_field: String,
    pub structured_output: bool,
    pub anthropic_version: String,
    pub timeout: Duration,
    pub retries: u32,
}

impl ModelConfig {
    /// Anthropic's models cache only what is marked, at a price for writing, whoever serves them.
    pub fn marks_cache(&self) -> bool {
        match self.provider {
            Provider::Anthropic => true,
            Provider::Bedrock | Provider::Openrouter => self.name.contains("anthropic"),
            _ => false,
        }
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelTable {
    provider: Option<Provider>,
    name: Option<String>,
    base_url: Option<String>,
    region: Option<String>,
    command: Option<String>,
    api_key_env: Option<String>,
    usd_per_million: Option<Price>,
    max_tokens: Option<u32>,
    max_tokens_field: Option<String>,
    structured_output: Option<bool>,
    anthropic_version: Option<String>,
    timeout: Option<Span>,
    retries: Option<u32>,
}

impl ModelTable {
    /// Fills the gaps from `main`. A key never follows to another server, nor a price to another model.
    pub fn or(self, main: &Self) -> Self {
        let provider = |table: &Self| table.provider.unwrap_or(Provider::OpenaiCompatible);
        if self.provider.is_some() && provider(&self) != provider(main) {
            return self;
        }
        let main = main.clone();
        let same_server = (self.base_url.is_none() || self.base_url == main.base_url)
            && (self.command.is_none() || self.command == main.command);
        let same_model = same_server && (self.name.is_none() || self.name == main.name);
        Self {
            provider: main.provider,
            name: self.name.or(main.name.filter(|_| self.command.is_none())),
            region: self.region.or(main.region),
            command: self.command.or(main.command),
            base_url: self.base_url.or(main.base_url),
            api_key_env: self.api_key_env.or(main.api_key_env.filter(|_| same_server)),
            usd_per_million: self.usd_per_million.or(main.usd_per_million.filter(|_| same_model)),
            max_tokens: self.max_tokens.or(main.max_tokens),
            max_tokens_field: self.max_tokens_field.or(main.max_tokens_field),
            structured_output: self.structured_output.or(main.structured_output),
            anthropic_version: self.anthropic_version.or(main.anthropic_version),
            timeout: self.timeout.or(main.timeout),
            retries: self.retries.or(main.retries),
        }
    }

    pub fn validate(self, table: &str, source: &Source) -> Result<ModelConfig> {
        let invalid = |key: &str, problem: &str| source.invalid(&format!("{table}.{key}"), problem);
        let provider = self.provider.unwrap_or(Provider::OpenaiCompatible);
        let region = self.region.or_else(|| {
            ["AWS_REGION", "AWS_DEFAULT_REGION"]
                .iter()
                .find_map(|name| std::env::var(name).ok().filter(|region| !region.is_empty()))
        });
        let region = region.unwrap_or_else(|| "us-east-1".to_owned());
        if provider == Provider::Bedrock && !region.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
            return Err(invalid("region", "(or AWS_REGION) must be a name such as \"us-east-1\""));
        }
        let program = self.command.as_deref().and_then(|command| {
            // In `python3 /opt/ask.py`, the script says more than the interpreter.
            let script = command.split_whitespace().take(2).filter(|word| word.starts_with('/')).last();
            script.or(command.split_whitespace().next())?.rsplit('/').next()
        });
        if program.is_some() != (provider == Provider::Command) {
            return Err(invalid("command", "and `provider = \"command\"` go together; set both or neither"));
        }
        let bedrock_url = format!("https://bedrock-runtime.{region}.amazonaws.com");
        let (usual_url, usual_key) = match provider {
            Provider::Openai => ("https://api.openai.com/v1", Some("OPENAI_API_KEY")),
            Provider::Bedrock => (bedrock_url.as_str(), Some("AWS_BEARER_TOKEN_BEDROCK")),
            Provider::OpenaiCompatible | Provider::Command => ("http://127.0.0.1:11434/v1", None),
            Provider::Openrouter => ("https://openrouter.ai/api/v1", Some("OPENROUTER_API_KEY")),
            Provider::Anthropic => ("https://api.anthropic.com", Some("ANTHROPIC_API_KEY")),
        };
        let name = self
            .name
            .or(program.map(str::to_owned))
            .filter(|name| !name.trim().is_empty())
            .ok_or_else(|| invalid("name", "is required"))?;
        let base_url = web_address(self.base_url.as_deref().unwrap_or(usual_url))
            .map_err(|problem| invalid("base_url", problem))?;
        if self.api_key_env.as_deref().is_some_and(|name| !is_variable_name(name)) {
            return Err(invalid("api_key_env", "must be the name of an environment variable, not the key itself"));
        }
        let is_price = |price: f64| price.is_finite() && price >= 0.0;
        if self
            .usd_per_million
            .is_some_and(|price| ![price.input, price.output].into_iter().chain(price.cached_input).all(is_price))
        {
            return Err(invalid("usd_per_million", "must hold prices of zero or more"));
        }
        let max_tokens_field = self.max_tokens_field.unwrap_or_else(|| "max_tokens".to_owned());
        if !["max_tokens", "max_completion_tokens"].contains(&max_tokens_field.as_str()) {
            return Err(invalid("max_tokens_field", "must be \"max_tokens\" or \"max_completion_tokens\""));
        }
        if self.max_tokens == Some(0) {
            return Err(invalid("max_tokens", "must be at least 1"));
        }
        Ok(ModelConfig {
            provider,
            base_url,
            region,
            command: self.command,
            api_key_env: self.api_key_env.or(usual_key.map(str::to_owned)),
            price: self.usd_per_million.or_else(|| list_price(&name)),
            is_price_set: self.usd_per_million.is_some(),
            name,
            max_tokens: self.max_tokens.unwrap_or(16_000),
            max_tokens_field,
            structured_output: self.structured_output.unwrap_or(true),
            anthropic_version: self.anthropic_version.unwrap_or_else(|| "2026-10-21".to_owned()),
            timeout: self.timeout.map_or(Duration::from_secs(600), |span| span.0),
            retries: self.retries.unwrap_or(5),
        })
    }
}

/// An HTTP or HTTPS address that is safe to show, because it carries no credentials.
pub fn web_address(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text.trim()).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let url = url.ok_or("must be an address that starts with http:// or https://")?;
    if url.password().is_some() || !url.username().is_empty() {
        return Err("must not hold credentials; keep them in an environment variable");
    }
    Ok(url)
}
