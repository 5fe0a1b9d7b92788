//! The commands that work on an existing repository.

use std::time::Duration;

use anyhow::{Error, Result, ensure};
use serde_json::json;

use super::arguments::{RepositoryCommand as Command, Target};
use super::output::Output;
use super::{constants, matches, notify, records, setup, weeks};
use crate::arena::Extension;
use crate::config::GameConfig;
use crate::domain::{AttemptId, Fault, GameId, Record, SearchLimits, usage};
use crate::engine::{self, CycleOptions, Finished, Limits};
use crate::intake::{Arrival, HandedIn, admit};
use crate::project::Project;
use crate::repo::short;
use crate::store::{Admission, Listing, Task};
use crate::{live, week};

pub fn run(project: &Project, command: Command, output: &Output) -> Result<()> {
    use Command::{Approve, Evolve, Promote, Reject, Reset, Revert, Run, Sync, Try, Tune};
    let runs_cycles = matches!(command, Evolve { .. } | Tune { .. } | Sync(_) | Run { .. } | Try(_));
    let decides = matches!(command, Promote(_) | Reset { .. } | Revert { .. } | Approve(_) | Reject { .. });
    let result = carry_out(project, command, output);
    if runs_cycles || decides {
        notify::in_background(project, notify::LINGER);
    }
    result
}

fn carry_out(project: &Project, command: Command, output: &Output) -> Result<()> {
    match command {
        Command::Notify { test } => notify::notify(project, test, output),
        Command::Doctor(game) => setup::doctor(project, game.name(), output),
        Command::Constants(game) => constants::list(project, game.name(), output),
        Command::Fork(game) => {
            let fork = week::fork(project, &project.game(game.name())?)?;
            let action = match (fork.created, fork.has_base) {
                (_, false) => "is behind",
                (true, _) => "was forked, and is up to date with",
                (false, _) => "is up to date with",
            };
            output.result(&fork, format!("{} {action} {}, at {}", fork.branch, fork.base, short(fork.commit)))
        }
        Command::Evolve { game, dump, dry_run, again, seed } => {
            let dump = dump.map(|path| HandedIn::read(&path)).transpose()?;
            let game = if dry_run { project.game(game.name())? } else { on_schedule(project, game.name())? };
            // A harness hands in game after game, with nobody watching.
            let may_rest = dump.is_some() && !again && !dry_run;
            let cycle =
                engine::evolve(project, &game, CycleOptions { dump, dry_run, again, may_rest, seed: seed.value });
            if !dry_run {
                note_result(project, &game.name, cycle.as_ref().map(|cycle| cycle.own.error.as_ref()));
            }
            let cycle = cycle?;
            for other in &cycle.others {
                match &other.error {
                    Some(error) => tracing::warn!("attempt {}: {error:#}", other.record.id),
                    None if other.record.outcome != other.was => tracing::info!("{}", records::outcome(&other.record)),
                    None => {}
                }
            }
            cycle.full.inspect(|why| tracing::info!("nothing was started: {why}"));
            report(cycle.own, output)
        }
        Command::Tune { game, duration, games, seed } => {
            let (games, seconds) = (games.map(|games| games as usize), duration.map(|time| time.as_secs_f64()));
            let game = on_schedule(project, game.name())?;
            let done = engine::tune(project, &game, SearchLimits { games, seconds }, seed.value);
            note_result(project, &game.name, done.as_ref().map(|done| done.error.as_ref()));
            report(done?, output)
        }
        Command::Sync(game) => {
            let game = project.game(game.name())?;
            let (open, errors): (Vec<_>, Vec<_>) =
                engine::sync(project, &game)?.into_iter().map(|done| (done.record, done.error)).unzip();
            if !open.is_empty() {
                note_result(project, &game.name, Ok(errors.iter().flatten().next()));
            }
            let words: Vec<String> = open.iter().map(records::outcome).collect();
            output.result(&open, if open.is_empty() { "Nothing is open.".to_owned() } else { words.join("\n") })?;
            errors.into_iter().flatten().next().map_or(Ok(()), Err)
        }
        Command::Run { game, cycles, duration, seed } => {
            let limits = Limits { cycles, duration, seed: seed.value };
            let prepare = |game: &GameConfig| {
                notify::in_background(project, Duration::ZERO);
                week::keep_schedule(project, game)
            };
            let report = |record: &Record| output.result(record, records::outcome(record));
            if project.game(game.name())?.live.command.is_some() {
                super::live::finish_games_when_stopped(project)?;
            }
            engine::run(project, &project.game_name(game.name())?, &limits, prepare, report)
        }
        Command::Play(arguments) => matches::play(project, arguments, output),
        Command::Compare { game, old, new, margin, seed, extend_to } => {
            let game = project.game(game.name())?;
            let sides = [(project.repo.resolve(&old)?, &*old), (project.repo.resolve(&new)?, &*new)];
            let mut plan = matches::plan(&game, &margin, &seed)?;
            if !extend_to.is_empty() {
                plan.extension = Extension::Repeat(extend_to.into_iter().map(|pairs| pairs as usize).collect());
            }
            matches::compare(project, &game, sides, &plan, output)
        }
        Command::Try(arguments) => matches::try_change(project, arguments, output),
        Command::Ladder { game, games, versions, seed } => {
            let game = project.game(game.name())?;
            let ladder = crate::strength::ladder(project, &game, versions as usize, games as usize, seed.or_fresh())?;
            output.result(&ladder, matches::standings(&ladder))
        }
        Command::Submit { game, file } => {
            let name = project.game_name(game.name())?;
            let admitted = admit(project, &name, &HandedIn::read(&file)?, Arrival::Queued)?.unless_conflicting()?;
            project.store.write_dumps(&name, 1)?;
            let is_new = admitted.admission == Admission::New;
            let words = format!("{} {}", admitted.game_id, if is_new { "is stored" } else { "was already stored" });
            output.result(&json!({"game": name, "game_id": admitted.game_id, "new": is_new}), words)
        }
        Command::Import { game, dir } => {
            let totals = crate::intake::import(project, &project.game_name(game.name())?, &dir)?;
            let (imported, known, skipped) = (totals.imported, totals.already_known, totals.skipped.len());
            output.result(&totals, format!("{imported} imported, {known} already known, {skipped} skipped"))
        }
        Command::Exec { game, command } => super::live::exec(project, game.name(), &command, output),
        Command::Checkout(game) => {
            let checkout = live::checkout(project, &project.game(game.name())?, live::Wanted::Variant)?;
            output.result(&checkout, checkout.path.display().to_string())
        }
        Command::Status(game) => weeks::status(project, game.name(), output),
        Command::Report(arguments) => weeks::report(project, arguments, output),
        Command::Promote(arguments) => weeks::promote(project, arguments, output),
        Command::Reset { game, fresh } => weeks::reset(project, game.name(), fresh, output),
        Command::Backup { dir } => {
            super::backup::backup(project, &dir)?;
            output.result(&json!({"dir": dir.to_string_lossy()}), format!("Saved in {}", dir.display()))
        }
        Command::History { game, limit, all } => {
            let name = game.name().map(|name| project.game_name(Some(name))).transpose()?;
            let listing = if all || output.json { Listing::Everything } else { Listing::Attempts };
            let limit = limit.unwrap_or(if output.json { u32::MAX } else { 20 });
            let history = project.store.history(name.as_deref(), listing, limit)?;
            let latest = project.store.history(name.as_deref(), Listing::Everything, 1)?.pop();
            let words = match latest.filter(|record| listing == Listing::Attempts && record.is_idle()) {
                Some(idle) => records::table_after(&idle, &history),
                None => records::table(&history),
            };
            output.result(&history, words)
        }
        Command::Notes { game, clear, add } => {
            let game = project.game_name(game.name())?;
            match add {
                Some(words) => super::notes::add(project, &game, &words, output),
                None if clear => super::notes::clear(project, &game, output),
                None => super::notes::list(project, &game, output),
            }
        }
        Command::Designs(game) => super::notes::designs(project, &project.game_name(game.name())?, output),
        Command::Show(target) => {
            let attempt = project.store.attempt(&id_of(project, &target)?)?;
            let trace = project.store.game_file(&attempt.plan.game, &attempt.plan.game_id, "trace.jsonl");
            let mut fields = json!(attempt.record());
            (fields["diff"], fields["pairs"]) = (json!(attempt.stage.diff()), json!(attempt.stage.pairs()));
            output.result(&fields, records::details(&attempt, trace.strip_prefix(project.repo.root())?))
        }
        Command::Revert { target, reason } => {
            report(engine::revert(project, &id_of(project, &target)?, reason.as_deref())?, output)
        }
        Command::Approve(target) => report(engine::approve(project, &id_of(project, &target)?)?, output),
        Command::Reject { target, reason } => {
            report(engine::reject(project, &id_of(project, &target)?, &reason)?, output)
        }
    }
}

