//! Puts idle cores to work, and gives what they find a trial.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::start::{choose_parent, new_plan};
use super::{Finished, drive};
use crate::config::{GameConfig, Gate, Tool};
use crate::domain::{Attempt, Mode, Outcome, Plan, ReasonCode, Stage};
use crate::project::{GameSession, Host, Project};
use crate::propose::IdleTuner;
use crate::store::Design;

const TICK: Duration = Duration::from_millis(50);
/// With nothing to tune, it looks again after this many ticks.
const TICKS_OF_REST: usize = 100;

/// Tunes whenever the game's cores are free, until `is_over`. It needs a thread of its own.
pub fn tune_when_idle(root: &Path, host: &Host, name: &str, is_over: &(dyn Fn() -> bool + Sync)) {
    let (cores, mut tuner) = (&host.idle_cores, IdleTuner::default());
    let wait = || {
        while !cores.are_free(name) && !is_over() {
            std::thread::sleep(TICK);
        }
        !is_over()
    };
    while wait() {
        let landings = cores.landings(name);
        let before_game = || {
            ensure!(wait() && cores.landings(name) == landings, "the search is out of date");
            Ok(())
        };
        let searched = Project::open(root, host).and_then(|project| {
            let game = project.game(Some(name))?;
            Ok(are_games_free(&project, &game) && tuner.search(&project, &game, &before_game)?)
        });
        // Whatever is wrong with the game, the work in front meets too, and reports.
        let searched = searched.inspect_err(|error| tracing::debug!("idle tuning stopped: {error:#}"));
        if !searched.unwrap_or(cores.landings(name) != landings) {
            (0..TICKS_OF_REST).take_while(|_| !is_over()).for_each(|_| std::thread::sleep(TICK));
        }
    }
}

/// Whether games cost nothing but this machine's time, and the user lets them be spent on tuning.
fn are_games_free(project: &Project, game: &GameConfig) -> bool {
    let is_counted = project.settings.budget.games_per_day.is_some() || game.toolbox.max_practice_games.is_some();
    let is_remote = game.reaches_out() || project.settings.runner.slurm.is_some();
    game.gate == Gate::Trial && game.toolbox.tools.contains(&Tool::Tune) && !is_counted && !is_remote
}

/// Gives the best design that is due its trial. It asks no model, so it can pass an attempt that waits for the budget.
pub(super) fn try_tuned_design(session: &GameSession, open: &[Finished]) -> Result<Option<Finished>> {
    let &GameSession { project, game, .. } = session;
    let awaiting = open.iter().filter(|done| done.record.outcome == Some(Outcome::AwaitingReview)).count();
    let is_in_the_way =
        |done: &Finished| done.record.outcome.is_none() && done.record.reason_code != Some(ReasonCode::OverBudget);
    let has_room =
        game.gate == Gate::Trial && awaiting < project.settings.max_open_prs && !open.iter().any(is_in_the_way);
    let due = project.store.designs(&game.name)?.into_iter().find(|design| design.is_due);
    let Some(Design { name, .. }) = due.filter(|_| has_room) else { return Ok(None) };
    project.store.note_design_tried(&game.name, &name)?;
    let mode = if name == Design::TUNED { Mode::Tune } else { game.mode };
    let plan = Plan { design: Some(name), game_ids: Vec::new(), ..new_plan(session, None, None)? };
    let mut attempt = Attempt::new(plan, game.mode, Stage::Queued);
    attempt.stage = Stage::Propose { parent: choose_parent(session, &mut attempt)? };
    attempt.notes.mode = mode;
    let done = drive(session, attempt)?;
    // Its record is shown only with the cycle's own, which may be hours away.
    tracing::info!("the trial of what idle cores found: {}: {}", done.record.outcome_name(), done.record.reason);
    Ok(Some(done))
}
