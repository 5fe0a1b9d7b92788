//! `run`: cycle after cycle, until a limit is reached or going on would be pointless.

use std::time::{Duration, Instant};

use anyhow::{Error, Result};
use rand::RngExt;

use super::cycle::Cycle;
use super::steps::BrokenParent;
use super::{CycleOptions, Finished, Project};
use crate::arena::Purpose;
use crate::config::GameConfig;
use crate::domain::{Fault, Record};
use crate::model::ModelError;

pub struct Limits {
    pub cycles: Option<u64>,
    /// No cycle starts after this long. One that is running is finished.
    pub duration: Option<Duration>,
    pub seed: Option<u64>,
}

impl Project {
    /// The game's config is read again for each cycle, and `prepare` runs before it. `report` gets each record when its outcome changes.
    pub fn run(
        &self,
        game: &str,
        limits: &Limits,
        prepare: impl Fn(&GameConfig) -> Result<()>,
        mut report: impl FnMut(&Record) -> Result<()>,
    ) -> Result<()> {
        let (started, poll) = (Instant::now(), self.settings.run.poll);
        let time_left = || limits.duration.map_or(Duration::MAX, |most| most.saturating_sub(started.elapsed()));
        let mut seeds = limits.seed.map(|seed| Purpose::Cycles.random(seed));
        let (mut cycles, mut failures, mut pause, mut status) = (0, 0, Duration::ZERO, String::new());
        let mut last_error: Option<Error> = None;
        while limits.cycles.is_none_or(|most| cycles < most) {
            std::thread::sleep(pause.min(time_left()));
            if time_left().is_zero() {
                break;
            } else if status.is_empty() {
                tracing::info!(
                    "cycle {}{}",
                    cycles + 1,
                    limits.cycles.map(|most| format!(" of {most}")).unwrap_or_default()
                );
            }
            let options = CycleOptions {
                seed: seeds.as_mut().map(|seeds| seeds.random::<u32>().into()),
                ..CycleOptions::default()
            };
            let config = self.game(Some(game))?;
            let (error, waiting) = match prepare(&config).and_then(|()| self.evolve(&config, &options)) {
                Ok(Cycle { own, others, is_full }) => {
                    let has_moved = |done: &&Finished| done.record.outcome.is_some() && done.record.outcome != done.was;
                    others.iter().chain([&own]).filter(has_moved).try_for_each(|done| report(&done.record))?;
                    if is_full && limits.cycles.is_some() && own.error.is_none() {
                        tracing::info!("stopped: {FULL}");
                        return Ok(());
                    }
                    let waiting = if is_full {
                        Some(FULL.to_owned())
                    } else {
                        own.record.outcome.is_none().then_some(own.record.reason)
                    };
                    (own.error, waiting)
                }
                Err(error)
                    if matches!(
                        Fault::of(&error),
                        Some(Fault::Transient(_) | Fault::NeedsPerson(_) | Fault::RateLimited(_))
                    ) =>
                {
                    (Some(error), Some(String::new()))
                }
                Err(error) => return Err(error),
            };
            cycles += u64::from(waiting.is_none());
            // Without a count of cycles, a spent budget is only a wait for tomorrow.
            let error =
                error.filter(|error| limits.cycles.is_some() || !matches!(Fault::of(&error), Some(Fault::Budget(_))));
            failures = if error.is_some() { failures + 1 } else { 0 };
            last_error = match error {
                Some(error) if needs_a_person(&error) => return Err(error.context("stopped")),
                Some(error) if failures >= self.settings.run.max_failures => {
                    return Err(error.context(format!("stopped after {failures} failures in a row")));
                }
                error => error,
            };
            pause = match (&last_error, &waiting) {
                (Some(_), _) => self.settings.run.pause_after(failures),
                (None, Some(_)) => poll,
                (None, None) => Duration::ZERO,
            };
            if waiting.as_ref().is_some_and(|now| !now.is_empty() && *now != status) {
                tracing::info!("{}", waiting.as_deref().unwrap_or_default());
            }
            status = waiting.unwrap_or_default();
        }
        last_error.map_or(Ok(()), |error| Err(error.context("the last cycle failed")))
    }
}

pub const FULL: &str =
    "no more candidates may await review (`forge.max_open_prs`); decide on one, and new cycles start again";

fn needs_a_person(error: &Error) -> bool {
    matches!(error.downcast_ref(), Some(ModelError::Lasting(_)))
        || matches!(error.downcast_ref(), Some(Fault::NeedsPerson(_)))
        || error.is::<BrokenParent>()
        || crate::domain::Fault::is_usage(&error)
        || matches!(Fault::of(&error), Some(Fault::Budget(_)))
}
