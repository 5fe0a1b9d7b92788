//! Tokens and what they cost.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::config::{ModelConfig, Price};

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Usage {
    /// All input, cached or not.
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// The cache was written for an hour, at twice the price of input.
    #[serde(default)]
    pub long_cache: bool,
    pub output: u64,
    /// What the provider said that it charged.
    pub billed_usd: Option<f64>,
    /// The provider gave no counts, so these come from the length of the text.
    pub estimated: bool,
}

impl Usage {
    /// Counts from the length of the text, for a provider that gives no counts.
    pub fn estimate(bytes_in: usize, bytes_out: usize) -> Self {
        Self { input: bytes_in as u64 / 4, output: bytes_out as u64 / 4, estimated: true, ..Self::default() }
    }

    /// What it cost. None where no price is known, which is not the same as free.
    pub fn cost_usd(&self, model: &ModelConfig, time: Timestamp) -> Option<f64> {
        let price = model.price(time).filter(|_| model.own_price.is_some() || self.billed_usd.is_none());
        price.map(|price| self.cost_at(with_cache_rates(price, model))).or(self.billed_usd)
    }

    /// What the budget counts, which may rest on an assumed price.
    pub fn budget_usd(&self, model: &ModelConfig, time: Timestamp) -> Option<f64> {
        self.cost_usd(model, time)
            .or_else(|| Some(self.cost_at(with_cache_rates(model.price_for_budget(time)?, model))))
    }

    pub fn cost_at(&self, price: Price) -> f64 {
        let write = if self.long_cache { 2.0 * price.input } else { price.cache_write.unwrap_or(price.input) };
        let surcharge = price.long_prompt.filter(|long| self.input > long.above_tokens);
        let (on_input, on_output) = surcharge.map_or((1.0, 1.0), |long| (long.input, long.output));
        let uncached = self.input.saturating_sub(self.cache_read).saturating_sub(self.cache_write);
        let parts = [
            (uncached, price.input * on_input),
            (self.cache_read, price.cached_input.unwrap_or(price.input) * on_input),
            (self.cache_write, write * on_input),
            (self.output, price.output * on_output),
        ];
        parts.iter().map(|&(tokens, usd)| tokens as f64 * usd).sum::<f64>() / 1e6
    }
}

/// Fills in the cache's rates, where a price leaves them out, with the highest that its kind of model has.
fn with_cache_rates(price: Price, model: &ModelConfig) -> Price {
    let (read, write) = if model.is_claude() || model.takes_cache_breakpoint() { (0.1, 1.25) } else { (1.0, 1.0) };
    let cached_input = price.cached_input.or(Some(price.input * read));
    Price { cached_input, cache_write: price.cache_write.or(Some(price.input * write)), ..price }
}

/// A count from a response. It is capped so that sums of nonsense cannot overflow.
pub fn tokens(count: &serde_json::Value) -> u64 {
    count.as_u64().unwrap_or(0).min(u32::MAX.into())
}
