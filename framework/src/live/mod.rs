//! For a harness that plays games itself: a copy of the current bot, and which bot a game was played by.

mod combination;
mod copies;
mod effects;
mod variants;

use std::path::PathBuf;

use anyhow::Result;
use git2::Oid;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use self::copies::Copier;
pub use self::effects::{harness_fault, weigh};
pub use self::variants::failure_of;
use crate::config::{GameConfig, Gate};
use crate::line::current_bot;
use crate::project::Project;
use crate::store::{AttemptLog, Lock};
use crate::workbench::steps;

/// A game that ends later than this after the last checkout is not taken to have been played by it.
const LONGEST_GAME: SignedDuration = SignedDuration::from_hours(24);
const HANDOUTS_KEPT: usize = 16;

/// When each commit was handed out, newest first.
type Handouts = Vec<(Timestamp, String)>;

#[derive(Serialize)]
pub struct LiveCheckout {
    pub path: PathBuf,
    pub commit: String,
    pub steps: Option<u64>,
}

/// A copy is never changed, so a running game is never disturbed. It takes no game's lock, so it never waits for a model.
pub fn checkout(project: &Project, game: &GameConfig) -> Result<LiveCheckout> {
    let (store, bot) = (&project.store, bot_in_play(project, game)?);
    let folder = store.checkouts_dir(&game.name);
    std::fs::create_dir_all(&folder)?;
    let _copying = Lock::wait(&folder.with_extension("lock"))?;
    let log = AttemptLog::default();
    let copier = Copier::new(project, game, &log, bot);
    let (commit, path) = match game.gate {
        Gate::Experiment => variants::deal(project, game, &copier, bot)?,
        _ => {
            let path = folder.join(bot.to_string());
            copier.copy_bot(&path)?;
            // Pruning goes by this.
            std::fs::File::open(&path)?.set_modified(project.now().try_into()?)?;
            let mut handouts: Handouts = store.json_setting(&key(&game.name))?;
            add_handout(&mut handouts, Timestamp::now(), bot.to_string());
            store.set_setting(&key(&game.name), &serde_json::to_string(&handouts)?)?;
            (bot, path)
        }
    };
    Ok(LiveCheckout { path, commit: commit.to_string(), steps: steps(store, game)? })
}

/// Under `carry_over`, a week that is over goes on playing until the next one has started from it.
fn bot_in_play(project: &Project, game: &GameConfig) -> Result<Oid> {
    let week = project.store.open_weeks(&game.name)?.pop().filter(|_| game.carry_over);
    let tip = week.map(|week| project.repo.tip(&week.branch)).transpose()?.flatten();
    tip.map_or_else(|| current_bot(project, &game.name), Ok)
}

/// The commit that played a game which names none: the one checked out last before it ended, else the current bot.
///
/// A deal is never guessed at. Where games overlap the guess would be the next deal, which has the opposite edits.
pub fn commit_played(project: &Project, game: &str, ended: Timestamp) -> Result<Oid> {
    let was_in_play = |(time, _): &(Timestamp, String)| *time < ended && ended.duration_since(*time) < LONGEST_GAME;
    match project.store.json_setting::<Handouts>(&key(game))?.into_iter().find(was_in_play) {
        Some((_, commit)) => Ok(commit.parse()?),
        None => current_bot(project, game),
    }
}

/// A busy harness asks before each game. Of one commit's handouts only the first and the last are kept, so that they do not
/// push out the commit before it.
fn add_handout(handouts: &mut Handouts, now: Timestamp, commit: String) {
    if matches!(&handouts[..], [(_, last), (_, before), ..] if *last == commit && *before == commit) {
        handouts.remove(0);
    }
    handouts.insert(0, (now, commit));
    handouts.truncate(HANDOUTS_KEPT);
}

fn key(game: &str) -> String {
    format!("checkouts.{game}")
}
