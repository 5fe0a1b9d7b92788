//! The change that a person hands to `try`: a revision, a design, an attempt's edit, or what they have not committed yet.

use anyhow::{Result, ensure};
use git2::Oid;

use crate::config::GameConfig;
use crate::domain::{Attempt, Fault, Plan, usage};
use crate::edit::is_protected;
use crate::project::Project;
use crate::repo::Repo;
use crate::stats::Verdict;
use crate::text;

pub struct OwnChange {
    pub beneath: Oid,
    pub commit: Oid,
    pub summary: String,
    /// The files that it changes and that are not in `editable_files`.
    pub not_editable: Vec<String>,
    /// Whether it is a design or an attempt's edit, which its owner cannot simply make again.
    pub is_stored: bool,
    /// The attempt that made it, if its trial was inconclusive.
    pub undecided: Option<Attempt>,
}

impl OwnChange {
    pub fn find(project: &Project, game: &GameConfig, name: Option<&str>) -> Result<Self> {
        let Some(stored) = name.filter(|name| project.repo.resolve(name).is_err()) else {
            return Self::of_revision(project, game, name);
        };
        if let Some(design) = project.store.design(&game.name, stored)? {
            let change = Self::of_revision(project, game, Some(&design.commit.to_string()))?;
            return Ok(Self {
                summary: format!("Take up the design {stored}. {}", design.why),
                is_stored: true,
                ..change
            });
        }
        match project.store.attempt(stored) {
            Err(error) if Fault::is_usage(&error) => Self::of_revision(project, game, name),
            attempt => Self::of_attempt(project, game, attempt?),
        }
    }

    fn of_attempt(project: &Project, game: &GameConfig, attempt: Attempt) -> Result<Self> {
        let (record, Plan { id, game: its_game, .. }) = (attempt.record(), &attempt.plan);
        ensure!(*its_game == game.name, usage(format!("attempt {id} is of another game; add --game {its_game}")));
        ensure!(
            !attempt.is_open(),
            usage(format!("attempt {id} is still open; `policy-manager sync` goes on with it"))
        );
        let commit =
            record.commit.ok_or_else(|| usage(format!("attempt {id} made no edit, so there is nothing to try")))?;
        let change = Self::of_revision(project, game, Some(&commit.to_string()))?;
        // An earlier `try` may have gone on with this trial already, and the risk of a false win is one for all of it.
        let seed = record.trial.map(|trial| trial.seed);
        let records = project.store.records_with_tree(&game.name, project.repo.tree_of(change.commit)?)?;
        let trials = records.into_iter().filter_map(|record| Some((record.id, record.trial?)));
        let longest = trials.filter(|(_, trial)| Some(trial.seed) == seed).max_by_key(|(_, trial)| trial.pairs);
        let undecided = longest.filter(|(_, trial)| trial.verdict == Verdict::Inconclusive && trial.cause.is_none());
        let undecided = undecided.map(|(id, _)| project.store.attempt(&id.to_string())).transpose()?;
        Ok(Self { summary: record.summary, is_stored: true, undecided, ..change })
    }

    fn of_revision(Project { repo, .. }: &Project, game: &GameConfig, revision: Option<&str>) -> Result<Self> {
        let commit = revision.map_or_else(|| commit_working_tree(repo, game), |revision| repo.resolve(revision))?;
        let info = repo.info(commit)?;
        let first = || usage("that is the first commit here, so there is none beneath it; use `compare OLD NEW`");
        let beneath = info.parents.first().copied().ok_or_else(first)?;
        let files: Vec<String> = repo.changes(beneath, commit)?.into_iter().map(|change| change.path).collect();
        let advice = match revision {
            Some(_) => "that revision changes no file, so there is nothing to try",
            None => "there are no uncommitted changes to try; for the last commit, use `policy-manager try HEAD`",
        };
        ensure!(!files.is_empty(), usage(advice));
        let summary = match revision {
            Some(_) => info.message.lines().next().unwrap_or_default().to_owned(),
            None => format!("Change {}.", text::head(&files.join(", "), 300)),
        };
        let not_editable = files.into_iter().filter(|path| !game.allowlist.permits(path)).collect();
        Ok(Self { beneath, commit, summary, not_editable, is_stored: false, undecided: None })
    }
}

/// Config is read from the working tree on both sides, and so is no part of a change. Nor are inputs.
fn commit_working_tree(repo: &Repo, game: &GameConfig) -> Result<Oid> {
    let unreadable = |error| usage(format!("cannot read git's index ({error}); commit the change, and use `try HEAD`"));
    let (head, mut files) = (repo.resolve("HEAD")?, repo.uncommitted().map_err(unreadable)?);
    files.retain(|file| {
        !is_protected(&file.path) && !game.inputs.as_ref().is_some_and(|inputs| inputs.matches(&file.path))
    });
    let (taken, stray): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|file| !file.is_untracked || game.allowlist.permits(&file.path));
    let [taken, mut stray] = [taken, stray].map(|files| files.into_iter().map(|file| file.path).collect::<Vec<_>>());
    stray.retain(|path| !path.contains("__pycache__"));
    if !stray.is_empty() {
        tracing::info!("untracked, and left out until you `git add` them: {}", text::head(&stray.join(", "), 200));
    }
    repo.commit_from_disk(head, &taken, "Uncommitted changes\n")
}
