//! The game's `setup` command. It has the network, so it runs only on the base branch's code.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};

use super::step::Step;
use super::{Builder, Checkout, StepFailure, remove_tree};
use crate::repo::Snapshot;
use crate::store::{Lock, write_atomically};
use crate::text;

/// Holds a link to each live game's copy that needs the set-up.
const USERS: &str = "users";

/// A finished set-up, which nothing changes or removes while this value lives.
pub struct Setup {
    pub(super) folder: PathBuf,
    pub(super) tree: PathBuf,
    /// What it added to its checkout, such as `.venv`.
    pub(super) products: Vec<PathBuf>,
    _in_use: Lock,
}

impl Setup {
    /// Keeps this set-up for as long as `copy`, which has links into it, exists.
    pub fn keep_for(&self, copy: &Path) -> Result<()> {
        let (users, name) = (self.folder.join(USERS), text::fingerprint(copy.as_os_str().as_encoded_bytes()));
        fs::create_dir_all(&users)?;
        for gone in users.read_dir()?.flatten().map(|link| link.path()).filter(|link| !link.exists()) {
            fs::remove_file(gone)?;
        }
        if !users.join(&name).exists() {
            symlink(copy, users.join(name))?;
        }
        Ok(())
    }
}

impl Builder<'_> {
    /// Runs the game's `setup` on `snapshot`, unless that has been done, and shares the result with later commands.
    pub fn set_up(&mut self, snapshot: &Snapshot) -> Result<()> {
        let Some(command) = &self.game.setup else { return Ok(()) };
        let setups = self.pool.join("setup");
        let folder = setups.join(text::fingerprint(format!("{} {command}", snapshot.id).as_bytes()));
        fs::create_dir_all(&setups)?;
        let _choosing = Lock::wait(&self.pool.join("setup.lock"))?;
        let list = folder.join("products.json");
        if !list.exists() {
            for old in setups.read_dir()?.flatten() {
                let has_users =
                    old.path().join(USERS).read_dir().into_iter().flatten().flatten().any(|link| link.path().exists());
                if !has_users && Lock::try_take(&old.path().join("in-use"))?.is_some() {
                    remove_tree(&old.path())?;
                }
            }
            tracing::info!("setting up: {command}");
            self.reporter.step("setting up");
            let mut checkout =
                Checkout::try_open(&folder, snapshot)?.context("another command is using the set-up folder")?;
            let extras = checkout.sync(&self.objects)?.extras;
            checkout.remove(&extras)?;
            self.sandbox.checkout_links().iter().try_for_each(|(inside, target)| checkout.link(inside, target))?;
            let with_output = |failure: StepFailure| anyhow!("{}", failure.with_output());
            self.run(Step::Setup, command, &mut checkout)
                .map_err(|error| error.downcast().map_or_else(|ours| ours, with_output))?;
            let mut products = checkout.sync(&self.objects)?.extras;
            // Bytecode belongs to base's sources, and would stand in for a candidate's.
            products.retain(|path| !path.ends_with("__pycache__"));
            write_atomically(&list, &serde_json::to_vec(&products)?)?;
        }
        self.sandbox.share_setup(&folder, &folder.join("home"));
        self.setup = Some(Setup {
            products: serde_json::from_slice(&fs::read(&list)?)?,
            _in_use: Lock::share(&folder.join("in-use"))?,
            tree: folder.join("tree"),
            folder,
        });
        Ok(())
    }
}
