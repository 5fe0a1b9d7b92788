//! Makes sure of the week's branch.

use anyhow::{Result, anyhow};
use git2::Oid;
use serde::Serialize;

use super::Project;
use crate::config::{GameConfig, usage};
use crate::forge::{ForgeError, Hosted, persevering};
use crate::knowledge::week_branch;
use crate::repo::Moved;

#[derive(Serialize)]
pub struct Fork {
    pub game: String,
    pub branch: String,
    pub base: String,
    pub commit: String,
    pub created: bool,
}

impl Project {
    pub fn week_branch(&self, game: &GameConfig) -> String {
        week_branch(&game.name, self.now(), &self.settings.timezone)
    }

    /// The bot as it stands: the tip of the week's branch, or of base before there is one.
    pub fn current_bot(&self, game: &GameConfig) -> Result<Oid> {
        self.repo.tip(&self.week_branch(game))?.map_or_else(|| self.base_tip(), Ok)
    }

    pub fn fork(&self, game: &GameConfig) -> Result<Fork> {
        let _lock = self.store.lock_game(&game.name)?;
        let branch = self.week_branch(game);
        let created = self.repo.tip(&branch)?.is_none();
        let commit = self.update_week(game, &branch)?.to_string();
        Ok(Fork { game: game.name.clone(), branch, base: self.base_name()?, commit, created })
    }

    /// What the week's branch would be with base's new commits in it. No branch moves.
    pub(super) fn preview_week(&self, game: &GameConfig, branch: &str) -> Result<Oid> {
        let remote = self.forge()?.map(|forge| self.fetch_week(forge, branch)).transpose()?.flatten();
        self.with_base(game, branch, self.later_of(branch, remote)?)
    }

    /// Forks the week's branch or brings base's new commits into it, and returns its tip. The caller holds the lock.
    pub(super) fn update_week(&self, game: &GameConfig, branch: &str) -> Result<Oid> {
        let tip = self.move_week(game, branch)?;
        self.warn_of_strays(game, branch, tip)?;
        Ok(tip)
    }

    /// Says once when the branch has lost touch with what its author would expect of it.
    fn warn_of_strays(&self, game: &GameConfig, branch: &str, tip: Oid) -> Result<()> {
        let (key, base, base_name) = (format!("week.{}", game.name), self.base_tip()?, self.base_name()?);
        let (before, now) = (self.store.setting(&key)?.unwrap_or_default(), format!("{branch} {base}"));
        if before == now {
            return Ok(());
        }
        let has = |tip: Oid, commit: Oid| self.repo.contains(tip, commit).unwrap_or(false);
        match before.split_once(' ').and_then(|(week, base)| Some((week, base.parse::<Oid>().ok()?))) {
            Some((week, _)) if week != branch && self.repo.tip(week)?.is_some_and(|last| !has(tip, last)) => {
                tracing::warn!(
                    "{branch} starts from {base_name}, without the gains on {week}; merge that into {base_name} to keep them"
                );
            }
            Some((_, old)) if has(tip, old) && !has(base, old) => {
                tracing::warn!(
                    "{branch} still has commits that were dropped from {base_name}; delete it to start the week again"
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
            Err(error) if matches!(error.downcast_ref(), Some(ForgeError::Passing(_))) => {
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
        let (base, base_name) = (self.base_tip()?, self.base_name()?);
        match tip {
            Some(tip) if self.repo.contains(tip, base)? => Ok(tip),
            Some(tip) if !self.repo.contains(base, tip)? => {
                self.repo.merge(tip, base, &format!("Merge {base_name} into {branch}\n"))?.map_err(|conflict| {
                    anyhow!(
                        "{} is paused: {base_name} cannot be merged into {branch}, because {conflict}. Merge it by hand \
                         (`git switch {branch} && git merge {base_name}`), or delete that branch to start the week again",
                        game.name
                    )
                })
            }
            _ => Ok(base),
        }
    }
}
