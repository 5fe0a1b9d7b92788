//! JSON as games write it.

use std::borrow::Cow;

use regex::{Captures, regex};
use serde_json::Value;

/// Parses JSON, also as Python writes it: `NaN` and `Infinity` become strings, so they are seen but never added up,
/// and half of a surrogate pair becomes U+FFFD.
pub fn parse_loose_json(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str(text).or_else(|_| {
        let text = if text.contains("\\u") { replace_lone_surrogates(text, '\u{FFFD}') } else { text.into() };
        serde_json::from_str(&quote_non_numbers(&text))
    })
}

pub(super) fn quote_non_numbers(json: &str) -> Cow<'_, str> {
    let (mut quoted, mut done) = (String::new(), 0);
    for (at, byte) in outside_strings(json) {
        let word = match byte {
            b'N' => "NaN",
            b'I' => "Infinity",
            b'-' => "-Infinity",
            _ => continue,
        };
        if at >= done && json[at..].starts_with(word) {
            // Enough for nothing but `NaN,`, as growing step by step would leave copies behind.
            quoted.reserve((json.len() - done) * 3 / 2);
            quoted.extend([&json[done..at], "\"", word, "\""]);
            done = at + word.len();
        }
    }
    if done == 0 { json.into() } else { (quoted + &json[done..]).into() }
}

/// The bytes that are no part of a string, with their positions.
pub fn outside_strings(json: &str) -> impl Iterator<Item = (usize, u8)> {
    let (bytes, mut next, mut in_string) = (json.as_bytes(), 0, false);
    std::iter::from_fn(move || {
        while next < bytes.len() {
            next += 1;
            match bytes[next - 1] {
                b'"' => in_string = !in_string,
                b'\\' if in_string => next += 1,
                byte if !in_string => return Some((next - 1, byte)),
                _ => {}
            }
        }
        None
    })
}

/// Replaces each `\uD800`-style escape that lacks its other half, which no JSON parser accepts.
pub fn replace_lone_surrogates(json: &str, with: char) -> Cow<'_, str> {
    let escapes = regex!(r"(?i)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})");
    escapes.replace_all(json, |found: &Captures| found.get(1).map_or_else(|| found[0].to_owned(), |_| with.to_string()))
}

/// The finite number that a value holds, written as `8` or as `"8"`.
pub fn number_in(value: &Value) -> Option<f64> {
    let number = match value {
        Value::String(text) => text.trim().parse().ok(),
        other => other.as_f64(),
    };
    number.filter(|number| number.is_finite())
}

/// The schema of an object in which every property is required, as providers' strict modes demand.
pub fn object_schema(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().into_iter().flat_map(|fields| fields.keys()).collect();
    serde_json::json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn pythons_extensions_parse_and_strings_are_left_alone() {
        let parsed =
            parse_loose_json(r#"{"a": NaN, "b": [-Infinity], "c": "NaN \" NaN", "d": "\ud83d \ud83d\ude00 \\ud83d"}"#);
        let expected = json!({"a": "NaN", "b": ["-Infinity"], "c": "NaN \" NaN", "d": "\u{FFFD} 😀 \\ud83d"});
        assert_eq!(parsed.unwrap(), expected);
    }

    #[test]
    fn only_finite_numbers_count() {
        let read =
            [json!(8), json!(" 8 "), json!("NaN"), json!("inf"), json!(true), json!("8,5")].map(|v| number_in(&v));
        assert_eq!(read, [Some(8.0), Some(8.0), None, None, None, None]);
    }
}
