//! Reads a call's arguments. A number may come as a string and a name as a number, as small models send them.

use anyhow::Result;
use serde_json::{Value, json};

use super::{bad_call, specs};
use crate::config::Tool;
use crate::edit::parse_arguments;
use crate::text;

pub struct Arguments {
    tool: Tool,
    fields: Value,
}

impl Arguments {
    pub fn parse(tool: Tool, sent: &str) -> Result<Self> {
        let fields = if sent.trim().is_empty() { Ok(json!({})) } else { parse_arguments(sent) };
        Ok(Self { tool, fields: fields.map_err(|error| wrong(tool, &error.to_string()))? })
    }

    pub fn text(&self, name: &str) -> Result<String> {
        self.optional_text(name)?.ok_or_else(|| self.missing(name))
    }

    pub fn path(&self) -> Result<String> {
        self.text("path").map(|path| path.strip_prefix("./").unwrap_or(&path).to_owned())
    }

    pub fn optional_text(&self, name: &str) -> Result<Option<String>> {
        match &self.fields[name] {
            Value::Null => Ok(None),
            Value::String(words) => Ok(Some(words.clone())),
            Value::Number(number) => Ok(Some(number.to_string())),
            _ => Err(wrong(self.tool, &format!("`{name}` must be a string"))),
        }
    }

    /// A list of strings, or just one. Empty if it is left out.
    pub fn texts(&self, name: &str) -> Result<Vec<String>> {
        let Value::Array(items) = &self.fields[name] else {
            return Ok(self.optional_text(name)?.into_iter().filter(|words| !words.is_empty()).collect());
        };
        let texts: Option<Vec<String>> = items.iter().map(|item| Some(item.as_str()?.trim().to_owned())).collect();
        texts.ok_or_else(|| wrong(self.tool, &format!("`{name}` must be a list of strings")))
    }

    /// A whole number of at least 1.
    pub fn count(&self, name: &str) -> Result<usize> {
        match self.optional_number(name)?.ok_or_else(|| self.missing(name))? {
            0 => Err(wrong(self.tool, &format!("`{name}` must be at least 1"))),
            count => Ok(count),
        }
    }

    pub fn optional_number(&self, name: &str) -> Result<Option<usize>> {
        let value = &self.fields[name];
        match text::number_in(value) {
            _ if value.is_null() => Ok(None),
            Some(number) if number >= 0.0 && number.fract() == 0.0 => Ok(Some(number as usize)),
            _ => Err(wrong(self.tool, &format!("`{name}` must be a whole number, and not negative"))),
        }
    }

    /// False if it is left out.
    pub fn flag(&self, name: &str) -> Result<bool> {
        match &self.fields[name] {
            Value::Null => Some(false),
            Value::String(word) => word.to_lowercase().parse().ok(),
            value => value.as_bool(),
        }
        .ok_or_else(|| wrong(self.tool, &format!("`{name}` must be true or false")))
    }

    fn missing(&self, name: &str) -> anyhow::Error {
        wrong(self.tool, &format!("`{name}` is missing"))
    }
}

fn wrong(tool: Tool, problem: &str) -> anyhow::Error {
    bad_call(format!("Error in the arguments: {problem}. Send an object such as {}", specs::example(tool)))
}
