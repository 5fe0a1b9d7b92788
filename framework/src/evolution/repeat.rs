//! `run`: cycle after cycle, until a limit is reached or going on would be pointless.

use std::time::{Duration, Instant};

use anyhow::Result;
use rand::RngExt;

use super::steps::BrokenParent;
use super::{CycleOptions, Finished, Project};
use crate::arena::Purpose;
use crate::config::UsageError;
use crate::knowledge::Record;
use crate::model::ModelError;

/// Failures in a row that stop the loop.
const BREAKER: u32 = 3;

pub struct Limits {
    pub cycles: Option<u64>,
    /// No cycle starts after this long. One that is running is finished.
    pub duration: Option<Duration>,
    pub seed: Option<u64>,
}

impl Project {
    /// The game's config is read again for each cycle. `report` gets each record as it is finished.
    pub fn run(&self, game: &str, limits: &Limits, mut report: impl FnMut(&Record) -> Result<()>) -> Result<()> {
        let started = Instant::now();
        let mut seeds = limits.seed.map(|seed| Purpose::Cycles.random(seed));
        let (mut cycles, mut failures) = (0, 0);
        let mut last_error = None;
        while limits.cycles.is_none_or(|most| cycles < most)
            && limits.duration.is_none_or(|most| started.elapsed() < most)
        {
            if failures > 0 {
                std::thread::sleep(Duration::from_secs(1 << (failures - 1)));
            }
            cycles += 1;
            tracing::info!("cycle {cycles}{}", limits.cycles.map(|most| format!(" of {most}")).unwrap_or_default());
            let options = CycleOptions {
                seed: seeds.as_mut().map(|seeds| seeds.random::<u32>().into()),
                ..CycleOptions::default()
            };
            let Finished { record, error } = self.evolve(&self.game(Some(game))?, options)?;
            report(&record)?;
            failures = if error.is_some() { failures + 1 } else { 0 };
            last_error = match error {
                Some(error) if needs_a_person(&error) => return Err(error.context("stopped")),
                Some(error) if failures >= BREAKER => {
                    return Err(error.context(format!("stopped after {failures} failures in a row")));
                }
                error => error,
            };
        }
        last_error.map_or(Ok(()), |error| Err(error.context("the last cycle failed")))
    }
}

fn needs_a_person(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(ModelError::Lasting(_)))
        || error.is::<BrokenParent>()
        || error.is::<UsageError>()
}
