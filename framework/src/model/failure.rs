//! Sorts a provider's errors by what can be done about them.

use std::time::Duration;

use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::config::{ModelConfig, Provider};
use crate::domain::Fault;
use crate::text;

const BILLING_ADVICE: &str = "This is a billing or spend limit; add credit or raise it, then run again";
const LENGTH_ADVICE: &str = "Lower `max_tokens` or the sizes in [prompt], or raise the server's context length";

#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    /// Pacing, an overload or an outage.
    #[error("{message}")]
    Passing { message: String, wait: Option<Duration>, may_be_billed: bool },
    /// Billing, a bad key or a wrong address: every request would get the same answer.
    #[error("{0}")]
    Lasting(String),
    /// Something about this request, such as its length.
    #[error("{0}")]
    Refused(String),
}

impl ModelError {
    /// The model may have done its work, but no reply came of it.
    pub(super) fn lost(message: String) -> Self {
        Self::Passing { message, wait: None, may_be_billed: true }
    }
}

impl From<ModelError> for Fault {
    fn from(error: ModelError) -> Self {
        match error {
            ModelError::Passing { message, .. } => Self::Transient(message),
            ModelError::Lasting(message) => Self::NeedsPerson(message),
            ModelError::Refused(message) => Self::DeadEnd(message),
        }
    }
}

/// The error in a response, if it is one. OpenRouter reports some with status 200.
pub fn error_in(config: &ModelConfig, status: u16, headers: &HeaderMap, body: &Value, raw: &str) -> Option<ModelError> {
    // Gemini wraps its error in a list.
    let error =
        [&body["error"], &body["choices"][0]["error"], &body[0]["error"]].into_iter().find(|error| !error.is_null());
    let status = match (status, error) {
        (200..300, None) => return None,
        (200..300, Some(error)) => error["code"].as_u64().and_then(|code| u16::try_from(code).ok()).unwrap_or(502),
        _ => status,
    };
    let error = error.unwrap_or(&Value::Null);
    let words = error["message"].as_str().or(error.as_str()).or(body["message"].as_str()).unwrap_or(raw);
    let said = format!("the model's server answered {status}: {}", text::one_line(words, 400));
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    let wait = header("retry-after").and_then(retry_after);

    if is_billing(config, status, error, words, wait) {
        return Some(ModelError::Lasting(format!("{said}. {BILLING_ADVICE}")));
    }
    let is_passing =
        header("x-should-retry").map_or(matches!(status, 408 | 409 | 424 | 429 | 500..), |advice| advice == "true");
    Some(if is_passing && error["type"] != "exceed_context_size_error" {
        ModelError::Passing { message: said, wait, may_be_billed: false }
    } else {
        let kind = if matches!(status, 400 | 408..) { ModelError::Refused } else { ModelError::Lasting };
        kind(format!("{said}. {}", next_step(config, status, &format!("{words} {}", error["type"]))))
    })
}

/// The error in one event of a stream, if it is one.
pub fn error_in_stream(config: &ModelConfig, event: &Value) -> Option<ModelError> {
    let nested = [&event["error"], &event["choices"][0]["error"], &event["response"]["error"]];
    let is_error = event["type"] == "error" || event["type"] == "response.failed";
    let error = nested.into_iter().find(|error| !error.is_null()).or(is_error.then_some(event))?;
    let words = error["message"].as_str().map_or_else(|| error.to_string(), str::to_owned);
    let said = format!("the model's stream ended in an error: {}", text::one_line(&words, 400));
    // Some services open the stream before they look at the account or the prompt, and waiting mends neither.
    Some(if error["code"] == 402 || is_billing(config, 200, error, &words, None) {
        ModelError::Lasting(format!("{said}. {BILLING_ADVICE}"))
    } else if error["code"] == "context_length_exceeded" || error["type"] == "exceed_context_size_error" {
        ModelError::Refused(format!("{said}. {LENGTH_ADVICE}"))
    } else {
        ModelError::lost(said)
    })
}

fn is_billing(config: &ModelConfig, status: u16, error: &Value, words: &str, wait: Option<Duration>) -> bool {
    let codes = format!("{} {} {}", error["type"], error["code"], error["details"]["error_code"]);
    let has_code =
        ["insufficient_quota", "spend_limit", "credit_balance", "billing"].iter().any(|code| codes.contains(code));
    let has_words =
        ["credit balance", "usage limit", "spend limit"].iter().any(|phrase| words.to_lowercase().contains(phrase));
    // Anthropic's pacing errors say how long to wait, and its tier cap does not.
    let is_tier_cap = config.provider == Provider::Anthropic && status == 429 && wait.is_none();
    status == 402 || has_code || (status == 400 && has_words) || is_tier_cap
}

fn next_step(config: &ModelConfig, status: u16, words: &str) -> String {
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| words.to_lowercase().contains(phrase));
    // Only at the start of a word, since gateways often speak of their upstream.
    let mentions_streams =
        words.to_lowercase().split(|c: char| !c.is_alphabetic()).any(|word| word.starts_with("stream"));
    let variables = config.key_variables().collect::<Vec<_>>().join(" and ");
    match status {
        401 | 403 if config.provider == Provider::Bedrock => {
            "Check the AWS credentials, `region`, and that the account may use this model"
        }
        401 | 403 if variables.is_empty() => "Set `api_key_env` to the variable that holds the key",
        401 | 403 => return format!("Check the key in {variables}"),
        404 | 300..=399 => "Check the model's `name` and `base_url`",
        _ if config.stream && mentions_streams => "Set `stream = false`",
        _ if mentions(&["maximum tokens you requested"]) => "Lower `max_tokens`",
        _ if config.temperature.is_some() && mentions(&["temperature"]) => "Remove `temperature`",
        _ if config.reasoning_effort.is_some() && mentions(&["effort"]) => "Change or remove `reasoning_effort`",
        _ if mentions(&["tool-call-parser"]) => "Start vLLM with those flags, or set `mode = \"json\"`",
        _ if mentions(&["max_completion_tokens"]) => "Set `max_tokens_field = \"max_completion_tokens\"`",
        _ if status == 413 || mentions(&["context", "too long"]) => LENGTH_ADVICE,
        _ if config.structured_output
            && mentions(&["response_format", "json_schema", "output_config", "outputconfig"]) =>
        {
            "Set `structured_output = false`"
        }
        _ if config.reasoning_effort.is_some() && mentions(&["outputconfig"]) => "Remove `reasoning_effort`",
        _ if mentions(&["tool"]) => "If this model has no tools, set `mode = \"json\"` or `mode = \"constants\"`",
        _ => "Check the [model] settings",
    }
    .to_owned()
}

/// Seconds, or an HTTP date.
fn retry_after(value: &str) -> Option<Duration> {
    let until = |date| {
        Some(jiff::fmt::rfc2822::parse(date).ok()?.timestamp().duration_since(jiff::Timestamp::now()).as_secs_f64())
    };
    Duration::try_from_secs_f64(value.trim().parse().ok().or_else(|| until(value))?.max(0.0)).ok()
}
