//! Garbage collection: keeps the commits that records name, and has git pack and drop the rest, which libgit2 cannot.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use git2::Oid;

use super::Repo;
use crate::text;

pub(super) const HOLDING_REFS: &str = "refs/policy-manager-held/";

impl Repo {
    /// Keeps `commits` from `git gc` for good. They become parents in a chain of empty commits, so a game needs only one
    /// ref however many attempts it makes. The caller holds the game's lock.
    pub fn hold(&self, game: &str, commits: &[Oid]) -> Result<()> {
        let name = format!("{HOLDING_REFS}{game}");
        let parents = self.target(&name)?.into_iter().chain(commits.iter().copied());
        let parents: Vec<_> = parents.filter_map(|commit| self.git.find_commit(commit).ok()).collect();
        let (nothing, message) =
            (self.git.treebuilder(None)?.write()?, "Hold commits that policy-manager's records name\n");
        let link = self.commit(nothing, &parents.iter().collect::<Vec<_>>(), message)?;
        Ok(self.past_stale_lock(&name, || self.git.reference(&name, link, true, "policy-manager: hold")).map(drop)?)
    }

    pub fn holds_any(&self, game: &str) -> Result<bool> {
        Ok(self.target(&format!("{HOLDING_REFS}{game}"))?.is_some())
    }

    /// Does what git does after a commit of its own, by the repository's own `gc.*` settings.
    pub fn collect_garbage(&self) -> Result<()> {
        let mut git = Command::new("git");
        // Left to itself it would go into the background, and keep unreachable objects loose until they expire.
        git.args(["-c", "gc.autoDetach=false", "-c", "gc.cruftPacks=true", "--git-dir"]).arg(self.git.path());
        let ran = git.args(["gc", "--auto", "--quiet"]).stdin(Stdio::null()).output();
        let ran = ran.context("cannot run `git`; install it, or .git will keep growing")?;
        let said = text::one_line(&String::from_utf8_lossy(&ran.stderr), 300);
        ensure!(ran.status.success(), "`git gc` failed; run it yourself to see why: {said}");
        Ok(())
    }
}
