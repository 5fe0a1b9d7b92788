//! Makes sure of the week's branch.

use anyhow::{Result, anyhow};
use git2::Oid;
use jiff::Timestamp;
use serde::Serialize;

use super::Project;
use super::steps::{commit_of, parent_of};
use crate::config::GameConfig;
use crate::domain::{Fault, Outcome, usage, week_branch, week_end};
use crate::forge::{Hosted, persevering};
use crate::repo::{Conflict, Moved};
use crate::store::{Attempt, Week};

#[derive(Serialize)]
pub struct Fork {
    pub game: String,
    pub branch: String,
    pub base: String,
    pub commit: String,
    pub created: bool,
    /// False where base has commits that could not be brought in.
    pub has_base: bool,
}

impl Project {
    /// The open week's branch, or else the name that the next one will get.
    pub fn week_branch(&self, game: &str) -> Result<String> {
        if let Some(week) = self.store.open_weeks(game)?.pop().filter(|week| self.now() < self.week_end(week)) {
            return Ok(week.branch);
        }
        let plain = week_branch(game, self.now(), &self.settings.timezone);
        let (mut name, mut count) = (plain.clone(), 1);
        while self.store.week(&name)?.is_some() {
            count += 1;
            name = format!("{plain}-{count}");
        }
        Ok(name)
    }

    pub fn week_end(&self, week: &Week) -> Timestamp {
        week_end(week.started(), &self.settings.week_ends, &self.settings.timezone)
    }

    /// The bot as it stands: the tip of the week's branch, or of base before there is one.
    pub fn current_bot(&self, game: &str) -> Result<Oid> {
        self.repo.tip(&self.week_branch(game)?)?.map_or_else(|| self.base_tip(), Ok)
    }

    pub fn fork(&self, game: &GameConfig) -> Result<Fork> {
        let _lock = self.store.lock_game(&game.name)?;
        let branch = self.week_branch(&game.name)?;
        let created = self.repo.tip(&branch)?.is_none();
        let tip = self.update_week(game, &branch)?;
        let has_base = self.repo.contains(tip, self.base_tip()?)?;
        Ok(Fork {
            game: game.name.clone(),
            branch,
            base: self.base_name()?,
            commit: tip.to_string(),
            created,
            has_base,
        })
    }

    /// Looks at the forge, if there is one, for where base is now.
    pub fn fetch_base(&self) -> Result<()> {
        self.forge()?.map_or(Ok(()), |forge| persevering(|| self.fetch_week(forge, "")).map(drop))
    }

    /// The later of the local branch and the forge's.
    pub(super) fn week_tip(&self, branch: &str) -> Result<Option<Oid>> {
        self.later_of(branch, self.forge()?.map(|forge| self.fetch_week(forge, branch)).transpose()?.flatten())
    }

    /// What the week's branch would be with base's new commits in it. No branch moves.
    pub(super) fn preview_week(&self, game: &GameConfig, branch: &str) -> Result<Oid> {
        self.with_base(game, branch, self.week_tip(branch)?)
    }

    /// Forks the week's branch or brings base's new commits into it, and returns its tip. The caller holds the lock.
    pub(super) fn update_week(&self, game: &GameConfig, branch: &str) -> Result<Oid> {
        let tip = self.move_week(game, branch)?;
        let state = (branch.to_owned(), tip, self.base_tip()?);
        if self.week_in_order.replace(None).as_ref() != Some(&state) {
            self.record_week(game, branch, tip)?;
        }
        self.week_in_order.set(Some(state));
        Ok(tip)
    }

