//! The files that a worker has been sent, each under the id of its content.

use std::collections::HashSet;
use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::Result;
use parking_lot::{Condvar, Mutex};
use tempfile::NamedTempFile;

use crate::repo::Snapshot;
use crate::runner::remote::protocol::FileId;
use crate::sandbox::Cancelled;

/// One that is still needed after that is sent again.
const KEPT_FOR: Duration = Duration::from_hours(30 * 24);

pub struct ReceivedFiles {
    pub folder: PathBuf,
    /// The file that is arriving. Other workers on this machine may share the folder, so it has a name of its own until it is whole.
    draft: Mutex<Option<NamedTempFile>>,
    arrived: Condvar,
}

impl ReceivedFiles {
    pub fn open(folder: PathBuf) -> Result<Self> {
        fs::create_dir_all(&folder)?;
        for file in folder.read_dir()?.flatten() {
            let age = file.metadata().and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
            if age.is_some_and(|age| age > KEPT_FOR) {
                let _ = fs::remove_file(file.path());
            }
        }
        Ok(Self { folder, draft: Mutex::default(), arrived: Condvar::new() })
    }

    /// Adds a piece to the file that is arriving. An empty one ends it.
    pub fn receive(&self, id: FileId, piece: &[u8]) -> Result<()> {
        let mut arriving = self.draft.lock();
        let mut draft = arriving.take().map_or_else(|| NamedTempFile::new_in(&self.folder), Ok)?;
        if piece.is_empty() {
            // A crash must not leave a short file under a name that vouches for its content.
            draft.as_file().sync_data()?;
            draft.persist(self.path(id))?;
            self.arrived.notify_all();
        } else {
            draft.write_all(piece)?;
            *arriving = Some(draft);
        }
        Ok(())
    }

    pub fn missing_from(&self, snapshot: &Snapshot) -> HashSet<FileId> {
        let saved = snapshot.files().filter(|(_, entry)| !entry.is_unsaved());
        saved.map(|(_, entry)| FileId(entry.id)).filter(|&id| !self.path(id).exists()).collect()
    }

    pub fn wait_for(&self, files: HashSet<FileId>, cancel: &AtomicBool) -> Result<(), Cancelled> {
        let mut arriving = self.draft.lock();
        for id in files {
            while !self.path(id).exists() {
                Cancelled::check(Some(cancel))?;
                self.arrived.wait_for(&mut arriving, Duration::from_secs(1));
            }
        }
        Ok(())
    }

    fn path(&self, id: FileId) -> PathBuf {
        self.folder.join(id.0.to_string())
    }
}
