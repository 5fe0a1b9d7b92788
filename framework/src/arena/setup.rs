//! The game's `setup` command. It has the network, so it runs only on the base branch's code.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use git2::Oid;

use super::checkout::{Leftovers, remove_tree};
use super::sandbox::Role;
use super::{Arena, Checkout};
use crate::store::{Lock, write_atomically};
use crate::text;

/// A finished set-up, which nothing changes or removes while this value lives.
pub struct Setup {
    pub folder: PathBuf,
    /// What it added to its checkout, such as `.venv`.
    pub products: Vec<PathBuf>,
    _in_use: Lock,
}

impl Arena<'_> {
    pub(super) fn set_up(&self, command: &str, base: Oid) -> Result<Setup> {
        let snapshot = self.snapshot(base)?;
        let setups = self.pool.join("setup");
        let folder = setups.join(text::fingerprint(format!("{} {command}", snapshot.id).as_bytes()));
        fs::create_dir_all(&setups)?;
        let _choosing = Lock::wait(&self.pool.join("setup.lock"))?;
        let list = folder.join("products.json");
        if !list.exists() {
            for old in setups.read_dir()?.flatten() {
                if Lock::try_take(&old.path().join("in-use"))?.is_some() {
                    remove_tree(&old.path())?;
                }
            }
            tracing::info!("setting up: {command}");
            let mut checkout =
                Checkout::try_open(&folder, &snapshot)?.context("another command is using the set-up folder")?;
            checkout.sync(&self.objects, Leftovers::Remove)?;
            self.sandbox.checkout_links().iter().try_for_each(|(inside, target)| checkout.link(inside, target))?;
            self.run_step("setup", command, &mut checkout, Role::Setup, self.game.build_timeout)?
                .map_err(|failure| anyhow!("{}", failure.with_output()))?;
            let mut products = checkout.sync(&self.objects, Leftovers::Keep)?.leftovers;
            // Bytecode belongs to base's sources, and would stand in for a candidate's.
            products.retain(|path| !path.ends_with("__pycache__"));
            write_atomically(&list, &serde_json::to_vec(&products)?)?;
        }
        Ok(Setup {
            products: serde_json::from_slice(&fs::read(&list)?)?,
            _in_use: Lock::share(&folder.join("in-use"))?,
            folder,
        })
    }
}
