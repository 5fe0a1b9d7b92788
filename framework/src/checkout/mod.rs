//! Private checkouts, and the commands that make one ready to play: `setup`, `build` and the checks.
//!
//! They are kept between commands, so that only changed files are written and builds are reused. They lie outside the
//! repository, because tools search upwards for their settings (`Cargo.toml`, `package.json`) and would find the user's
//! files, which the sandbox forbids them to read.

mod agent_checkout;
mod blame;
mod builder;
mod checks;
mod disk;
mod hints;
mod lfs;
mod reads;
mod setup;
mod stamps;
mod step;
mod sync;
pub mod untrusted;
mod work_area;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use crate::sandbox::remove_tree;
pub use agent_checkout::AgentCheckout;
pub use builder::{Builder, Built};
pub use disk::copy_tree;
pub use lfs::open_content;
pub use step::StepFailure;
pub use work_area::{WorkArea, private_folder};

use crate::repo::{Objects, Snapshot};
use crate::store::Lock;

const MARKS_FILE: &str = "marks";

/// A folder of files that this process alone uses, for as long as it holds the value.
pub struct Checkout {
    pub path: PathBuf,
    pub snapshot: Snapshot,
    marks: Marks,
    /// Zero where an earlier build was used.
    pub build_seconds: f64,
    /// Git LFS files whose content this clone does not have.
    lfs_pointers: Vec<PathBuf>,
    _lock: Lock,
}

/// What was done in a checkout.
#[derive(Default, Serialize, Deserialize)]
struct Marks {
    /// Fingerprints of what was built, and of the checks that then passed.
    built: Option<String>,
    checked: Option<String>,
    /// What those checks made. It is gone, and is named only to explain a game that fails.
    made_by_checks: Vec<String>,
}

impl Checkout {
    /// A checkout under `pool` with the files of `snapshot`, and nothing else.
    pub fn filled(pool: &Path, snapshot: &Snapshot, objects: &Objects) -> Result<Self> {
        let mut checkout = Self::take(pool, snapshot, "")?;
        let extras = checkout.sync(objects)?.extras;
        checkout.remove(&extras)?;
        Ok(checkout)
    }

    /// Takes a free checkout under `pool`: the one that holds the build named `wanted`, or else any.
    fn take(pool: &Path, snapshot: &Snapshot, wanted: &str) -> Result<Self> {
        let slot = |index: usize| pool.join(format!("checkout-{index}"));
        let existing = (0..).take_while(|&index| slot(index).exists());
        let holds_wanted = |&index: &usize| Marks::read(&slot(index)).built.as_deref() == Some(wanted);
        for index in existing.filter(holds_wanted).chain(0..) {
            if let Some(checkout) = Self::try_open(&slot(index), snapshot)? {
                return Ok(checkout);
            }
        }
        unreachable!("the slots never run out")
    }

    /// Locks the checkout in `folder`. None if it is in use.
    fn try_open(folder: &Path, snapshot: &Snapshot) -> Result<Option<Self>> {
        let path = folder.join("tree");
        fs::create_dir_all(&path)?;
        let Some(lock) = Lock::try_take_unsigned(&folder.join("lock"))? else { return Ok(None) };
        let (snapshot, marks) = (snapshot.clone(), Marks::read(folder));
        Ok(Some(Self { path, snapshot, marks, build_seconds: 0.0, lfs_pointers: Vec::new(), _lock: lock }))
    }

    /// Stores its marks. Store empty ones before changing it, so that a crash cannot leave a false claim.
    fn mark(&mut self, marks: Marks) -> Result<()> {
        disk::overwrite(&self.beside(MARKS_FILE), &serde_json::to_vec(&marks)?)?;
        self.marks = marks;
        Ok(())
    }

    /// A path that belongs to this checkout, and that no command can reach.
    fn beside(&self, name: &str) -> PathBuf {
        self.path.with_file_name(name)
    }
}

impl Marks {
    fn read(folder: &Path) -> Self {
        serde_json::from_slice(&fs::read(folder.join(MARKS_FILE)).unwrap_or_default()).unwrap_or_default()
    }
}
