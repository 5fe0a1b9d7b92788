//! A game has one graduation at a time, so a new one must also beat the one that stands.

use anyhow::Result;

use crate::arena::TrialPlan;
use crate::checkout::Built;
use crate::config::GameConfig;
use crate::domain::{Attempt, Candidate, Plan};
use crate::line::graduation_name;
use crate::project::Project;
use crate::stats::Verdict;
use crate::store::Journal;
use crate::workbench::Workbench;

/// None if `candidate`, which has beaten base, takes the place of `rival`.
pub fn objection_to_replacing(
    Project { repo, store, .. }: &Project,
    game: &GameConfig,
    bench: &Workbench,
    journal: &Journal,
    plan: &Plan,
    candidate: &Candidate,
    rival: &Attempt,
) -> Result<Option<String>> {
    if !game.is_measurable() {
        let week = store.weeks(&game.name)?.into_iter().find(|week| graduation_name(week) == plan.game_id);
        let builds_on_it = week.is_some_and(|week| week.carried.as_ref() == Some(&rival.plan.id));
        let objection = "a live game's weeks cannot be compared, unless `carry_over` builds one on the other";
        return Ok((!builds_on_it).then(|| objection.to_owned()));
    }
    let challenger = match bench.candidate(candidate)? {
        Built::Ready(checkout) => checkout,
        Built::Failed(failure) => return Ok(Some(failure.to_string())),
    };
    // One that git has collected, or that no longer passes its checks, cannot defend its place.
    let holder = match rival.stage.candidate() {
        Some(held) if repo.has(held.commit)? => {
            bench.candidate(&Candidate { parent: candidate.parent, ..held.clone() })?
        }
        _ => return Ok(None),
    };
    let Built::Ready(holder) = holder else { return Ok(None) };
    // Other seeds than those on which it has just beaten base.
    let trial = TrialPlan::new(game, plan.seed ^ (1 << 40));
    let (report, _) = bench.arena()?.trial([&holder, &challenger], &trial, journal)?;
    Ok((report.verdict != Verdict::Better).then(|| format!("against it this week's bot was {}", report.describe())))
}
