//! Reads an agent's edit out of its checkout, through the same guards as any edit, and says what was dropped.

use std::path::Path;

use git2::{ObjectType, Oid};
use rustix::fs::FileType;

use crate::checkout::Checkout;
use crate::checkout::untrusted::{self, Entries, Found};
use crate::config::GameConfig;
use crate::edit::Workspace;
use crate::repo::{Repo, Snapshot};

/// Above any size that an editable file may have.
const MAX_FILE_BYTES: usize = 4 << 20;
const MOST_NEW_ENTRIES: usize = 50_000;
/// Well above the number that an edit may add.
const MOST_NEW_FILES_READ: usize = 100;
/// What tools leave behind.
#[rustfmt::skip]
const LEFTOVERS: [&str; 14] = [
    "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".venv", "node_modules", "target", ".git",
    ".claude", ".codex", ".gemini", ".opencode", ".aider.chat.history.md", ".aider.input.history",
];
const LEFTOVER_EXTENSIONS: [&str; 3] = ["pyc", "o", "class"];

/// What an agent has left in its checkout.
pub struct ReadBack {
    pub workspace: Workspace,
    /// Each path, and why its change is no part of the edit.
    pub dropped: Vec<(String, String)>,
}

pub struct Reader<'a> {
    repo: &'a Repo,
    game: &'a GameConfig,
    checkout: &'a Checkout,
    /// The commit that is being edited, and its editable files.
    start: &'a Snapshot,
    workspace: &'a Workspace,
    before: Entries,
}

impl<'a> Reader<'a> {
    /// Notes the checkout as it is, so make it before the agent starts.
    pub fn new(
        repo: &'a Repo,
        game: &'a GameConfig,
        checkout: &'a Checkout,
        start: &'a Snapshot,
        workspace: &'a Workspace,
    ) -> Self {
        let before = untrusted::list(&checkout.path, usize::MAX, &|folder| checkout.snapshot.has_folder(folder));
        Self { repo, game, checkout, start, workspace, before }
    }

    pub fn edit_so_far(&self) -> ReadBack {
        let enters = |folder: &Path| {
            self.checkout.snapshot.has_folder(folder)
                || (self.game.allowlist.patterns().may_match_below(&folder.to_string_lossy())
                    && !self.is_product(folder, true))
        };
        let now = untrusted::list(&self.checkout.path, self.before.len() + MOST_NEW_ENTRIES, &enters);
        let (mut workspace, mut dropped) = (self.workspace.clone(), Vec::new());
        let mut note = |path: &Path, result: Result<(), String>| {
            dropped.extend(result.err().map(|why| (path.to_string_lossy().into_owned(), why)));
        };
        let editable = self.workspace.paths();
        for (path, before) in self.before.iter().filter(|(path, _)| self.start.file(path).is_some()) {
            match path.to_str().filter(|name| editable.binary_search(name).is_ok()) {
                Some(name) => note(path, self.take_change(name, before, now.get(path), &mut workspace)),
                None => note(path, self.expect_no_change(path, before, now.get(path))),
            }
        }
        let is_new = |(path, found): &(&std::path::PathBuf, &Found)| {
            self.start.file(path).is_none() && !self.is_product(path, found.kind == FileType::Directory)
        };
        let mut reads_left = MOST_NEW_FILES_READ;
        for (path, found) in now.iter().filter(is_new) {
            note(path, self.take_new_file(path, found, &mut reads_left, &mut workspace));
        }
        ReadBack { workspace, dropped }
    }

    fn take_change(&self, path: &str, before: &Found, now: Option<&Found>, edit: &mut Workspace) -> Result<(), String> {
        let now = now.ok_or("deleted")?;
        edit.set(path, &self.text_of(path.as_ref(), now)?).map_err(|refusal| refusal.to_string())?;
        if now.is_executable == before.is_executable { Ok(()) } else { Err("its mode".to_owned()) }
    }

    fn expect_no_change(&self, path: &Path, before: &Found, now: Option<&Found>) -> Result<(), String> {
        let now = now.ok_or("deleted")?;
        // A file that was changed and put back is no change.
        let has_same_content = || {
            let content = untrusted::read(&self.checkout.path, path, MAX_FILE_BYTES);
            let id = content.and_then(|content| Oid::hash_object(ObjectType::Blob, &content).ok());
            id == self.start.file(path).map(|entry| entry.id)
        };
        let is_same = now == before || (now.is_executable == before.is_executable && has_same_content());
        if is_same { Ok(()) } else { Err("not editable".to_owned()) }
    }

    fn take_new_file(
        &self,
        path: &Path,
        found: &Found,
        reads_left: &mut usize,
        edit: &mut Workspace,
    ) -> Result<(), String> {
        let name = path.to_str().filter(|name| self.game.allowlist.permits_new(name)).ok_or("not editable")?;
        *reads_left = reads_left.checked_sub(1).ok_or("too many new files")?;
        let content = self.text_of(path, found)?;
        if !self.start.has_room_for(name) {
            return Err("its name is taken".to_owned());
        }
        edit.create(name, &content).map_err(|refusal| refusal.to_string())?;
        if found.is_executable { Err("its mode".to_owned()) } else { Ok(()) }
    }

    fn text_of(&self, path: &Path, found: &Found) -> Result<String, &'static str> {
        match found.kind {
            FileType::RegularFile => {}
            FileType::Symlink => return Err("a link"),
            _ => return Err("not a regular file"),
        }
        let content = untrusted::read(&self.checkout.path, path, MAX_FILE_BYTES).ok_or("too large, or unreadable")?;
        String::from_utf8(content).ok().filter(|content| !content.contains('\0')).ok_or("not UTF-8 text")
    }

    /// Whether a path that is in no commit was made by a build or a tool, and not as part of the edit.
    fn is_product(&self, path: &Path, is_folder: bool) -> bool {
        let is_among =
            |names: &[&str], name: Option<&std::ffi::OsStr>| names.iter().any(|known| name == Some(known.as_ref()));
        self.checkout.snapshot.file(path).is_none()
            && (self.before.contains_key(path)
                || self.game.cache.iter().any(|cached| path.starts_with(cached))
                || is_among(&LEFTOVERS, path.file_name())
                || is_among(&LEFTOVER_EXTENSIONS, path.extension())
                || self.repo.ignores(path, is_folder))
    }
}
