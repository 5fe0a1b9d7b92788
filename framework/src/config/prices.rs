//! List prices of some common models in December 2026, from LiteLLM's table. `usd_per_million` overrides them.

use super::model::Price;

/// Dollars for a million tokens in, and out.
const PRICES: [(&str, f64, f64); 9] = [
    ("claude-fable-5-2", 8.0, 40.0),
    ("claude-opus-5-5", 4.0, 20.0),
    ("claude-sonnet-5-5", 2.0, 10.0),
    ("claude-haiku-5-5", 0.1, 0.5),
    ("gpt-6.2-astra", 8.0, 40.0),
    ("gpt-6.2-sol", 2.0, 10.0),
    ("gpt-6.1-terra", 1.0, 5.0),
    ("gpt-6-luna", 0.1, 0.5),
    ("gemini-3.8-flash", 0.75, 3.75),
];

/// Only an exact name counts, with or without a vendor's prefix: a newer model may cost anything.
pub fn list_price(model: &str) -> Option<Price> {
    let name = model.rsplit('/').next()?.trim_start_matches("global.anthropic.").replace('.', "-");
    let &(_, input, output) = PRICES.iter().find(|(known, ..)| known.replace('.', "-") == name)?;
    Some(Price { input, output, cached_input: None })
}
