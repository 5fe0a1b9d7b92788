//! The commands that work on an existing repository.

use anyhow::{Result, ensure};
use serde_json::json;

use super::arguments::{RepositoryCommand as Command, Target};
use super::output::Output;
use super::{records, setup, week};
use crate::domain::usage;
use crate::evolution::{Arrival, CycleOptions, FULL, Finished, HandedIn, Limits, Project};
use crate::repo::short;
use crate::store::{Admission, SearchLimits};

pub fn run(project: &Project, command: Command, output: &Output) -> Result<()> {
    match command {
        Command::Doctor { game } => setup::doctor(project, game.name(), output),
        Command::Fork { game } => {
            let fork = project.fork(&project.game(game.name())?)?;
            let action = match (fork.created, fork.has_base) {
                (_, false) => "is behind",
                (true, _) => "forked from",
                (false, _) => "is up to date with",
            };
            output.result(&fork, format!("{} {action} {}, at {}", fork.branch, fork.base, short(&fork.commit)))
        }
        Command::Evolve { game, dump, dry_run, again, seed } => {
            let game = project.game(game.name())?;
            let dump = dump.map(|path| HandedIn::read(&path)).transpose()?;
            let cycle = project.evolve(&game, &CycleOptions { dump, dry_run, again, seed: seed.value })?;
            for other in &cycle.others {
                match &other.error {
                    Some(error) => tracing::warn!("attempt {}: {error:#}", other.record.id),
                    None if other.record.outcome != other.was => tracing::info!("{}", records::outcome(&other.record)),
                    None => {}
                }
            }
            if cycle.is_full {
                tracing::info!("nothing was started: {FULL}");
            }
            report(cycle.own, output)
        }
        Command::Tune { game, duration, games, seed } => {
            let limits = SearchLimits {
                games: games.map(|games| games as usize),
                seconds: duration.map(|time| time.as_secs_f64()),
            };
            report(project.tune(&project.game(game.name())?, limits, seed.value)?, output)
        }
        Command::Sync { game } => {
            let (open, errors): (Vec<_>, Vec<_>) =
                project.sync(&project.game(game.name())?)?.into_iter().map(|done| (done.record, done.error)).unzip();
            let words: Vec<String> = open.iter().map(records::outcome).collect();
            output.result(&open, if open.is_empty() { "Nothing is open.".to_owned() } else { words.join("\n") })?;
            errors.into_iter().flatten().next().map_or(Ok(()), Err)
        }
        Command::Run { game, cycles, duration, seed } => {
            let limits = Limits { cycles, duration, seed: seed.value };
            project.run(
                &project.game_name(game.name())?,
                &limits,
                |game| project.keep_schedule(game),
                |record| output.result(record, records::outcome(record)),
            )
        }
        Command::Play { game, rev, games, seed } => {
            let game = project.game(game.name())?;
            let commit = rev.map_or_else(|| project.current_bot(&game.name), |rev| project.repo.resolve(&rev))?;
            let strength = project.play(&game, commit, games as usize, seed.value)?;
            strength
                .first_failure
                .iter()
                .for_each(|first| tracing::warn!("not every run gave a score; first, {first}"));
            let mut fields = json!(strength);
            fields["commit"] = json!(commit.to_string());
            output.result(&fields, format!("{} at {}: {strength}", game.name, short(commit)))
        }
        Command::Compare { game, old, new, seed } => {
            let game = project.game(game.name())?;
            let trial = project.compare(&game, project.repo.resolve(&old)?, project.repo.resolve(&new)?, seed.value)?;
            trial.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
            output.result(&trial, format!("{}\n{}", trial.describe(), records::sides(&trial, [&old, &new])))
        }
        Command::Submit { game, file } => {
            let name = project.game_name(game.name())?;
            let admitted = project.admit(&name, &HandedIn::read(&file)?, Arrival::Queued)?.unless_conflicting()?;
            project.store.write_dumps(&name, 1)?;
            let is_new = admitted.admission == Admission::New;
            let words = format!("{} {}", admitted.game_id, if is_new { "is stored" } else { "was already stored" });
            output.result(&json!({"game": name, "game_id": admitted.game_id, "new": is_new}), words)
        }
        Command::Import { game, dir } => {
            let totals = project.import(&project.game_name(game.name())?, &dir)?;
            output.result(
                &totals,
                format!(
                    "{} imported, {} already known, {} skipped",
                    totals.imported,
                    totals.already_known,
                    totals.skipped.len()
                ),
            )
        }
        Command::Checkout { game } => {
            let checkout = project.checkout(&project.game(game.name())?)?;
            output.result(&checkout, checkout.path.display().to_string())
        }
        Command::Status { game } => week::status(project, game.name(), output),
        Command::Report(arguments) => week::report(project, arguments, output),
        Command::Promote(arguments) => week::promote(project, arguments, output),
        Command::Reset { game } => week::reset(project, game.name(), output),
        Command::Backup { dir } => {
            project.backup(&dir)?;
            output.result(&json!({"dir": dir.to_string_lossy()}), format!("Saved in {}", dir.display()))
        }
        Command::History { game, limit } => {
            let name = game.name().map(|name| project.game_name(Some(name))).transpose()?;
            let history =
                project.store.history(name.as_deref(), limit.unwrap_or(if output.json { u32::MAX } else { 20 }))?;
            output.result(&history, records::table(&history))
        }
        Command::Show(target) => {
            let attempt = project.attempt(&id_of(project, &target)?)?;
            let trace = project.store.game_file(&attempt.record.game, &attempt.record.game_id, "trace.jsonl");
            let mut fields = json!(attempt.record);
            (fields["diff"], fields["pairs"]) = (json!(attempt.progress.diff), json!(attempt.progress.pairs));
            output.result(&fields, records::details(&attempt, trace.strip_prefix(project.repo.root())?))
        }
        Command::Revert { target, reason } => {
            report(project.revert(&id_of(project, &target)?, reason.as_deref())?, output)
        }
        Command::Approve(target) => report(project.approve(&id_of(project, &target)?)?, output),
        Command::Reject { target, reason } => report(project.reject(&id_of(project, &target)?, &reason)?, output),
    }
}

fn id_of(project: &Project, target: &Target) -> Result<String> {
    let by_game = target.game.name().map(|game| project.store.attempt_on(game, &target.id)).transpose()?.flatten();
    let record = by_game.map_or_else(|| project.attempt(&target.id), Ok)?.record;
    let is_of_game = target.game.name().is_none_or(|game| game == record.game);
    ensure!(is_of_game, usage(format!("attempt {} belongs to the game {}", record.id, record.game)));
    Ok(record.id)
}

fn report(Finished { record, error, .. }: Finished, output: &Output) -> Result<()> {
    // The error is printed next, and would only repeat the reason.
    let words =
        if error.is_some() { format!("{} {}", record.id, record.outcome_name()) } else { records::outcome(&record) };
    output.result(&record, words)?;
    error.map_or(Ok(()), Err)
}
