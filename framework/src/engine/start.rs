//! Makes new attempts.

use anyhow::{Result, ensure};
use git2::Oid;

use super::bring_up_to_date;
use crate::config::{GameConfig, Graduate, Merge};
use crate::domain::{Attempt, AttemptId, GameId, Kind, Mode, Plan, Stage, usage};
use crate::edit::warnings_in;
use crate::line::{base_name, current_week, preview_week};
use crate::project::{GameSession, Project};
use crate::propose::agent_access;
use crate::strength::fresh_seed;
use crate::workbench::{Bot, describe, tunable_constants};
use crate::{strength, text};

/// An edit for the current week, prompted by `game_id` or by a game that it will play itself.
pub(super) fn new_plan(session: &GameSession, game_id: Option<&GameId>, seed: Option<u64>) -> Result<Plan> {
    let &GameSession { project, game, .. } = session;
    let (id, started_at) = (AttemptId::new(format!("{:010x}", rand::random::<u64>() >> 24)), project.now());
    let own_game = GameId::new(format!("{}-{}", started_at.strftime("%Y%m%d-%H%M%S"), &id[..6]));
    let game_id = game_id.cloned().unwrap_or(own_game);
    let (target, seed) = (current_week(project, game)?, seed.unwrap_or_else(fresh_seed));
    let (game, game_ids) = (game.name.clone(), vec![game_id.clone()]);
    Ok(Plan { id, game, game_id, game_ids, target, started_at, seed, ..Plan::default() })
}

/// Brings the current week's branch up to date, and returns its tip if the bot there can be evolved.
pub(super) fn choose_parent(session: &GameSession, Attempt { plan, notes, .. }: &mut Attempt) -> Result<Oid> {
    let &GameSession { project, game, .. } = session;
    plan.target = current_week(project, game)?;
    let parent = match plan.dry_run {
        true => preview_week(project, game, &plan.target)?,
        false => bring_up_to_date(session, &plan.target)?,
    };
    if !plan.dry_run {
        strength::update(session);
    }
    let bot = Bot::load(&project.repo, game, parent)?;
    if !notes.mode.writes_code() {
        tunable_constants(&bot.workspace)?;
    }
    if let Some(every) = game.tune_every
        && project.store.edits_since_tuning(&game.name, every)? + 1 >= every
        && tunable_constants(&bot.workspace).is_ok()
    {
        notes.mode = Mode::Tune;
    }
    if !notes.mode.writes_code() {
        warnings_in(&bot.workspace).into_iter().for_each(|warning| notes.warn(warning));
    }
    Ok(parent)
}

/// Stores an attempt to land `commit`, which is ready made on `parent`.
pub(super) fn store_ready_made(
    project: &Project,
    plan: Plan,
    mode: Mode,
    summary: &str,
    [parent, commit]: [Oid; 2],
) -> Result<Attempt> {
    let stage = Stage::Check { candidate: describe(project, parent, commit)? };
    let mut attempt = Attempt::new(Plan { game_ids: Vec::new(), ..plan }, mode, stage);
    attempt.notes.summary = text::one_line(&project.redactor.text(summary), 1500);
    project.repo.hold(&attempt.plan.game, &[commit])?;
    project.store.save_attempt(&attempt)?;
    Ok(attempt)
}

/// Stores a graduation or a promotion. `change` is base's tip, and a commit on it.
pub fn propose_to_base(
    session: &GameSession,
    kind: Kind,
    name: &GameId,
    summary: &str,
    change: [Oid; 2],
) -> Result<Attempt> {
    let plan = Plan { kind, target: base_name(session.project)?, ..new_plan(session, Some(name), None)? };
    store_ready_made(session.project, plan, session.game.mode, summary, change)
}

/// Finds what is wrong with the config or the repository, before an attempt is recorded or a token is spent.
pub fn check_setup(project: &Project, game: &GameConfig) -> Result<()> {
    let (settings, file) = (&project.settings, format!("games/{}/game.toml", game.name));
    if let Some(agent) = &game.agent {
        agent_access(game, agent)?;
    } else if game.mode == Mode::Tune {
        let advice = format!(
            "a live game needs a [model] in policy-manager.toml; tuning needs `play` or `play_stream` in {file}"
        );
        ensure!(game.play.is_some(), usage(advice));
    } else {
        let mode = game.mode.name();
        let advice =
            format!("`{mode}` mode needs a [model] in policy-manager.toml; `mode = \"tune\"` in {file} needs none");
        ensure!(settings.model.is_some(), usage(advice));
        // A race sets aside any of the other models that is broken.
        settings.model.iter().try_for_each(|config| project.model(config).map(drop))?;
    }
    settings.analysis_model.iter().try_for_each(|config| project.model(config).map(drop))?;
    check_room(project, game)
}

/// Finds a branch of the user's whose name is in the way of ours.
pub(super) fn check_room(project: &Project, game: &GameConfig) -> Result<()> {
    project.repo.check_room_for(&format!("policy/{}/", game.name))?;
    if project.settings.forge.is_none() && (game.merge == Merge::Review || game.graduate == Graduate::Review) {
        project.repo.check_room_for("evolution/")?;
    }
    Ok(())
}
