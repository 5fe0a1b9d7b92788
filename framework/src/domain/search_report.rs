//! How a candidate was found, where it was one of many.

use serde::{Deserialize, Serialize};

use crate::text;

const MOST_NAMED: usize = 10;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct SearchReport {
    pub generations: usize,
    pub candidates: usize,
    /// Replays and the trial aside.
    pub games: usize,
    /// A race's latest losers, each with what became of it.
    pub dropped: Vec<String>,
    /// How many were tuned, and how many of them the score was shown to depend on.
    pub constants: usize,
    pub mattered: usize,
    /// The best so far, of the first few: those that mattered, clearest first, and then those that moved farthest.
    pub values: Vec<TunedValue>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct TunedValue {
    pub name: String,
    pub from: f64,
    pub to: f64,
    /// In a choice, the pieces of text that `from` and `to` stand for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub texts: Option<[String; 2]>,
    pub mattered: bool,
}

impl TunedValue {
    /// The old value and the new.
    pub fn shown(&self) -> [String; 2] {
        self.texts.clone().unwrap_or_else(|| [self.from, self.to].map(exactly))
    }
}

impl SearchReport {
    /// Such as "GREED 0.8, DEPTH 4 and 3 more".
    pub fn best_values(&self, most: usize) -> String {
        let values = self.values.iter().take(most).map(|value| format!("{} {}", value.name, value.shown()[1]));
        listed(values.collect(), ", ", self.constants)
    }

    /// A line for each value.
    pub fn moves(&self) -> String {
        let line = |value: &TunedValue| format!("{} {}", value.name, value.shown().join(" -> "));
        listed(self.values.iter().map(line).collect(), "\n", self.constants)
    }

    /// None if no constants were tuned.
    pub fn what_mattered(&self) -> Option<String> {
        let names = self.values.iter().filter(|value| value.mattered).take(MOST_NAMED).map(|value| value.name.clone());
        let names = listed(names.collect(), ", ", self.mattered);
        match (self.constants, self.mattered) {
            (0, _) => None,
            (_, 0) => Some("no single constant stood out from the noise".to_owned()),
            (all, clear) if all == clear => Some(names),
            (all, clear) => Some(format!("{names}; {} showed no clear effect", text::count(all - clear, "other"))),
        }
    }
}

fn listed(items: Vec<String>, separator: &str, total: usize) -> String {
    let rest = total.saturating_sub(items.len());
    items.join(separator) + &if rest > 0 { format!(" and {rest} more") } else { String::new() }
}

fn exactly(value: f64) -> String {
    format!("{value:?}").trim_end_matches(".0").to_owned()
}
