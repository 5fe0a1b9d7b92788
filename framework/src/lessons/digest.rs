//! Cuts a dump of any size down to what a model should read. The summary, errors and the ending survive.

use regex::regex;
use serde_json::{Map, Value};

use super::Dump;
use crate::text;

pub(super) const SUMMARY_KEYS: [&str; 8] =
    ["summary", "score", "result", "outcome", "cause", "reason", "final", "meta"];
/// In an abridged dump, the field that stands for what was left out: how many `items` or `fields`, and their `errors`.
pub(super) const GAP: &str = "\0gap";
/// Less room than this says nothing about a field or an item.
const SMALLEST_SHARE: usize = 60;

fn tells_of_trouble(words: &str) -> bool {
    regex!(r"(?i-u)error|exception|traceback|panic|fatal|crash|illegal").is_match(words)
}

/// The dump in at most `budget` bytes.
pub fn digest(dump: &Dump, budget: usize) -> String {
    let content = &dump.content;
    if size(content, budget) <= budget {
        return shrink(content, budget);
    }
    let mut errors = Vec::new();
    collect_errors(content, &mut errors);
    let mut digest = String::new();
    for (title, section) in [("Summary", summary(content, budget / 4)), ("Errors", errors.join("\n"))] {
        if !section.is_empty() {
            digest += &format!("{title}:\n{}\n", text::ends(&section, budget / 4));
        }
    }
    digest += "The game, shortened:\n";
    digest += &shrink(content, budget.saturating_sub(digest.len()));
    text::ends(&digest, budget)
}

fn summary(content: &Value, budget: usize) -> String {
    let records = match content {
        Value::String(log) => return text::head(&summary_of_log(log), budget),
        Value::Array(records) => records.as_slice(),
        object => std::slice::from_ref(object),
    };
    let latest = |key: &str| Some((key.to_owned(), records.iter().rev().find_map(|record| record.get(key))?.clone()));
    let fields: Map<String, Value> = SUMMARY_KEYS.into_iter().filter_map(latest).collect();
    if fields.is_empty() { String::new() } else { shrink(&Value::Object(fields), budget) }
}

pub(super) fn summary_of_log(log: &str) -> String {
    let summary_line = regex!(r"(?im-u)^[ #=*\[-]{0,9}(summary|result|outcome|final)\b");
    summary_line.find_iter(log).last().map_or_else(String::new, |line| text::head(&log[line.start()..], 400))
}

pub(super) fn note_errors_in_log(log: &str, errors: &mut Vec<String>) {
    log.lines().filter(|line| tells_of_trouble(line)).for_each(|line| note(line, errors));
}

pub(super) fn collect_errors(value: &Value, errors: &mut Vec<String>) {
    match value {
        Value::String(log) => note_errors_in_log(log, errors),
        Value::Array(items) => items.iter().for_each(|item| collect_errors(item, errors)),
        Value::Object(_) if value["level"].as_str().is_some_and(tells_of_trouble) => note(&shrink(value, 300), errors),
        Value::Object(fields) => {
            for (key, field) in fields {
                if key == GAP {
                    let noted = field["errors"].as_array().into_iter().flatten();
                    noted.filter_map(Value::as_str).for_each(|error| note(error, errors));
                } else if tells_of_trouble(key) && size(field, 5) > 5 {
                    note(&format!("{key}: {}", shrink(field, 300)), errors);
                } else {
                    collect_errors(field, errors);
                }
            }
        }
        _ => {}
    }
}

/// Keeps the first few different errors, which are causes, and the latest few, which ended the game.
fn note(error: &str, errors: &mut Vec<String>) {
    let error = text::ends(error.trim(), 300);
    if !errors.contains(&error) {
        if errors.len() == 10 {
            errors.remove(4);
        }
        errors.push(error);
    }
}

/// Roughly the length of the value as JSON. Counting stops soon after `limit`.
fn size(value: &Value, limit: usize) -> usize {
    let sum = |parts: &mut dyn Iterator<Item = (usize, &Value)>| {
        let mut total = 2;
        while let Some((label, part)) = parts.next().filter(|_| total <= limit) {
            total += label + size(part, limit - total);
        }
        total
    };
    match value {
        Value::String(text) => text.len() + 2,
        Value::Array(items) => sum(&mut items.iter().map(|item| (1, item))),
        Value::Object(fields) if fields.contains_key(GAP) => limit + 1,
        Value::Object(fields) => sum(&mut fields.iter().map(|(key, field)| (key.len() + 4, field))),
        scalar => scalar.to_string().len(),
    }
}

