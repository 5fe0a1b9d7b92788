//! The alerts that were raised, so that each event is told once, whichever process sees it.

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Lock, Store, state_dir};

/// Why the last try to send an alert failed.
#[derive(Serialize, Deserialize)]
pub struct AlertTrouble {
    pub cause: String,
    pub failures: u32,
    pub next_try: Timestamp,
}

impl Store {
    pub fn alert_trouble(&self) -> Result<Option<AlertTrouble>> {
        Ok(self.repository_state()?.alert_trouble.and_then(|json| serde_json::from_str(&json).ok()))
    }

    pub fn set_alert_trouble(&self, trouble: Option<AlertTrouble>) -> Result<()> {
        self.execute("UPDATE repository_state SET alert_trouble = ?", args![self.redacted(&trouble)?.to_string()])
    }

    /// Held while alerts are sent.
    pub fn lock_alerts(&self) -> Result<Lock> {
        Lock::wait(&state_dir(&self.runs).join("alerts.lock"))
    }

    /// Does nothing if `key` has been raised.
    pub fn raise_alert(&self, key: &str, payload: &impl Serialize) -> Result<()> {
        let query = "INSERT OR IGNORE INTO alerts (key, payload) VALUES (?, ?)";
        self.execute(query, args![key, self.redacted(payload)?.to_string()])
    }

    /// Lets `key` be raised again. An alert that is still to be sent stays.
    pub fn clear_alert(&self, key: &str) -> Result<()> {
        self.execute("UPDATE alerts SET key = NULL WHERE key = ?", args![key])
    }

    /// Their numbers and payloads, oldest first.
    pub fn unsent_alerts(&self) -> Result<Vec<(i64, String)>> {
        self.rows("SELECT seq, payload FROM alerts WHERE NOT is_sent ORDER BY seq", args![])
    }

    pub fn note_alert_sent(&self, number: i64) -> Result<()> {
        self.execute("UPDATE alerts SET is_sent = 1, payload = '' WHERE seq = ?", args![number])
    }
}
