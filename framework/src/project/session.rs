//! The right to change one game.

use anyhow::Result;

use super::Project;
use crate::config::GameConfig;
use crate::store::{Lock, Reporter};

/// It holds the game's lock, so a function that takes one knows that no other command is changing the game.
pub struct GameSession<'a> {
    pub project: &'a Project,
    pub game: &'a GameConfig,
    pub reporter: Reporter,
    _lock: Lock,
}

impl<'a> GameSession<'a> {
    /// Waits for its turn. Records that came without their ref, as from an upgrade, get one.
    pub fn open(project: &'a Project, game: &'a GameConfig) -> Result<Self> {
        let lock = project.store.lock_game(&game.name)?;
        if !project.repo.holds_any(&game.name)? {
            project.repo.hold(&game.name, &project.store.named_commits(&game.name)?)?;
        }
        Ok(Self { project, game, reporter: project.store.reporter(&game.name), _lock: lock })
    }
}
