//! A copy of the current bot for each live game, and which copy a game was played by.

mod attribution;
mod combination;
mod copies;
mod effects;
mod variants;

use std::path::PathBuf;

use anyhow::Result;
use jiff::SignedDuration;
use serde::Serialize;

pub use self::attribution::{Attribution, attribute};
use self::copies::{Copier, prune_copies};
pub use self::effects::{harness_fault, needs_ratings, weigh};
pub use self::variants::failure_of;
use crate::config::GameConfig;
use crate::line::current_bot;
use crate::project::Project;
use crate::store::{AttemptLog, Lock};
use crate::workbench::steps;

/// A checkout whose game has not come back after this long is no longer waited for.
const LONGEST_GAME: SignedDuration = SignedDuration::from_hours(24);

#[derive(Serialize)]
pub struct LiveCheckout {
    pub path: PathBuf,
    pub commit: String,
    pub steps: Option<u64>,
    #[serde(skip)]
    pub has_edits: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    /// The next choice of the edits in play.
    Variant,
    PlainBot,
}

/// A copy is never changed, so a running game is never disturbed. It takes no game's lock, so it never waits for a model.
pub fn checkout(project: &Project, game: &GameConfig, wanted: Wanted) -> Result<LiveCheckout> {
    let (store, bot) = (&project.store, current_bot(project, game)?);
    let folder = store.copies_dir(&game.name);
    std::fs::create_dir_all(&folder)?;
    let _copying = Lock::wait(&folder.with_extension("lock"))?;
    let log = AttemptLog::default();
    let (copier, plain_tree) = (Copier::new(project, game, &log, bot), project.repo.tree_of(bot)?);
    let commit = match wanted {
        Wanted::Variant => variants::hand_out(project, game, &copier, bot)?,
        Wanted::PlainBot => copier.copy_bot(&folder.join(plain_tree.to_string())).map(|()| bot)?,
    };
    let tree = project.repo.tree_of(commit)?;
    store.save_checkout(&game.name, commit, tree, project.now())?;
    prune_copies(project, &game.name)?;
    Ok(LiveCheckout {
        path: folder.join(tree.to_string()),
        commit: commit.to_string(),
        steps: steps(store, game)?,
        has_edits: tree != plain_tree,
    })
}
