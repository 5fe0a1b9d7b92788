//! Anthropic's Messages API.

use serde_json::{Value, json};

use super::usage::tokens;
use super::{
    AnswerForm, CUT_OFF, Conversation, Reply, Stop, ToolCall, ToolResult, ToolSpec, Usage, add_common_settings,
    replace_opening, string, without_bounds,
};
use crate::config::ModelConfig;

/// The request's body. Prefill and a forced tool are left out: current models refuse them.
pub fn request(config: &ModelConfig, conversation: &Conversation) -> Value {
    let mut messages = conversation.turns(|text| json!({"type": "text", "text": text}), result_block);
    if let Some(opening) = conversation.cacheable_opening() {
        replace_opening(&mut messages, marked_for_cache(conversation, opening));
    }
    let mut body = json!({"model": config.name, "max_tokens": config.max_tokens, "system": conversation.system, "messages": messages});
    match &conversation.answer {
        AnswerForm::Tools(tools) => {
            let spec = |ToolSpec { name, description, schema }: &_| json!({"name": name, "description": description, "input_schema": schema});
            body["tools"] = tools.iter().map(spec).collect();
            // Each round resends the last, so here the whole conversation is worth caching.
            body["cache_control"] = conversation.cache_mark("ephemeral");
        }
        AnswerForm::Json { schema, .. } if config.structured_output => {
            body["output_config"] = json!({"format": {"type": "json_schema", "schema": without_bounds(schema)}});
        }
        AnswerForm::Json { .. } => {}
    }
    add_common_settings(&mut body, config);
    if let Some(effort) = config.reasoning_effort {
        body["output_config"]["effort"] = json!(effort);
    }
    body
}

pub fn marked_for_cache(conversation: &Conversation, (stable, rest): (&str, &str)) -> Vec<Value> {
    vec![
        json!({"type": "text", "text": stable, "cache_control": conversation.cache_mark("ephemeral")}),
        json!({"type": "text", "text": rest}),
    ]
}

fn result_block(result: &ToolResult) -> Value {
    json!({"type": "tool_result", "tool_use_id": result.call_id, "content": result.content, "is_error": result.is_error})
}

pub fn reply(body: &Value) -> Option<Reply> {
    let blocks = body["content"].as_array()?;
    let of_type = |kind: &'static str| blocks.iter().filter(move |block| block["type"] == kind);
    let call = |block: &Value| ToolCall::new(&block["id"], &block["name"], block["input"].to_string());
    let stop = match body["stop_reason"].as_str().unwrap_or("none given") {
        "end_turn" | "tool_use" | "stop_sequence" => Stop::Finished,
        "pause_turn" => Stop::Paused,
        "max_tokens" | "model_context_window_exceeded" => Stop::Unusable(CUT_OFF.to_owned()),
        "refusal" => Stop::Unusable("the model refused to answer".to_owned()),
        other => Stop::Unusable(format!("the reply did not finish normally (stop reason: {other})")),
    };
    Some(Reply {
        text: of_type("text").map(|block| string(&block["text"])).collect(),
        calls: of_type("tool_use").map(call).collect(),
        stop,
        usage: usage(&body["usage"]),
        echo: body["content"].clone(),
        raw: body.clone(),
    })
}

pub fn usage(usage: &Value) -> Usage {
    let count = |name: &str| tokens(&usage[name]);
    let (cache_read, cache_write) = (count("cache_read_input_tokens"), count("cache_creation_input_tokens"));
    let (input, output) = (count("input_tokens") + cache_read + cache_write, count("output_tokens"));
    let long_cache = tokens(&usage["cache_creation"]["ephemeral_1h_input_tokens"]) > 0;
    Usage { input, cache_read, cache_write, long_cache, output, ..Usage::default() }
}
