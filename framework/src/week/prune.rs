//! Removes the bulky things that nobody will look at again. Dumps, analyses and records are kept for good.

use std::path::Path;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use crate::checkout::remove_tree;
use crate::project::Project;

const TRACE_LIFE: SignedDuration = SignedDuration::from_hours(30 * 24);
const CHECKOUT_LIFE: SignedDuration = SignedDuration::from_hours(7 * 24);

pub(super) fn prune(project: &Project, game: &str) -> Result<()> {
    let dated = |folder: &Path, ending: &str| -> Vec<_> {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let wanted = entries.filter(|entry| entry.file_name().to_string_lossy().ends_with(ending));
        wanted
            .filter_map(|entry| {
                Some((Timestamp::try_from(entry.metadata().ok()?.modified().ok()?).ok()?, entry.path()))
            })
            .collect()
    };
    let mut checkouts = dated(&project.store.checkouts_dir(game), "");
    checkouts.sort();
    // The one handed out last may be in use, however long ago that was.
    checkouts.pop();
    for (files, life) in
        [(dated(&project.store.game_dir(game), "_trace.jsonl"), TRACE_LIFE), (checkouts, CHECKOUT_LIFE)]
    {
        files
            .iter()
            .filter(|(touched, _)| project.now().duration_since(*touched) > life)
            .try_for_each(|(_, path)| remove_tree(path))?;
    }
    Ok(())
}
