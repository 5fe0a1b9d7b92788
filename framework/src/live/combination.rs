//! Makes several edits to one bot, file by file and in memory, so that the size of the repository does not matter.

use std::collections::BTreeMap;

use anyhow::Result;
use git2::Oid;

use crate::domain::Candidate;
use crate::repo::{Repo, merge_text};

pub struct EditInPlay {
    pub name: String,
    pub candidate: Candidate,
}

pub type Files = Vec<(String, Vec<u8>)>;

/// The files that differ in `bot` once it has all of `edits`. None if two of them, or one and the bot, changed the same line.
pub fn combine(repo: &Repo, bot: Oid, edits: &[&EditInPlay]) -> Result<Option<Files>> {
    let mut files: BTreeMap<String, Vec<u8>> = BTreeMap::new();
    for Candidate { parent, commit, files: paths, .. } in edits.iter().map(|edit| &edit.candidate) {
        for path in paths {
            let now = files.remove(path).map_or_else(|| repo.bytes_of(bot, path), |content| Ok(Some(content)))?;
            let merged = match (repo.bytes_of(*parent, path)?, repo.bytes_of(*commit, path)?, now) {
                (before, after, now) if before == now => after,
                (Some(before), Some(after), Some(now)) => {
                    merge_text([&before, &after, &now]).filter(|merged| *merged != now)
                }
                _ => None,
            };
            let Some(merged) = merged else { return Ok(None) };
            files.insert(path.clone(), merged);
        }
    }
    Ok(Some(files.into_iter().collect()))
}