    fn record_week(&self, game: &GameConfig, branch: &str, tip: Oid) -> Result<()> {
        if self.store.week(branch)?.is_none() {
            let carried = self
                .carried_over(game)?
                .filter(|_| self.base_tip().is_ok_and(|base| base != tip))
                .map(|graduation| graduation.record.id);
            let (started_at, start_commit) = (self.now().as_second(), tip.to_string());
            self.store.save_week(
                &game.name,
                &Week {
                    branch: branch.to_owned(),
                    started_at,
                    start_commit,
                    carried,
                    is_reported: false,
                    closed_at: None,
                },
            )?;
        }
        self.warn_of_strays(game, branch, tip)?;
        self.note_superseded(branch, tip)
    }

    /// Says once when the branch has lost touch with what its author would expect of it.
    fn warn_of_strays(&self, game: &GameConfig, branch: &str, tip: Oid) -> Result<()> {
        let (key, base) = (format!("week.{}", game.name), self.base_tip()?);
        let (before, now) = (self.store.setting(&key)?.unwrap_or_default(), format!("{branch} {base}"));
        if before == now {
            return Ok(());
        }
        let base_name = self.base_name()?;
        let has = |tip: Oid, commit: Oid| self.repo.contains(tip, commit).unwrap_or(false);
        match before.split_once(' ').and_then(|(week, base)| Some((week, base.parse::<Oid>().ok()?))) {
            Some((week, _))
                if week != branch && self.store.week(week)?.is_some_and(|last| last.closed_at.is_none()) =>
            {
                tracing::warn!(
                    "{branch} starts from {base_name}, and {week} has not ended; `policy-manager reset` puts its gains forward"
                );
            }
            Some((_, old)) if has(tip, old) && !has(base, old) => {
                tracing::warn!(
                    "{branch} still has commits that were dropped from {base_name}; `policy-manager reset` starts afresh"
                );
            }
            _ => {}
        }
        self.store.set_setting(&key, &now)
    }

    fn move_week(&self, game: &GameConfig, branch: &str) -> Result<Oid> {
        let Some(forge) = self.forge()? else {
            loop {
                let tip = self.repo.tip(branch)?;
                let wanted = self.with_base(game, branch, tip)?;
                if tip == Some(wanted) || self.repo.advance(branch, tip, wanted)? == Moved::Yes {
                    return Ok(wanted);
                }
            }
        };
        match persevering(|| self.update_hosted_week(forge, game, branch)) {
            // The work can be done now and published later, on what was last seen of the forge.
            Err(error) if matches!(error.downcast_ref(), Some(Fault::Transient(_))) => {
                let known = self.repo.tip(branch)?.or(self.repo.forge_base(&self.base_name()?)?);
                known.inspect(|_| tracing::warn!("{error:#}; going on without it")).ok_or(error)
            }
            updated => updated,
        }
    }

    /// With a forge, its branches are the truth: commits that the author has not pushed to base are never published.
    fn update_hosted_week(&self, forge: &Hosted, game: &GameConfig, branch: &str) -> Result<Oid> {
        let remote = self.fetch_week(forge, branch)?;
        let mut wanted = self.with_base(game, branch, self.later_of(branch, remote)?)?;
        match remote {
            Some(tip) if tip == wanted => {}
            Some(tip) if forge.requirements(branch)?.is_protected => {
                tracing::warn!(
                    "{branch} is protected, so newer commits were not pushed to it; bring them in with a pull request"
                );
                wanted = tip;
            }
            _ => forge.push(&self.repo, branch, remote, Some(wanted))?,
        }
        self.follow_week(branch, wanted);
        Ok(wanted)
    }

    /// Brings the local branch into step with the forge's. Nothing depends on it, so it may lag behind.
    pub(super) fn follow_week(&self, branch: &str, remote: Oid) {
        let follow = || match self.repo.tip(branch)? {
            Some(local) if self.repo.contains(local, remote)? => Ok(()),
            local => self.repo.advance(branch, local, remote).map(drop),
        };
        follow().unwrap_or_else(|error| tracing::warn!("the local {branch} is behind the forge's: {error:#}"));
    }

