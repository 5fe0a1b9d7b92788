//! Has git pack loose objects and drop unreachable ones. libgit2 can do neither, and every candidate leaves some behind.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use git2::Oid;

use super::Repo;
use crate::text;

/// No game can have this name.
const HOLDER: &str = "still.needed";

impl Repo {
    /// Does what git does after a commit of its own, by the repository's own `gc.*` settings. `needed` are spared.
    pub fn collect_garbage(&self, needed: &[Oid]) -> Result<()> {
        self.protect_only(HOLDER, needed)?;
        let mut git = Command::new("git");
        // Left to itself it would go into the background, and keep unreachable objects loose until they expire.
        git.args(["-c", "gc.autoDetach=false", "-c", "gc.cruftPacks=true", "--git-dir"]).arg(self.git.path());
        let ran = git.args(["gc", "--auto", "--quiet"]).stdin(Stdio::null()).output();
        self.protect_only(HOLDER, &[])?;
        let ran = ran.context("cannot run `git`; install it, or .git will keep growing")?;
        let said = text::one_line(&String::from_utf8_lossy(&ran.stderr), 300);
        ensure!(ran.status.success(), "`git gc` failed; run it yourself to see why: {said}");
        Ok(())
    }
}
