//! Where a game stands. It only reads.

mod health;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

pub use self::health::stuck;
use crate::domain::{Attempt, Record};
use crate::engine::standing_problem;
use crate::line::{current_bot, current_bot_by_name};
use crate::live::harness_fault;
use crate::project::Project;
use crate::store::{Listing, Task};
use crate::strength::{Standing, Strength, standing};
use crate::week::{reset_drops, week_end};
use crate::workbench::steps;

const WINDOWS: [usize; 3] = [10, 30, 100];

#[derive(Serialize)]
pub struct Status {
    pub game: String,
    /// None between a reset and the next fork.
    pub branch: Option<String>,
    pub commit: Option<String>,
    pub week_ends: Option<Timestamp>,
    pub games: i64,
    pub queued: u32,
    /// The latest hundred, oldest first.
    pub scores: Vec<f64>,
    pub rolling_means: Vec<RollingMean>,
    pub steps: Option<u64>,
    /// The bot against the game's first version. None until there are games to go by.
    pub strength: Option<Strength>,
    /// Whether `strength` is of the bot as it stands, under today's config.
    pub strength_is_current: bool,
    /// A sentence on each thing that `strength` leaves out.
    pub uncounted: Vec<String>,
    /// Attempts that are in progress or await review.
    pub open: Vec<Record>,
    pub latest: Option<Record>,
    /// What is wrong with its config, or what went wrong in its latest cycle.
    pub problem: Option<String>,
    /// What some command is doing with it at this moment.
    pub activity: Option<String>,
    pub reset_drops: Vec<String>,
}

#[derive(Serialize)]
pub struct RollingMean {
    pub games: usize,
    pub mean: f64,
}

pub fn status(project: &Project, name: &str) -> Result<Status> {
    let (store, game) = (&project.store, project.game(Some(name)));
    let week = store.open_weeks(name)?.pop().filter(|week| !week.is_abandoned);
    let Standing { strength, is_current, uncounted } =
        game.as_ref().map_or(Ok(Standing::default()), |game| standing(project, game))?;
    let bot = game.as_ref().map_or_else(|_| current_bot_by_name(project, name), |game| current_bot(project, game));
    let mut scores: Vec<f64> = store
        .latest_games(name, false, 2 * WINDOWS[2] as u32)?
        .iter()
        .filter_map(|game| game.score)
        .filter(|&score| game.as_ref().map_or(true, |game| game.scoring.allows(score)))
        .take(WINDOWS[2])
        .collect();
    let mut windows: Vec<usize> =
        WINDOWS.iter().map(|&games| games.min(scores.len())).filter(|&games| games > 0).collect();
    windows.dedup();
    let rolling_means = windows
        .into_iter()
        .map(|games| RollingMean { games, mean: scores[..games].iter().sum::<f64>() / games as f64 })
        .collect();
    scores.reverse();
    let noted = standing_problem(project, name)?.or(store.problem(name, Task::Watching)?.cause);
    let unjudged = game.as_ref().map_or(Ok(None), |game| harness_fault(store, game))?;
    let drops = week.as_ref().zip(game.as_ref().ok()).map(|(week, game)| reset_drops(project, game, week));
    Ok(Status {
        reset_drops: drops.transpose()?.unwrap_or_default(),
        game: name.to_owned(),
        commit: bot.ok().map(|commit| commit.to_string()),
        week_ends: week.as_ref().map(|week| week_end(&project.settings, week)),
        branch: week.map(|week| week.branch),
        games: store.count_games(name)?,
        queued: store.queue_length(name)?,
        scores,
        rolling_means,
        steps: game.as_ref().map_or(Ok(None), |game| steps(store, game))?,
        strength,
        strength_is_current: is_current,
        uncounted,
        open: store.open_attempts(name)?.iter().map(Attempt::record).collect(),
        latest: store.history(Some(name), Listing::Everything, 1)?.pop(),
        problem: game.err().map(|error| format!("{error:#}")).or(noted).or(unjudged),
        activity: store.activity(name).map(|activity| activity.words),
    })
}
