//! Where a game stands. It only reads.

mod health;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

pub use self::health::stuck;
use crate::config::GameConfig;
use crate::domain::{Attempt, ReasonCode, Record, WorkerStatus};
use crate::engine::{resting, standing_problem};
use crate::line::{current_bot, current_bot_by_name};
use crate::live::{harness_fault, weigh};
use crate::project::Project;
use crate::store::{Activity, Listing, Task};
use crate::strength::{Standing, Strength, standing};
use crate::week::{reset_drops, week_end};
use crate::workbench::steps;

const WINDOWS: [usize; 3] = [10, 30, 100];

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Status {
    pub game: String,
    /// None between a reset and the next fork.
    pub branch: Option<String>,
    pub commit: Option<String>,
    #[cfg_attr(test, schemars(with = "Option<String>"))]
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
    /// What would be lost if the week ended now.
    pub reset_drops: Vec<String>,
    /// The machines that play games. Empty where this one plays them all.
    pub workers: Vec<WorkerStatus>,
    #[serde(skip)]
    pub activities: Vec<Activity>,
    /// An attempt is in progress, and no command is working on it.
    #[serde(skip)]
    pub is_interrupted: bool,
    /// The edits in play, each [`with_outlook`].
    #[serde(skip)]
    pub in_play: Vec<Record>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct RollingMean {
    pub games: usize,
    pub mean: f64,
}

pub fn status(project: &Project, name: &str) -> Result<Status> {
    let (store, game) = (&project.store, project.game(Some(name)));
    let week = store.open_weeks(name)?.pop().filter(|week| !week.is_abandoned);
    let config = game.as_ref().ok();
    let Standing { strength, is_current, uncounted } =
        config.map_or(Ok(Standing::default()), |game| standing(project, game))?;
    let bot = config.map_or_else(|| current_bot_by_name(project, name), |game| current_bot(project, game));
    let latest = store.latest_games(name, false, 2 * WINDOWS[2] as u32)?;
    let is_allowed = |&score: &f64| config.is_none_or(|game| game.scoring.allows(score));
    let mut scores: Vec<f64> =
        latest.iter().filter_map(|game| game.score).filter(is_allowed).take(WINDOWS[2]).collect();
    let mut windows: Vec<usize> =
        WINDOWS.iter().map(|&games| games.min(scores.len())).filter(|&games| games > 0).collect();
    windows.dedup();
    let mean_of = |games: usize| RollingMean { games, mean: scores[..games].iter().sum::<f64>() / games as f64 };
    let rolling_means = windows.into_iter().map(mean_of).collect();
    scores.reverse();
    let unplayed = store.problem(name, Task::Playing)?.cause;
    let noted = standing_problem(project, name)?.or(store.problem(name, Task::Watching)?.cause).or(unplayed);
    let unjudged = config.map_or(Ok(None), |game| harness_fault(store, game))?;
    let rest = config.map_or(Ok(None), |game| resting(project, game))?;
    let drops = week.as_ref().zip(config).map(|(week, game)| reset_drops(project, game, week));
    let open: Vec<Record> = store.open_attempts(name)?.iter().map(Attempt::record).collect();
    // Games that wait behind another attempt are in progress too, and were not interrupted.
    let first = open.iter().find(|open| open.is_held_up()).and_then(|open| open.reason_code);
    let in_play = open.iter().filter(|record| record.is_in_play());
    let activities = store.activities(name);
    Ok(Status {
        is_interrupted: first == Some(ReasonCode::InProgress) && !store.is_busy(name),
        in_play: in_play.map(|record| with_outlook(project, config, record)).collect::<Result<_>>()?,
        reset_drops: drops.transpose()?.unwrap_or_default(),
        workers: workers(project),
        game: name.to_owned(),
        commit: bot.ok().map(|commit| commit.to_string()),
        week_ends: week.as_ref().map(|week| week_end(&project.settings, week)),
        branch: week.map(|week| week.branch),
        games: store.count_games(name)?,
        queued: store.queue_length(name)?,
        scores,
        rolling_means,
        steps: config.map_or(Ok(None), |game| steps(store, game))?,
        strength,
        strength_is_current: is_current,
        uncounted,
        open,
        latest: store.history(Some(name), Listing::Everything, 1)?.pop(),
        problem: game.err().map(|error| format!("{error:#}")).or(noted).or(unjudged).or(rest),
        activity: activities.first().map(|activity| activity.words.clone()),
        activities,
    })
}

pub fn workers(Project { store, settings, .. }: &Project) -> Vec<WorkerStatus> {
    if settings.runner.has_workers() { store.workers(&settings.runner.names()) } else { Vec::new() }
}

/// The record, whose `reason` gives the latest evidence and what will decide it, if it is in play.
pub fn with_outlook(project: &Project, game: Option<&GameConfig>, record: &Record) -> Result<Record> {
    let Some((game, report)) = game.zip(record.experiment.as_ref().filter(|_| record.is_in_play())) else {
        return Ok(record.clone());
    };
    let (report, effect) = weigh(project, game, &report.name)?;
    let reason = format!("{}.\n{}", report.describe(), effect.outlook(game.experiment.max_games));
    Ok(Record { reason, ..record.clone() })
}
