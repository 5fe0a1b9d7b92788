//! Reads a TOML file and words its errors: the file, the line, the cause and the nearest valid key.

use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use regex::regex;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{GAME_SCHEMA, SETTINGS_SCHEMA, look_alikes};
use crate::domain::usage;
use crate::text;

const MAX_CONFIG_MIB: u64 = 1;

/// Keys whose value is one of a few words, which may be written in any letter case.
#[rustfmt::skip]
const CHOICE_KEYS: [&str; 12] = [
    "analyse", "gate", "goal", "graduate", "kind", "merge", "mode", "preset", "provider", "reasoning_effort",
    "score_scale", "tools",
];
/// Keys and values that a release has removed, each with its upgrade step.
const REMOVED: [(&str, &str); 2] = [
    ("probation", "Delete `gate = \"probation\"` and the [probation] table, and experiments will judge the edits"),
    ("markdown_is_code", "Delete it: Markdown that a build, a check or a game reads now counts as code by itself"),
];
/// What these hold goes to a model's server as it was written.
const VERBATIM_KEYS: [&str; 2] = ["extra_body", "headers"];
/// These hold prose or a pattern, in which any character may be meant.
const FREE_TEXT_KEYS: [&str; 3] = ["system_prompt_template", "analysis_prompt_template", "score_pattern"];

pub struct Source {
    name: String,
    text: String,
}

impl Source {
    pub fn read(root: &Path, name: &str) -> Result<Self> {
        let text = text::read_file(&root.join(name), MAX_CONFIG_MIB).map_err(|error| usage(format!("{error:#}")))?;
        let text = text::plain_lines(&text).map_err(|error| usage(format!("cannot read {name}: {error}")))?;
        let source = Self::new(name, text.into_owned());
        // One character that was misread would change a command or a path.
        match source.text.lines().position(|line| line.contains(char::REPLACEMENT_CHARACTER)) {
            None => Ok(source),
            line => Err(source.error_at(line, "this is not UTF-8 text; save the file as UTF-8")),
        }
    }

    pub fn new(name: &str, text: String) -> Self {
        Self { name: name.to_owned(), text }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        let mut table = DeTable::parse(&self.text).map_err(|error| self.unreadable(&error, true))?;
        if let Some((offset, key, what)) =
            table.get_ref().iter().find_map(|(key, value)| self.stray_in(key.get_ref(), value))
        {
            return Err(self.error_at(self.line_of(offset), &format!("`{key}` holds {what}")));
        }
        table.get_mut().iter_mut().for_each(|(key, value)| lower_choices(key.get_ref(), value.get_mut()));
        T::deserialize(toml::de::Deserializer::from(table)).map_err(|error| self.unreadable(&error, false))
    }

