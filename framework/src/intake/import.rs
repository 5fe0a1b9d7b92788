//! Loads old games, so that memory and promotion can use them. None starts an evolution.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use crate::domain::{Fault, usage};
use crate::intake::{Arrival, HandedIn, admit};
use crate::project::Project;
use crate::store::Admission;

#[derive(Default, Serialize)]
pub struct Imported {
    pub imported: usize,
    pub already_known: usize,
    /// Each names its file and the cause.
    pub skipped: Vec<String>,
}

pub fn import(project: &Project, game: &str, folder: &Path) -> Result<Imported> {
    let entries = folder.read_dir().map_err(|error| usage(format!("cannot read {}: {error}", folder.display())))?;
    let is_game = |path: &PathBuf| match path.to_string_lossy().strip_suffix("_learnings.json") {
        Some(stem) => !Path::new(&format!("{stem}_memory.json")).exists(),
        None => path.to_string_lossy().ends_with("_memory.json"),
    };
    let mut files: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).filter(is_game).collect();
    files.sort_by_cached_key(|path| (path.metadata().and_then(|file| file.modified()).ok(), path.clone()));

    let mut totals = Imported::default();
    for (done, path) in files.iter().enumerate() {
        tracing::info!(target: "progress", done, total = files.len(), "importing");
        let has_dump = path.to_string_lossy().ends_with("_memory.json");
        let read = if has_dump { HandedIn::read(path) } else { HandedIn::read_analysis_alone(path) };
        match read.and_then(|handed_in| admit(project, game, &handed_in, Arrival::Imported)?.unless_conflicting()) {
            Ok(admitted) if admitted.admission == Admission::New => totals.imported += 1,
            Ok(_) => totals.already_known += 1,
            Err(error) if Fault::is_usage(&error) => {
                tracing::warn!("skipped: {error:#}");
                totals.skipped.push(format!("{error:#}"));
            }
            Err(error) => return Err(error),
        }
    }
    while project.store.write_dumps(game, 500)? > 0 {}
    Ok(totals)
}
