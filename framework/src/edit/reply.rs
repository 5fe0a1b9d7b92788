//! Finds the JSON in a model's reply. It tolerates wrapping and never repairs content: a guess could become code.

use serde_json::{Value, json};

use super::Edit;
use crate::text;

/// Stands in for half of a surrogate pair, which a Rust string cannot hold, so that the editor can refuse it.
/// Unicode reserves this code point for internal use.
pub const LONE_SURROGATE: char = '\u{FDD0}';

/// Why a reply cannot be used, worded for the model that sent it.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ReplyError {
    #[error("the reply holds no JSON of the expected shape")]
    Missing,
    #[error("the JSON is never closed, so the reply seems to be cut off")]
    Unclosed,
    #[error("the JSON is invalid: {0}")]
    Invalid(String),
    #[error("the reply holds several different JSON answers; send exactly one")]
    Several,
    #[error("{0}")]
    Shape(String),
}

#[derive(Debug, PartialEq)]
pub struct EditList {
    pub edits: Vec<Edit>,
    pub summary: String,
}

/// The one JSON value in `reply` that has the expected shape.
pub fn find_json(reply: &str, fits: impl Fn(&Value) -> bool) -> Result<Value, ReplyError> {
    let answer = skip_reasoning(reply)?;
    if let Ok(whole) = parse(answer) {
        return Some(unwrap_once(whole)).filter(&fits).ok_or(ReplyError::Missing);
    }
    let mut found: Option<Value> = None;
    let mut invalid = None;
    let mut rest = answer;
    while let Some(start) = next_opening(rest) {
        let end = start + closed_length(&rest[start..]).ok_or(ReplyError::Unclosed)?;
        let span = &rest[start..end];
        match parse(span) {
            Ok(value) if !fits(&value) => {}
            Ok(value) if found.as_ref().is_some_and(|first| *first != value) => return Err(ReplyError::Several),
            Ok(value) => found = Some(value),
            // Using the other answers would apply part of what the model meant.
            Err(error) if span.contains("\"old_str\"") => return Err(error),
            Err(error) => invalid = Some(error),
        }
        rest = &rest[end..];
    }
    found.ok_or(invalid.unwrap_or(ReplyError::Missing))
}

/// Reads `{"edits": [...], "summary": ...}`, a bare list of edits, or a single edit.
pub fn parse_edit_list(reply: &str) -> Result<EditList, ReplyError> {
    let is_edit = |value: &Value| value.get("old_str").is_some() || value.get("new_str").is_some();
    let fits = |value: &Value| match value {
        Value::Array(items) => items.is_empty() || items.iter().any(is_edit),
        other => other.get("edits").is_some() || is_edit(other),
    };
    let value = find_json(reply, fits)?;
    let items = match unwrap_once(value.get("edits").unwrap_or(&value).clone()) {
        Value::Array(items) => items,
        single @ Value::Object(_) => vec![single],
        other => return Err(ReplyError::Shape(format!("`edits` must be a list, not {}", kind_of(&other)))),
    };
    let reasons = || items.iter().filter_map(|item| item["reason"].as_str()).collect::<Vec<_>>().join(" ");
    let summary = value["summary"].as_str().map_or_else(reasons, str::to_owned);
    let numbered = |(index, item): (usize, &Value)| {
        edit_from(item).map_err(|problem| ReplyError::Shape(format!("edit {}: {problem}", index + 1)))
    };
    Ok(EditList { edits: items.iter().enumerate().map(numbered).collect::<Result<_, _>>()?, summary })
}

/// Reads the arguments of a tool call.
pub fn parse_arguments(arguments: &str) -> Result<Value, ReplyError> {
    parse(arguments).map(unwrap_once)
}

/// Reads the arguments of one `str_replace` call.
pub fn parse_edit(arguments: &str) -> Result<Edit, ReplyError> {
    edit_from(&parse_arguments(arguments)?).map_err(ReplyError::Shape)
}

