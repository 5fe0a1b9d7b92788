//! Has the kernel report what changes in a large checkout, so that it need not be walked after every check.
//!
//! A write through a hard link from elsewhere is not reported. The sandbox says when a command has made one.

use std::collections::{BTreeSet, HashMap};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use crate::repo::Snapshot;

/// A smaller checkout is walked in about the time that it takes to watch it.
const LARGE_FILES: usize = 200;

pub struct Watch {
    events: OwnedFd,
    folders: HashMap<i32, PathBuf>,
    /// What the checkout held when it was last looked at.
    snapshot: Snapshot,
    pub leftovers: Vec<PathBuf>,
}

impl Watch {
    /// None for a small checkout, and where the system cannot watch so many folders.
    pub fn start(root: &Path, snapshot: &Snapshot) -> Option<Self> {
        if snapshot.files().len() < LARGE_FILES {
            return None;
        }
        let (events, folders) =
            kernel::watch(root, snapshot.files().flat_map(|(path, _)| path.ancestors().skip(1)).collect())?;
        Some(Self { events, folders, snapshot: snapshot.clone(), leftovers: Vec::new() })
    }

    /// Every path that may differ from `wanted`. None where a folder has changed, or events were lost.
    pub fn suspects(&mut self, wanted: &Snapshot) -> Option<BTreeSet<PathBuf>> {
        let mut suspects = kernel::changes(&self.events, &self.folders)?;
        suspects.extend(wanted.edits_against(&self.snapshot)?.chain(&self.leftovers).cloned());
        self.snapshot = wanted.clone();
        Some(suspects).filter(|suspects| !suspects.iter().any(|path| wanted.has_folder(path)))
    }
}

#[cfg(target_os = "linux")]
mod kernel {
    use std::ffi::OsStr;
    use std::mem::MaybeUninit;
    use std::os::unix::ffi::OsStrExt;

    use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

    use super::{BTreeSet, HashMap, OwnedFd, Path, PathBuf};

    pub fn watch(root: &Path, folders: BTreeSet<&Path>) -> Option<(OwnedFd, HashMap<i32, PathBuf>)> {
        let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
        let changes = WatchFlags::ALL_EVENTS - WatchFlags::ACCESS - WatchFlags::OPEN - WatchFlags::CLOSE_NOWRITE;
        let add =
            |folder: &Path| Some((inotify::add_watch(&events, root.join(folder), changes).ok()?, folder.to_owned()));
        let folders = folders.into_iter().map(add).collect::<Option<_>>()?;
        Some((events, folders))
    }

    pub fn changes(events: &OwnedFd, folders: &HashMap<i32, PathBuf>) -> Option<BTreeSet<PathBuf>> {
        let (mut buffer, mut changed) = ([MaybeUninit::uninit(); 4096], BTreeSet::new());
        let mut reader = inotify::Reader::new(events, &mut buffer);
        loop {
            match reader.next() {
                // An overflow, and whatever befalls a watched folder itself, comes without a name.
                Ok(event) => {
                    changed.insert(folders.get(&event.wd())?.join(OsStr::from_bytes(event.file_name()?.to_bytes())))
                }
                Err(error) => return (error == rustix::io::Errno::AGAIN).then_some(changed),
            };
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod kernel {
    use super::{BTreeSet, HashMap, OwnedFd, Path, PathBuf};

    pub fn watch(_: &Path, _: BTreeSet<&Path>) -> Option<(OwnedFd, HashMap<i32, PathBuf>)> {
        None
    }

    pub fn changes(_: &OwnedFd, _: &HashMap<i32, PathBuf>) -> Option<BTreeSet<PathBuf>> {
        None
    }
}
