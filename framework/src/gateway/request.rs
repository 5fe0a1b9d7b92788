//! Reads a request, and holds a bot's to what it may ask for.

use serde_json::{Value, json};

use super::endpoint::{Api, Endpoint};
use crate::config::{ModelConfig, Provider};
use crate::text;

const LIMIT_FIELDS: [&str; 3] = ["max_tokens", "max_completion_tokens", "max_output_tokens"];
/// An agent asks for far more than it uses, so only this much is put down for its reply.
const USUAL_AGENT_REPLY: u64 = 4000;
/// Each would reach another model or another server, run on after the call, or cost more than its tokens' price.
#[rustfmt::skip]
const REFUSED_FIELDS: &[&str] = &[
    "models", "fallbacks", "preset", "prompt", "mcp_servers", "plugins", "web_search_options", "container",
    "background", "previous_response_id", "conversation", "service_tier", "speed",
];

pub(super) struct Request {
    pub body: Vec<u8>,
    pub model: String,
    /// The tokens to put down for its reply.
    pub reply_tokens: u64,
    /// We asked for an event with the counts, which the caller does not expect.
    pub hides_counts: bool,
}

impl Request {
    /// The error tells the caller what to change.
    pub fn read(bytes: &[u8], endpoint: &Endpoint, only: Option<&ModelConfig>) -> Result<Self, String> {
        let body = serde_json::from_slice::<Value>(bytes).ok().filter(Value::is_object);
        let mut body = body.ok_or("the request must be a JSON object")?;
        let model = endpoint.model.as_deref().or(body["model"].as_str()).unwrap_or_default().to_owned();
        let reply_tokens = match only {
            Some(allowed) => check(&body, &model, allowed).map(|()| limit_reply(&mut body, endpoint, allowed))?,
            None => USUAL_AGENT_REPLY,
        };
        let hides_counts =
            endpoint.api == Api::Chat && body["stream"] == true && body["stream_options"]["include_usage"] != true;
        if hides_counts {
            body["stream_options"] = json!({"include_usage": true});
        }
        // A bot's is written anew, so that the provider reads just what was checked, even where a field came twice.
        let body = if only.is_some() || hides_counts { body.to_string().into_bytes() } else { bytes.to_vec() };
        Ok(Self { body, model, reply_tokens, hides_counts })
    }
}

fn check(body: &Value, model: &str, allowed: &ModelConfig) -> Result<(), String> {
    let is_set = |field: &&&str| !matches!(body[**field], Value::Null | Value::Bool(false));
    let is_hosted = |tool: &Value| tool["type"].as_str().is_some_and(|kind| !["function", "custom"].contains(&kind));
    if model != allowed.name {
        Err(format!("this game may call only `{}`, and not `{}`", allowed.name, text::one_line(model, 100)))
    } else if let Some(field) = REFUSED_FIELDS.iter().find(is_set) {
        Err(format!("a game may not use `{field}`; leave it out"))
    } else if !body["n"].is_null() && body["n"] != 1 {
        Err("a game may ask for one reply a call; leave `n` out".to_owned())
    } else if body["tools"].as_array().is_some_and(|tools| tools.iter().any(is_hosted)) {
        Err("a game may offer the model only its own functions, and no tool that the provider runs".to_owned())
    } else if has_link(&body["messages"]) || has_link(&body["input"]) {
        Err("a game may not have the provider fetch an address; send the image or the file itself".to_owned())
    } else {
        Ok(())
    }
}

/// An address could carry a secret out, by way of the provider.
fn has_link(value: &Value) -> bool {
    let is_link = |(key, field): (&String, &Value)| {
        (key.ends_with("url") || key == "file_data")
            && field.as_str().is_some_and(|address| !address.starts_with("data:"))
    };
    match value {
        Value::Array(items) => items.iter().any(has_link),
        // The arguments of the bot's own tool are only text to the provider.
        Value::Object(fields) if value["type"] != "tool_use" => {
            fields.iter().any(is_link) || fields.values().any(has_link)
        }
        _ => false,
    }
}

/// Sees that the request has a limit, which is no higher than the model's `max_tokens`, and returns it.
fn limit_reply(body: &mut Value, endpoint: &Endpoint, model: &ModelConfig) -> u64 {
    let asked = LIMIT_FIELDS.iter().find_map(|field| body[field].as_u64().filter(|&tokens| tokens > 0));
    let limit = asked.map_or(model.least_max_tokens.into(), |tokens| tokens.min(model.max_tokens.into()));
    let usual = match endpoint.api {
        _ if endpoint.is_free || endpoint.url.path().ends_with("/compact") => return limit,
        Api::Responses => "max_output_tokens",
        Api::Chat if model.provider == Provider::Openai || !body["max_completion_tokens"].is_null() => {
            "max_completion_tokens"
        }
        Api::Chat => &model.max_tokens_field,
        Api::Messages | Api::Gemini => "max_tokens",
    };
    if let Some(fields) = body.as_object_mut() {
        fields.retain(|field, _| !LIMIT_FIELDS.contains(&field.as_str()));
    }
    body[usual] = json!(limit);
    limit
}
