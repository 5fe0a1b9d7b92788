//! How strong a game's bot is and was, from games that took no part in choosing it. It only reads.

use std::collections::HashSet;

use anyhow::Result;
use git2::Oid;

use crate::config::GameConfig;
use crate::domain::{Outcome, Record, week_name};
use crate::line::{current_bot, graduation_name, standing_graduation};
use crate::project::Project;
use crate::stats::Moments;
use crate::store::{Measurement, Week};

/// How many of a live game's latest scores are looked through.
const LIVE_GAMES: u32 = 1000;
const MOST_VERSIONS: usize = 150;
/// Live games trickle in one by one, and the first few of a version say next to nothing.
pub const LEAST_LIVE_GAMES: usize = 10;

/// One version of the bot, and its scores.
#[derive(Clone)]
pub struct Level {
    pub commit: String,
    /// Commits that differ only in the shared wiki are the same bot.
    version: String,
    pub scores: Moments,
}

/// How one version did against an earlier one.
pub struct Change {
    pub from: Moments,
    pub to: Moments,
}

pub struct WeekChange {
    pub week: String,
    pub change: Change,
    pub fate: Fate,
}

/// What became of a week's work.
#[derive(PartialEq)]
pub enum Fate {
    /// The bot as it stands has it.
    Kept,
    /// The graduation with this id is open.
    Waiting(String),
    Dropped,
}

impl Change {
    /// The difference, and half the width of its 95% interval.
    pub fn size(&self) -> (f64, Option<f64>) {
        (self.to.mean() - self.from.mean(), self.to.margin(0.025).zip(self.from.margin(0.025)).map(|(a, b)| a.hypot(b)))
    }
}

#[derive(Default)]
pub struct Progression {
    /// Of the bot's own line, oldest first. Any commit can be measured, and the others are left out.
    pub measurements: Vec<Measurement>,
    /// The versions whose scores can be compared, oldest first. The bot as it stands is the last, if it has been measured.
    pub levels: Vec<Level>,
    pub is_current: bool,
    /// The attempt that is on probation in the bot as it stands. Its games are left out until they have judged it.
    pub on_probation: Option<String>,
    /// This week's and last week's.
    pub weeks: Vec<WeekChange>,
}

impl Progression {
    /// From the earliest version to the latest.
    pub fn overall(&self) -> Option<Change> {
        let (first, last) = (self.levels.first()?, self.levels.last()?);
        (first.version != last.version).then_some(Change { from: first.scores, to: last.scores })
    }
}

