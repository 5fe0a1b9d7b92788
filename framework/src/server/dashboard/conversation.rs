//! An attempt's trace: what was said to and by models, and what its commands printed.

use maud::{Markup, html};
use serde_json::Value;

pub fn words(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// `id` keeps it open while the page updates.
fn fold(id: String, title: Markup, content: &str, is_open: bool) -> Markup {
    html! { details id=(id) open[is_open] { summary { (title) } pre tabindex="0" { (content) } } }
}

pub fn conversation(events: &[Value]) -> Option<Markup> {
    let mut turns = Vec::new();
    for event in events {
        let purpose = words(&event["purpose"]);
        match words(&event["event"]) {
            "prompt" => {
                turns.extend(
                    event["system"]
                        .as_str()
                        .map(|system| (format!("{purpose}: instructions"), system.to_owned(), false)),
                );
                let said = items(&event["messages"]).iter().filter_map(|message| message["user"].as_str());
                turns.extend(
                    said.map(|said| (format!("{purpose}: to {}", words(&event["model"])), said.to_owned(), false)),
                );
            }
            "reply" => {
                let title = format!(
                    "{purpose}: reply, {} tokens in and {} out",
                    event["usage"]["input"], event["usage"]["output"]
                );
                // A reply with only tool calls is shown by the events that follow it.
                let said = event["text"].as_str().map_or_else(|| format!("{:#}", event["response"]), str::to_owned);
                let is_short = !said.is_empty() && said.len() < 3000;
                turns.push((title, if said.is_empty() { format!("{:#}", event["response"]) } else { said }, is_short));
            }
            "tool_call" => {
                let title = format!(
                    "{}: {}",
                    words(&event["name"]),
                    match (event["applied"] == true, event["name"] == "str_replace") {
                        (true, true) => "applied",
                        (false, true) => "refused",
                        (true, false) => "done",
                        (false, false) => "failed",
                    }
                );
                turns.push((title, format!("{}\n\n{}", words(&event["arguments"]), words(&event["result"])), true));
            }
            "refusal" => turns.push((
                format!("{purpose}: that reply could not be used"),
                words(&event["problem"]).to_owned(),
                true,
            )),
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
