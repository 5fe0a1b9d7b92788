//! What the daemon's threads have in common. Each has a `Project` of its own, since a git handle cannot be shared.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Result, anyhow};
use parking_lot::Mutex;

use super::storage::Storage;
use crate::config::Settings;
use crate::project::{Host, Project};

pub struct Shared {
    pub root: PathBuf,
    pub host: Host,
    /// The last settings that were sound.
    settings: Mutex<Settings>,
    /// Rises with each webhook, which tells the workers to look at their pull requests now.
    pub news: AtomicU64,
    pub storage: Storage,
}

impl Shared {
    pub fn new(project: &Project) -> Self {
        let (root, settings) = (project.repo.root().to_owned(), Mutex::new(project.settings.clone()));
        Self { root, host: project.host.clone(), settings, news: AtomicU64::new(0), storage: Storage::default() }
    }

    /// Whether they differ from the old ones.
    pub fn replace_settings(&self, settings: Settings) -> bool {
        let text = settings.text.clone();
        std::mem::replace(&mut *self.settings.lock(), settings).text != text
    }

    /// The project in `slot`, opened anew if there is none or the settings have changed.
    pub fn project<'a>(&self, slot: &'a mut Option<Project>) -> Result<&'a Project> {
        slot.take_if(|project| project.settings.text != self.settings.lock().text);
        match slot {
            Some(project) => Ok(project),
            None => Ok(slot.insert(self.open_project()?)),
        }
    }

    pub fn open_project(&self) -> Result<Project> {
        let settings = self.settings.lock().clone();
        Project::with_settings(&self.root, settings, &self.host)
    }

    /// What keeps the whole daemon from working as it should.
    pub fn trouble(&self, project: &Project) -> Option<String> {
        let settings = Settings::load(&self.root, project.repo.origin_url().as_deref());
        let unreadable = settings.err().map(|error| format!("the config cannot be read: {error:#}"));
        self.storage.trouble(&self.root).or(unreadable).map(|words| project.redactor.text(&words))
    }

    /// How often threads look for work.
    pub fn tick(&self) -> Duration {
        self.settings.lock().run.poll.min(Duration::from_secs(1))
    }

    pub fn has_game(&self, game: &str) -> bool {
        crate::config::check_game_name(game).is_ok() && self.root.join("games").join(game).join("game.toml").is_file()
    }

    pub fn news_count(&self) -> u64 {
        self.news.load(Ordering::Relaxed)
    }
}

/// Makes a panic a failure like any other, so that it is counted, reported and backed off from.
pub fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let words = panic.downcast_ref::<&str>().copied().or(panic.downcast_ref::<String>().map(String::as_str));
        Err(anyhow!("policy-manager has a bug, which the daemon's log shows: {}", words.unwrap_or("a panic")))
    })
}
