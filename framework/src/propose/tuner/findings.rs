//! Tells what a search has found, in a space that does not grow with the number of constants.

use anyhow::Result;

use super::segment::Standing;
use super::space::Space;
use crate::domain::{SearchReport, TunedValue};
use crate::edit::{Constant, Workspace, set_constants};
use crate::propose::ChangeSet;
use crate::text;

const MOST_RECORDED: usize = 40;
const MOST_SUMMARISED: usize = 16;
const MAX_NAME_BYTES: usize = 120;

pub struct Findings<'a> {
    constants: &'a [Constant],
    pub standing: Standing,
    /// The positions of the constants: those that mattered, and then the others by how far they moved.
    order: Vec<usize>,
}

impl<'a> Findings<'a> {
    pub fn new(constants: &'a [Constant], standing: Standing) -> Self {
        let (moves, mut order) = (Space::around(constants, 1.0).point(&standing.values), standing.mattered.clone());
        let mut others: Vec<usize> = (0..constants.len()).filter(|index| !order.contains(index)).collect();
        others.sort_by(|&a, &b| moves[b].abs().total_cmp(&moves[a].abs()));
        order.extend(others);
        Self { constants, standing, order }
    }

    pub fn report(&self) -> SearchReport {
        let Standing { used, candidates, mattered, values, .. } = &self.standing;
        let value = |(place, &index): (usize, &usize)| TunedValue {
            name: text::one_line(&self.constants[index].key, MAX_NAME_BYTES),
            from: self.constants[index].value,
            to: values[index],
            texts: self.constants[index]
                .option(values[index])
                .map(|to| [&self.constants[index].literal, to].map(|it| text::one_line(it, MAX_NAME_BYTES))),
            mattered: place < mattered.len(),
        };
        SearchReport {
            generations: used.generations,
            candidates: *candidates,
            games: used.games_played(),
            dropped: Vec::new(),
            constants: self.constants.len(),
            mattered: mattered.len(),
            values: self.order.iter().take(MOST_RECORDED).enumerate().map(value).collect(),
        }
    }

    /// How many candidates failed, and how the first did. None if none did.
    pub fn failures(&self) -> Option<String> {
        self.standing.failures.describe(self.standing.candidates)
    }

    /// Writes the best values over the constants of `workspace`.
    pub fn change_set(&self, workspace: &Workspace) -> Result<ChangeSet> {
        let (mut workspace, values) = (workspace.clone(), &self.standing.values);
        let changes = set_constants(&mut workspace, self.constants, values)?;
        let summary = match changes.len() {
            0 => String::new(),
            1..=MOST_SUMMARISED => format!("Tuned {}.", changes.join(", ")),
            count => {
                let changed = (0..values.len()).filter(|&index| values[index] != self.constants[index].value);
                let mut changes: Vec<(usize, String)> = changed.zip(changes).collect();
                changes.sort_by_cached_key(|(index, _)| self.order.iter().position(|other| other == index));
                let first: Vec<String> =
                    changes.into_iter().take(MOST_SUMMARISED / 2).map(|(_, words)| words).collect();
                format!("Tuned {count} constants. Among them: {}.", first.join(", "))
            }
        };
        Ok(ChangeSet { workspace, summary })
    }
}
