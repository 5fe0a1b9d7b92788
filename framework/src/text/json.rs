//! JSON as games write it.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

/// Parses JSON, also as Python writes it: `NaN` and `Infinity` become strings, so they are seen but never added up,
/// and half of a surrogate pair becomes U+FFFD.
pub fn parse_loose_json(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str(text).or_else(|error| match standardise(text) {
        Cow::Borrowed(_) => Err(error),
        Cow::Owned(standard) => serde_json::from_str(&standard),
    })
}

fn standardise(text: &str) -> Cow<'_, str> {
    static TOKEN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"|(NaN|-?Infinity)"#).expect("a valid pattern"));
    TOKEN.replace_all(text, |token: &Captures| match token.get(1) {
        Some(word) => format!("\"{}\"", word.as_str()),
        None => replace_lone_surrogates(&token[0], '\u{FFFD}').into_owned(),
    })
}

/// Replaces each `\uD800`-style escape that lacks its other half, which no JSON parser accepts.
pub fn replace_lone_surrogates(json: &str, with: char) -> Cow<'_, str> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})")
            .expect("a valid pattern")
    });
    ESCAPE
        .replace_all(json, |escape: &Captures| escape.get(1).map_or_else(|| escape[0].to_owned(), |_| with.to_string()))
}

/// The finite number that a value holds, written as `8` or as `"8"`.
pub fn number_in(value: &Value) -> Option<f64> {
    let number = match value {
        Value::String(text) => text.trim().parse().ok(),
        other => other.as_f64(),
    };
    number.filter(|number| number.is_finite())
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