/// Whether a reply spells out a call in its text, as a model does whose chat template has no tools.
pub fn looks_like_tool_call(reply: &str) -> bool {
    let answer = skip_reasoning(reply).unwrap_or(reply);
    (answer.contains("old_str") && answer.contains("new_str"))
        || ["str_replace(", "\"str_replace\"", "<tool_call>", "<function="].iter().any(|mark| answer.contains(mark))
}

/// An edit's fields, for a JSON schema. With `paths`, only those can be named.
pub fn edit_properties(paths: Option<&[&str]>) -> Value {
    let text = json!({"type": "string"});
    let mut properties = json!({"path": text, "old_str": text, "new_str": text});
    paths.inspect(|&paths| properties["path"]["enum"] = paths.into());
    properties
}

fn edit_from(value: &Value) -> Result<Edit, String> {
    if !value.is_object() {
        return Err(format!("expected an object with path, old_str and new_str, not {}", kind_of(value)));
    }
    let field = |name: &str| match &value[name] {
        Value::String(text) => Ok(text.clone()),
        Value::Null if name == "new_str" => Err("`new_str` is missing; to delete, send an empty string".to_owned()),
        Value::Null => Err(format!("`{name}` is missing")),
        other => Err(format!("`{name}` must be a string, not {}", kind_of(other))),
    };
    Ok(Edit { path: field("path")?, old_str: field("old_str")?, new_str: field("new_str")? })
}

fn kind_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "true or false",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(_) => "an object",
    }
}

/// Decodes a container that a server has encoded a second time, as a string of JSON.
fn unwrap_once(value: Value) -> Value {
    value.as_str().and_then(|inner| parse(inner).ok()).filter(|inner| !inner.is_string()).unwrap_or(value)
}

/// The reply without the reasoning that some models put first.
pub fn skip_reasoning(reply: &str) -> Result<&str, ReplyError> {
    let reply = reply.trim();
    for tag in ["think", "thinking", "reasoning"] {
        let closing = format!("</{tag}>");
        if reply.starts_with(&format!("<{tag}>")) {
            return reply.split_once(&closing).map(|(_, answer)| answer.trim()).ok_or(ReplyError::Unclosed);
        }
        // Some chat templates put the opening tag in the prompt. A tag inside a JSON string has no raw line break.
        if let Some((_, answer)) =
            reply.split_once(&format!("{closing}\n")).filter(|_| !reply.starts_with(['{', '[', '`']))
        {
            return Ok(answer.trim());
        }
    }
    Ok(reply)
}

/// Where the next JSON container starts. Brackets in prose, such as `[1]` or `{x}`, do not qualify.
fn next_opening(text: &str) -> Option<usize> {
    let opens_json = |(at, bracket): &(usize, &str)| {
        text[at + 1..].trim_start().starts_with(if *bracket == "{" { '"' } else { '{' })
    };
    text.match_indices(['{', '[']).find(opens_json).map(|(at, _)| at)
}

fn closed_length(text: &str) -> Option<usize> {
    let mut depth = 0usize;
    for (at, byte) in text::outside_strings(text) {
        match byte {
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth <= 1 => return Some(at + 1),
            b'}' | b']' => depth -= 1,
            _ => {}
        }
    }
    None
}

/// Strict JSON, except that strings may hold raw line breaks and tabs, whose meaning is not in doubt.
fn parse(json: &str) -> Result<Value, ReplyError> {
    let (mut escaped, mut in_string, mut follows_escape) = (String::with_capacity(json.len()), false, false);
    for c in text::replace_lone_surrogates(json, LONE_SURROGATE).chars() {
        match c {
            '\n' | '\r' | '\t' if in_string && !follows_escape => escaped.extend(c.escape_default()),
            _ => escaped.push(c),
        }
        in_string ^= c == '"' && !follows_escape;
        follows_escape = in_string && c == '\\' && !follows_escape;
    }
    serde_json::from_str(&escaped)
        .map_err(|error| if error.is_eof() { ReplyError::Unclosed } else { ReplyError::Invalid(error.to_string()) })
}
