//! Cuts a model's whole reply into the events that its service would have streamed.

use serde_json::{Value, json};

/// A message of Anthropic's, as the data of its events.
pub fn anthropic_events(whole: &Value) -> Vec<String> {
    let mut usage = whole["usage"].clone();
    usage["output_tokens"] = json!(1);
    let mut events = vec![
        json!({"type": "message_start", "message": {"content": [], "stop_reason": null, "usage": usage}}),
        json!({"type": "ping"}),
    ];
    for (index, block) in whole["content"].as_array().unwrap().iter().enumerate() {
        let pieces =
            |kind: &str, field: &str, text: &str| halves(text).map(|half| json!({"type": kind, field: half})).to_vec();
        let mut start = block.clone();
        let deltas = if let Some(text) = block["text"].as_str() {
            start["text"] = json!("");
            pieces("text_delta", "text", text)
        } else if let Some(thinking) = block["thinking"].as_str() {
            start = json!({"type": "thinking", "thinking": ""});
            let signature = json!({"type": "signature_delta", "signature": block["signature"]});
            [pieces("thinking_delta", "thinking", thinking), vec![signature]].concat()
        } else {
            start["input"] = json!({});
            pieces("input_json_delta", "partial_json", &block["input"].to_string())
        };
        events.push(json!({"type": "content_block_start", "index": index, "content_block": start}));
        events
            .extend(deltas.iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let usage = json!({"output_tokens": whole["usage"]["output_tokens"]});
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": whole["stop_reason"]}, "usage": usage}));
    events.push(json!({"type": "message_stop"}));
    events.iter().map(Value::to_string).collect()
}

/// A chat completion, as the data of its events. The counts come only to a request that asks for them.
pub fn chat_events(whole: &Value, request: &Value) -> Vec<String> {
    let (choice, mut deltas) = (&whole["choices"][0], Vec::new());
    let message = &choice["message"];
    let thought = &message["reasoning_details"][0];
    let thoughts = halves(thought["text"].as_str().unwrap()).map(|text| json!({"type": thought["type"], "text": text}));
    for piece in thoughts.into_iter().chain([json!({"type": thought["type"], "signature": thought["signature"]})]) {
        deltas.push(json!({"role": "assistant", "content": null, "reasoning_details": [piece]}));
    }
    deltas.extend(message["content"].as_str().into_iter().flat_map(halves).map(|half| json!({"content": half})));
    for (index, call) in message["tool_calls"].as_array().into_iter().flatten().enumerate() {
        let mut start = call.clone();
        (start["index"], start["function"]["arguments"]) = (json!(index), json!(""));
        let rest = halves(call["function"]["arguments"].as_str().unwrap())
            .map(|half| json!({"index": index, "function": {"arguments": half}}));
        deltas.extend([start].into_iter().chain(rest).map(|piece| json!({"tool_calls": [piece]})));
    }
    let mut chunks: Vec<Value> = deltas.iter().map(|delta| json!({"choices": [{"delta": delta}]})).collect();
    chunks.push(json!({"choices": [{"delta": {}, "finish_reason": choice["finish_reason"]}]}));
    if request["stream_options"]["include_usage"] == true {
        chunks.push(json!({"choices": [], "usage": whole["usage"]}));
    }
    chunks.iter().map(Value::to_string).chain(["[DONE]".to_owned()]).collect()
}

/// The body of a response that holds these events.
pub fn event_stream(events: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    events.into_iter().map(|data| format!("data: {data}\n\n")).collect()
}

fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}