    /// Words an error of syntax, or else of a key or a value. A character that only looks right is the likeliest cause.
    fn unreadable(&self, error: &toml::de::Error, is_syntax: bool) -> anyhow::Error {
        let (span, problem) = (error.span().filter(|span| span.end > 0), reword(error.message()));
        let suspect = |span: Range<usize>| {
            let own = look_alikes::first_in(self.text.get(span.clone())?.lines().next().unwrap_or_default());
            // A parser may stumble some way after such a character.
            let line = self.text.lines().nth(self.line_of(span.start)?).filter(|_| is_syntax).unwrap_or_default();
            look_alikes::first_in(&regex!(r#""(?:[^"\\]|\\.)*"|'[^']*'|#.*"#).replace_all(line, "")).or(own)
        };
        let problem = match span.clone().and_then(suspect) {
            Some(what) if is_syntax => format!("this line has {what}"),
            Some(what) => format!("{problem}; it has {what}"),
            // It is a switch in one file, and a table in the other.
            None if problem == "invalid type: map, expected a boolean" && self.text.contains("[bot_model]") => {
                "[bot_model] belongs in policy-manager.toml; here, write `bot_model = true`".to_owned()
            }
            None => problem,
        };
        self.error_at(span.and_then(|span| self.line_of(span.start)), &problem)
    }

    /// The offset, the key and the name of a stray character in a string. One that is written as an escape is meant.
    fn stray_in<'a>(&self, key: &'a str, value: &'a Spanned<DeValue>) -> Option<(usize, &'a str, String)> {
        match value.get_ref() {
            _ if VERBATIM_KEYS.contains(&key) || FREE_TEXT_KEYS.contains(&key) => None,
            DeValue::String(_) => {
                let (offset, what) = look_alikes::in_value(self.text.get(value.span())?)?;
                Some((value.span().start + offset, key, what))
            }
            DeValue::Array(items) => items.iter().find_map(|item| self.stray_in(key, item)),
            DeValue::Table(table) => table.iter().find_map(|(key, value)| self.stray_in(key.get_ref(), value)),
            _ => None,
        }
    }

    /// Lines count from zero.
    fn line_of(&self, offset: usize) -> Option<usize> {
        Some(self.text.get(..offset)?.matches('\n').count())
    }

    /// Gives the error of [`Self::invalid`] unless the rule `holds`.
    pub fn require(&self, holds: bool, key: &str, problem: &str) -> Result<()> {
        if holds { Ok(()) } else { Err(self.invalid(key, problem)) }
    }

    /// An error in the value of `key`, written `table.key` where it has a table.
    pub fn invalid(&self, key: &str, problem: impl std::fmt::Display) -> anyhow::Error {
        self.invalid_in(0, key, problem)
    }

    /// The same, in one of several `[[tables]]`. `entry` counts from zero.
    pub fn invalid_in(&self, entry: usize, key: &str, problem: impl std::fmt::Display) -> anyhow::Error {
        let (table, name) = key.rsplit_once('.').unwrap_or(("", key));
        let lines = || self.text.lines().map(str::trim_start).enumerate();
        let is_heading =
            |line: &str| line.starts_with(&format!("[{table}]")) || line.starts_with(&format!("[[{table}]]"));
        let mut headings = lines().filter(|(_, line)| is_heading(line)).map(|(index, _)| index).skip(entry);
        let (heading, next_entry) = (headings.next(), headings.next());
        let sets_key = |line: &str| {
            line.starts_with(&format!("[{key}]"))
                || line.strip_prefix(name).is_some_and(|rest| rest.trim_start().starts_with(['=', '.']))
        };
        let mut within = lines().take(next_entry.unwrap_or(usize::MAX)).skip(heading.unwrap_or(0));
        let line = within.find(|(_, line)| sets_key(line)).map(|(index, _)| index);
        self.error_at(line.or(heading), &format!("`{key}` {problem}"))
    }

    fn error_at(&self, line: Option<usize>, problem: &str) -> anyhow::Error {
        let may_hold_secret = |line: &str| {
            ["key", "token", "header", "auth", "secret", "cookie"].iter().any(|word| line.to_lowercase().contains(word))
        };
        let Some((number, line)) = line.and_then(|index| Some((index + 1, self.text.lines().nth(index)?))) else {
            return usage(format!("{}: {problem}", self.name));
        };
        // A key pasted into the file must not be repeated into a log.
        let quoted = if may_hold_secret(line) { String::new() } else { format!("\n    {}", text::one_line(line, 120)) };
        usage(format!("{}, line {number}: {problem}{quoted}", self.name))
    }
}

fn lower_choices(key: &str, value: &mut DeValue) {
    match value {
        DeValue::String(word) if CHOICE_KEYS.contains(&key) => *word = word.to_lowercase().into(),
        DeValue::Array(items) => items.iter_mut().for_each(|item| lower_choices(key, item.get_mut())),
        DeValue::Table(table) if !VERBATIM_KEYS.contains(&key) => {
            table.iter_mut().for_each(|(key, value)| lower_choices(key.get_ref(), value.get_mut()));
        }
        _ => {}
    }
}

/// The path in its plain form. None if it leads out of the repository, or is its root.
pub fn inside_repository(path: &Path) -> Option<PathBuf> {
    let parts: PathBuf = path.components().filter(|part| *part != Component::CurDir).collect();
    let is_plain = parts.components().all(|part| matches!(part, Component::Normal(_)));
    (is_plain && parts.components().next().is_some()).then_some(parts)
}

fn reword(message: &str) -> String {
    if let Some((found, "u32" | "u64" | "usize")) = message.rsplit_once(", expected ") {
        return format!("{found}, expected a whole number that is not negative");
    }
    if let Some(found) = message.strip_suffix(", expected a sequence") {
        return format!("{found}, expected a list in square brackets");
    }
    let quoted: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
    let Some((wrong, valid)) = quoted.split_first() else { return message.to_owned() };
    if let Some((_, step)) = REMOVED.iter().find(|(name, _)| name == wrong && message.starts_with("unknown")) {
        return format!("{wrong} is gone. {step} (see CHANGELOG.md)");
    }
    let is_unknown_key = message.starts_with("unknown field");
    // People often put a key in the wrong file, or append it below a table.
    let [schema, settings_schema] =
        [GAME_SCHEMA, SETTINGS_SCHEMA].map(|json| serde_json::from_str::<Value>(json).unwrap_or_default());
    let top_level = |schema: &Value| schema["properties"].get(wrong).cloned();
    let table =
        valid.iter().find(|table| is_unknown_key && schema["properties"][table]["properties"].get(wrong).is_some());
    match text::nearest(wrong, valid.iter().copied()) {
        _ if is_unknown_key && valid.contains(&"editable_files") && top_level(&settings_schema).is_some() => {
            format!("`{wrong}` belongs in policy-manager.toml, at the root of the repository")
        }
        _ if is_unknown_key && top_level(&schema).is_some_and(|key| key["properties"].is_null()) => {
            format!("unknown key `{wrong}` here; it belongs in games/<game>/game.toml, above the first [table]")
        }
        _ if table.is_some() => format!("unknown key `{wrong}` here; it belongs under [{}]", table.unwrap_or(&"")),
        Some(nearest) if is_unknown_key => {
            format!("unknown key `{wrong}`; the nearest is `{nearest}` (valid here: {})", valid.join(", "))
        }
        Some(nearest) if message.starts_with("unknown variant") => {
            format!("unknown value `{wrong}`; the nearest is `{nearest}` (valid: {})", valid.join(", "))
        }
        _ if message.starts_with("missing field") => format!("`{wrong}` is required"),
        _ => message.to_owned(),
    }
}

/// A positive length of time: `"90s"`, `"1.5m"`, or a number of seconds.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Span(#[cfg_attr(test, schemars(with = "super::schema::tests::TextOrNumber"))] pub Duration);

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        const A_YEAR: Duration = Duration::from_secs(365 * 86_400);
        let duration = match toml::Value::deserialize(deserializer)? {
            toml::Value::String(words) => humantime::parse_duration(words.trim()).ok(),
            toml::Value::Integer(seconds) => u64::try_from(seconds).ok().map(Duration::from_secs),
            toml::Value::Float(seconds) => Duration::try_from_secs_f64(seconds).ok(),
            _ => None,
        };
        let valid = duration.filter(|duration| !duration.is_zero() && *duration <= A_YEAR).map(Self);
        valid.ok_or_else(|| D::Error::custom("expected a length of time such as \"60s\" or \"5m\", up to a year"))
    }
}

