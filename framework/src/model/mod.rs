//! Language models: one conversation type, and a file for each wire format.

mod anthropic;
mod chat;
mod client;
mod failure;
mod http;
mod usage;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use client::Model;
pub use failure::ModelError;
pub use http::{http_client, is_loopback};
pub use usage::Usage;

/// Only ever appended to: providers refuse a reasoning block once anything before it has changed.
#[derive(Clone, Debug, Serialize)]
pub struct Conversation {
    pub system: String,
    pub messages: Vec<Message>,
    pub answer: AnswerForm,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum AnswerForm {
    /// JSON in this schema.
    Json { name: &'static str, schema: Value },
    /// Calls of this tool, then text.
    Tool { name: &'static str, description: &'static str, schema: Value },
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

/// Hosted providers refuse a schema with numeric or length bounds. Local servers enforce them, so they keep theirs.
fn without_bounds(schema: &Value) -> Value {
    let Some(fields) = schema.as_object() else { return schema.clone() };
    let is_bound = |key: &str| ["minimum", "maximum", "maxItems", "maxLength"].contains(&key);
    fields.iter().filter(|(key, _)| !is_bound(key)).map(|(key, value)| (key.clone(), without_bounds(value))).collect()
}
