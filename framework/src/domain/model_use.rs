//! What a bot spent on its model in one game, or in the mean of several.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ModelUse {
    pub calls: f64,
    pub tokens: f64,
    /// Zero where the model has no price.
    pub usd: f64,
}

impl ModelUse {
    /// Their names in a dump.
    pub const METRICS: [&str; 3] = ["model_calls", "model_tokens", "model_usd"];

    /// Reads each figure by its name in a dump.
    pub fn from_metrics(metric: impl Fn(&str) -> Option<f64>) -> Option<Self> {
        let [calls, tokens, usd] = Self::METRICS.map(metric);
        Some(Self { calls: calls?, tokens: tokens?, usd: usd? })
    }

    pub fn metrics(self) -> impl Iterator<Item = (&'static str, f64)> {
        Self::METRICS.into_iter().zip([self.calls, self.tokens, self.usd])
    }

    /// How many times as dear it is as `before`. A trifle is added to both, so that a first small call is not infinitely dearer.
    pub fn over(self, before: Self) -> f64 {
        match self.usd.max(before.usd) > 0.0 {
            true => (self.usd + 0.002) / (before.usd + 0.002),
            false => (self.tokens + 1000.0) / (before.tokens + 1000.0),
        }
    }
}
