//! What each command is doing with a game, kept in files so that every other process can see it.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{Lock, Store, state_dir, write_atomically};
use crate::text::{self, Redactor};

/// A fast game reports thousands of times a second.
const STORE_INTERVAL: SignedDuration = SignedDuration::from_millis(100);
/// A step shows its time once it has taken this many seconds.
const LONG_STEP: u64 = 3;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Activity {
    pub words: String,
    /// The latest sign of life, by the machine's own clock.
    pub heard_at: Timestamp,
    /// When the words last changed, by the same clock.
    since: Timestamp,
}

impl Activity {
    /// The words, with how long they have held, so that a step which hangs can be told from one that has just begun.
    pub fn describe(&self) -> String {
        match Timestamp::now().duration_since(self.since).as_secs().try_into() {
            Ok(seconds @ LONG_STEP..) => format!("{} ({} so far)", self.words, text::duration(seconds)),
            _ => self.words.clone(),
        }
    }
}

/// Tells the terminal and other processes how the work is going. The default one tells only the terminal.
#[derive(Clone, Default)]
pub struct Reporter {
    file: Option<Arc<ActivityFile>>,
    is_silent: bool,
}

struct ActivityFile {
    path: PathBuf,
    redactor: Redactor,
    /// `heard_at` is when it was last stored.
    latest: Mutex<Activity>,
    /// For work without the game's lock: its name, and the lock that shows it to be alive.
    task: Option<(String, Lock)>,
}

impl Store {
    /// For the holder of the game's lock.
    pub fn reporter(&self, game: &str) -> Reporter {
        self.open_reporter(self.activity_path(game), "getting ready", None)
    }

    /// For work that takes no lock, of which there may be any amount at once. `task` shows until the reporter is dropped.
    pub fn announce(&self, game: &str, task: &str) -> Reporter {
        // The work is worth more than the news of it, so an error only leaves it unannounced.
        let free = self.task_locks(game).find_map(|path| Some((Lock::try_take_unsigned(&path).transpose()?, path)));
        let Some((Ok(lock), path)) = free else { return Reporter::default() };
        self.open_reporter(path.with_extension("json"), task, Some((task.to_owned(), lock)))
    }

    /// What the holder of the game's lock is doing, if there is one.
    pub fn activity(&self, game: &str) -> Option<Activity> {
        read(&self.activity_path(game)).filter(|_| self.is_busy(game))
    }

    /// All the work on the game, with that of the lock's holder first.
    pub fn activities(&self, game: &str) -> Vec<Activity> {
        let held = self.task_locks(game).take_while(|path| path.exists()).filter(|path| Lock::is_held(path));
        self.activity(game).into_iter().chain(held.filter_map(|path| read(&path.with_extension("json")))).collect()
    }

    fn open_reporter(&self, path: PathBuf, words: &str, task: Option<(String, Lock)>) -> Reporter {
        let file = ActivityFile { path, redactor: self.redactor.clone(), latest: Mutex::default(), task };
        let reporter = Reporter { file: Some(Arc::new(file)), is_silent: false };
        reporter.stage(words);
        reporter
    }

    fn activity_path(&self, game: &str) -> PathBuf {
        state_dir(&self.runs).join(format!("activity-{game}.json"))
    }

    /// A task takes the first that is free, so the files do not pile up.
    fn task_locks(&self, game: &str) -> impl Iterator<Item = PathBuf> {
        (0..).map(move |slot: u32| state_dir(&self.runs).join(format!("task-{game}.{slot}.lock")))
    }
}

fn read(path: &Path) -> Option<Activity> {
    serde_json::from_slice(&std::fs::read(path).ok()?).ok()
}

impl Reporter {
    /// For work in the background, whose steps would be taken for those of the work in front.
    pub fn silent() -> Self {
        Self { file: None, is_silent: true }
    }

    /// An attempt's next stage begins. The terminal shows only the steps within it.
    pub fn stage(&self, words: &str) {
        self.store(Some(words.to_owned()), true);
    }

    /// A new part of the work begins.
    pub fn step(&self, words: impl Display) {
        if !self.is_silent {
            tracing::info!(target: "progress", "{words}");
        }
        self.store(Some(words.to_string()), true);
    }

    /// A step that a log always shows, because it can take minutes.
    pub fn waiting(&self, words: impl Display) {
        if !self.is_silent {
            tracing::info!(target: "waiting", "{words}");
        }
        self.store(Some(words.to_string()), true);
    }

    /// How far the present step has come.
    pub fn count(&self, done: usize, total: usize, words: impl Display) {
        if !self.is_silent {
            tracing::info!(target: "progress", done, total, "{words}");
        }
        self.store(Some(format!("{words}{}", text::position(done as u64, total as u64))), false);
    }

    /// A sign of life, with nothing new to say.
    pub fn beat(&self) {
        self.store(None, false);
    }

    fn store(&self, words: Option<String>, at_once: bool) {
        let Some(file) = &self.file else { return };
        let (mut latest, now) = (file.latest.lock(), Timestamp::now());
        if let Some(words) = words.filter(|words| *words != latest.words) {
            (latest.words, latest.since) = (words, now);
        }
        if at_once || now.duration_since(latest.heard_at).abs() >= STORE_INTERVAL {
            latest.heard_at = now;
            let words = match &file.task {
                Some((task, _)) if *task != latest.words => format!("{task}: {}", latest.words),
                _ => latest.words.clone(),
            };
            let shown = Activity { words: file.redactor.text(&words), ..*latest };
            // The work is worth more than the news of it.
            let _ = write_atomically(&file.path, &serde_json::to_vec(&shown).unwrap_or_default());
        }
    }
}

impl Drop for ActivityFile {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}
