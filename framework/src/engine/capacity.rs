//! Whether there is room for another edit, and so whether a game is worth a model's time.

use anyhow::Result;

use super::resting;
use crate::config::{Analyse, GameConfig, Gate};
use crate::domain::{Attempt, Notes, Plan, Reason, Stage};
use crate::live::needs_ratings;
use crate::project::Project;
use crate::propose::{self, ProposalContext};

pub(super) const REVIEWS_FULL: &str =
    "no more candidates may await review (`forge.max_open_prs`); decide on one, and new cycles start again";
pub(super) const PLACES_FULL: &str =
    "each place for an experiment is taken (`experiment.at_once`); live games will free one";
/// With `analyse = "as_needed"`, the telling games are picked from this many of the latest.
const GAMES_PICKED_FROM: u32 = 50;

/// Analyses the attempt's game, unless that can be saved. Returns why no edit is to be asked for, if so.
pub(super) fn analyse(context: ProposalContext, plan: &mut Plan, notes: &mut Notes) -> Result<Option<Reason>> {
    let (project, store, game) = (context.project, &context.project.store, context.game);
    let score = store.scores_of(&game.name, std::slice::from_ref(&plan.game_id))?.pop().map(|(_, score)| score);
    let rest = if plan.may_rest { resting(project, game)?.map(Reason::Resting) } else { None };
    let why_not =
        |plan: &Plan| rest.clone().map_or_else(|| reason_not_to_propose(project, game, plan), |why| Ok(Some(why)));
    if (game.analyse == Analyse::EveryGame && rest.is_none()) || needs_ratings(store, game)? {
        let ending = propose::analyse(&context, notes)?;
        return ending.map_or_else(|| why_not(plan), |why| Ok(Some(why)));
    }
    if let Some(why) = why_not(plan)? {
        notes.game_score = score;
        return store.write_dumps(&game.name, 100).map(|_| Some(why));
    }
    let unread = store.unanalysed_up_to(&game.name, &plan.game_id, GAMES_PICKED_FROM)?;
    if unread.len() > plan.game_ids.len() {
        plan.game_ids = unread;
    }
    propose::analyse(&ProposalContext { plan, ..context }, notes)
}

/// An edit that awaits its review holds its place too, so that approvals cannot put too many in play. One that yields does not.
pub(super) fn are_places_taken(project: &Project, game: &GameConfig) -> Result<bool> {
    let open = if game.gate == Gate::Experiment { project.store.open_attempts(&game.name)? } else { Vec::new() };
    let reports = open.iter().filter_map(|attempt| attempt.notes.experiment.as_ref());
    Ok(reports.filter(|report| !report.kept && !report.yields).count() >= game.experiment.at_once)
}

fn reason_not_to_propose(project: &Project, game: &GameConfig, plan: &Plan) -> Result<Option<Reason>> {
    if plan.dry_run {
        return Ok(None);
    }
    let is_published = |open: &&Attempt| matches!(open.stage, Stage::Publish { .. }) && !open.plan.kind.is_for_base();
    if project.store.open_attempts(&game.name)?.iter().filter(is_published).count() >= project.settings.max_open_prs {
        return Ok(Some(Reason::TooManyOpen(REVIEWS_FULL)));
    }
    // The `tune` command holds a trial, whatever the gate.
    let is_full = plan.long_search.is_none() && are_places_taken(project, game)?;
    Ok(is_full.then_some(Reason::NoPlace(game.experiment.at_once)))
}
