//! Reading and moving branches, without ever overwriting the author's work.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use git2::build::CheckoutBuilder;
use git2::{BranchType, ErrorCode, Oid, Repository, RepositoryState, Status};

use super::Repo;
use super::history::unless_missing;
use crate::domain::{Fault, usage};

/// Git holds a ref's lock for milliseconds, so one that lasts this long was left by a process that was killed.
const STALE_LOCK: Duration = Duration::from_secs(2);

#[derive(Debug, PartialEq)]
#[must_use]
pub enum Moved {
    Yes,
    /// It was no longer where the caller had seen it.
    BySomeoneElse,
}

impl Repo {
    pub fn tip(&self, branch: &str) -> Result<Option<Oid>> {
        self.target(&format!("refs/heads/{branch}"))
    }

    /// The tip of a branch, or of origin's where this clone has none of that name.
    pub fn tip_here_or_on_origin(&self, branch: &str) -> Result<Option<Oid>> {
        self.tip(branch)?.map_or_else(|| self.target(&format!("refs/remotes/origin/{branch}")), |tip| Ok(Some(tip)))
    }

    /// Git keeps branches as files, so one named `policy` leaves no room for `policy/snake/2026-W52`.
    pub fn check_room_for(&self, branch: &str) -> Result<()> {
        for (end, _) in branch.match_indices('/') {
            let name = &branch[..end];
            ensure!(
                self.tip(name)?.is_none(),
                usage(format!(
                    "git cannot have the branch `{name}` beside the `{name}/` branches that this program makes; rename it with \
                     `git branch -m {name} NEW_NAME`"
                ))
            );
        }
        Ok(())
    }

    /// Where the base branch was when the forge was last seen.
    pub fn forge_base(&self, base: &str) -> Result<Option<Oid>> {
        let seen = self.target(&format!("refs/policy-manager/{base}"))?;
        Ok(seen.or(self.target(&format!("refs/remotes/origin/{base}"))?))
    }

    pub fn set_forge_base(&self, base: &str, tip: Oid) -> Result<()> {
        let name = format!("refs/policy-manager/{base}");
        if self.target(&name)? != Some(tip) {
            self.past_stale_lock(&name, || self.git.reference(&name, tip, true, "policy-manager: fetch"))?;
        }
        Ok(())
    }

    pub(super) fn target(&self, name: &str) -> Result<Option<Oid>> {
        self.failpoint.pass("git")?;
        unless_missing(self.git.refname_to_id(name)).with_context(|| format!("cannot read {name}"))
    }

    /// The branch that `origin/HEAD` names.
    pub fn remote_default_branch(&self) -> Option<String> {
        symbolic_target(&self.git, "refs/remotes/origin/HEAD", "refs/remotes/origin/")
    }

    /// The author's own branch: the one checked out, or under a detached HEAD, the likeliest.
    pub fn working_branch(&self) -> Result<Option<String>> {
        let is_authors = |name: &String| !name.starts_with("policy/") && !name.starts_with("evolution/");
        if let Some(current) = symbolic_target(&self.git, "HEAD", "refs/heads/").filter(is_authors) {
            return Ok(Some(current));
        }
        for usual in ["main", "master"] {
            if self.tip_here_or_on_origin(usual)?.is_some() {
                return Ok(Some(usual.to_owned()));
            }
        }
        let branches = self.git.branches(Some(BranchType::Local))?.flatten();
        let mut names: Vec<_> =
            branches.filter_map(|(branch, _)| Some(branch.name().ok()??.to_owned())).filter(is_authors).collect();
        Ok(names.pop().filter(|_| names.is_empty()))
    }

    /// Moves a branch from `from` (None creates it) forward to `to`. Where it is checked out, its files follow as
    /// they would with `git merge --ff-only`, or the error says what is in the way.
    pub fn advance(&self, branch: &str, from: Option<Oid>, to: Oid) -> Result<Moved> {
        if self.tip(branch)? != from {
            return Ok(Moved::BySomeoneElse);
        }
        if let Some(from) = from {
            ensure!(self.contains(to, from)?, "{branch} cannot be fast-forwarded to {to}");
            for worktree in self.worktrees_on(branch)? {
                self.follow(&worktree, branch, from, to)?;
            }
        }
        self.write_ref(branch, from, to)
    }

    /// Points one of the service's own `evolution/` branches at `to`, or deletes it.
    pub fn set_own_branch(&self, branch: &str, to: Option<Oid>) -> Result<()> {
        ensure!(branch.starts_with("evolution/"), "{branch} is not this service's to rewrite");
        let from = self.tip(branch)?;
        if from == to {
            return Ok(());
        }
        if let Some(worktree) = self.worktrees_on(branch)?.first() {
            return Err(in_use(worktree, branch, "and must be replaced".to_owned()));
        }
        match to {
            Some(to) => {
                ensure!(self.write_ref(branch, from, to)? == Moved::Yes, "{branch} moved while it was being written")
            }
            None => {
                let name = format!("refs/heads/{branch}");
                self.past_stale_lock(&name, || self.git.find_reference(&name)?.delete())?;
            }
        }
        Ok(())
    }

