//! Looks into a folder that an agent or a model's shell writes to, perhaps at this very moment.
//!
//! Each step is opened from the one above it and never through a link, so swapping a folder for a link leads nowhere.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags};

const MAX_DEPTH: usize = 64;
/// Without `NONBLOCK`, opening a pipe would wait for ever.
const CAREFULLY: OFlags = OFlags::RDONLY.union(OFlags::NOFOLLOW).union(OFlags::NONBLOCK).union(OFlags::CLOEXEC);

#[derive(PartialEq)]
pub struct Found {
    pub kind: FileType,
    pub is_executable: bool,
    /// It differs after any write.
    stamp: [i128; 4],
}

pub type Entries = BTreeMap<PathBuf, Found>;

/// Up to `most` entries. A folder that `enters` does not pick is one entry, and one that cannot be read has none.
pub fn list(root: &Path, most: usize, enters: &dyn Fn(&Path) -> bool) -> Entries {
    let mut entries = Entries::new();
    if let Ok(folder) = rustix::fs::open(root, CAREFULLY, Mode::empty()) {
        walk(&folder, Path::new(""), most, enters, &mut entries);
    }
    entries
}

fn walk(folder: &OwnedFd, inside: &Path, most: usize, enters: &dyn Fn(&Path) -> bool, entries: &mut Entries) {
    for entry in Dir::read_from(folder).into_iter().flatten().map_while(Result::ok) {
        let name = OsStr::from_bytes(entry.file_name().to_bytes());
        if entries.len() >= most {
            return;
        } else if name == "." || name == ".." {
            continue;
        }
        let Ok(stat) = rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW) else { continue };
        let (path, kind) = (inside.join(name), FileType::from_raw_mode(stat.st_mode));
        if kind != FileType::Directory || path.iter().count() >= MAX_DEPTH || !enters(&path) {
            let stamp = [stat.st_ino.into(), stat.st_size.into(), stat.st_ctime.into(), stat.st_ctime_nsec.into()];
            entries.insert(path, Found { kind, is_executable: stat.st_mode & 0o100 != 0, stamp });
        } else if let Ok(inner) = rustix::fs::openat(folder, name, CAREFULLY, Mode::empty()) {
            walk(&inner, &path, most, enters, entries);
        }
    }
}

/// Reads a file. None unless it is a regular file of at most `most` bytes, with no link on the way.
pub fn read(root: &Path, inside: &Path, most: usize) -> Option<Vec<u8>> {
    let root = rustix::fs::open(root, CAREFULLY, Mode::empty()).ok()?;
    let file = inside.iter().try_fold(root, |folder, name| rustix::fs::openat(folder, name, CAREFULLY, Mode::empty()));
    let file = Some(File::from(file.ok()?)).filter(|file| file.metadata().is_ok_and(|file| file.is_file()))?;
    let mut content = Vec::new();
    file.take(most as u64 + 1).read_to_end(&mut content).ok()?;
    Some(content).filter(|content| content.len() <= most)
}
