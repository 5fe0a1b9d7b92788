//! An attempt's trace: what was said to and by models, and what its commands printed.

use maud::{Markup, html};
use serde_json::Value;

use crate::edit::{parse_edit_list, skip_reasoning};
use crate::text;

pub fn words(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A summary with the line breaks that the model gave it, which only the trace has.
pub fn as_written(summary: &str, events: &[Value]) -> String {
    let replies = events.iter().filter(|event| event["event"] == "reply").map(|event| words(&event["text"]));
    let mut written = replies.map(|reply| match parse_edit_list(reply) {
        Ok(list) => list.summary,
        Err(_) => skip_reasoning(reply).unwrap_or_default().to_owned(),
    });
    let is_same = |written: &String| text::one_line(written, summary.len()) == summary;
    written.find(is_same).unwrap_or_else(|| summary.to_owned())
}

/// `id` keeps it open while the page updates.
fn fold(id: String, title: Markup, content: &str, is_open: bool) -> Markup {
    html! { details id=(id) open[is_open] { summary { (title) } pre tabindex="0" { (content) } } }
}

pub fn conversation(events: &[Value]) -> Option<Markup> {
    let mut turns = Vec::new();
    let mut add = |title: String, content: &str, is_open| turns.push((title, content.to_owned(), is_open));
    for event in events {
        let purpose = words(&event["purpose"]);
        match words(&event["event"]) {
            "prompt" => {
                if let Some(system) = event["system"].as_str() {
                    add(format!("{purpose}: instructions"), system, false);
                }
                for said in items(&event["messages"]).iter().filter_map(|message| message["user"].as_str()) {
                    add(format!("{purpose}: to {}", words(&event["model"])), said, false);
                }
            }
            "reply" => {
                let (usage, said) = (&event["usage"], words(&event["text"]));
                let title = format!("{purpose}: reply, {} tokens in and {} out", usage["input"], usage["output"]);
                match said {
                    // A reply with only tool calls is shown by the events that follow it.
                    "" => add(title, &format!("{:#}", event["response"]), false),
                    _ => add(title, said, said.len() < 3000),
                }
            }
            "tool_call" => {
                let [name, arguments, result] = ["name", "arguments", "result"].map(|field| words(&event[field]));
                let (success, failure) =
                    if name == "str_replace" { ("applied", "refused") } else { ("done", "failed") };
                let ending = if event["applied"] == true { success } else { failure };
                add(format!("{name}: {ending}"), &format!("{arguments}\n\n{result}"), true);
            }
            "refusal" => add(format!("{purpose}: that reply could not be used"), words(&event["problem"]), true),
            _ => {}
        }
    }
    let is_brief = turns.len() <= 20;
    (!turns.is_empty()).then(|| {
        html! {
            @for (index, (title, content, is_open)) in turns.iter().enumerate() {
                (fold(format!("turn-{index}"), html! { (title) }, content, *is_open && is_brief))
            }
        }
    })
}

pub fn checks(events: &[Value]) -> Option<Markup> {
    /// Many of a search's variants may fail. The last steps are the candidate's own.
    const MOST_SHOWN: usize = 12;
    let steps: Vec<&Value> =
        events.iter().filter(|event| ["setup", "build", "check"].contains(&words(&event["event"]))).collect();
    let skipped = steps.len().saturating_sub(MOST_SHOWN);
    (!steps.is_empty()).then(|| html! {
        @if skipped > 0 { p.note { "The last " (MOST_SHOWN) " of " (steps.len()) ". The trace has them all." } }
        @for (index, step) in steps.iter().enumerate().skip(skipped) {
            @let passed = step["passed"] == true;
            @let title = html! {
                strong class=(if passed { "good" } else { "bad" }) { @if passed { "Passed" } @else { "Failed" } }
                " " (words(&step["event"])) " " code { (words(&step["command"])) }
                span.note { " " (words(&step["ending"])) " after " (format!("{:.2}", step["seconds"].as_f64().unwrap_or_default())) " s" }
            };
            (fold(format!("step-{index}"), title, step["output"].as_str().filter(|output| !output.is_empty()).unwrap_or("(no output)"), !passed))
        }
    })
}
