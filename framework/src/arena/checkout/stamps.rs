//! What each file of a checkout was like when it was written. They are kept as appended lines, so that a few changes
//! cost little in a large checkout. A line that is lost or out of date only gets its file written again.

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::repo::Entry;
use crate::store::write_atomically;
use crate::text;

const SPARE_LINES: usize = 50;

#[derive(Default)]
pub struct Stamps {
    log: PathBuf,
    /// By the fingerprint of the path.
    latest: HashMap<String, String>,
    lines: usize,
    unsaved: String,
}

impl Stamps {
    pub fn load(log: PathBuf) -> Self {
        let text = fs::read_to_string(&log).unwrap_or_default();
        let stamps = text.lines().filter_map(|line| line.split_once(' '));
        let latest = stamps.map(|(path, stamp)| (path.to_owned(), stamp.to_owned())).collect();
        Self { log, latest, lines: text.lines().count(), unsaved: String::new() }
    }

    pub fn is_intact(&self, path: &Path, entry: &Entry, file: &Metadata) -> bool {
        self.latest.get(&key(path)) == Some(&stamp(entry, file))
    }

    pub fn note(&mut self, path: &Path, entry: &Entry, file: &Metadata) {
        let (key, stamp) = (key(path), stamp(entry, file));
        self.unsaved += &format!("{key} {stamp}\n");
        self.lines += 1;
        self.latest.insert(key, stamp);
    }

    pub fn save(&mut self) -> Result<()> {
        let unsaved = std::mem::take(&mut self.unsaved);
        if self.lines > 2 * self.latest.len() + SPARE_LINES {
            let all: String = self.latest.iter().map(|(key, stamp)| format!("{key} {stamp}\n")).collect();
            self.lines = self.latest.len();
            write_atomically(&self.log, all.as_bytes())?;
        } else if !unsaved.is_empty() {
            File::options().append(true).create(true).open(&self.log)?.write_all(unsaved.as_bytes())?;
        }
        Ok(())
    }
}

fn key(path: &Path) -> String {
    text::fingerprint(path.as_os_str().as_encoded_bytes())
}

/// No program can set an inode's change time.
fn stamp(entry: &Entry, file: &Metadata) -> String {
    format!("{} {:?} {} {} {}.{}", entry.id, entry.kind, file.ino(), file.len(), file.ctime(), file.ctime_nsec())
}
