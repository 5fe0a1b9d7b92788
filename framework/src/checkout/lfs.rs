//! Git LFS commits a short pointer in place of a large file, and keeps the file itself in the clone.

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::PathBuf;

use anyhow::Result;
use git2::Oid;

use crate::repo::{Entry, Kind, Objects};

const FIRST_LINE: &[u8] = b"version https://git-lfs.github.com/spec/v1";
const MOST_POINTER_BYTES: usize = 1024;

pub struct Pointer<'a> {
    sha256: &'a str,
    size: u64,
}

impl<'a> Pointer<'a> {
    pub fn parse(content: &'a [u8]) -> Option<Self> {
        let rest = content.strip_prefix(FIRST_LINE).filter(|_| content.len() < MOST_POINTER_BYTES)?;
        let value = |key| str::from_utf8(rest).ok()?.lines().find_map(|line| line.strip_prefix(key));
        // The hash becomes a path, so it may be nothing else.
        let is_hash = |word: &&str| word.len() == 64 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
        Some(Self { sha256: value("oid sha256:").filter(is_hash)?, size: value("size ")?.parse().ok()? })
    }

    /// The file, if one of these LFS folders has it whole.
    pub fn find_in(&self, folders: &[PathBuf]) -> Option<PathBuf> {
        let inside: PathBuf = ["objects", &self.sha256[..2], &self.sha256[2..4], self.sha256].iter().collect();
        let is_whole = |path: &PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.len() == self.size);
        folders.iter().map(|folder| folder.join(&inside)).find(is_whole)
    }
}

/// What a checkout would get for this blob.
pub fn open_content(objects: &Objects, id: Oid) -> Result<Box<dyn Read>> {
    let content = objects.read(&Entry { id, kind: Kind::File, unsaved: None })?;
    Ok(match Pointer::parse(&content).and_then(|pointer| pointer.find_in(&objects.lfs_folders())) {
        Some(large) => Box::new(File::open(large)?),
        None => Box::new(Cursor::new(content)),
    })
}
