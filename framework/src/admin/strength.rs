//! How strong a game's bot is and was, from games that took no part in choosing it. It only reads.

use std::collections::HashSet;

use anyhow::Result;

use crate::branches::current_bot;
use crate::config::GameConfig;
use crate::domain::week_name;
use crate::project::Project;
use crate::stats::Moments;
use crate::store::{Measurement, Week};

/// How many of a live game's latest scores are looked through.
const LIVE_GAMES: u32 = 1000;
const MOST_VERSIONS: usize = 150;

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
    pub label: String,
    pub from: Moments,
    pub to: Moments,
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
    /// This week's and last week's, or failing those, since the earliest version.
    pub changes: Vec<Change>,
}

pub fn progression(project: &Project, game: &GameConfig) -> Result<Progression> {
    let Ok(current) = current_bot(project, &game.name).map(|commit| commit.to_string()) else {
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
            .and_then(|commit| crate::bots::version_of(&project.repo, game, commit).ok());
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

    let level_of = |commit: &str| {
        Some(version_of(commit)).and_then(|version| levels.iter().find(|level| level.version == version)).cloned()
    };
    let change = |label: String, from: Level, to: Level| {
        (from.version != to.version).then_some(Change { label, from: from.scores, to: to.scores })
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
        change(format!("in {}", week_name(&week.branch)), level_of(&week.start_commit)?, end)
    };
    let mut changes: Vec<Change> = weeks.iter().zip(&tips).filter_map(of_week).collect();
    let now = level_of(&current);
    let is_current = now.is_some();
    // After a reset or a revert the bot is an earlier version again.
    levels.extend(now.filter(|now| levels.last().is_some_and(|last| last.version != now.version)));
    if let ([], [first, .., last]) = (&changes[..], &levels[..]) {
        changes.extend(change("since the earliest version measured".to_owned(), first.clone(), last.clone()));
    }
    Ok(Progression { measurements, levels, is_current, changes })
}

/// Each run of games that one commit played, oldest first.
fn live_batches(project: &Project, game: &GameConfig) -> Result<Vec<(String, Moments)>> {
    let mut games = project.store.scores_by_bot(&game.name, (i64::MIN, i64::MAX), LIVE_GAMES)?;
    games.retain(|&(_, score)| game.scoring.allows(score));
    let runs = games.chunk_by(|a, b| a.0 == b.0).rev();
    Ok(runs.map(|run| (run[0].0.clone(), run.iter().map(|&(_, score)| score).collect())).collect())
}
