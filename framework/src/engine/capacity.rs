//! Whether there is room for another edit, and so whether a game is worth a model's time.

use anyhow::Result;
use git2::Oid;

use super::amend;
use super::undo::begin_undo;
use crate::config::{Analyse, Gate};
use crate::domain::{Attempt, Fault, Notes, Plan, Reason, Stage};
use crate::gate::{self, Standing};
use crate::project::GameSession;
use crate::propose::{self, ProposalContext};

pub(super) const REVIEWS_FULL: &str =
    "no more candidates may await review (`forge.max_open_prs`); decide on one, and new cycles start again";
pub(super) const PLACES_FULL: &str =
    "each place for an experiment is taken (`experiment.at_once`); live games will free one";
/// With `analyse = "as_needed"`, the telling games are picked from this many of the latest.
const GAMES_PICKED_FROM: u32 = 50;

/// Analyses the attempt's game, unless that can be saved. Returns why no edit is to be asked for, if so.
pub(super) fn analyse(
    session: &GameSession,
    context: ProposalContext,
    plan: &mut Plan,
    notes: &mut Notes,
) -> Result<Option<Reason>> {
    let (store, game, parent) = (&session.project.store, session.game, context.parent);
    let score = store.scores_of(&game.name, std::slice::from_ref(&plan.game_id))?.pop().map(|(_, score)| score);
    // Probation falls back on the analysis's rating where there is no score.
    if game.analyse == Analyse::EveryGame || (game.gate == Gate::Probation && score.is_none()) {
        let ending = propose::analyse(&context, notes)?;
        return ending.map_or_else(|| reason_not_to_propose(session, plan, parent), |why| Ok(Some(why)));
    }
    if let Some(why) = reason_not_to_propose(session, plan, parent)? {
        notes.game_score = score;
        return store.write_dumps(&game.name, 100).map(|_| Some(why));
    }
    let unread = store.unanalysed_up_to(&game.name, &plan.game_id, GAMES_PICKED_FROM)?;
    if unread.len() > plan.game_ids.len() {
        plan.game_ids = unread;
    }
    propose::analyse(&ProposalContext { plan, ..context }, notes)
}

/// How many candidates may be published and undecided at once.
pub(super) fn most_open(GameSession { project, game, .. }: &GameSession) -> usize {
    if game.gate == Gate::Probation { 1 } else { project.settings.max_open_prs }
}

/// An edit that awaits its review holds its place too, so that approvals cannot put too many in play.
pub(super) fn are_places_taken(GameSession { project, game, .. }: &GameSession) -> Result<bool> {
    let open = if game.gate == Gate::Experiment { project.store.open_attempts(&game.name)? } else { Vec::new() };
    Ok(open.iter().filter(|attempt| attempt.record().needs_games()).count() >= game.experiment.at_once)
}

/// Also settles the change that is on probation, if its games are in.
fn reason_not_to_propose(session: &GameSession, plan: &Plan, parent: Oid) -> Result<Option<Reason>> {
    let &GameSession { project, game, .. } = session;
    if plan.dry_run {
        return Ok(None);
    }
    let is_published = |open: &&Attempt| matches!(open.stage, Stage::Publish { .. }) && !open.plan.kind.is_for_base();
    if project.store.open_attempts(&game.name)?.iter().filter(is_published).count() >= most_open(session) {
        return Ok(Some(Reason::TooManyOpen(REVIEWS_FULL)));
    }
    match gate::review_probation(&project.repo, &project.store, game, parent)? {
        None => {}
        Some((_, Standing::Continues(reason))) => return Ok(Some(reason)),
        Some((change, Standing::Passed(reason))) => {
            tracing::info!("attempt {}: {reason}", change.plan.id);
            amend(session, change, reason)?;
        }
        Some((change, Standing::Failed(evidence))) => {
            let undo = begin_undo(session, &change, &format!("it was not ahead on probation: {evidence}"))?;
            let revert = undo.map_err(|obstacle| Fault::DeadEnd(obstacle.to_string()))?.plan.id;
            return Ok(Some(Reason::ProbationEnded { id: change.plan.id, revert }));
        }
    }
    match game.gate {
        // The `tune` command holds a trial, whatever the gate.
        _ if plan.long_search.is_some() => Ok(None),
        Gate::Probation => gate::lack_of_baseline(&project.repo, &project.store, game, parent),
        _ => Ok(are_places_taken(session)?.then_some(Reason::NoPlace(game.experiment.at_once))),
    }
}
