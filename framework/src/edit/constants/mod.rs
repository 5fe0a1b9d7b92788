//! A bot's tunable numbers: where they are, what each is called, and how a new value is written.

mod attributes;
mod bounds;
mod choices;
mod code;
mod columns;
mod data;
mod file;
mod guess;
mod keys;
mod marker;
mod number;
mod site;
mod survey;
mod write;

pub use self::data::is_data_file;
pub use self::survey::{Skipped, Survey, constants_in, how_to_mark, survey, warnings_in};
pub use self::write::set_constants;

use self::columns::Column;
use self::number::{Bounds, Notation};

#[derive(Clone, Debug, PartialEq)]
pub struct Constant {
    /// Such as `GREED` or `pst.P[12]`, preceded by the path where two files use the same one.
    pub key: String,
    pub path: String,
    pub line: usize,
    pub value: f64,
    pub is_integer: bool,
    /// From a `tune: LOW..HIGH` comment, or from the bounds that stand beside it.
    pub bounds: Option<(f64, f64)>,
    /// Its neighbours say nothing of a value: it is marked `tune: any`, or is a choice.
    pub is_unordered: bool,
    /// A choice's pieces of text. Its `value` is the place of one among them.
    pub options: Vec<String>,
    pub is_marked: bool,
    /// Whether only its look speaks for it: it has no marker, and is not in `tune.files`.
    pub is_guess: bool,
    /// The trailing comment, without its `tune:` mark.
    pub comment: String,
    /// What its declaration allows.
    type_range: (f64, f64),
    /// The number as it is written.
    pub literal: String,
    offset: usize,
    notation: Notation,
    column: Option<Column>,
}

impl Constant {
    /// The lowest and highest value that may be written.
    pub fn range(&self) -> (f64, f64) {
        let (low, high) = self.bounds.unwrap_or(self.type_range);
        let (low, high) = (low.max(self.type_range.0), high.min(self.type_range.1));
        if self.is_integer { (low.ceil(), high.floor()) } else { (low, high) }
    }

    /// The nearest value that this constant can take. Its present value always qualifies.
    pub fn fit(&self, value: f64) -> f64 {
        if value == self.value || !value.is_finite() {
            return self.value;
        }
        let (low, high) = self.range();
        // Adding zero turns -0 into 0.
        if self.is_integer { value.round() } else { value }.clamp(low, high) + 0.0
    }

    /// As in `DEPTH = 3 (1..8)`.
    pub fn describe(&self) -> String {
        let range = match self.bounds {
            _ if self.is_choice() => format!(" ({})", self.options.join(" | ")),
            Some((low, high)) => format!(" ({}{low}..{high})", if self.is_unordered { "any " } else { "" }),
            None => String::new(),
        };
        format!("{} = {}{range}", self.key, self.literal)
    }

    pub fn is_choice(&self) -> bool {
        !self.options.is_empty()
    }

    /// The text that `value` stands for, in a choice.
    pub fn option(&self, value: f64) -> Option<&String> {
        self.options.get(value as usize)
    }

    /// Keeps it within the bounds that stand beside it. They are its range too, unless a marker gives one.
    fn confine(&mut self, bounds: Bounds) {
        if bounds.hold(self.value) {
            self.type_range = (self.type_range.0.max(bounds.low), self.type_range.1.min(bounds.high));
        }
        self.bounds = self.bounds.or(bounds.is_finite().then_some((bounds.low, bounds.high)));
    }

    fn literal_for(&self, value: f64) -> String {
        match self.option(value) {
            Some(option) => option.clone(),
            None if self.is_integer => format!("{value:.0}"),
            None => self.notation.write(value),
        }
    }

    /// A number beyond what can be written back exactly, such as the largest 64-bit integer, is a sentinel and no weight.
    fn is_sentinel(&self) -> bool {
        !(self.type_range.0..=self.type_range.1).contains(&self.value)
    }

    /// An integer has none in `0.0..1.0`: its author means the values between, and would get only 0 and 1.
    fn has_room_in(&self, bounds: Option<Bounds>) -> bool {
        let (low, high) = self.range();
        low + f64::from(self.is_integer && bounds.is_some_and(|bounds| bounds.has_fractions)) < high
    }

    fn is_outside_bounds(&self) -> bool {
        self.bounds.is_some_and(|(low, high)| !(low..=high).contains(&self.value))
    }
}

#[cfg(test)]
mod property_tests;
#[cfg(test)]
mod tests;