/// The game, once any week that is past its end has ended. If that fails, work goes on in the old week.
pub fn on_schedule(project: &Project, game: Option<&str>) -> Result<GameConfig> {
    let game = project.game(game)?;
    week::keep_schedule(project, &game).unwrap_or_else(|error| tracing::warn!("{error:#}"));
    Ok(game)
}

/// Lets `status` and `/healthz` see how a command's work went. Wrong usage that started none is not the game's problem.
pub fn note_result(project: &Project, game: &str, result: Result<Option<&Error>, &Error>) {
    if !result.is_err_and(Fault::is_usage)
        && let Err(unstored) = engine::note_result(project, game, Task::Cycles, result.unwrap_or_else(Some))
    {
        tracing::warn!("{unstored:#}");
    }
}

fn id_of(project: &Project, target: &Target) -> Result<AttemptId> {
    let by_game =
        target.game.name().map(|game| project.store.attempt_on(game, &GameId::new(&target.id))).transpose()?.flatten();
    let record = by_game.map_or_else(|| project.store.attempt(&target.id), Ok)?.record();
    let is_of_game = target.game.name().is_none_or(|game| game == record.game);
    ensure!(is_of_game, usage(format!("attempt {} belongs to the game {}", record.id, record.game)));
    Ok(record.id)
}

pub fn report(Finished { record, error, .. }: Finished, output: &Output) -> Result<()> {
    // The error is printed next, and would only repeat the reason.
    let words =
        if error.is_some() { format!("{} {}", record.id, record.outcome_name()) } else { records::outcome(&record) };
    output.result(&record, words)?;
    error.map_or(Ok(()), Err)
}
