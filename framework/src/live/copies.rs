//! Builds the copies that a harness plays, and removes those that it has done with.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Result, anyhow};
use git2::Oid;
use jiff::Timestamp;

use super::LONGEST_GAME;
use crate::checkout::{Built, Checkout, StepFailure, copy_tree, remove_tree};
use crate::config::GameConfig;
use crate::project::Project;
use crate::store::{AttemptLog, CheckoutState};
use crate::workbench::{Workbench, require_sandbox};

/// So many of the latest checkouts keep their copies, and so many of those whose games are still out.
const COPIES_ALWAYS_KEPT: usize = 16;
const MOST_COPIES_OUT: u32 = 256;

pub struct Copier<'a> {
    game: &'a GameConfig,
    bench: Workbench<'a>,
    bot: Oid,
}

impl<'a> Copier<'a> {
    pub fn new(project: &'a Project, game: &'a GameConfig, log: &'a AttemptLog, bot: Oid) -> Self {
        Self { game, bench: Workbench::new(project, game, log), bot }
    }

    /// The bot itself plays even if it fails its checks.
    pub fn copy_bot(&self, path: &Path) -> Result<()> {
        if self.has(path)? {
            return Ok(());
        }
        self.game.build.iter().chain(&self.game.setup).try_for_each(|_| require_sandbox(self.game).map(drop))?;
        let arena = self.bench.arena()?;
        let built = arena.build(&arena.snapshot(self.bot)?, None)?;
        self.copy(&*built.or_error(|failure| anyhow!("{}", failure.with_output()))?, path)
    }

    /// Copies `commit`, which is the bot with some edits. Returns the step that it failed, if there is one.
    pub fn copy_edited(&self, commit: Oid, path: &Path) -> Result<Option<StepFailure>> {
        if self.has(path)? {
            return Ok(None);
        }
        match self.check(commit)? {
            Built::Ready(checkout) => self.copy(&checkout, path).map(|()| None),
            Built::Failed(failure) => Ok(Some(failure)),
        }
    }

    /// Builds and checks it anew, since a pass of some time ago says nothing of who is to blame for a failure now.
    pub fn check(&self, commit: Oid) -> Result<Built> {
        require_sandbox(self.game)?;
        // The bot's own build is needed only for its cache.
        let parent = if self.game.cache.is_empty() { None } else { self.bench.try_parent(self.bot)?.ready() };
        let arena = self.bench.arena()?;
        arena.build_and_check(&arena.snapshot(commit)?.never_built(), parent.as_deref())
    }

    fn has(&self, path: &Path) -> Result<bool> {
        // A restart may have emptied the work folder. Opening the arena puts back what the copy links to.
        if self.game.setup.is_some() {
            require_sandbox(self.game)?;
            self.bench.arena()?;
        }
        Ok(path.exists())
    }

    fn copy(&self, checkout: &Checkout, path: &Path) -> Result<()> {
        let draft = path.with_file_name("draft");
        remove_tree(&draft)?;
        copy_tree(&checkout.path, &draft)?;
        self.bench.arena()?.builder.setup.iter().try_for_each(|setup| setup.keep_for(path))?;
        Ok(std::fs::rename(&draft, path)?)
    }
}

pub fn prune_copies(project: &Project, game: &str) -> Result<()> {
    let (store, now) = (&project.store, project.now());
    let latest = store.latest_checkouts(game, MOST_COPIES_OUT)?.into_iter().enumerate();
    // A game that could not be told from another may still be playing.
    let latest =
        latest.filter(|(age, checkout)| *age < COPIES_ALWAYS_KEPT || checkout.state == CheckoutState::Ambiguous);
    let still_out = store.outstanding_checkouts(game, [now - LONGEST_GAME, Timestamp::MAX], Timestamp::MAX)?;
    let still_out = still_out.into_iter().rev().take(MOST_COPIES_OUT as usize);
    let wanted: HashSet<String> =
        latest.map(|(_, checkout)| checkout).chain(still_out).map(|checkout| checkout.tree).collect();
    let folder = project.store.copies_dir(game);
    for copy in folder.read_dir()?.collect::<Result<Vec<_>, _>>()? {
        if !wanted.contains(&*copy.file_name().to_string_lossy()) {
            // Half of a copy must never be left under its name.
            let draft = folder.join("draft");
            remove_tree(&draft)?;
            if copy.path() != draft {
                std::fs::rename(copy.path(), &draft).and_then(|()| remove_tree(&draft))?;
            }
        }
    }
    Ok(())
}
