//! Keeps credentials out of everything that is written down.

use std::borrow::Cow;

use regex::{Regex, regex};
use serde_json::Value;

const MARK: &str = "[redacted]";
/// Shorter values, such as the dummy keys that local servers take, would blank out ordinary words.
const SHORTEST_SECRET: usize = 8;

fn key_shapes() -> &'static Regex {
    regex!(r"(?-u)\b(sk-[\w-]{20,}|gh[pousr]_\w{30,}|github_pat_\w{30,}|AKIA[0-9A-Z]{16}|AIza[\w-]{35})")
}

/// Removes known secrets, and anything shaped like a provider's key, from text.
#[derive(Clone, Default)]
pub struct Redactor {
    secrets: Vec<String>,
}

impl Redactor {
    pub fn from_environment(key_names: &[&str]) -> Self {
        let readable =
            std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        Self::new(&readable.collect::<Vec<_>>(), key_names)
    }

    /// Takes as secret the variables in `key_names`, and those whose names suggest a credential.
    fn new(environment: &[(String, String)], key_names: &[&str]) -> Self {
        let suggests_secret = |name: &str| {
            let words = ["KEY", "APIKEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD"];
            name.to_uppercase().split('_').any(|part| words.contains(&part))
        };
        let is_secret = |(name, _): &&(String, String)| key_names.contains(&name.as_str()) || suggests_secret(name);
        Self::default().with(environment.iter().filter(is_secret).map(|(_, value)| value.as_str()))
    }

    /// One that knows these secrets too.
    pub fn with<'a>(&self, values: impl Iterator<Item = &'a str>) -> Self {
        let mut secrets = self.secrets.clone();
        secrets.extend(values.map(str::trim).filter(|value| value.len() >= SHORTEST_SECRET).map(str::to_owned));
        // A secret that contains another must go first, or its remainder would show.
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Self { secrets }
    }

    /// What it would remove from `text`.
    pub fn secrets_in(&self, text: &str) -> Vec<String> {
        let known = self.secrets.iter().filter(|secret| text.contains(*secret)).cloned();
        known.chain(key_shapes().find_iter(text).map(|found| found.as_str().to_owned())).collect()
    }

    pub fn text(&self, text: &str) -> String {
        let mut text = text.to_owned();
        self.clean(&mut text);
        text
    }

    fn clean(&self, text: &mut String) {
        if text.len() < SHORTEST_SECRET {
            return;
        }
        for secret in &self.secrets {
            if text.contains(secret) {
                *text = text.replace(secret, MARK);
            }
        }
        if let Cow::Owned(cleaned) = key_shapes().replace_all(text, MARK) {
            *text = cleaned;
        }
    }

    /// Redacts each string before it is serialised, because escaping would disguise a secret.
    pub fn json(&self, mut value: Value) -> Value {
        self.clean_json(&mut value);
        value
    }

    fn clean_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.clean(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.clean_json(item)),
            Value::Object(fields) => {
                fields.values_mut().for_each(|field| self.clean_json(field));
                if fields.keys().any(|key| key.len() >= SHORTEST_SECRET && self.text(key) != *key) {
                    *fields = std::mem::take(fields).into_iter().map(|(key, field)| (self.text(&key), field)).collect();
                }
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn secrets_go_and_ordinary_values_stay() {
        let environment = [("MINE", "a\"quoted-one"), ("DB_PASSWORD", "hunter2hunter2"), ("KEYBOARD", "dvorak-left")];
        let redactor = Redactor::new(&environment.map(|(name, value)| (name.to_owned(), value.to_owned())), &["MINE"]);
        let shaped = format!("sk-{}", "x".repeat(24));
        assert_eq!(
            redactor
                .json(json!({"a": ["a\"quoted-one!", "hunter2hunter2", "dvorak-left", shaped], "hunter2hunter2": 1})),
            json!({"a": ["[redacted]!", "[redacted]", "dvorak-left", "[redacted]"], "[redacted]": 1})
        );
    }
}
