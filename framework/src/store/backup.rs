//! Copies `runs/` while it is in use, and back.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result};

use super::{DATABASE, Store, state_dir};

impl Store {
    /// Makes `copy` a `runs/` folder that is whole, as of the moment when the database is read.
    pub fn copy_to(&self, copy: &Path) -> Result<()> {
        fs::create_dir_all(state_dir(copy))?;
        // The database goes first. Dumps only ever move from it into files, so none can be missed by both.
        let database = state_dir(copy).join(DATABASE);
        let path = database.to_str().context("the backup's path must be UTF-8")?;
        self.write("VACUUM INTO ?", args![path])?;
        copy_files(&self.runs, copy)
    }
}

pub fn has_state(root: &Path) -> bool {
    state_dir(&root.join("runs")).join(DATABASE).exists()
}

/// The database comes last, so a restore that is interrupted can be started again.
pub fn restore_files(backup: &Path, root: &Path) -> Result<()> {
    let (from, to) = (backup.join("runs"), root.join("runs"));
    copy_files(&from, &to)?;
    let draft = state_dir(&to).join("restored.draft");
    fs::copy(state_dir(&from).join(DATABASE), &draft)?;
    fs::File::open(&draft)?.sync_all()?;
    Ok(fs::rename(draft, state_dir(&to).join(DATABASE))?)
}

/// Of the state folder only the journals matter: the rest is locks, checkouts and the database itself.
fn copy_files(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in from.read_dir().with_context(|| format!("cannot read {}", from.display()))? {
        let (entry, is_state) = (entry?, from.ends_with(".state"));
        let (name, kind) = (entry.file_name(), entry.file_type()?);
        let is_wanted = (!is_state || name.to_string_lossy().starts_with("journal."))
            && !name.to_string_lossy().ends_with(".draft");
        if is_wanted && kind.is_dir() {
            copy_files(&entry.path(), &to.join(name))?;
        } else if is_wanted && kind.is_file() {
            match fs::copy(entry.path(), to.join(name)) {
                // A journal goes when its attempt ends, and an old trace when it is pruned.
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                copied => drop(copied.with_context(|| format!("cannot copy {}", entry.path().display()))?),
            }
        }
    }
    Ok(())
}
