//! Streams as the services send them, however the network splits them and wherever it cuts them.

use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::config::Settings;

/// A provider, the data of its events, and the body that it would have sent whole.
type Sample = (&'static str, Vec<Value>, Value);

fn anthropic() -> Sample {
    let start =
        |index: u32, block: Value| json!({"type": "content_block_start", "index": index, "content_block": block});
    let delta = |index: u32, kind: &str, field: &str, piece: &str| json!({"type": "content_block_delta", "index": index, "delta": {"type": kind, field: piece}});
    let call = |id: &str, input: Value| json!({"type": "tool_use", "id": id, "name": "view", "input": input});
    let redacted = json!({"type": "redacted_thinking", "data": "sealed"});
    let events = vec![
        json!({"type": "message_start", "message": {"content": [], "stop_reason": null, "usage": {"input_tokens": 4, "cache_read_input_tokens": 6, "output_tokens": 1}}}),
        start(0, json!({"type": "thinking", "thinking": ""})),
        delta(0, "thinking_delta", "thinking", "Hm, "),
        json!({"type": "ping"}),
        delta(0, "thinking_delta", "thinking", "é🎲"),
        delta(0, "signature_delta", "signature", "signed"),
        json!({"type": "content_block_stop", "index": 0}),
        start(1, redacted.clone()),
        start(2, json!({"type": "text", "text": ""})),
        delta(2, "text_delta", "text", "data: a\n\n"),
        start(3, call("a", json!({}))),
        delta(3, "input_json_delta", "partial_json", "{\"path\": \"b"),
        delta(3, "input_json_delta", "partial_json", "ot\"}"),
        start(4, call("b", json!({}))),
        delta(4, "input_json_delta", "partial_json", ""),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"input_tokens": null, "output_tokens": 9}}),
        json!({"type": "message_stop"}),
    ];
    let content = json!([
        {"type": "thinking", "thinking": "Hm, é🎲", "signature": "signed"},
        redacted,
        {"type": "text", "text": "data: a\n\n"},
        call("a", json!({"path": "bot"})),
        call("b", json!({})),
    ]);
    let usage = json!({"input_tokens": 4, "cache_read_input_tokens": 6, "output_tokens": 9});
    ("anthropic", events, json!({"content": content, "stop_reason": "tool_use", "usage": usage}))
}

fn openai() -> Sample {
    let items =
        json!([{"type": "reasoning", "encrypted_content": "sealed"}, {"type": "function_call", "arguments": "é"}]);
    let whole =
        |output: &Value| json!({"status": "completed", "error": null, "output": output, "usage": {"input_tokens": 4}});
    let events = vec![
        json!({"type": "response.created", "response": {"status": "in_progress", "error": null, "output": []}}),
        json!({"type": "response.output_item.added", "item": {"type": "reasoning", "encrypted_content": "se"}}),
        json!({"type": "response.output_item.done", "item": items[0]}),
        json!({"type": "response.function_call_arguments.delta", "delta": "é"}),
        json!({"type": "response.output_item.done", "item": items[1]}),
        json!({"type": "response.completed", "response": whole(&json!([]))}),
    ];
    ("openai", events, whole(&items))
}

