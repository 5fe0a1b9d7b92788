//! How strong a game's bot is and was, from games that took no part in choosing it. It only reads.

use anyhow::Result;

use crate::config::GameConfig;
use crate::evolution::Project;
use crate::stats::Moments;
use crate::store::Measurement;

/// How many of a live game's latest scores are looked through.
const LIVE_GAMES: u32 = 1000;

/// One version of the bot, and its scores.
#[derive(Clone)]
pub struct Level {
    pub commit: String,
    pub scores: Moments,
}

#[derive(Default)]
pub struct Progression {
    /// Of the bot's own line, oldest first. Any commit can be measured, and the others are left out.
    pub measurements: Vec<Measurement>,
    /// The versions whose scores can be compared with the latest, oldest first.
    pub levels: Vec<Level>,
    pub latest: Option<Level>,
    /// False where a change has landed since `latest`, and has not been measured yet.
    pub is_current: bool,
    /// What `latest` is compared with, and what to call that.
    pub earlier: Option<(Level, &'static str)>,
}

impl Progression {
    /// The change since `earlier`, and half the width of its 95% interval.
    pub fn change(&self) -> Option<(f64, Option<f64>)> {
        let (now, then) = (self.latest.as_ref()?.scores, self.earlier.as_ref()?.0.scores);
        let margin = now.margin(0.025).zip(then.margin(0.025)).map(|(a, b)| a.hypot(b));
        Some((now.mean() - then.mean(), margin))
    }
}

impl Project {
    pub fn progression(&self, game: &GameConfig) -> Result<Progression> {
        let Ok(current) = self.current_bot(&game.name).map(|commit| commit.to_string()) else {
            return Ok(Progression::default());
        };
        let weeks = self.store.weeks(&game.name)?;
        let tips: Vec<Option<String>> =
            weeks.iter().take(2).map(|week| Some(self.repo.tip(&week.branch).ok()??.to_string())).collect();
        let mut line = self.store.replaced_commits(&game.name)?;
        line.extend(self.store.landed_commits(&game.name)?);
        line.extend(
            weeks
                .iter()
                .map(|week| week.start_commit.clone())
                .chain(tips.iter().flatten().cloned())
                .chain([current.clone()]),
        );
        let mut measurements = self.store.measurements(&game.name)?;
        measurements.retain(|measurement| line.contains(&measurement.commit));

        let setting = measurements
            .iter()
            .rfind(|known| known.commit == current)
            .or(measurements.last())
            .map(|known| known.setting.clone());
        let comparable = measurements.iter().filter(|known| Some(&known.setting) == setting.as_ref());
        let mut levels: Vec<Level> =
            comparable.map(|known| Level { commit: known.commit.clone(), scores: known.scores }).collect();
        if game.play.is_none() {
            levels = self.levels_of_live_games(game)?;
        }
        let level_of = |commit: &str| levels.iter().find(|level| level.commit == commit).cloned();
        let latest = level_of(&current).or(levels.last().cloned());
        let starts = weeks.iter().zip(["the start of the week", "the start of the week before"]);
        let mut earlier = starts
            .filter_map(|(week, name)| Some((level_of(&week.start_commit)?, name)))
            .chain(levels.first().cloned().map(|first| (first, "the earliest version measured")));
        let earlier = earlier.find(|(level, _)| latest.as_ref().is_some_and(|latest| latest.commit != level.commit));
        Ok(Progression { is_current: level_of(&current).is_some(), latest, earlier, measurements, levels })
    }

    fn levels_of_live_games(&self, game: &GameConfig) -> Result<Vec<Level>> {
        let mut levels: Vec<Level> = Vec::new();
        for (commit, score) in self
            .store
            .scores_by_commit(&game.name, LIVE_GAMES)?
            .into_iter()
            .rev()
            .filter(|&(_, score)| game.scoring.allows(score))
        {
            match levels.iter_mut().rfind(|level| level.commit == commit) {
                Some(level) => level.scores.push(score),
                None => levels.push(Level { commit, scores: [score].into_iter().collect() }),
            }
        }
        Ok(levels)
    }
}
