//! Language models: one conversation type, and a file for each wire format.

mod anthropic;
mod bedrock;
mod chat;
mod client;
mod command;
mod complaint;
mod failure;
mod fallback;
mod headers;
mod http;
mod responses;
mod sigv4;
mod stream;
mod usage;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use anthropic::usage as anthropic_usage;
pub use chat::usage as chat_usage;
pub use client::Model;
pub use complaint::{Complaint, is_error_message};
pub use failure::{ModelError, error_in, error_in_stream};
pub use headers::{headers, secret_in, secret_value};
pub use http::{http_client, is_loopback};
pub use responses::usage as responses_usage;
pub use usage::{Usage, tokens};

use crate::config::ModelConfig;
use crate::edit::LONE_SURROGATE;
use crate::text;

/// What is sent to a model. It is only ever appended to: providers refuse reasoning once anything before it has changed.
#[derive(Clone, Debug, Serialize)]
pub struct Conversation {
    pub system: String,
    pub messages: Vec<Message>,
    pub answer: AnswerForm,
    /// How much of the first message the next conversation is likely to start with too.
    pub stable_bytes: usize,
    /// Whether Claude is asked to keep its cache for an hour, and not for five minutes.
    pub long_cache: bool,
}

impl Conversation {
    /// What marks the end of a cached prefix for Claude. `kind` is the provider's word for it.
    fn cache_mark(&self, kind: &str) -> Value {
        if self.long_cache { json!({"type": kind, "ttl": "1h"}) } else { json!({"type": kind}) }
    }

    /// The first message, split where a cache should end. None where the stable part is too short for any provider's.
    fn cacheable_opening(&self) -> Option<(&str, &str)> {
        const SHORTEST_CACHED_BYTES: usize = 4096;
        let Message::User(opening) = self.messages.first()? else { return None };
        opening
            .split_at_checked(self.stable_bytes)
            .filter(|(stable, rest)| stable.len() >= SHORTEST_CACHED_BYTES && !rest.is_empty())
    }

    /// The messages as turns of content blocks that alternate between user and assistant.
    fn turns(&self, text: impl Fn(&str) -> Value, result: impl Fn(&ToolResult) -> Value) -> Vec<Value> {
        let mut turns: Vec<(&str, Vec<Value>)> = Vec::new();
        for message in &self.messages {
            let (role, blocks) = match message {
                Message::User(words) => ("user", vec![text(words)]),
                Message::ToolResults(results) => ("user", results.iter().map(&result).collect()),
                Message::Assistant(content) => ("assistant", content.as_array().cloned().unwrap_or_default()),
            };
            match turns.last_mut() {
                Some((last_role, earlier)) if *last_role == role => earlier.extend(blocks),
                // The model may end its turn with nothing, but an empty turn may not be sent back.
                _ if blocks.is_empty() => {}
                _ => turns.push((role, blocks)),
            }
        }
        turns.into_iter().map(|(role, content)| json!({"role": role, "content": content})).collect()
    }
}

/// Adds the settings that every wire format but Bedrock's spells alike.
fn add_common_settings(body: &mut Value, config: &ModelConfig) {
    config.stream.then(|| body["stream"] = json!(true));
    config.temperature.inspect(|temperature| body["temperature"] = json!(temperature));
}

/// Puts `blocks` in place of the first block of the first turn.
fn replace_opening(turns: &mut [Value], blocks: Vec<Value>) {
    if let Some(content) = turns.first_mut().and_then(|turn| turn["content"].as_array_mut()) {
        content.splice(..1, blocks);
    }
}

/// Merges `extra` into `body`, tables key by key. Any other value takes the place of what was there.
fn merge(body: &mut Value, extra: &Value) {
    match (body, extra) {
        (Value::Object(fields), Value::Object(extra)) => {
            extra.iter().for_each(|(key, value)| merge(fields.entry(key).or_insert(Value::Null), value));
        }
        (body, extra) => *body = extra.clone(),
    }
}

/// Parses a response. Null where it is not JSON.
fn parse_json(json: &str) -> Value {
    serde_json::from_str(&text::replace_lone_surrogates(json, LONE_SURROGATE)).unwrap_or(Value::Null)
}

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum AnswerForm {
    /// JSON in this schema.
    Json { name: &'static str, schema: Value },
    /// Calls of these tools, then text.
    Tools(Vec<ToolSpec>),
}

#[derive(Clone, Debug, Serialize)]
pub struct ToolSpec {
    pub name: &'static str,
    pub description: &'static str,
    pub schema: Value,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    User(String),
    /// In the provider's own form, whole, with fields that mean nothing here (signatures, reasoning).
    Assistant(Value),
    ToolResults(Vec<ToolResult>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolResult {
    pub call_id: String,
    pub content: String,
    pub is_error: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// As sent, and possibly not JSON.
    pub arguments: String,
}

impl ToolCall {
    fn new(id: &Value, name: &Value, arguments: String) -> Self {
        Self { id: string(id), name: string(name), arguments }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    Finished,
    /// The provider asks for the reply to be sent back, so that the model can go on.
    Paused,
    /// Nothing in the reply may be used, for this reason.
    Unusable(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub stop: Stop,
    pub usage: Usage,
    /// What to put in the conversation.
    pub echo: Value,
    /// The response as received, for the trace.
    pub raw: Value,
}

const CUT_OFF: &str = "the reply was cut off at the token limit (raise `max_tokens`, or the server's context length)";

/// The schema without its numeric and length bounds, which hosted providers refuse. Local servers enforce them.
fn without_bounds(schema: &Value) -> Value {
    let Some(fields) = schema.as_object() else { return schema.clone() };
    let is_bound = |key: &str| ["minimum", "maximum", "maxItems", "maxLength"].contains(&key);
    fields.iter().filter(|(key, _)| !is_bound(key)).map(|(key, value)| (key.clone(), without_bounds(value))).collect()
}
