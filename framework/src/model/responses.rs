//! OpenAI's Responses API, with nothing stored on its side.

use serde_json::{Value, json};

use super::usage::tokens;
use super::{
    AnswerForm, CUT_OFF, Conversation, Message, Reply, Stop, ToolCall, ToolResult, ToolSpec, Usage,
    add_common_settings, string, without_bounds,
};
use crate::config::ModelConfig;
use crate::text;

pub fn request(config: &ModelConfig, conversation: &Conversation) -> Value {
    let result_item = |result: &ToolResult| json!({"type": "function_call_output", "call_id": result.call_id, "output": result.content});
    let mut input = Vec::new();
    for message in &conversation.messages {
        match message {
            Message::User(text) => input.push(json!({"role": "user", "content": text})),
            Message::Assistant(items) => input.extend(items.as_array().into_iter().flatten().cloned()),
            Message::ToolResults(results) => input.extend(results.iter().map(result_item)),
        }
    }
    if let Some(opening) = conversation.cacheable_opening().filter(|_| config.takes_cache_breakpoint()) {
        input[0]["content"] = with_breakpoint(opening, "input_text");
    }
    let mut body = json!({
        "model": config.name,
        "instructions": conversation.system,
        "input": input,
        "max_output_tokens": config.max_tokens,
        "store": false,
        // Requests with one key go to the same cache.
        "prompt_cache_key": text::fingerprint(conversation.system.as_bytes()),
    });
    match &conversation.answer {
        AnswerForm::Tools(tools) => body["tools"] = tools.iter().map(|tool| function(config, tool)).collect(),
        AnswerForm::Json { name, schema } if config.structured_output => {
            body["text"] = json!({"format": {"type": "json_schema", "name": name, "schema": without_bounds(schema), "strict": true}});
        }
        AnswerForm::Json { .. } => {}
    }
    add_common_settings(&mut body, config);
    if let Some(effort) = config.reasoning_effort {
        body["reasoning"]["effort"] = json!(effort);
    }
    // Any other model answers this with an error.
    if config.is_reasoning_model() {
        body["include"] = json!(["reasoning.encrypted_content"]);
    }
    body
}

/// Two parts of this `kind`, with the end of the cached prefix between them.
pub fn with_breakpoint((stable, rest): (&str, &str), kind: &str) -> Value {
    json!([{"type": kind, "text": stable, "prompt_cache_breakpoint": {"mode": "explicit"}}, {"type": kind, "text": rest}])
}

fn function(config: &ModelConfig, ToolSpec { name, description, schema }: &ToolSpec) -> Value {
    // Strict mode refuses a schema that has an optional argument.
    let requires_all =
        schema["required"].as_array().map(Vec::len) == schema["properties"].as_object().map(|all| all.len());
    let strict = config.structured_output && requires_all;
    json!({"type": "function", "name": name, "description": description, "parameters": schema, "strict": strict})
}

pub fn reply(body: &Value) -> Option<Reply> {
    let items = body["output"].as_array()?;
    let of_type = |kind: &'static str| items.iter().filter(move |item| item["type"] == kind);
    let parts = || of_type("message").filter_map(|message| message["content"].as_array()).flatten();
    let call = |item: &Value| ToolCall::new(&item["call_id"], &item["name"], string(&item["arguments"]));
    let ending = body["incomplete_details"]["reason"].as_str().or(body["status"].as_str()).unwrap_or("none given");
    let stop = match (parts().find_map(|part| part["refusal"].as_str()), ending) {
        (Some(words), _) => Stop::Unusable(format!("the model refused to answer: {words}")),
        (_, "completed") => Stop::Finished,
        (_, "max_output_tokens") => Stop::Unusable(CUT_OFF.to_owned()),
        (_, other) => Stop::Unusable(format!("the reply did not finish normally (status: {other})")),
    };
    Some(Reply {
        text: parts().filter_map(|part| part["text"].as_str()).collect(),
        calls: of_type("function_call").map(call).collect(),
        stop,
        usage: usage(&body["usage"]),
        echo: body["output"].clone(),
        raw: body.clone(),
    })
}

pub fn usage(usage: &Value) -> Usage {
    Usage {
        input: tokens(&usage["input_tokens"]),
        cache_read: tokens(&usage["input_tokens_details"]["cached_tokens"]),
        cache_write: tokens(&usage["input_tokens_details"]["cache_write_tokens"]),
        output: tokens(&usage["output_tokens"]),
        ..Usage::default()
    }
}