    fn write_ref(&self, branch: &str, from: Option<Oid>, to: Oid) -> Result<Moved> {
        self.check_room_for(branch)?;
        let name = format!("refs/heads/{branch}");
        let written = self.past_stale_lock(&name, || match from {
            Some(from) => self.git.reference_matching(&name, to, true, from, "policy-manager: advance"),
            None => self.git.reference(&name, to, false, "policy-manager: create"),
        });
        match written {
            Ok(_) => Ok(Moved::Yes),
            Err(error) if matches!(error.code(), ErrorCode::Modified | ErrorCode::Exists) => Ok(Moved::BySomeoneElse),
            Err(error) => Err(error).with_context(|| format!("cannot write the branch {branch}")),
        }
    }

    pub(super) fn past_stale_lock<T>(
        &self,
        name: &str,
        write: impl Fn() -> Result<T, git2::Error>,
    ) -> Result<T, git2::Error> {
        let lock = self.git.commondir().join(format!("{name}.lock"));
        loop {
            let result = write();
            let age = lock.metadata().and_then(|lock| lock.modified()).map(|time| time.elapsed().unwrap_or(STALE_LOCK));
            match age {
                Ok(age) if result.is_err() && age < STALE_LOCK => std::thread::sleep(Duration::from_millis(50)),
                Ok(_) if result.is_err() && std::fs::remove_file(&lock).is_ok() => {}
                _ => return result,
            }
        }
    }

    /// The working trees that have the branch checked out, or are rebasing it.
    fn worktrees_on(&self, branch: &str) -> Result<Vec<Repository>> {
        let common = self.git.commondir();
        let linked = common.join("worktrees").read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let full_name = format!("refs/heads/{branch}");
        let names_branch = |folder: &PathBuf| {
            let heads = ["HEAD", "rebase-merge/head-name", "rebase-apply/head-name"]
                .map(|file| std::fs::read_to_string(folder.join(file)));
            heads.into_iter().flatten().any(|head| head.trim().trim_start_matches("ref: ") == full_name)
        };
        let opened = [common.to_owned()].into_iter().chain(linked).filter(names_branch).flat_map(Repository::open);
        Ok(opened.filter(|worktree| worktree.workdir().is_some_and(Path::exists)).collect())
    }

    fn follow(&self, worktree: &Repository, branch: &str, from: Oid, to: Oid) -> Result<()> {
        if worktree.state() != RepositoryState::Clean {
            return Err(in_use(worktree, branch, "in the middle of a merge or rebase".to_owned()));
        }
        let changes = self.changes(from, to)?;
        let target = worktree.find_commit(to)?.tree()?;
        let index = worktree.index().map_err(|error| {
            Fault::NeedsPerson(format!(
                "{branch} is checked out, and its index cannot be read ({}). If it is sparse or split, run \
                 `git sparse-checkout reapply --no-sparse-index` or `git update-index --no-split-index`; or switch to another branch",
                error.message()
            ))
        })?;
        let mut checkout = CheckoutBuilder::new();
        for path in changes.iter().map(|change| Path::new(&change.path)) {
            let status = worktree.status_file(path).unwrap_or(Status::CURRENT);
            // An interrupted move leaves the new content staged, and that is no obstacle to finishing it.
            let is_staged_target = (status & !(Status::INDEX_MODIFIED | Status::INDEX_NEW | Status::INDEX_DELETED))
                .is_empty()
                && index.get_path(path, 0).map(|entry| entry.id) == target.get_path(path).ok().map(|entry| entry.id());
            if !status.is_empty() && !is_staged_target {
                return Err(in_use(worktree, branch, format!("with uncommitted changes to {}", path.display())));
            }
            checkout.path(path);
        }
        if changes.is_empty() {
            return Ok(());
        }
        let done = worktree.checkout_tree(target.as_object(), Some(checkout.safe().disable_pathspec_match(true)));
        done.map_err(|error| {
            in_use(worktree, branch, format!("where its files cannot be updated ({})", error.message()))
        })
    }
}

/// The branch is checked out, and moving it now would disturb someone's work.
fn in_use(worktree: &Repository, branch: &str, obstacle: String) -> anyhow::Error {
    let folder = worktree.workdir().unwrap_or(worktree.path()).display();
    anyhow!(
        "{branch} is checked out in {folder}, {obstacle}; commit or stash that, or switch to another branch, and run again"
    )
}

fn symbolic_target(git: &Repository, name: &str, prefix: &str) -> Option<String> {
    Some(git.find_reference(name).ok()?.symbolic_target().ok()??.strip_prefix(prefix)?.to_owned())
}
