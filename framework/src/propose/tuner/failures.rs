//! The candidates of a search that did not build, or failed a game.

use serde::{Deserialize, Serialize};

use super::space::Space;
use crate::arena::Run;
use crate::edit::Constant;
use crate::text;

const MOST_VALUES_NAMED: usize = 8;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Failures {
    count: usize,
    /// The values of the first, and its error.
    first: Option<String>,
}

impl Failures {
    /// Counts those of a generation. `variants` has the values of each run.
    pub fn add(&mut self, constants: &[Constant], variants: &[Vec<f64>], runs: &[Run]) {
        for (values, error) in
            variants.iter().zip(runs).filter_map(|(values, run)| Some((values, run.failure.as_ref()?)))
        {
            self.count += 1;
            self.first.get_or_insert_with(|| format!("{}: {error}", name_values(constants, values)));
        }
    }

    /// None if there were none among the `candidates`.
    pub fn describe(&self, candidates: usize) -> Option<String> {
        let (count, first) = (self.count, self.first.as_ref()?);
        Some(format!("{count} of the search's {candidates} candidates failed. The first had {first}"))
    }
}

/// Those that moved farthest come first, as the likeliest cause.
fn name_values(constants: &[Constant], values: &[f64]) -> String {
    let (moves, mut order) = (Space::around(constants, 1.0).point(values), Vec::from_iter(0..constants.len()));
    order.sort_by(|&a, &b| moves[b].abs().total_cmp(&moves[a].abs()));
    let shown = |index: usize| constants[index].option(values[index]).cloned().unwrap_or(values[index].to_string());
    let named: Vec<String> =
        order.iter().map(|&index| format!("{} = {}", constants[index].key, shown(index))).collect();
    text::first_few(&named, MOST_VALUES_NAMED)
}
