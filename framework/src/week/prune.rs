//! Removes the bulky things that nobody will look at again. Dumps, analyses and records are kept for good.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use crate::config::GameConfig;
use crate::project::Project;
use crate::strength::prune_results;

const TRACE_LIFE: SignedDuration = SignedDuration::from_hours(30 * 24);

pub(super) fn prune(project: &Project, game: &GameConfig) -> Result<()> {
    for entry in project.store.game_dir(&game.name).read_dir().into_iter().flatten().flatten() {
        let written = || Timestamp::try_from(entry.metadata().ok()?.modified().ok()?).ok();
        let is_trace = entry.file_name().to_string_lossy().ends_with("_trace.jsonl");
        if is_trace && written().is_some_and(|time| project.now().duration_since(time) > TRACE_LIFE) {
            std::fs::remove_file(entry.path())?;
        }
    }
    prune_results(project, game)
}
