//! Anthropic's Messages API.

use serde_json::{Value, json};

use super::usage::tokens;
use super::{AnswerForm, CUT_OFF, Conversation, Message, Reply, Stop, ToolCall, ToolResult, Usage, without_bounds};
use crate::config::ModelConfig;

/// Sampling settings, prefill and a forced tool are all left out: current models refuse them.
pub fn request(config: &ModelConfig, conversation: &Conversation) -> Value {
    let mut turns: Vec<(&str, Vec<Value>)> = Vec::new();
    for message in &conversation.messages {
        let (role, blocks) = match message {
            Message::User(text) => ("user", vec![json!({"type": "text", "text": text})]),
            Message::ToolResults(results) => ("user", results.iter().map(result_block).collect()),
            Message::Assistant(content) => ("assistant", content.as_array().cloned().unwrap_or_default()),
        };
        match turns.last_mut() {
            Some((last_role, earlier)) if *last_role == role => earlier.extend(blocks),
            // The model may end its turn with nothing, but an empty turn may not be sent back.
            _ if blocks.is_empty() => {}
            _ => turns.push((role, blocks)),
        }
    }
    let messages: Vec<Value> =
        turns.into_iter().map(|(role, content)| json!({"role": role, "content": content})).collect();
    let mut body = json!({"model": config.name, "max_tokens": config.max_tokens, "system": conversation.system, "messages": messages});
    match &conversation.answer {
        AnswerForm::Tool { name, description, schema } => {
            body["tools"] = json!([{"name": name, "description": description, "input_schema": schema}]);
            // Each round resends the last, so caching pays here. It would not for a single reply.
            body["cache_control"] = json!({"type": "ephemeral"});
        }
        AnswerForm::Json { schema, .. } if config.structured_output => {
            body["output_config"] = json!({"format": {"type": "json_schema", "schema": without_bounds(schema)}});
        }
        AnswerForm::Json { .. } => {}
    }
    body
}

fn result_block(result: &ToolResult) -> Value {
    json!({"type": "tool_result", "tool_use_id": result.call_id, "content": result.content, "is_error": result.is_error})
}

pub fn reply(body: &Value) -> Option<Reply> {
    let blocks = body["content"].as_array()?;
    let of_type = |kind: &'static str| blocks.iter().filter(move |block| block["type"] == kind);
    let string = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let call = |block: &Value| ToolCall {
        id: string(&block["id"]),
        name: string(&block["name"]),
        arguments: block["input"].to_string(),
    };
    let stop = match body["stop_reason"].as_str().unwrap_or("none given") {
        "end_turn" | "tool_use" | "stop_sequence" => Stop::Finished,
        "pause_turn" => Stop::Paused,
        "max_tokens" | "model_context_window_exceeded" => Stop::Unusable(CUT_OFF.to_owned()),
        "refusal" => Stop::Unusable("the model refused to answer".to_owned()),
        other => Stop::Unusable(format!("the reply did not finish normally (stop reason: {other})")),
    };
    let count = |name: &str| tokens(&body["usage"][name]);
    let (cache_read, cache_write) = (count("cache_read_input_tokens"), count("cache_creation_input_tokens"));
    let input = count("input_tokens") + cache_read + cache_write;
    Some(Reply {
        text: of_type("text").map(|block| string(&block["text"])).collect(),
        calls: of_type("tool_use").map(call).collect(),
        stop,
        usage: Usage { input, cache_read, cache_write, output: count("output_tokens"), ..Usage::default() },
        echo: body["content"].clone(),
        raw: body.clone(),
    })
}
