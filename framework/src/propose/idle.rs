//! Tunes the bot and its designs in turn, on cores that would otherwise be idle. What it finds is kept as a design.

use std::collections::HashMap;

use anyhow::Result;
use git2::Oid;

use super::designs::{distance_between, edit_of, has_failed_enough};
use super::{ChangeSet, PlayContext, tuner};
use crate::arena::{PracticeGame, PracticeKind, Purpose};
use crate::config::GameConfig;
use crate::domain::AttemptId;
use crate::edit::{Workspace, constants_in};
use crate::line::current_bot;
use crate::project::Project;
use crate::store::{AttemptLog, Design, Distance, Reporter};
use crate::strength::fresh_seed;
use crate::text;
use crate::workbench::{Bot, Workbench};

/// Each search of the same files gets twice the games of the last. After this many found nothing, they are left alone.
const MOST_FRUITLESS: u32 = 3;

#[derive(Default)]
pub struct IdleTuner {
    /// How often each design has had its turn.
    turns: HashMap<String, u32>,
    /// By a fingerprint of the files.
    fruitless: HashMap<String, u32>,
}

/// What may be tuned.
struct Subject {
    name: String,
    /// None for the bot as it is.
    design: Option<Design>,
    files: Workspace,
    fingerprint: String,
}

impl IdleTuner {
    /// Runs one search, and says whether there was one to run. `before_game` may hold a game back, or end the search with an error.
    pub fn search(
        &mut self,
        project: &Project,
        game: &GameConfig,
        before_game: &(dyn Fn() -> Result<()> + Sync),
    ) -> Result<bool> {
        let bot = Bot::load(&project.repo, game, current_bot(project, game)?)?;
        let is_open = |subject: &Subject| self.fruitless.get(&subject.fingerprint) < Some(&MOST_FRUITLESS);
        let open = subjects(project, game, &bot)?.into_iter().filter(is_open);
        let Some(subject) = open.min_by_key(|subject| self.turns.get(&subject.name).copied()) else { return Ok(false) };
        let log = AttemptLog { reporter: Reporter::silent(), ..AttemptLog::default() };
        let bench = Workbench::new(project, game, &log).asking(before_game);
        let context = PlayContext { project, game, bench: &bench, log: &log, parent: bot.commit, seed: fresh_seed() };
        let fruitless = self.fruitless.entry(subject.fingerprint.clone()).or_default();
        let (tuned, games) = tuner::tune_when_idle(&context, &subject.files, 1 << *fruitless)?;
        *self.turns.entry(subject.name.clone()).or_default() += 1;
        *fruitless += 1;
        if let Some(distance) = check(&context, &subject, &tuned, games)? {
            keep(&context, subject, tuned, distance)?;
        }
        Ok(true)
    }
}

/// Those with something to tune, the bot first.
fn subjects(project: &Project, game: &GameConfig, bot: &Bot) -> Result<Vec<Subject>> {
    let subject = |name: &str, design, files: Workspace| {
        let fingerprint = text::fingerprint(&files.files().flat_map(|(_, content)| content).collect::<Vec<_>>());
        Subject { name: name.to_owned(), design, files, fingerprint }
    };
    let mut all = vec![subject(Design::TUNED, None, bot.workspace.clone())];
    for design in project.store.designs(&game.name)? {
        match (edit_of(project, game, &design, &bot.workspace)?, design.name.clone()) {
            (Some(files), name) if name == Design::TUNED => all[0] = subject(&name, Some(design), files),
            (Some(files), name) => all.push(subject(&name, Some(design), files)),
            (None, _) => {}
        }
    }
    all.retain(|subject| constants_in(&subject.files).is_ok_and(|constants| !constants.is_empty()));
    Ok(all)
}

/// The distance of the tuned files from the bot, if on fresh seeds they are ahead of those that they were made from.
fn check(context: &PlayContext, subject: &Subject, tuned: &ChangeSet, games: usize) -> Result<Option<Distance>> {
    let &PlayContext { game, bench, parent, seed, .. } = context;
    if tuned.summary.is_empty() {
        return Ok(None);
    }
    let (arena, bot) = (bench.arena()?, bench.parent(parent)?);
    let count = (games / game.games_per_seed() / 10).max(game.min_pairs);
    let seeds: Vec<u32> = arena.seeds(Purpose::Practice, seed).take(count).collect();
    let play = |files: &Workspace| -> Result<Vec<PracticeGame>> {
        let built = arena.build(&bot.snapshot.with_changes(files.changes())?, Some(&bot))?.ready();
        built.map_or(Ok(Vec::new()), |checkout| {
            arena.practise(PracticeKind::Scored, [&checkout, &bot], &seeds, has_failed_enough())
        })
    };
    let (new, old) = (play(&tuned.workspace)?, play(&subject.files)?);
    if !is_ahead(&distance_between(game, parent, &new, &old)) {
        return Ok(None);
    }
    let by_bot = if subject.design.is_some() {
        arena.practise(PracticeKind::Scored, [&bot, &bot], &seeds, |_| false)?
    } else {
        old
    };
    Ok(Some(distance_between(game, parent, &new, &by_bot)))
}

/// By about a standard error. That is enough to be worth a trial, which decides.
fn is_ahead(distance: &Distance) -> bool {
    distance.failures == 0 && distance.gain.is_some_and(|gain| gain.mean + gain.low.unwrap_or(gain.mean) > 0.0)
}

fn keep(
    context: &PlayContext,
    Subject { name, design, .. }: Subject,
    tuned: ChangeSet,
    distance: Distance,
) -> Result<()> {
    let &PlayContext { project, game, parent, .. } = context;
    // A model may have replaced it meanwhile, or given its place to another.
    let now: Option<Oid> = project.store.designs(&game.name)?.iter().find(|it| it.name == name).map(|it| it.commit);
    if name != Design::TUNED && now != design.as_ref().map(|design| design.commit) {
        return Ok(());
    }
    let message = format!("{}: The design {name}\n", game.name);
    let commit = project.repo.commit_files(parent, parent, &tuned.workspace.changes(), &message)?;
    project.repo.hold(&game.name, &[commit])?;
    let (why, attempt) = match design.filter(|_| name != Design::TUNED) {
        Some(Design { why, attempt, .. }) => (why, attempt),
        None => (
            format!("The bot, as idle cores have tuned it. Last: {}", text::one_line(&tuned.summary, 250)),
            AttemptId::default(),
        ),
    };
    tracing::info!("idle cores have tuned the design `{name}`; beside the bot, {distance}");
    let design = Design { name, why, attempt, parent, commit, is_due: is_ahead(&distance), distance: Some(distance) };
    project.store.save_design(&game.name, project.now(), &design).map(drop)
}
