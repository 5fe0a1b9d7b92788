//! What the analysis made of one game.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::text;

const LISTS: [&str; 3] = ["what_worked", "what_failed", "actionable_rules"];
const SENTENCES: [&str; 2] = ["biggest_mistake", "recommended_next_game_strategy"];
const MAX_ITEMS: usize = 8;
const MAX_ITEM_BYTES: usize = 400;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Learnings {
    /// A model's opinion from 0 to 10, which decides nothing. None where no model was asked.
    pub score: Option<f64>,
    pub what_worked: Vec<String>,
    pub what_failed: Vec<String>,
    pub actionable_rules: Vec<String>,
    pub biggest_mistake: String,
    pub recommended_next_game_strategy: String,
}

impl Learnings {
    pub const MAX_BYTES: usize = (LISTS.len() * MAX_ITEMS + SENTENCES.len()) * MAX_ITEM_BYTES;

    pub fn schema() -> Value {
        // Without the bounds a small model repeats itself until it runs out of tokens.
        let sentence = json!({"type": "string", "maxLength": 300});
        let list = json!({"type": "array", "items": sentence, "maxItems": 3});
        let mut properties = serde_json::Map::new();
        // The rating comes last, so that a model writes it after its reasons.
        properties.extend(SENTENCES.map(|name| (name.to_owned(), sentence.clone())));
        properties.extend(LISTS.map(|name| (name.to_owned(), list.clone())));
        properties.insert("score".to_owned(), json!({"type": "integer", "minimum": 0, "maximum": 10}));
        text::object_schema(properties.into())
    }

    pub fn has_shape(value: &Value) -> bool {
        LISTS.iter().chain(&SENTENCES).any(|name| value.get(name).is_some())
    }

    /// Checks the fields and bounds their size, since they go into every later prompt.
    pub fn validate(value: &Value) -> Result<Self, String> {
        if !Self::has_shape(value) {
            return Err(format!("expected an object with score, {}, {}", LISTS.join(", "), SENTENCES.join(", ")));
        }
        let sentence = |name: &str, value: &Value| match value {
            Value::String(words) => Ok(text::one_line(words, MAX_ITEM_BYTES)),
            Value::Null => Ok(String::new()),
            _ => Err(format!("`{name}` must hold plain sentences")),
        };
        let list = |name: &str| {
            let items = value[name].as_array().map_or(std::slice::from_ref(&value[name]), Vec::as_slice);
            let mut kept = Vec::new();
            for item in items {
                let item = sentence(name, item)?;
                if !item.is_empty() && !kept.contains(&item) && kept.len() < MAX_ITEMS {
                    kept.push(item);
                }
            }
            Ok::<_, String>(kept)
        };
        let score = match text::number_in(&value["score"]) {
            None if value["score"].is_null() => None,
            Some(rating @ 0.0..=10.0) => Some(rating),
            _ => return Err("`score` must be a rating from 0 to 10, not the game's own score".to_owned()),
        };
        let [what_worked, what_failed, actionable_rules] = LISTS.map(list);
        let [mistake, strategy] = SENTENCES.map(|name| sentence(name, &value[name]));
        Ok(Self {
            score,
            what_worked: what_worked?,
            what_failed: what_failed?,
            actionable_rules: actionable_rules?,
            biggest_mistake: mistake?,
            recommended_next_game_strategy: strategy?,
        })
    }

    pub fn failures(&self) -> impl Iterator<Item = &String> {
        self.what_failed.iter().chain([&self.biggest_mistake])
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loose_but_clear_answers_are_tidied() {
        let answer = json!({"score": "8", "what_failed": "hit\n a wall", "what_worked": ["a", "a", ""], "extra": 1});
        let expected = Learnings {
            score: Some(8.0),
            what_failed: vec!["hit a wall".into()],
            what_worked: vec!["a".into()],
            ..Learnings::default()
        };
        assert_eq!(Learnings::validate(&answer), Ok(expected));
    }

    #[test]
    fn a_wrong_field_is_named() {
        for (answer, field) in [
            (json!({"score": 42, "what_failed": []}), "`score`"),
            (json!({"what_failed": [{"a": 1}]}), "`what_failed`"),
            (json!({"verdict": "fine"}), "expected an object"),
        ] {
            assert!(Learnings::validate(&answer).unwrap_err().contains(field));
        }
    }
}
