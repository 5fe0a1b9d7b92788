//! Who has the places of an experiment. An edit that yields leaves for one that is ready, and returns when there is room.

use anyhow::Result;

use super::transition::apply;
use super::{Finished, drive, withdraw};
use crate::config::Gate;
use crate::domain::{Attempt, Event, Reason};
use crate::project::GameSession;

/// Older edits were made to a bot that has long since changed.
const LATEST_RECALLED: u32 = 20;

/// Brings the number of edits in play to `experiment.at_once`, as far as it can. Returns those that it moved.
pub(super) fn fill_places(session: &GameSession) -> Result<Vec<Finished>> {
    let (&GameSession { project, game, .. }, mut moved) = (session, Vec::new());
    if game.gate != Gate::Experiment {
        return Ok(moved);
    }
    let in_play = project.store.edits_in_play(&game.name)?;
    let too_many = in_play.len().saturating_sub(game.experiment.at_once);
    let yielding =
        in_play.into_iter().filter(|edit| edit.notes.experiment.as_ref().is_some_and(|report| report.yields));
    for edit in best_first(yielding.collect()).into_iter().rev().take(too_many) {
        let evidence = edit.notes.experiment.as_ref().map(|report| report.describe()).unwrap_or_default();
        moved.push(withdraw(session, edit, Reason::MadeRoom(evidence))?);
    }
    let has_room = || anyhow::Ok(project.store.edits_in_play(&game.name)?.len() < game.experiment.at_once);
    let waiting =
        if has_room()? { project.store.edits_awaiting_room(&game.name, LATEST_RECALLED)? } else { Vec::new() };
    for mut edit in best_first(waiting) {
        // One that no longer fits the bot ends there, and the next has its turn. A fault would meet the next one too.
        if has_room()? && moved.iter().all(|done| done.error.is_none()) {
            apply(&mut edit, Event::Recalled, &project.redactor)?;
            project.store.save_attempt(&edit)?;
            moved.push(drive(session, edit)?);
        }
    }
    Ok(moved)
}

fn best_first(mut edits: Vec<Attempt>) -> Vec<Attempt> {
    let gain = |edit: &Attempt| edit.notes.experiment.as_ref().and_then(|report| report.gain).unwrap_or(0.0);
    edits.sort_by(|one, other| gain(other).total_cmp(&gain(one)));
    edits
}