    /// Fetches base and the week's branch, and returns the tip of the latter.
    fn fetch_week(&self, forge: &Hosted, branch: &str) -> Result<Option<Oid>> {
        let base = self.base_name()?;
        let tips = forge.fetch(&self.repo, &[&base, branch])?;
        let missing = || {
            usage(format!(
                "{} has no branch `{base}`; push it, or set `base` in policy-manager.toml",
                forge.config.repo
            ))
        };
        self.repo.set_forge_base(&base, *tips.get(&base).ok_or_else(missing)?)?;
        Ok(tips.get(branch).copied())
    }

    /// Whichever of the local branch and the forge's is ahead.
    fn later_of(&self, branch: &str, remote: Option<Oid>) -> Result<Option<Oid>> {
        match (self.repo.tip(branch)?, remote) {
            (Some(local), Some(remote)) if self.repo.contains(remote, local)? => Ok(Some(remote)),
            (Some(local), Some(remote)) if !self.repo.contains(local, remote)? => Err(anyhow!(
                "{branch} has diverged from the forge's; rebase the local branch onto it, or delete the local one"
            )),
            (local, remote) => Ok(local.or(remote)),
        }
    }

    fn with_base(&self, game: &GameConfig, branch: &str, tip: Option<Oid>) -> Result<Oid> {
        let Some(tip) = tip else { return self.first_commit_of_week(game) };
        let conflict = match self.merge_base_into(branch, tip)? {
            Ok(merged) => return Ok(merged),
            Err(conflict) => conflict,
        };
        let base_name = self.base_name()?;
        self.start_again_from_base(game, tip)?.ok_or_else(|| {
            anyhow!(
                "{} is paused: {base_name} cannot be merged into {branch}, because {conflict}. Merge it by hand \
                 (`git switch {branch} && git merge {base_name}`), or start afresh with `policy-manager reset`",
                game.name
            )
        })
    }

    pub(super) fn merge_base_into(&self, branch: &str, tip: Oid) -> Result<Result<Oid, Conflict>> {
        let base = self.base_tip()?;
        if self.repo.contains(tip, base)? || self.repo.contains(base, tip)? {
            return Ok(Ok(if self.repo.contains(tip, base)? { tip } else { base }));
        }
        let message = format!("Merge {} into {branch}\n", self.base_name()?);
        let merged = self.repo.merge(tip, base, &message)?;
        // The changes that the week began with may have reached base since, as another commit. Git cannot know that.
        let has_landed =
            |id: &String| self.attempt(id).is_ok_and(|graduation| graduation.record.outcome == Some(Outcome::Merged));
        match self.store.week(branch)?.filter(|week| merged.is_err() && week.carried.as_ref().is_some_and(has_landed)) {
            Some(week) => self.repo.merge_from(week.start_commit.parse()?, tip, base, &message),
            None => Ok(merged),
        }
    }

    /// Base, with the standing graduation's changes made again under `carry_over`.
    fn first_commit_of_week(&self, game: &GameConfig) -> Result<Oid> {
        let base = self.base_tip()?;
        let Some(graduation) = self.carried_over(game)? else { return Ok(base) };
        let message = format!("{}: Carry over graduation {}\n", game.name, graduation.record.id);
        let replayed = self.repo.replay(parent_of(&graduation)?, commit_of(&graduation)?, base, &message);
        // An unpublished commit is on no branch, so git may have collected it. The week must start all the same.
        match replayed.and_then(|replayed| Ok(replayed?)) {
            Ok(commit) if self.repo.tree_of(commit)? != self.repo.tree_of(base)? => return Ok(commit),
            Ok(_) => {}
            Err(cause) => tracing::warn!("last week's changes are not carried over onto base: {cause:#}"),
        }
        Ok(base)
    }

    fn carried_over(&self, game: &GameConfig) -> Result<Option<Attempt>> {
        if game.carry_over { self.standing_graduation(game, "") } else { Ok(None) }
    }
}
