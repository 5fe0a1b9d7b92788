//! A game's calls to the bot's model: its pass, and what its tab means for its result.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Result, bail};
use serde_json::json;

use super::Played;
use crate::checkout::StepFailure;
use crate::domain::{Fault, ModelUse};
use crate::gateway::{Pass, Route, Trouble};

/// An edit's game may use this many times the tokens of the bot's dearest, and at least the second figure. Otherwise one that
/// calls in a loop would spend each day's budget, and never be judged.
const RUNAWAY_FACTOR: u64 = 10;
const ALWAYS_ALLOWED_TOKENS: u64 = 250_000;

/// Clones share what they have seen.
#[derive(Clone)]
pub struct BotModel {
    pub(super) route: Arc<Route>,
    /// Of one game of the bot as it stands.
    most_tokens_seen: Arc<AtomicU64>,
    is_for_edit: bool,
}

impl BotModel {
    pub fn new(route: Arc<Route>) -> Self {
        Self { route, most_tokens_seen: Arc::default(), is_for_edit: false }
    }

    pub fn for_bot(&self, has_edits: bool) -> Self {
        Self { is_for_edit: has_edits, ..self.clone() }
    }

    pub fn note_usual_game(&self, tokens: f64) {
        self.most_tokens_seen.fetch_max(tokens as u64, Ordering::Relaxed);
    }

    pub(super) fn begin_game(&self, pass: &Pass) {
        let most = self.most_tokens_seen.load(Ordering::Relaxed).saturating_mul(RUNAWAY_FACTOR);
        pass.open(if self.is_for_edit { most.max(ALWAYS_ALLOWED_TOKENS) } else { u64::MAX });
    }

    /// What the game has used, or else how it ends, whatever it printed. A spent budget is a fault.
    pub(super) fn end_game(&self, pass: &Pass) -> Result<Result<ModelUse, Played>> {
        let tab = pass.close();
        if !self.is_for_edit {
            self.note_usual_game(tab.model_use().tokens);
        }
        Ok(match tab.trouble {
            None => Ok(tab.model_use()),
            Some(Trouble::Budget(words)) => bail!(Fault::Budget(words)),
            Some(Trouble::Outage(words)) => Err(Played::Aborted(words)),
            Some(Trouble::Runaway(most)) => {
                let what = format!("the game used over {most} tokens, which is far more than the bot did before");
                Err(Played::Failed(StepFailure { what, output: String::new(), hint: None }))
            }
        })
    }
}

/// They take the place of whatever the game said of itself.
pub(super) fn add_metrics(dump: &mut serde_json::Value, used: ModelUse) {
    used.metrics().for_each(|(name, figure)| dump[name] = json!(figure));
}
