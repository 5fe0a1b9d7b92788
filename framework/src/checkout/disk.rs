//! Copying and comparing folders that edited code has written, without following its links.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::sandbox::open_up;

/// Copies with modification times, which build tools go by. Pipes and sockets are left out.
pub fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    let metadata = from.symlink_metadata()?;
    open_up(from, &metadata)?;
    if metadata.is_symlink() {
        return symlink(from.read_link()?, to);
    } else if metadata.is_dir() {
        fs::create_dir(to)?;
        for entry in fs::read_dir(from)? {
            let name = entry?.file_name();
            copy_tree(&from.join(&name), &to.join(&name))?;
        }
    } else if metadata.is_file() {
        fs::copy(from, to)?;
    } else {
        return Ok(());
    }
    File::open(to)?.set_modified(metadata.modified()?)
}

/// The outermost paths, at or below `inside`, that `folder` has and `other` lacks. Folders on the way are opened up.
pub fn only_in(folder: &Path, other: &Path, inside: &Path) -> io::Result<Vec<PathBuf>> {
    let path = folder.join(inside);
    let metadata = path.symlink_metadata()?;
    open_up(&path, &metadata)?;
    let mut found = Vec::new();
    match other.join(inside).symlink_metadata() {
        Err(_) => found.push(inside.to_owned()),
        Ok(twin) if twin.is_dir() && metadata.is_dir() => {
            for entry in fs::read_dir(path)? {
                found.extend(only_in(folder, other, &inside.join(entry?.file_name()))?);
            }
        }
        Ok(_) => {}
    }
    Ok(found)
}

/// Whether `path` exists, and no link leads to it.
pub fn is_direct(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|real| real == path)
}

/// `folder` joined with `inside`, once the folders above that exist.
pub fn make_way(folder: &Path, inside: &Path) -> io::Result<PathBuf> {
    let path = folder.join(inside);
    fs::create_dir_all(path.parent().unwrap_or(folder))?;
    Ok(path)
}

/// Writes in place, for a file that may be torn: ext4 flushes one that is replaced or emptied.
pub fn overwrite(path: &Path, content: &[u8]) -> io::Result<()> {
    let mut file = File::options().write(true).create(true).truncate(false).open(path)?;
    file.write_all(content)?;
    file.set_len(content.len() as u64)
}
