//! Chat Completions, as Ollama, llama.cpp, vLLM, Gemini and OpenRouter speak it.

use serde_json::{Value, json};

use super::usage::tokens;
use super::{
    AnswerForm, CUT_OFF, Conversation, Message, Reply, Stop, ToolCall, ToolResult, ToolSpec, Usage,
    add_common_settings, without_bounds,
};
use crate::config::{ModelConfig, Provider};
use crate::edit::find_json;

pub fn request(config: &ModelConfig, conversation: &Conversation) -> Value {
    let result_message =
        |result: &ToolResult| json!({"role": "tool", "tool_call_id": result.call_id, "content": result.content});
    let mut messages = vec![json!({"role": "system", "content": conversation.system})];
    for message in &conversation.messages {
        match message {
            Message::User(text) => messages.push(json!({"role": "user", "content": text})),
            Message::Assistant(echo) => messages.push(echo.clone()),
            Message::ToolResults(results) => messages.extend(results.iter().map(result_message)),
        }
    }
    if let Some(opening) = conversation.cacheable_opening() {
        if config.is_claude() {
            messages[1]["content"] = super::anthropic::marked_for_cache(conversation, opening).into();
        } else if config.takes_cache_breakpoint() {
            messages[1]["content"] = super::responses::with_breakpoint(opening, "text");
        }
    }
    let mut body = json!({"model": config.name, "messages": messages, &config.max_tokens_field: config.max_tokens});
    match &conversation.answer {
        AnswerForm::Tools(tools) => {
            let spec = |ToolSpec { name, description, schema }: &_| json!({"type": "function", "function": {"name": name, "description": description, "parameters": schema}});
            body["tools"] = tools.iter().map(spec).collect();
            if config.is_claude() {
                body["cache_control"] = conversation.cache_mark("ephemeral");
            }
        }
        AnswerForm::Json { name, schema } if config.structured_output => {
            let schema = if config.provider == Provider::Openrouter { without_bounds(schema) } else { schema.clone() };
            body["response_format"] =
                json!({"type": "json_schema", "json_schema": {"name": name, "schema": schema, "strict": true}});
        }
        AnswerForm::Json { .. } => {}
    }
    add_common_settings(&mut body, config);
    if config.stream {
        body["stream_options"] = json!({"include_usage": true});
    }
    if let Some(effort) = config.reasoning_effort {
        match config.provider {
            Provider::Openrouter => body["reasoning"]["effort"] = json!(effort),
            _ => body["reasoning_effort"] = json!(effort),
        }
    }
    body
}

/// Reads a response. `turn` tells apart the ids made up for calls that came without one.
pub fn reply(config: &ModelConfig, body: &Value, turn: usize) -> Option<Reply> {
    let choice = &body["choices"][0];
    let mut echo = Some(choice["message"].clone()).filter(Value::is_object)?;
    let text = match &echo["content"] {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        content => content.as_str().unwrap_or_default().to_owned(),
    };
    let mut calls = Vec::new();
    for (index, call) in echo.get_mut("tool_calls").and_then(Value::as_array_mut).into_iter().flatten().enumerate() {
        calls.push(take_call(call, format!("call_{turn}_{index}"))?);
    }
    // Servers send these gaps, and refuse to take them back.
    echo["role"] = json!("assistant");
    if calls.is_empty() {
        echo.as_object_mut()?.retain(|key, value| key != "tool_calls" || value.is_null());
        if echo["content"].is_null() {
            echo["content"] = json!("");
        }
    }

    let stop = match (echo["refusal"].as_str().filter(|words| !words.is_empty()), choice["finish_reason"].as_str()) {
        (Some(words), _) => Stop::Unusable(format!("the model refused to answer: {words}")),
        (_, Some("length" | "max_tokens" | "model_length")) => Stop::Unusable(CUT_OFF.to_owned()),
        (_, Some(reason)) if reason.starts_with("content_filter") || ["error", "abort"].contains(&reason) => {
            Stop::Unusable(format!("the reply did not finish normally (finish reason: {reason})"))
        }
        _ => Stop::Finished,
    };
    Some(Reply {
        text,
        calls,
        stop,
        usage: usage(&body["usage"], config.provider == Provider::Openrouter),
        echo,
        raw: body.clone(),
    })
}

/// Reads a call, and leaves it in a form that the server will accept back. Invalid arguments in the history would
/// make it refuse every later turn.
fn take_call(call: &mut Value, spare_id: String) -> Option<ToolCall> {
    let id = call["id"].as_str().filter(|id| !id.is_empty()).map_or(spare_id, str::to_owned);
    call.as_object_mut()?.insert("id".to_owned(), json!(id));
    let function = call.get_mut("function").filter(|function| function.is_object())?;
    let arguments = function["arguments"].as_str().map_or_else(|| function["arguments"].to_string(), str::to_owned);
    let is_valid = serde_json::from_str::<Value>(&arguments).is_ok_and(|value| value.is_object());
    let readable = || find_json(&arguments, Value::is_object).unwrap_or_else(|_| json!({})).to_string();
    function["arguments"] = json!(if is_valid { arguments.clone() } else { readable() });
    Some(ToolCall { id, name: function["name"].as_str().unwrap_or_default().to_owned(), arguments })
}

pub fn usage(usage: &Value, is_openrouter: bool) -> Usage {
    // With the user's own key, OpenRouter's `cost` is only its fee.
    let upstream =
        if usage["is_byok"] == true { usage["cost_details"]["upstream_inference_cost"].as_f64() } else { Some(0.0) };
    let billed = usage["cost"].as_f64().zip(upstream).map(|(fee, upstream)| fee + upstream);
    let input = tokens(&usage["prompt_tokens"]);
    Usage {
        input,
        cache_read: tokens(&usage["prompt_tokens_details"]["cached_tokens"]),
        cache_write: tokens(&usage["prompt_tokens_details"]["cache_write_tokens"]),
        // Some servers count reasoning only in the total.
        output: tokens(&usage["completion_tokens"]).max(tokens(&usage["total_tokens"]).saturating_sub(input)),
        billed_usd: billed.filter(|&usd| usd >= 0.0 && is_openrouter),
        ..Usage::default()
    }
}
