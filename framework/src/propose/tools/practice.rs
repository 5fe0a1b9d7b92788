//! The versions of one edit, and their practice games. Every version plays the same seeds, in the same order.

use std::time::Instant;

use anyhow::Result;
use git2::Oid;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::allowance::Allowance;
use super::{bad_call, report};
use crate::arena::{Cases, PRACTICE_SEEDS, PracticeGame, PracticeKind, Purpose, find_opponents};
use crate::checkout::{Built, StepFailure};
use crate::config::Tool;
use crate::edit::{Workspace, warnings_in};
use crate::propose::designs::distance_between;
use crate::propose::{PlayContext, tuner};
use crate::repo::Snapshot;
use crate::stats::Moments;
use crate::store::Distance;
use crate::text;
use crate::workbench::tunable_constants;

const PARENT: usize = 0;
/// After so many errors in one call, more games would only repeat them, and each may be a time-out.
const MOST_ERRORS: usize = 5;
const SEEDS_TO_BE_FAR: usize = 40;
const SEEDS_TO_TIME: usize = 5;

pub struct Version {
    pub name: String,
    workspace: Workspace,
    pub games: Vec<PracticeGame>,
}

/// What came of having a version play some seeds. Journals store it under these names.
#[derive(Serialize, Deserialize)]
enum Batch {
    #[serde(rename = "Ok")]
    Played(Vec<PracticeGame>),
    #[serde(rename = "Err")]
    DoesNotBuild(StepFailure),
}

pub struct Practice<'a, 'bench> {
    context: PlayContext<'a, 'bench>,
    /// The commit whose files are being edited.
    start: Oid,
    /// The first is the parent.
    versions: Vec<Version>,
    /// Games that were played again to be shown, by their ids.
    replays: Vec<(String, Value)>,
    pub allowance: Allowance,
}

impl<'a, 'bench> Practice<'a, 'bench> {
    pub fn new(context: PlayContext<'a, 'bench>, start: Oid, workspace: &Workspace, purpose: &str) -> Result<Self> {
        let allowance = Allowance::open(context, purpose)?;
        let versions = vec![Version { name: "parent".to_owned(), workspace: workspace.clone(), games: Vec::new() }];
        Ok(Self { context, start, versions, replays: Vec::new(), allowance })
    }

    fn games_left(&self) -> usize {
        self.allowance.games_left()
    }

    /// The name of the version that these files are, if they have one.
    pub fn name_of(&self, workspace: &Workspace) -> Option<&str> {
        self.find(workspace).map(|version| self.versions[version].name.as_str())
    }

    pub fn check(&self, workspace: &Workspace) -> Result<String> {
        let PlayContext { project, bench, log, parent, .. } = self.context;
        let snapshot = self.snapshot(workspace)?;
        let check = || match bench.arena()?.build_and_check(&snapshot, Some(&*bench.parent(parent)?))? {
            Built::Ready(_) => Ok(None),
            Built::Failed(failure) => Ok(Some(failure)),
        };
        match log.journal.once(&format!("check {}", snapshot.id), check)? {
            Some(failure) => Err(bad_call(project.redactor.text(&format!("Failed: {}", failure.with_output())))),
            None => Ok("Passed.".to_owned()),
        }
    }

    pub fn play(&mut self, workspace: &Workspace, games: usize) -> Result<String> {
        let (version, per_seed) = (self.name(workspace), self.context.game.games_per_seed());
        let [done, done_by_parent] = [version, PARENT].map(|side| self.versions[side].games.len());
        let (needs_parent, seeds_left) = (self.needs_parent(version), self.games_left() / per_seed);
        let cost = |seeds: usize| seeds + if needs_parent { (done + seeds).saturating_sub(done_by_parent) } else { 0 };
        let wanted = games.div_ceil(per_seed);
        let cases = self.context.bench.arena()?.cases.as_ref();
        let cases_left = cases.map_or(PRACTICE_SEEDS as usize, Cases::to_choose).saturating_sub(done);
        if cases_left == 0 {
            return Ok(
                report::describe(self.context.game, &self.versions, version) + "It has played every practice case.\n"
            );
        }
        let Some(seeds) = (1..=wanted.min(seeds_left).min(cases_left)).rev().find(|&seeds| cost(seeds) <= seeds_left)
        else {
            return Err(out_of_games());
        };
        // Until games have been timed, only this keeps time for the parent.
        if let Some(failure) = self.extend(version, done + seeds, if needs_parent { 0.5 } else { 1.0 })? {
            return Ok(format!("It does not build: {}", failure.with_output()));
        }
        if self.needs_parent(version) {
            // One that does not build is a reviewer's starting point, and then there is just no comparison.
            self.extend(PARENT, self.versions[version].games.len(), 1.0)?;
        }
        let played = &self.versions[version].games[done..];
        let seeds_for_more = if self.needs_parent(version) { 2 } else { 1 };
        let cut = match played.len() {
            _ if played.iter().filter(|game| game.error.is_some()).count() >= MOST_ERRORS && played.len() < seeds => {
                "It stopped early, because of those errors.\n"
            }
            // The parent has needed less than was kept for it, or the games were quicker than the first ones.
            count if count > 0 && count < wanted.min(cases_left) && self.games_left() >= seeds_for_more * per_seed => {
                return self.play(workspace, (wanted - count) * per_seed);
            }
            count if count < wanted => "That is fewer games than you asked for: no more are left.\n",
            _ => "",
        };
        let speed = if done == 0 { self.speed_beside_parent(version)? } else { String::new() };
        Ok(report::describe(self.context.game, &self.versions, version) + &speed + cut)
    }

