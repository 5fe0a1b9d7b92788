//! The Python module `policy_manager`, which every command can import however this program was installed.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use tempfile::NamedTempFile;

static MODULE: Dir = include_dir!("$CARGO_MANIFEST_DIR/python/policy_manager");

/// Writes whatever is missing of it below `private`, and returns the folder for `PYTHONPATH`.
pub fn install(private: &Path) -> io::Result<PathBuf> {
    let folder = private.join(concat!("python-", env!("SOURCE_HASH")));
    let module = folder.join("policy_manager");
    fs::create_dir_all(&module)?;
    for file in MODULE.files().filter(|file| !module.join(file.path()).exists()) {
        let mut draft = NamedTempFile::new_in(&folder)?;
        draft.write_all(file.contents())?;
        draft.persist(module.join(file.path()))?;
    }
    Ok(folder)
}
