//! What the daemon's threads have in common. Each has a `Project` of its own, since a git handle cannot be shared.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use tokio::runtime::Handle;

use crate::config::Settings;
use crate::evolution::Project;

pub struct Shared {
    pub root: PathBuf,
    runtime: Handle,
    clock: fn() -> Timestamp,
    /// The last settings that were sound.
    settings: Mutex<Settings>,
    /// Rises with each webhook, which tells the workers to look at their pull requests now.
    pub news: AtomicU64,
}

impl Shared {
    pub fn new(project: &Project) -> Self {
        let (root, runtime) = (project.repo.root().to_owned(), project.runtime.clone());
        Self {
            root,
            runtime,
            clock: project.clock,
            settings: Mutex::new(project.settings.clone()),
            news: AtomicU64::new(0),
        }
    }

    /// Whether they differ from the old ones.
    pub fn replace_settings(&self, settings: Settings) -> bool {
        let text = settings.text.clone();
        std::mem::replace(&mut *self.settings(), settings).text != text
    }

    /// The project in `slot`, opened anew if there is none or the settings have changed.
    pub fn project<'a>(&self, slot: &'a mut Option<Project>) -> Result<&'a Project> {
        slot.take_if(|project| project.settings.text != self.settings().text);
        match slot {
            Some(project) => Ok(project),
            None => {
                let settings = self.settings().clone();
                Ok(slot.insert(Project::with_settings(&self.root, settings, self.runtime.clone(), self.clock)?))
            }
        }
    }

    /// How often threads look for work.
    pub fn tick(&self) -> Duration {
        self.settings().run.poll.min(Duration::from_secs(1))
    }

    pub fn has_game(&self, game: &str) -> bool {
        crate::config::check_game_name(game).is_ok() && self.root.join("games").join(game).join("game.toml").is_file()
    }

    pub fn news_count(&self) -> u64 {
        self.news.load(Ordering::Relaxed)
    }

    fn settings(&self) -> MutexGuard<'_, Settings> {
        self.settings.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