    /// A line on that, where speed decides. The parent's other games were played under another load, so their times say nothing.
    fn speed_beside_parent(&mut self, version: usize) -> Result<String> {
        let PlayContext { game, bench, log, parent, seed, .. } = self.context;
        let is_judged = game.max_slowdown.is_some() || game.no_worse.is_some();
        let games = 2 * SEEDS_TO_TIME * game.games_per_seed();
        if !is_judged || version == PARENT || self.games_left() < games {
            return Ok(String::new());
        }
        let (arena, parent, snapshot) =
            (bench.arena()?, bench.parent(parent)?, self.snapshot(&self.versions[version].workspace)?);
        let seeds: Vec<u32> = arena.seeds(Purpose::PracticeTuning, seed).take(SEEDS_TO_TIME).collect();
        let time = || match arena.build(&snapshot, Some(&parent))?.ready() {
            Some(checkout) => arena.time_side_by_side([&checkout, &parent], &seeds),
            None => Ok(None),
        };
        let Some([ours, theirs]) = log.journal.once(&format!("speed {}", snapshot.id), time)? else {
            return Ok(String::new());
        };
        self.allowance.charge_games(games, (ours + theirs) * games as f64 / 2.0);
        Ok(format!(
            "Side by side, a game takes it {} seconds, and the parent {}.\n",
            text::figure(ours),
            text::figure(theirs)
        ))
    }

    /// Has the files and the parent play only these opponents. The games count in no other comparison.
    pub fn play_against(&mut self, workspace: &Workspace, games: usize, opponents: &[String]) -> Result<String> {
        let (version, arena) = (self.name(workspace), self.context.bench.arena()?);
        let opponents =
            find_opponents(arena.pool.practised(), opponents).map_err(|why| bad_call(format!("Error: {why}.")))?;
        let sides = if version == PARENT { vec![PARENT] } else { vec![version, PARENT] };
        let (per_seed, mut played) = (self.context.game.games_per_seed(), Vec::new());
        let count = games.div_ceil(per_seed).min(self.games_left() / per_seed / sides.len());
        let mut seeds: Vec<u32> =
            arena.seeds_against(Purpose::Practice, self.context.seed, &opponents).take(count).collect();
        if seeds.is_empty() {
            return Err(out_of_games());
        }
        for (index, &side) in sides.iter().enumerate() {
            let games = match self.play_seeds(
                side,
                &seeds,
                &opponents,
                PracticeKind::Scored,
                1.0 / (sides.len() - index) as f64,
            )? {
                Batch::Played(games) => games,
                Batch::DoesNotBuild(failure) => return Ok(format!("It does not build: {}", failure.with_output())),
            };
            seeds.truncate(games.len());
            let Version { name, workspace, .. } = &self.versions[side];
            played.insert(0, Version { name: name.clone(), workspace: workspace.clone(), games });
        }
        Ok(format!("Against those alone:\n{}", report::describe(self.context.game, &played, played.len() - 1)))
    }

    pub fn tune(&mut self, workspace: &mut Workspace, games: usize) -> Result<String> {
        let advice = format!("Error: there is nothing to tune; {}.", crate::edit::how_to_mark(workspace));
        let constants = tunable_constants(workspace).map_err(|error| match crate::edit::constants_in(workspace) {
            Ok(_) => bad_call(advice),
            Err(_) => bad_call(format!("Error: {error}")),
        })?;
        let least = tuner::least_games(self.context.game, constants.len());
        let games = if games.min(self.games_left()) < least { games } else { self.games_that_fit(workspace, games)? };
        let games = games.min(self.games_left());
        if games < least {
            let count = text::count(constants.len(), "constant");
            return Err(bad_call(format!(
                "Error: tuning {count} takes at least {least} games, and there is room for {games}."
            )));
        }
        let (warnings, before) = (warnings_in(workspace), self.name(workspace));
        let (start, call) = (self.context.bench.arena()?.snapshot(self.start)?, self.allowance.games_played as u64);
        let (started, left) = (Instant::now(), (self.allowance.games_counted_left(), self.allowance.seconds_left()));
        let (tuned, played, failures) =
            tuner::tune_in_practice(&self.context, &start, workspace, constants, (games, Some(left)), call)?;
        let warnings: String =
            warnings.iter().chain(&failures).map(|warning| format!("\nWarning: {warning}")).collect();
        let took = || Ok(started.elapsed().as_secs_f64());
        let key = format!("tuning time {} {call}", self.snapshot(workspace)?.id);
        self.allowance.charge(played, self.context.log.journal.once(&key, took)?);
        *workspace = tuned.workspace;
        let after = self.name(workspace);
        let [before, after] = [before, after].map(|version| &self.versions[version].name);
        Ok(match tuned.summary.as_str() {
            "" => format!("{played} games found no better values. The files are still {before}."),
            changes => format!(
                "{changes} That took {played} games. The files were {before} and are now {after}; only playing it can tell whether \
                 it is better."
            ),
        } + &warnings)
    }

