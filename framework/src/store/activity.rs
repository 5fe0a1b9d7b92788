//! What the holder of a game's lock is doing, kept in a file so that every other process can see it.

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Store, state_dir, write_atomically};
use crate::text::{self, Redactor};

/// A fast game reports thousands of times a second.
const STORE_INTERVAL: SignedDuration = SignedDuration::from_millis(100);

#[derive(Clone, Serialize, Deserialize)]
pub struct Activity {
    pub words: String,
    /// The latest sign of life, by the machine's own clock.
    pub heard_at: Timestamp,
}

/// Tells the terminal and other processes how the work is going. The default one tells only the terminal.
#[derive(Clone, Default)]
pub struct Reporter(Option<Arc<ActivityFile>>);

struct ActivityFile {
    path: PathBuf,
    redactor: Redactor,
    /// `heard_at` is when it was last stored.
    latest: Mutex<Activity>,
}

impl Store {
    /// For the holder of the game's lock.
    pub fn reporter(&self, game: &str) -> Reporter {
        let latest = Mutex::new(Activity { words: String::new(), heard_at: Timestamp::UNIX_EPOCH });
        let file = ActivityFile { path: self.activity_path(game), redactor: self.redactor.clone(), latest };
        let reporter = Reporter(Some(Arc::new(file)));
        reporter.store(Some("getting ready".to_owned()), true);
        reporter
    }

    /// None while no command is working on the game.
    pub fn activity(&self, game: &str) -> Option<Activity> {
        serde_json::from_slice(&std::fs::read(self.activity_path(game)).ok().filter(|_| self.is_busy(game))?).ok()
    }

    fn activity_path(&self, game: &str) -> PathBuf {
        state_dir(&self.runs).join(format!("activity-{game}.json"))
    }
}

impl Reporter {
    /// An attempt's next stage begins. The terminal shows only the steps within it.
    pub fn stage(&self, words: &str) {
        self.store(Some(words.to_owned()), true);
    }

    /// A new part of the work begins.
    pub fn step(&self, words: impl Display) {
        tracing::info!(target: "progress", "{words}");
        self.store(Some(words.to_string()), true);
    }

    /// A step that a log always shows, because it can take minutes.
    pub fn waiting(&self, words: impl Display) {
        tracing::info!(target: "waiting", "{words}");
        self.store(Some(words.to_string()), true);
    }

    /// How far the present step has come.
    pub fn count(&self, done: usize, total: usize, words: impl Display) {
        tracing::info!(target: "progress", done, total, "{words}");
        self.store(Some(format!("{words}{}", text::position(done as u64, total as u64))), false);
    }

    /// A sign of life, with nothing new to say.
    pub fn beat(&self) {
        self.store(None, false);
    }

    fn store(&self, words: Option<String>, at_once: bool) {
        let Some(file) = &self.0 else { return };
        let (mut latest, now) = (file.latest.lock().unwrap_or_else(PoisonError::into_inner), Timestamp::now());
        words.into_iter().for_each(|words| latest.words = words);
        if at_once || now.duration_since(latest.heard_at).abs() >= STORE_INTERVAL {
            *latest = Activity { words: file.redactor.text(&latest.words), heard_at: now };
            // The work is worth more than the news of it.
            let _ = write_atomically(&file.path, &serde_json::to_vec(&*latest).unwrap_or_default());
        }
    }
}

impl Drop for ActivityFile {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}
