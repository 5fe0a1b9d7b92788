//! What each file of a checkout was like when it was written. A stamp that is lost only gets its file written again.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::{Checkout, disk};
use crate::repo::Entry;

const STAMPS_FILE: &str = "stamps";

pub type Stamps = HashSet<u64>;

/// A hash of a file's state. It changes with any write, because no program can set an inode's change time.
pub fn stamp(path: &Path, entry: &Entry, file: &Metadata) -> u64 {
    let mut hasher = DefaultHasher::new();
    (path.as_os_str(), entry.id, entry.kind).hash(&mut hasher);
    (file.ino(), file.len(), file.ctime(), file.ctime_nsec()).hash(&mut hasher);
    hasher.finish()
}

impl Checkout {
    pub(super) fn load_stamps(&self) -> Stamps {
        let bytes = fs::read(self.beside(STAMPS_FILE)).unwrap_or_default();
        bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect()
    }

    pub(super) fn save_stamps(&self, stamps: impl IntoIterator<Item = u64>) -> io::Result<()> {
        disk::overwrite(&self.beside(STAMPS_FILE), &stamps.into_iter().flat_map(u64::to_le_bytes).collect::<Vec<_>>())
    }
}
