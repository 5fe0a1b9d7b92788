//! Keeps credentials out of everything that is written down.

use std::borrow::Cow;
use std::sync::Arc;

use parking_lot::RwLock;
use regex::{Regex, RegexBuilder, regex};
use serde_json::Value;

const MARK: &str = "[redacted]";
/// Shorter values, such as the dummy keys that local servers take, would blank out ordinary words.
const SHORTEST_SECRET: usize = 8;
/// People choose short ones.
const SHORTEST_PASSWORD: usize = 6;

fn suggests_secret(name: &str) -> bool {
    let words = ["KEY", "APIKEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD"];
    name.to_uppercase().split('_').any(|part| words.contains(&part))
}

fn key_shapes() -> &'static Regex {
    regex!(r"(?-u)\b(sk-[\w-]{20,}|gh[pousr]_\w{30,}|github_pat_\w{30,}|AKIA[0-9A-Z]{16}|AIza[\w-]{35})")
}

/// Removes known secrets, and anything shaped like a provider's key, from text. Clones share what they know.
#[derive(Clone, Default)]
pub struct Redactor {
    /// The longest first. A secret that contains another must go first, or its remainder would show.
    secrets: Arc<RwLock<Vec<Secret>>>,
}

#[derive(Clone)]
struct Secret {
    value: String,
    spellings: Regex,
}

/// Matches `value` as it is, and as it may stand in JSON or a URL. Libraries differ in which characters they escape.
fn spellings_of(value: &str) -> Regex {
    let spell = |c: char| {
        if c.is_ascii_alphanumeric() {
            return c.to_string();
        }
        let quoted = Value::from(c.to_string()).to_string();
        let in_url: String = c.to_string().bytes().map(|byte| format!("%{byte:02x}")).collect();
        let in_json: String = c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!(r"\\u{unit:04x}")).collect();
        let other = match c {
            ' ' => r"|\+",
            '/' => r"|\\/",
            _ => "",
        };
        let [short, plain] = [&quoted[1..quoted.len() - 1], &c.to_string()].map(regex::escape);
        format!("(?:(?i:{in_url}|{in_json})|{short}|{plain}{other})")
    };
    RegexBuilder::new(&value.chars().map(spell).collect::<String>())
        .size_limit(usize::MAX)
        .build()
        .expect("all is escaped")
}

impl Redactor {
    /// Takes as secret the variables whose names suggest a credential.
    pub fn from_environment() -> Self {
        let readable =
            std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let secrets: Vec<String> = readable.filter(|(name, _)| suggests_secret(name)).map(|(_, value)| value).collect();
        Self::default().with(secrets.iter().map(String::as_str))
    }

    /// Takes the values of these variables as secret from now on.
    pub fn learn_variables<'a>(&self, names: impl IntoIterator<Item = &'a str>) {
        self.learn(names.into_iter().filter_map(|name| Some((name, std::env::var(name).ok()?))));
    }

    /// The same for names with their values.
    pub fn learn<'a>(&self, variables: impl IntoIterator<Item = (&'a str, String)>) {
        for (name, value) in variables {
            let is_password = name.to_uppercase().contains("PASS");
            self.add(&value, if is_password { SHORTEST_PASSWORD } else { SHORTEST_SECRET });
        }
    }

    /// Another, that knows these secrets too.
    pub fn with<'a>(&self, values: impl Iterator<Item = &'a str>) -> Self {
        let wider = Self { secrets: Arc::new(self.secrets.read().clone().into()) };
        values.for_each(|value| wider.add(value, SHORTEST_SECRET));
        wider
    }

    fn add(&self, value: &str, shortest: usize) {
        let (value, mut secrets) = (value.trim(), self.secrets.write());
        if value.len() >= shortest && !secrets.iter().any(|known| known.value == value) {
            secrets.push(Secret { value: value.to_owned(), spellings: spellings_of(value) });
            secrets.sort_by_key(|secret| std::cmp::Reverse(secret.value.len()));
        }
    }

    /// What it would remove from `text`.
    pub fn secrets_in(&self, text: &str) -> Vec<String> {
        let secrets = self.secrets.read();
        let patterns = secrets.iter().map(|secret| &secret.spellings).chain([key_shapes()]);
        patterns.flat_map(|pattern| pattern.find_iter(text)).map(|found| found.as_str().to_owned()).collect()
    }

    pub fn text(&self, text: &str) -> String {
        self.replace(text, |_| MARK).into_owned()
    }

    /// For text that may be JSON, and must stay so. There a secret of digits may stand as a number.
    pub fn dump<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.replace(text, |secret| if secret.parse::<f64>().is_ok() { "9999" } else { MARK })
    }

    fn replace<'a>(&self, text: &'a str, mark: impl Fn(&str) -> &'static str) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(text);
        for Secret { value, spellings } in self.secrets.read().iter() {
            if let Cow::Owned(cleaned) = spellings.replace_all(&text, mark(value)) {
                text = cleaned.into();
            }
        }
        if key_shapes().is_match(&text) { key_shapes().replace_all(&text, MARK).into_owned().into() } else { text }
    }

    fn clean(&self, text: &mut String) {
        if text.len() >= SHORTEST_PASSWORD
            && let Cow::Owned(cleaned) = self.replace(text, |_| MARK)
        {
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
        assert!(suggests_secret("DB_PASSWORD") && !suggests_secret("KEYBOARD"));
        let (redactor, variables) =
            (Redactor::default(), [("MINE", "a\"quoted-one"), ("PASS", "hunter2hunter2"), ("MODE", "dvorak")]);
        redactor.clone().learn(variables.map(|(name, value)| (name, value.to_owned())));
        let shaped = format!("sk-{}", "x".repeat(24));
        assert_eq!(
            redactor
                .json(json!({"a": ["a\"quoted-one!", "hunter2hunter2", "dvorak-left", shaped], "hunter2hunter2": 1})),
            json!({"a": ["[redacted]!", "[redacted]", "dvorak-left", "[redacted]"], "[redacted]": 1})
        );
    }

    #[test]
    fn a_secret_goes_however_a_library_escaped_it() {
        let redactor = Redactor::default();
        redactor.learn([("PASS", "a b/c!é%".to_owned())]);
        for spelling in ["a b/c!é%", "a+b%2Fc%21%C3%A9%25", "a%20b/c!%c3%a9%25", r"a b\/c!\u00e9%"] {
            assert_eq!(redactor.text(&format!("?pw={spelling}&a b")), "?pw=[redacted]&a b");
        }
    }

    #[test]
    fn a_dump_stays_json() {
        let redactor = Redactor::default();
        redactor.learn([("PASS", "a\"b\\cde".to_owned()), ("PIN", "12345678".to_owned())]);
        let dump = json!({"said": "a\"b\\cde", "pin": 12345678}).to_string();
        assert_eq!(redactor.dump(&dump), r#"{"said":"[redacted]","pin":9999}"#);
    }
}