/// Whether `name` can be an environment variable's name, as opposed to a pasted secret.
pub fn is_variable_name(name: &str) -> bool {
    let looks_like_token = name.len() > 30 && name.contains(|c: char| c.is_ascii_lowercase());
    !name.is_empty() && !looks_like_token && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn parse(text: &str) -> Result<toml::Table> {
        Source::new("game.toml", text.to_owned()).parse()
    }

    #[test]
    fn other_scripts_prose_and_escapes_are_left_alone() {
        for text in
            ["play = './é 日本\u{3000}語' # “a”\u{A0}b", "system_prompt_template = 'a\u{A0}b'", r#"play = "a\u00A0b""#]
        {
            assert!(parse(text).is_ok(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn a_character_that_cannot_be_seen_is_named_wherever_it_is(stray in "[\u{A0}\u{200B}\u{2060}\u{3000}\u{AD}]", at in 0..=42usize) {
            let mut text = "a = ['sh x', 12]\n[t]\nb = true\nc = { d = 1 }".to_owned();
            text.insert_str(at, &stray);
            let (error, code) = (parse(&text).unwrap_err().to_string(), u32::from(stray.chars().next().unwrap()));
            prop_assert!(error.contains(&format!("U+{code:04X}")), "{}", error);
        }
    }
}
