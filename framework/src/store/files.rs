//! The files in `runs/<game>/` that people and scripts read.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::Store;
use crate::domain::{AttemptId, GameId, Record};
use crate::text::{self, Redactor};

impl Store {
    /// `runs/<game>/<game_id>_<kind>`.
    pub fn game_file(&self, game: &str, game_id: &GameId, kind: &str) -> PathBuf {
        let is_plain = |c: char| c.is_alphanumeric() || "._-".contains(c);
        let keeps_name =
            game_id.chars().all(is_plain) && game_id.starts_with(char::is_alphanumeric) && game_id.len() <= 200;
        let name = if keeps_name { game_id.to_string() } else { text::slug(game_id) };
        self.game_dir(game).join(format!("{name}_{kind}"))
    }

    /// An attempt's events, from the trace that it shares with other attempts on its game. None once that is pruned.
    pub fn read_trace(&self, record: &Record) -> Option<impl Iterator<Item = Value> + use<>> {
        let file = File::open(self.game_file(&record.game, &record.game_id, "trace.jsonl")).ok()?;
        let id = record.id.clone();
        let lines = BufReader::new(file).split(b'\n').map_while(Result::ok);
        let events = lines.filter_map(|line| serde_json::from_slice::<Value>(&line).ok());
        Some(events.filter(move |event| event["attempt"] == *id))
    }

    pub(super) fn write_json(&self, path: &Path, value: &impl Serialize) -> Result<()> {
        write_atomically(path, (serde_json::to_string_pretty(&self.redacted(value)?)? + "\n").as_bytes())
    }

    pub(super) fn trace(&self, game: &str, game_id: &GameId, attempt_id: &AttemptId) -> Result<Trace> {
        let path = self.game_file(game, game_id, "trace.jsonl");
        fs::create_dir_all(self.runs.join(game))?;
        let file = File::options().append(true).create(true).open(&path);
        let file = file.with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Trace { file: Some(file), attempt_id: attempt_id.to_owned(), redactor: self.redactor.clone() })
    }
}

/// Every prompt, reply, tool call and check of an attempt, one JSON object a line. The default trace keeps nothing.
#[derive(Default)]
pub struct Trace {
    file: Option<File>,
    attempt_id: AttemptId,
    redactor: Redactor,
}

impl Trace {
    pub fn record(&self, event: &str, fields: Value) {
        let Some(mut file) = self.file.as_ref() else { return };
        let mut line = json!({"time": Timestamp::now(), "attempt": self.attempt_id, "event": event});
        if let (Some(line), Value::Object(fields)) = (line.as_object_mut(), self.redactor.json(fields)) {
            line.extend(fields);
        }
        // Work that was paid for is worth more than its log.
        if let Err(error) = file.write_all(format!("{line}\n").as_bytes()) {
            tracing::warn!("cannot write the trace: {error}");
        }
    }
}

/// Replaces a file in one step, so that a reader or a crash never meets half of it. There must be one writer at a time.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        let folder = path.parent().unwrap_or(Path::new("."));
        // The draft's name is fixed, so one that a crash left is used up when the step is repeated.
        let draft = folder.join(format!(".{}.draft", path.file_name().unwrap_or_default().display()));
        fs::write(&draft, bytes).or_else(|_| fs::create_dir_all(folder).and_then(|()| fs::write(&draft, bytes)))?;
        fs::rename(draft, path)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
