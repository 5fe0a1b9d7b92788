//! Private checkouts, kept between commands so that only changed files are written and builds are reused.
//!
//! They lie outside the repository, because tools search upwards for their settings (`Cargo.toml`, `package.json`)
//! and would find the user's files, which the sandbox forbids them to read.

mod disk;
mod stamps;
mod sync;
mod watch;
mod work_area;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};

use anyhow::Result;

pub use disk::{copy_tree, remove_tree};
pub use sync::Leftovers;
pub use work_area::WorkArea;

use self::stamps::Stamps;
use self::watch::Watch;
use crate::repo::Snapshot;
use crate::store::Lock;

/// What this process knew of the checkouts that it has let go of, by path.
static RESTING: Mutex<BTreeMap<PathBuf, (Stamps, Option<Watch>)>> = Mutex::new(BTreeMap::new());
/// Tells this process's marks from another's. A process id would not, on a shared file system.
static SIGNATURE: LazyLock<String> = LazyLock::new(|| format!("{:016x}", rand::random::<u64>()));
const MARKS_FILE: &str = "marks";

/// A folder of files that this process alone uses, for as long as it holds the value.
pub struct Checkout {
    pub path: PathBuf,
    pub snapshot: Snapshot,
    /// What was built here, and which checks then passed.
    built: Option<String>,
    checked: Option<String>,
    stamps: Stamps,
    watch: Option<Watch>,
    _lock: Lock,
}

impl Checkout {
    /// Takes a free checkout under `pool`: the one that holds the build named `wanted`, or else any.
    pub fn take(pool: &Path, snapshot: &Snapshot, wanted: &str) -> Result<Self> {
        let slot = |index: usize| pool.join(format!("checkout-{index}"));
        let existing = (0..).take_while(|&index| slot(index).exists());
        let holds_wanted = |&index: &usize| read_marks(&slot(index))[0].as_deref() == Some(wanted);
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
        if !path.is_dir() {
            fs::create_dir_all(&path)?;
        }
        let Some(lock) = Lock::try_take_unsigned(&folder.join("lock"))? else { return Ok(None) };
        let [built, checked, signature] = read_marks(folder);
        let resting = wake(&path);
        let (stamps, watch) = resting.filter(|_| signature.as_ref() == Some(&SIGNATURE)).unzip();
        let (stamps, watch) = (stamps.unwrap_or_else(|| Stamps::load(folder.join("stamps"))), watch.flatten());
        let mut checkout = Self { path, snapshot: snapshot.clone(), built, checked, stamps, watch, _lock: lock };
        if signature.as_ref() != Some(&SIGNATURE) {
            checkout.mark(checkout.built.clone(), checkout.checked.clone())?;
        }
        Ok(Some(checkout))
    }

    pub fn built(&self) -> Option<&str> {
        self.built.as_deref()
    }

    pub fn checked(&self) -> Option<&str> {
        self.checked.as_deref()
    }

    /// Stores what the checkout holds. Before changing it, store None, so that a crash cannot leave a false claim.
    pub fn mark(&mut self, built: Option<String>, checked: Option<String>) -> Result<()> {
        self.stamps.save()?;
        (self.built, self.checked) = (built, checked);
        // Written in place at a fixed width: replacing a file makes ext4 flush it.
        let marks = format!(
            "{:16}\n{:16}\n{}\n",
            self.built().unwrap_or_default(),
            self.checked().unwrap_or_default(),
            *SIGNATURE
        );
        let file =
            File::options().write(true).create(true).truncate(false).open(self.path.with_file_name(MARKS_FILE))?;
        Ok(file.write_all_at(marks.as_bytes(), 0)?)
    }

    /// Makes the next [`Self::sync`] look at every file.
    pub fn distrust(&mut self) {
        self.watch = None;
    }
}

impl Drop for Checkout {
    fn drop(&mut self) {
        let known = (std::mem::take(&mut self.stamps), self.watch.take());
        RESTING.lock().unwrap_or_else(PoisonError::into_inner).insert(self.path.clone(), known);
    }
}

fn wake(path: &Path) -> Option<(Stamps, Option<Watch>)> {
    let mut resting = RESTING.lock().unwrap_or_else(PoisonError::into_inner);
    let known = resting.remove(path);
    if known.is_none() {
        // Each `setup` has a folder of its own, which the next one removes.
        resting.retain(|other, _| other.exists());
    }
    known
}

fn read_marks(folder: &Path) -> [Option<String>; 3] {
    let marks = fs::read_to_string(folder.join(MARKS_FILE)).unwrap_or_default();
    let mut lines = marks.lines().map(str::trim);
    std::array::from_fn(|_| lines.next().filter(|mark| !mark.is_empty()).map(str::to_owned))
}
