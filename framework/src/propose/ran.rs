//! Records each version of an edit before it runs. What it did with the network or a secret can then be read later, even if the
//! model withdraws it.

use anyhow::Result;
use git2::Oid;
use serde_json::json;

use crate::edit::Workspace;
use crate::propose::PlayContext;
use crate::text;

const TRACED_DIFF_BYTES: usize = 64 << 10;

/// Each of `versions`, which are edits of `start`, becomes a commit on the one before. The record names the last.
pub(super) fn note_versions(
    context: PlayContext,
    start: Oid,
    versions: impl IntoIterator<Item = Result<Workspace>>,
) -> Result<()> {
    let (PlayContext { project, game, bench, log, .. }, mut key) = (context, start.to_string());
    let mut changes = Vec::new();
    for version in versions {
        let files = version?.changes();
        let bytes = files.iter().flat_map(|(path, content)| [path.as_bytes(), content]);
        key = text::fingerprint(&[key.as_bytes()].into_iter().chain(bytes).collect::<Vec<_>>().join(&0));
        changes.extend((!files.is_empty()).then_some(files));
    }
    if changes.is_empty() || bench.practised.borrow().iter().any(|(noted, _)| *noted == key) {
        return Ok(());
    }
    let commit: String = log.journal.once(&format!("ran {key}"), || {
        let message = format!("{}: A version that ran in practice\n", game.name);
        let last = changes
            .iter()
            .try_fold(start, |parent, files| project.repo.commit_files(start, parent, files, &message))?;
        project.repo.hold(&game.name, &[last])?;
        let diff = text::head(&project.repo.patch(start, last)?, TRACED_DIFF_BYTES);
        log.trace.record("version", json!({"commit": last.to_string(), "versions": changes.len(), "diff": diff}));
        Ok(last.to_string())
    })?;
    bench.practised.borrow_mut().push((key, commit));
    Ok(())
}
