//! Takes up an earlier edit or a design on today's bot.

use anyhow::Result;
use git2::Oid;

use crate::config::GameConfig;
use crate::edit::Workspace;
use crate::repo::{Repo, merge_text};

/// Today's files with an earlier change in them.
pub struct TakenUp {
    pub workspace: Workspace,
    /// The files where the bot has since changed the same lines. They are as the earlier version had them.
    pub replaced: Vec<String>,
    /// Those that can no longer be edited in that way.
    pub left_out: Vec<String>,
}

impl TakenUp {
    pub fn whole(workspace: Workspace) -> Self {
        Self { workspace, replaced: Vec::new(), left_out: Vec::new() }
    }
}

/// Makes the change from `parent` to `commit` again in `today`.
pub fn take_up(repo: &Repo, game: &GameConfig, [parent, commit]: [Oid; 2], today: &Workspace) -> Result<TakenUp> {
    let mut taken = TakenUp::whole(today.clone());
    for path in repo.changes(parent, commit)?.into_iter().map(|change| change.path) {
        let (before, after) = (text_at(repo, parent, &path)?, text_at(repo, commit, &path)?);
        let now = today.views().find(|(name, _)| *name == path).map(|(_, content)| content);
        let is_made = match (now, after) {
            (Some(now), Some(after)) => {
                let merged = merged(&before.unwrap_or_default(), &after, &now);
                let is_set = taken.workspace.set(&path, merged.as_ref().unwrap_or(&after)).is_ok();
                taken.replaced.extend((is_set && merged.is_none()).then(|| path.clone()));
                is_set
            }
            (None, Some(after)) if before.is_none() && game.allows_new_files() && game.allowlist.permits_new(&path) => {
                taken.workspace.create(&path, &after).is_ok()
            }
            _ => false,
        };
        taken.left_out.extend((!is_made).then_some(path));
    }
    Ok(taken)
}

/// `now` with the change from `before` to `after`, which it may have already. None on a conflict.
fn merged(before: &str, after: &str, now: &str) -> Option<String> {
    let merge = |from: &str, to: &str| String::from_utf8(merge_text([from, to, now].map(str::as_bytes))?).ok();
    // A change that can be undone is there.
    merge(before, after).or_else(|| merge(after, before).map(|_| now.to_owned()))
}

/// As the editor shows it.
fn text_at(repo: &Repo, commit: Oid, path: &str) -> Result<Option<String>> {
    let content = repo.bytes_of(commit, path)?.and_then(|bytes| String::from_utf8(bytes).ok());
    Ok(content.map(|content| content.trim_start_matches('\u{FEFF}').replace("\r\n", "\n")))
}