pub fn progression(project: &Project, game: &GameConfig) -> Result<Progression> {
    let Ok(current) = standing_bot(project, game).map(|commit| commit.to_string()) else {
        return Ok(Progression::default());
    };
    let weeks = project.store.weeks(&game.name)?;
    let tips: Vec<String> = weeks
        .iter()
        .take(2)
        .map(|week| project.repo.tip(&week.branch).ok().flatten().map(|tip| tip.to_string()).unwrap_or_default())
        .collect();
    let mut line: HashSet<String> = project.store.replaced_commits(&game.name)?.into_iter().collect();
    line.extend(project.store.landed_commits(&game.name)?);
    line.extend(weeks.iter().map(|week| week.start_commit.clone()).chain(tips.clone()).chain([current.clone()]));
    let mut measurements = project.store.measurements(&game.name)?;
    measurements.retain(|measurement| line.contains(&measurement.commit));

    let setting =
        measurements.iter().rfind(|known| known.commit == current).or(measurements.last()).map(|known| &known.setting);
    let batches: Vec<(String, Moments)> = match game.play {
        Some(_) => measurements
            .iter()
            .filter(|known| Some(&known.setting) == setting)
            .map(|known| (known.commit.clone(), known.scores))
            .collect(),
        None => live_batches(project, game)?,
    };
    let version_of = |commit: &str| {
        let known = commit
            .parse()
            .ok()
            .filter(|_| !game.markdown_is_code)
            .and_then(|commit| crate::workbench::version_of(&project.repo, game, commit).ok());
        known.unwrap_or_else(|| commit.to_owned())
    };
    let mut levels: Vec<Level> = Vec::new();
    for (commit, scores) in batches.into_iter().rev().take(MOST_VERSIONS).rev() {
        let version = version_of(&commit);
        match levels.iter_mut().find(|level| level.version == version) {
            Some(level) => level.scores.pool(&scores),
            None => levels.push(Level { commit, version, scores }),
        }
    }

    levels.retain(|level| game.play.is_some() || level.scores.count() >= LEAST_LIVE_GAMES);
    let on_probation = probation_in(project, game, &current)?;
    if let Some(change) = &on_probation {
        let unjudged: Vec<String> = change.commit.iter().chain([&current]).map(|commit| version_of(commit)).collect();
        levels.retain(|level| !unjudged.contains(&level.version));
    }

    let level_of = |commit: &str| {
        Some(version_of(commit)).and_then(|version| levels.iter().find(|level| level.version == version)).cloned()
    };
    let of_week = |(week, tip): (&Week, &String)| {
        // Where the tip has not been measured yet, the week's latest version that has been stands in.
        let is_of_week = |level: &&Level| {
            level
                .commit
                .parse()
                .ok()
                .zip(tip.parse().ok())
                .is_some_and(|(commit, tip)| project.repo.contains(tip, commit).unwrap_or(false))
        };
        let end = level_of(tip).or_else(|| levels.last().filter(is_of_week).cloned())?;
        let start = level_of(&week.start_commit).filter(|start| start.version != end.version)?;
        let fate = if end.version == version_of(&current) { Ok(Fate::Kept) } else { fate_of(project, game, week) };
        let (week, change) = (week_name(&week.branch).to_owned(), Change { from: start.scores, to: end.scores });
        Some(fate.map(|fate| WeekChange { week, change, fate }))
    };
    let weeks = weeks.iter().zip(&tips).filter_map(of_week).collect::<Result<_>>()?;
    let now = level_of(&current);
    let is_current = now.is_some();
    // After a reset or a revert the bot is an earlier version again.
    levels.extend(now.filter(|now| levels.last().is_some_and(|last| last.version != now.version)));
    Ok(Progression { measurements, levels, is_current, on_probation: on_probation.map(|change| change.id), weeks })
}

/// Between a reset and the next fork, this is the bot that the next week will start with.
fn standing_bot(project: &Project, game: &GameConfig) -> Result<Oid> {
    if game.carry_over
        && project.store.open_weeks(&game.name)?.is_empty()
        && let Some(graduation) = standing_graduation(&project.store, &game.name)?
        && let Some(carried) = graduation.stage.candidate()
    {
        return Ok(carried.commit);
    }
    current_bot(project, &game.name)
}

fn probation_in(project: &Project, game: &GameConfig, bot: &str) -> Result<Option<Record>> {
    let change = project.store.latest_merge(&game.name)?.map(|change| change.record());
    let Some(change) = change.filter(|change| change.on_probation) else { return Ok(None) };
    let commit = change.commit.as_deref().unwrap_or(bot);
    Ok(project.repo.contains(bot.parse()?, commit.parse()?)?.then_some(change))
}

fn fate_of(project: &Project, game: &GameConfig, week: &Week) -> Result<Fate> {
    Ok(match project.store.attempt_on(&game.name, &graduation_name(week))? {
        _ if week.closed_at.is_none() => Fate::Kept,
        Some(won) if won.outcome() == Some(Outcome::Merged) || (game.carry_over && won.notes.has_won) => Fate::Kept,
        Some(open) if open.is_open() => Fate::Waiting(open.plan.id),
        _ => Fate::Dropped,
    })
}

/// Each run of games that one commit played, oldest first.
fn live_batches(project: &Project, game: &GameConfig) -> Result<Vec<(String, Moments)>> {
    let mut games = project.store.scores_by_bot(&game.name, (i64::MIN, i64::MAX), LIVE_GAMES)?;
    games.retain(|&(_, score)| game.scoring.allows(score));
    let runs = games.chunk_by(|a, b| a.0 == b.0).rev();
    Ok(runs.map(|run| (run[0].0.clone(), run.iter().map(|&(_, score)| score).collect())).collect())
}