fn chat(deltas: Vec<Value>, message: Value) -> Sample {
    let usage = json!({"prompt_tokens": 4, "cost": 0.25});
    let chunks =
        deltas.into_iter().map(|delta| json!({"choices": [{"delta": delta, "finish_reason": null}], "usage": null}));
    let ending = [json!({"choices": [{"delta": {}, "finish_reason": "stop"}]}), json!({"choices": [], "usage": usage})];
    let whole = json!({"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage});
    ("openrouter", chunks.chain(ending).collect(), whole)
}

fn openrouter() -> Sample {
    let thought = |text: &str, signature: Value| json!({"type": "reasoning.text", "index": 0, "text": text, "signature": signature});
    let sealed = json!({"type": "reasoning.encrypted", "index": 0, "data": "sealed"});
    let deltas = vec![
        json!({"role": "assistant", "content": null, "reasoning_details": [thought("Hm, ", Value::Null)]}),
        json!({"role": "assistant", "reasoning_details": [thought("é🎲", json!("")), thought("", json!("one"))]}),
        json!({"reasoning_details": [thought("More.", json!("two")), sealed, sealed]}),
        json!({"content": "Look"}),
        json!({"content": [{"type": "text", "text": "ing."}], "tool_calls": null}),
        json!({"content": null, "tool_calls": [{"index": 0, "id": "a", "function": {"name": "view", "arguments": "{"}}]}),
        json!({"tool_calls": [{"index": 1, "id": "b", "function": {"name": "play", "arguments": "["}}]}),
        json!({"tool_calls": [{"index": 0, "id": "", "function": {"name": null, "arguments": "}"}}]}),
        json!({"tool_calls": [{"index": 1, "id": "b", "function": {"name": "play", "arguments": "]"}}]}),
    ];
    let message = json!({
        "role": "assistant",
        "content": "Looking.",
        "reasoning_details": [thought("Hm, é🎲", json!("one")), thought("More.", json!("two")), sealed, sealed],
        "tool_calls": [{"id": "a", "function": {"name": "view", "arguments": "{}"}}, {"id": "b", "function": {"name": "play", "arguments": "[]"}}],
    });
    chat(deltas, message)
}

/// Whole calls with no index, told apart by their ids or by nothing.
fn gemini() -> Sample {
    let call = |id| json!({"id": id, "function": {"name": "view", "arguments": "{}"}, "extra_content": {"google": {"thought_signature": "signed"}}});
    let calls = ["a", "b", "", ""].map(call);
    chat(calls.iter().map(|call| json!({"tool_calls": [call]})).collect(), json!({"tool_calls": calls}))
}

fn samples() -> Vec<Sample> {
    vec![anthropic(), openai(), openrouter(), gemini()]
}

fn on_the_wire(events: &[Value], newline: &str) -> Vec<u8> {
    let text: String = events.iter().map(|event| format!(": waiting\n\nevent: any\ndata: {event}\n\n")).collect();
    text.replace('\n', newline).into_bytes()
}

fn read<'a>(provider: &str, pieces: impl IntoIterator<Item = &'a [u8]>) -> Result<Value, ModelError> {
    let settings = Settings::from_text(&format!("[model]\nprovider = '{provider}'\nname = 'm'")).unwrap();
    let mut stream = Stream::new(settings.model.as_ref().unwrap());
    pieces.into_iter().try_for_each(|piece| stream.feed(piece))?;
    stream.finish()
}

fn is_lost(result: &Result<Value, ModelError>) -> bool {
    matches!(result, Err(ModelError::Passing { may_be_billed: true, .. }))
}

proptest! {
    #![proptest_config(crate::seeded_cases())]

    #[test]
    fn any_split_of_the_bytes_gives_the_whole_body(
        (provider, events, whole) in prop::sample::select(samples()),
        newline in "\n|\r\n|\r",
        sizes in prop::collection::vec(prop_oneof![1..4usize, 1..400usize], 1..20),
    ) {
        let bytes = on_the_wire(&events, &newline);
        let mut rest = bytes.as_slice();
        let pieces = sizes.iter().cycle().map_while(|&size| rest.split_off(..size.min(rest.len()).max(1)));
        prop_assert_eq!(read(provider, pieces).unwrap(), whole);
    }

    #[test]
    fn a_stream_cut_anywhere_is_no_reply((provider, events, _) in prop::sample::select(samples()), cut: prop::sample::Index) {
        let bytes = on_the_wire(&events, "\n");
        prop_assert!(is_lost(&read(provider, [&bytes[..cut.index(bytes.len())]])));
    }

    #[test]
    fn a_value_of_the_wrong_type_causes_no_panic(
        (provider, mut events, _) in prop::sample::select(samples()),
        event: prop::sample::Index,
        path: Vec<prop::sample::Index>,
        depth in 0..6usize,
        wrong in prop::sample::select(vec![json!(null), json!(-1), json!(u64::MAX), json!("x"), json!([1]), json!({})]),
    ) {
        spoil(event.get_mut(&mut events), &path[..depth.min(path.len())], wrong);
        let result = read(provider, [on_the_wire(&events, "\n").as_slice()]);
        prop_assert!(result.is_ok() || matches!(result, Err(ModelError::Passing { .. })), "{result:?}");
    }
}

/// Puts `wrong` as far down `path` as the value goes.
fn spoil(value: &mut Value, path: &[prop::sample::Index], wrong: Value) {
    let mut children: Vec<&mut Value> = match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(fields) => fields.values_mut().collect(),
        _ => Vec::new(),
    };
    match path.split_first() {
        Some((step, rest)) if !children.is_empty() => spoil(children.remove(step.index(children.len())), rest, wrong),
        _ => *value = wrong,
    }
}

#[test]
fn an_error_event_spoils_a_stream_that_then_ends_well() {
    for ((provider, mut events, _), error) in [
        (anthropic(), json!({"type": "error", "error": {"type": "overloaded_error", "message": "Gone"}})),
        (openai(), json!({"type": "error", "code": "server_error", "message": "Gone"})),
        (openai(), json!({"type": "response.failed", "response": {"error": {"message": "Gone"}}})),
        (openrouter(), json!({"error": {"code": 400, "message": "Gone"}, "choices": [{"finish_reason": "error"}]})),
        (openrouter(), json!({"choices": [{"error": {"message": "Gone"}}]})),
    ] {
        events.insert(3, error);
        let result = read(provider, [on_the_wire(&events, "\n").as_slice()]);
        assert!(is_lost(&result) && result.unwrap_err().to_string().contains("Gone"), "{provider}");
    }
}

#[test]
fn done_ends_only_a_reply_that_has_finished() {
    let (provider, events, _) = gemini();
    let done_after =
        |count: usize| read(provider, [&on_the_wire(&events[..count], "\n"), &b"data: [DONE]\n\ndata: ?\n\n"[..]]);
    assert!(is_lost(&done_after(4)) && done_after(5).is_ok());
}

#[test]
fn an_endless_stream_is_given_up() {
    let comment = format!(":{}\n", "x".repeat(1 << 20));
    assert!(read("openai", std::iter::repeat(comment.as_bytes())).unwrap_err().to_string().contains("64 MiB"));
}
