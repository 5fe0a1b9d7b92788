//! Which candidates may pass by being no worse, and not only by being better.

use anyhow::Result;

use crate::arena::MarginCondition;
use crate::config::GameConfig;
use crate::domain::{Attempt, Candidate, Kind, Mode};
use crate::edit::code_size;
use crate::line::graduation_name;
use crate::project::Project;
use crate::stats::Verdict;

/// Characters of code: about a line.
const SHORTER_BY: usize = 40;

/// The loss that the candidate is allowed, and on what condition.
pub(super) fn allowed_loss(
    project: &Project,
    game: &GameConfig,
    Attempt { plan, notes, .. }: &Attempt,
    candidate: &Candidate,
) -> Result<(Option<f64>, MarginCondition)> {
    Ok(match (plan.kind, notes.mode) {
        (Kind::Graduation, _) => (widest_margin_of_week(project, game, &plan.game_id)?, MarginCondition::Granted),
        (_, Mode::Manual | Mode::Tune) => (plan.no_worse, MarginCondition::Granted),
        _ if game.no_worse.is_some() && !is_shorter(project, candidate) => (game.no_worse, MarginCondition::IfFaster),
        _ => (game.no_worse, MarginCondition::Granted),
    })
}

/// A week of simplifications could never beat base. However many there were, together they may lose only one margin.
fn widest_margin_of_week(Project { store, .. }: &Project, game: &GameConfig, graduation: &str) -> Result<Option<f64>> {
    let week = store.weeks(&game.name)?.into_iter().find(|week| graduation_name(week) == graduation);
    let landed = week.map(|week| store.merged_into(&week.branch)).transpose()?.unwrap_or_default();
    let trials = landed.iter().filter_map(|attempt| attempt.record().trial);
    Ok(trials.filter(|trial| trial.verdict == Verdict::NoWorse).filter_map(|trial| trial.no_worse).reduce(f64::max))
}

fn is_shorter(Project { repo, .. }: &Project, candidate: &Candidate) -> bool {
    let size_at = |commit| -> usize {
        let code = candidate.files.iter().filter(|path| !path.to_lowercase().ends_with(".md"));
        code.map(|path| repo.text_of(commit, path).map_or(0, |source| code_size(&source))).sum()
    };
    size_at(candidate.commit) + SHORTER_BY <= size_at(candidate.parent)
}
