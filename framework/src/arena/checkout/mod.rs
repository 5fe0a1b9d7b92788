//! Private checkouts, kept between commands so that only changed files are written and builds are reused.
//!
//! They lie outside the repository, because tools search upwards for their settings (`Cargo.toml`, `package.json`)
//! and would find the user's files, which the sandbox forbids them to read.

mod disk;
mod sync;
mod work_area;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use disk::{copy_tree, remove_tree};
pub use sync::Leftovers;
pub use work_area::WorkArea;

use self::sync::Stamp;
use crate::repo::Snapshot;
use crate::store::{Lock, write_atomically};

/// A folder of files that this process alone uses, for as long as it holds the value.
pub struct Checkout {
    pub path: PathBuf,
    pub snapshot: Snapshot,
    state: State,
    _lock: Lock,
}

#[derive(Default, Serialize, Deserialize)]
struct State {
    /// What was built here, and which checks then passed.
    built: Option<String>,
    checked: Option<String>,
    files: BTreeMap<String, Stamp>,
}

impl Checkout {
    /// Takes a free checkout under `pool`: the one that holds the build named `wanted`, or else any.
    pub fn take(pool: &Path, snapshot: &Snapshot, wanted: &str) -> Result<Self> {
        let slot = |index: usize| pool.join(format!("checkout-{index}"));
        let existing = (0..).take_while(|&index| slot(index).exists());
        let holds_wanted =
            |&index: &usize| std::fs::read_to_string(slot(index).join("built")).is_ok_and(|built| built == wanted);
        let mut choices = existing.filter(holds_wanted).chain(0..).map(slot);
        loop {
            if let Some(checkout) =
                choices.next().map(|folder| Self::try_open(&folder, snapshot)).transpose()?.flatten()
            {
                return Ok(checkout);
            }
        }
    }

    /// None if the checkout in `folder` is in use.
    pub fn try_open(folder: &Path, snapshot: &Snapshot) -> Result<Option<Self>> {
        let path = folder.join("tree");
        std::fs::create_dir_all(&path)?;
        let state =
            || std::fs::read(folder.join("state.json")).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let open = |lock| Self { path, snapshot: snapshot.clone(), state: state().unwrap_or_default(), _lock: lock };
        Ok(Lock::try_take(&folder.join("lock"))?.map(open))
    }

    pub fn built(&self) -> Option<&str> {
        self.state.built.as_deref()
    }

    pub fn checked(&self) -> Option<&str> {
        self.state.checked.as_deref()
    }

    /// Stores what the checkout holds. Before changing it, store None, so that a crash cannot leave a false claim.
    pub fn mark(&mut self, built: Option<String>, checked: Option<String>) -> Result<()> {
        (self.state.built, self.state.checked) = (built, checked);
        write_atomically(&self.path.with_file_name("state.json"), &serde_json::to_vec(&self.state)?)?;
        // A copy that is quick to read while choosing among checkouts.
        Ok(std::fs::write(self.path.with_file_name("built"), self.built().unwrap_or_default())?)
    }
}