    /// As many of `games` as the time allows at this version's speed. If it has not played, it does so to be timed.
    pub fn games_that_fit(&mut self, workspace: &Workspace, games: usize) -> Result<usize> {
        let version = self.name(workspace);
        if self.versions[version].games.is_empty() {
            // The first game on each core includes its start.
            self.extend(version, self.context.bench.arena()?.slots() + 1, 1.0)?;
        }
        let seconds: Moments = self.versions[version].games.iter().map(|game| game.seconds).collect();
        let last = self.versions[version].games.last().map_or(0.0, |game| game.seconds);
        Ok(games.min((self.allowance.core_seconds_left() / seconds.mean().min(last)) as usize))
    }

    /// How these files have played beside the parent, if both have played enough to say.
    pub fn distance_of(&self, workspace: &Workspace) -> Option<Distance> {
        let games = |version: usize| &self.versions[version].games[..];
        let ours = games(self.find(workspace).filter(|_| self.start == self.context.parent)?);
        Some(distance_between(self.context.game, self.start, ours, games(PARENT)))
            .filter(|distance| distance.seeds >= report::SEEDS_FOR_A_READING)
    }

    /// The files of the version of that name.
    pub fn version(&self, name: &str) -> Result<Workspace> {
        self.named(name).map(|version| self.versions[version].workspace.clone())
    }

    /// Makes these files a version, and returns its name.
    pub fn add_version(&mut self, files: &Workspace) -> String {
        let version = self.name(files);
        self.versions[version].name.clone()
    }

    /// Puts `files` in place of the edit so far. Both get names, so that neither is lost.
    pub fn switch(&mut self, workspace: &mut Workspace, files: Workspace) -> String {
        let (left, wanted) = (self.name(workspace), self.name(&files));
        *workspace = files;
        format!("The files are now {}. They were {}.", self.versions[wanted].name, self.versions[left].name)
    }

    /// A line for each game of the version, if that is what `name` is.
    pub fn list_games(&self, name: &str) -> Option<String> {
        self.named(name).ok().map(|version| report::list_games(&self.versions[version]))
    }

    /// The dump of the game `VERSION:SEED`. One that was not kept is played again.
    pub fn game(&mut self, id: &str) -> Result<Value> {
        let may_play = self.context.game.offers(Tool::Play);
        let parts = id.split_once(':').and_then(|(name, seed)| Some((name, seed.parse::<u32>().ok()?)));
        let Some((name, seed)) = parts.filter(|&(_, seed)| may_play && seed < PRACTICE_SEEDS) else {
            let practice = format!(", or VERSION:SEED with a seed below {PRACTICE_SEEDS}, as in parent:417");
            let practice = if may_play { practice.as_str() } else { "" };
            return Err(bad_call(format!("Error: there is no such game. Send the id of a recent game{practice}.")));
        };
        let version = self.named(name)?;
        let earlier = self.versions[version].games.iter().find(|game| game.seed == seed);
        let replayed = self.replays.iter().find(|(known, _)| known == id).map(|(_, dump)| dump.clone());
        if let Some(dump) = earlier.and_then(dump_of).or(replayed) {
            return Ok(dump);
        } else if self.games_left() < self.context.game.games_per_seed() {
            return Err(out_of_games());
        }
        let earlier_score = earlier.and_then(|game| game.score);
        let Batch::Played(mut games) = self.play_seeds(version, &[seed], &[], PracticeKind::Watched, 1.0)? else {
            return Err(bad_call("Error: that version does not build."));
        };
        let game = games.pop().unwrap_or_default();
        let mut dump = dump_of(&game).unwrap_or_default();
        if let Some(earlier) = earlier_score.filter(|&earlier| Some(earlier) != game.score) {
            dump["warning"] = json!(format!("this is a replay, and the seed scored {earlier} the first time"));
        }
        self.replays.push((id.to_owned(), dump.clone()));
        Ok(dump)
    }

