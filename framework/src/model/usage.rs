//! Tokens and what they cost.

use serde::{Deserialize, Serialize};

use crate::config::ModelConfig;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Usage {
    /// All input, cached or not.
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
    /// What the provider said that it charged.
    pub billed_usd: Option<f64>,
    /// The provider gave no counts, so these come from the length of the text.
    pub estimated: bool,
}

impl Usage {
    /// For a provider that gives no counts.
    pub(super) fn estimate(bytes_in: usize, bytes_out: usize) -> Self {
        Self { input: bytes_in as u64 / 4, output: bytes_out as u64 / 4, estimated: true, ..Self::default() }
    }

    /// None where no price is known, which is not the same as free.
    pub fn cost_usd(&self, model: &ModelConfig) -> Option<f64> {
        let Some(price) = model.price.filter(|_| model.is_price_set || self.billed_usd.is_none()) else {
            return self.billed_usd;
        };
        let is_marked = model.marks_cache();
        let read_price = price.cached_input.unwrap_or(price.input * if is_marked { 0.1 } else { 1.0 });
        let write_price = price.input * if is_marked { 1.25 } else { 1.0 };
        let uncached = self.input.saturating_sub(self.cache_read).saturating_sub(self.cache_write);
        let parts = [
            (uncached, price.input),
            (self.cache_read, read_price),
            (self.cache_write, write_price),
            (self.output, price.output),
        ];
        Some(parts.iter().map(|&(tokens, usd)| tokens as f64 * usd).sum::<f64>() / 1e6)
    }
}

/// A count from a response. It is capped so that sums of nonsense cannot overflow.
pub(super) fn tokens(count: &serde_json::Value) -> u64 {
    count.as_u64().unwrap_or(0).min(u32::MAX.into())
}