fn shrink(value: &Value, budget: usize) -> String {
    let shown = match value {
        Value::String(text) => return text::ends(text, budget),
        Value::Array(items) if size(value, budget) > budget => shrink_list(items, budget),
        Value::Object(fields) if size(value, budget) > budget => shrink_object(fields, budget),
        _ => value.to_string(),
    };
    text::ends(&shown, budget)
}

/// The first item, then as many as fit from the end.
fn shrink_list(items: &[Value], budget: usize) -> String {
    let Some((first, rest)) = items.split_first() else { return "[]".to_owned() };
    let opening = shrink(first, if rest.is_empty() { budget } else { budget / 5 });
    let unread = rest.first().map_or(0, |second| count_in(second.get(GAP), "items"));
    let rest = &rest[usize::from(unread > 0)..];
    let mut room = budget.saturating_sub(opening.len() + 40);
    let mut ending = Vec::new();
    for item in rest.iter().rev() {
        if !ending.is_empty() && size(item, room) > room {
            break;
        }
        let shown = shrink(item, room);
        room = room.saturating_sub(shown.len() + 1);
        ending.push(shown);
    }
    let gap =
        Some(unread + rest.len() - ending.len()).filter(|&left_out| left_out > 0).map(|n| format!("… {n} left out …"));
    format!("[{}]", [opening].into_iter().chain(gap).chain(ending.into_iter().rev()).collect::<Vec<_>>().join("\n"))
}

/// Small fields stay whole, and the large ones share what is left. Of very many fields, the last ones stay.
fn shrink_object(fields: &Map<String, Value>, budget: usize) -> String {
    let read = fields.iter().filter(|(key, _)| *key != GAP);
    let skipped = read.clone().count().saturating_sub((budget / SMALLEST_SHARE).max(1));
    let left_out = skipped + count_in(fields.get(GAP), "fields");
    let mut kept: Vec<_> = read.skip(skipped).enumerate().collect();
    kept.sort_by_cached_key(|(_, (_, field))| size(field, budget));
    let mut shown = vec![String::new(); kept.len()];
    let mut room = budget.saturating_sub(30);
    for (done, (position, (key, field))) in kept.iter().enumerate() {
        let key = text::head(key, 40);
        let share = (room / (kept.len() - done)).saturating_sub(key.len() + 4);
        shown[*position] = format!("{key}: {}", shrink(field, share));
        room = room.saturating_sub(shown[*position].len() + 2);
    }
    let gap = if left_out > 0 { format!("… {left_out} left out …, ") } else { String::new() };
    format!("{{{gap}{}}}", shown.join(", "))
}

fn count_in(gap: Option<&Value>, unit: &str) -> usize {
    gap.and_then(|gap| u32::try_from(gap[unit].as_u64()?).ok()).unwrap_or(0) as usize
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn turns() -> Vec<Value> {
        let mut turns: Vec<Value> = (0..5000).map(|turn| json!({"turn": turn, "error": null, "move": "up"})).collect();
        turns[1700]["error"] = json!("no such card");
        turns[2900]["summary"] = json!("lost to the boss");
        turns
    }

    #[test]
    fn summary_errors_and_ending_survive_in_every_format() {
        let log = (0..5000).map(|turn| match turn {
            1700 => "ERROR no such card\n".to_owned(),
            2900 => "Summary: lost to the boss\n".to_owned(),
            _ => format!("turn {turn}\n"),
        });
        let object = json!({"map": "#".repeat(50_000), "summary": "lost to the boss", "turns": turns()});
        for content in [object, Value::Array(turns()), Value::String(log.collect())] {
            let digest = digest(&Dump::of(content).unwrap(), 2000);
            assert!(digest.len() <= 2000);
            assert!(
                ["no such card", "lost to the boss", "4998", "4999"].iter().all(|fact| digest.contains(fact)),
                "{digest}"
            );
        }
    }

    #[test]
    fn a_small_dump_is_shown_whole() {
        assert_eq!(digest(&Dump::parse(r#"{"b": [1, "x"], "a": 2}"#).unwrap(), 100), r#"{"b":[1,"x"],"a":2}"#);
    }

    fn any_json() -> impl Strategy<Value = Value> {
        prop_oneof![any::<i64>().prop_map(Value::from), "[é\n\"a]{0,80}".prop_map(Value::from)].prop_recursive(
            4,
            80,
            9,
            |inner| {
                prop_oneof![
                    prop::collection::vec(inner.clone(), 0..9).prop_map(Value::from),
                    prop::collection::vec(("summary|error|[a-d]", inner), 0..9)
                        .prop_map(|fields| fields.into_iter().collect()),
                ]
            },
        )
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn the_budget_always_holds(content in any_json(), budget in 0..600usize) {
            prop_assert!(digest(&Dump::of(content).unwrap(), budget).len() <= budget);
        }
    }
}
