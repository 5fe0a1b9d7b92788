//! Picks a game's results out of its output.

use serde_json::Value;

use crate::lessons::{is_abort, read_result};

pub struct ResultReader {
    /// A referee will give the score, so any object may be the result.
    needs_no_score: bool,
    /// Indented JSON that has not closed yet. A number in one of its lists has a line to itself, and is no score.
    block: Option<String>,
}

impl ResultReader {
    pub fn new(needs_no_score: bool) -> Self {
        Self { needs_no_score, block: None }
    }

    /// The result that this line is, or completes. `nan` is one too: it must not let an earlier number stand.
    pub fn read(&mut self, line: &str) -> Option<Value> {
        let line = line.trim_end().trim_start_matches('\u{FEFF}');
        match self.block.take() {
            Some(block) if line == "}" || line == "]" => return self.object_in(&(block + line)),
            Some(block) if line.starts_with([' ', '\t', '"']) => self.block = Some(block + line),
            _ if line == "{" || line == "[" => self.block = Some(line.to_owned()),
            _ => {
                let number = line.trim().parse::<f64>().ok();
                return number
                    .map(|number| if number.is_finite() { number.into() } else { line.into() })
                    .or_else(|| self.object_in(line));
            }
        }
        None
    }

    fn object_in(&self, json: &str) -> Option<Value> {
        let object = read_result(Some(json.trim()).filter(|json| json.starts_with('{'))?).ok()?;
        (self.needs_no_score || object.get("score").is_some() || is_abort(&object["aborted"])).then_some(object)
    }
}
