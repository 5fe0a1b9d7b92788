//! For a harness that plays games itself: a copy of the current bot, and which bot a game was played by.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use git2::Oid;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use crate::bots::{Workbench, require_sandbox, steps};
use crate::branches::current_bot;
use crate::checkout::{copy_tree, remove_tree};
use crate::config::GameConfig;
use crate::project::Project;
use crate::store::{AttemptLog, Lock};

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

/// Each commit gets a folder of its own that is never changed, so a running game is never disturbed.
pub fn checkout(project: &Project, game: &GameConfig) -> Result<LiveCheckout> {
    let (store, commit) = (&project.store, current_bot(project, &game.name)?);
    let folder = store.checkouts_dir(&game.name);
    std::fs::create_dir_all(&folder)?;
    let _copying = Lock::wait(&folder.with_extension("lock"))?;
    let path = folder.join(commit.to_string());
    if !path.exists() {
        game.build.iter().chain(&game.setup).try_for_each(|_| require_sandbox(game).map(drop))?;
        let log = AttemptLog::default();
        let bench = Workbench::new(project, game, &log);
        let built = bench.arena()?.build(&bench.arena()?.snapshot(commit)?, None)?;
        let (built, draft) = (built.map_err(|failure| anyhow!("{}", failure.with_output()))?, folder.join("draft"));
        remove_tree(&draft)
            .and_then(|()| copy_tree(&built.path, &draft))
            .and_then(|()| std::fs::rename(&draft, &path))?;
    }
    // Pruning goes by this.
    std::fs::File::open(&path)?.set_modified(project.now().try_into()?)?;
    let mut handouts: Handouts = store.json_setting(&key(&game.name))?;
    add_handout(&mut handouts, Timestamp::now(), commit.to_string());
    store.set_setting(&key(&game.name), &serde_json::to_string(&handouts)?)?;
    Ok(LiveCheckout { path, commit: commit.to_string(), steps: steps(store, game)? })
}

/// The commit that played a game which names none: the one checked out last before it ended, else the current bot.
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
