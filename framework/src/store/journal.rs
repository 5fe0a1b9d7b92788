//! Results that were costly to get (a model's reply, a game), kept so that a resumed attempt does not pay twice.
//!
//! It is a file of appended lines and not a table, because a fast game takes less time than a transaction.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

const FORGOTTEN: &str = "(forgotten)";

/// The default journal keeps nothing, for work that is never resumed.
#[derive(Default)]
pub struct Journal {
    file: Option<File>,
    earlier: HashMap<String, Value>,
}

impl Journal {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let mut file = File::options().read(true).append(true).create(true).open(path)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let mut earlier: HashMap<String, Value> =
            bytes.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect();
        earlier.retain(|_, result| result != FORGOTTEN);
        Ok(Self { file: Some(file), earlier })
    }

    /// Whether an earlier run stored a result under `key`.
    pub fn has(&self, key: &str) -> bool {
        self.earlier.contains_key(key)
    }

    /// The result that an earlier run stored under `key`.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        self.earlier.get(key).and_then(|value| T::deserialize(value).ok())
    }

    /// Has a later run do the work of `key` again.
    pub fn forget(&self, key: &str) -> Result<()> {
        self.append(&(key, FORGOTTEN))
    }

    /// The result stored under `key` by an earlier run, or else that of `work`, which is stored.
    pub fn once<T: Serialize + DeserializeOwned>(&self, key: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if let Some(result) = self.get(key) {
            return Ok(result);
        }
        let result = work()?;
        self.put(key, &result)?;
        Ok(result)
    }

    /// Stores a result for a later run, in place of any before it.
    pub fn put(&self, key: &str, result: &impl Serialize) -> Result<()> {
        self.append(&(key, result))
    }

    fn append(&self, entry: &impl Serialize) -> Result<()> {
        let Some(mut file) = self.file.as_ref() else { return Ok(()) };
        // The line break comes first, so that a line torn by a crash cannot spoil the next.
        let line = format!("\n{}", serde_json::to_string(entry)?);
        file.write_all(line.as_bytes()).context("cannot write to runs/.state")
    }
}