    /// Whether the parent should play on too. Once a version is far from it, that would teach nothing.
    fn needs_parent(&self, version: usize) -> bool {
        let differences = report::differences(self.context.game, &self.versions[version], &self.versions[PARENT]).all;
        let is_far =
            differences.count() >= SEEDS_TO_BE_FAR && differences.mean().abs() > 6.0 * differences.standard_error();
        version != PARENT && !is_far
    }

    fn find(&self, workspace: &Workspace) -> Option<usize> {
        let changes = workspace.changes();
        self.versions.iter().position(|version| version.workspace.changes() == changes)
    }

    /// The version that these files are, which may be a new one.
    fn name(&mut self, workspace: &Workspace) -> usize {
        self.find(workspace).unwrap_or_else(|| {
            let name = format!("v{}", self.versions.len());
            self.versions.push(Version { name, workspace: workspace.clone(), games: Vec::new() });
            self.versions.len() - 1
        })
    }

    fn named(&self, name: &str) -> Result<usize> {
        let name = name.trim().to_lowercase();
        let is_meant = |version: &Version| version.name == name || version.name == format!("v{name}");
        let unknown = || bad_call(format!("Error: there is no such version. Send one of: {}.", self.version_names()));
        self.versions.iter().position(is_meant).ok_or_else(unknown)
    }

    pub fn version_names(&self) -> String {
        self.versions.iter().map(|version| version.name.as_str()).collect::<Vec<_>>().join(", ")
    }

    pub fn snapshot(&self, workspace: &Workspace) -> Result<Snapshot> {
        self.context.bench.arena()?.snapshot(self.start)?.with_changes(workspace.changes())
    }

    /// Has a version play on until it has played the first `count` seeds, failed too often, or used this
    /// `share` of the time that is left. Returns a failed build.
    fn extend(&mut self, version: usize, count: usize, share: f64) -> Result<Option<StepFailure>> {
        let seeds = self.context.bench.arena()?.seeds(Purpose::Practice, self.context.seed).take(count);
        let seeds: Vec<u32> = seeds.skip(self.versions[version].games.len()).collect();
        match if seeds.is_empty() {
            Batch::Played(Vec::new())
        } else {
            self.play_seeds(version, &seeds, &[], PracticeKind::Scored, share)?
        } {
            Batch::Played(games) => self.versions[version].games.extend(games),
            Batch::DoesNotBuild(failure) => return Ok(Some(failure)),
        }
        Ok(None)
    }

    fn play_seeds(
        &mut self,
        version: usize,
        seeds: &[u32],
        opponents: &[String],
        kind: PracticeKind,
        share: f64,
    ) -> Result<Batch> {
        let PlayContext { bench, log, parent, .. } = self.context;
        let (arena, parent) = (bench.arena()?, bench.parent(parent)?);
        let snapshot = self.snapshot(&self.versions[version].workspace)?;
        let seconds_of = |played: &PracticeGame| played.seconds * played.games() as f64;
        let play = || {
            let built = match snapshot.id == parent.snapshot.id {
                true => Built::Ready(parent.clone()),
                false => arena.build(&snapshot, Some(&parent))?,
            };
            let (mut errors, mut seconds_left) = (0, share * self.allowance.core_seconds_left());
            let is_enough = |played: &PracticeGame| {
                errors += usize::from(played.error.is_some());
                seconds_left -= seconds_of(played);
                errors == MOST_ERRORS || seconds_left <= 0.0
            };
            match built {
                Built::Ready(checkout) => {
                    arena.practise_against(opponents, kind, [&checkout, &parent], seeds, is_enough).map(Batch::Played)
                }
                Built::Failed(failure) => Ok(Batch::DoesNotBuild(failure)),
            }
        };
        let key = text::fingerprint(
            format!("{} {} {seeds:?}{}", arena.conditions(), snapshot.id, opponents.concat()).as_bytes(),
        );
        let name = if kind == PracticeKind::Watched { "replay" } else { "practice" };
        let batch = log.journal.once(&format!("{name} {key}"), play)?;
        if let Batch::Played(games) = &batch {
            self.allowance
                .charge_games(games.iter().map(PracticeGame::games).sum(), games.iter().map(seconds_of).sum());
            let failed = games.iter().filter(|game| version != PARENT && game.error.is_some() && !game.is_aborted);
            bench.failed_seeds.borrow_mut().extend(failed.map(|game| game.seed));
        }
        Ok(batch)
    }
}

fn dump_of(game: &PracticeGame) -> Option<Value> {
    game.dump.clone().or_else(|| Some(json!({"error": game.error.as_ref()?})))
}

fn out_of_games() -> anyhow::Error {
    bad_call("Error: too little practice is left for that. Leave the files as your best version, and finish.")
}
