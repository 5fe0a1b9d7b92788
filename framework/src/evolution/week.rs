//! Makes sure of the week's branch.

use anyhow::{Result, anyhow};
use git2::Oid;
use serde::Serialize;

use super::Project;
use crate::config::GameConfig;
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
    pub(super) fn week_with_base(&self, game: &GameConfig, branch: &str) -> Result<Oid> {
        let (base, base_name) = (self.base_tip()?, self.base_name()?);
        match self.repo.tip(branch)? {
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

    /// Forks the week's branch or brings base's new commits into it, and returns its tip. The caller holds the lock.
    pub(super) fn update_week(&self, game: &GameConfig, branch: &str) -> Result<Oid> {
        loop {
            let tip = self.repo.tip(branch)?;
            let wanted = self.week_with_base(game, branch)?;
            if tip == Some(wanted) || self.repo.advance(branch, tip, wanted)? == Moved::Yes {
                return Ok(wanted);
            }
        }
    }
}
