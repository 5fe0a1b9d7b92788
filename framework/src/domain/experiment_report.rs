//! What live games have shown about an edit in an experiment. Its field names are read by scripts, and stored.

use serde::{Deserialize, Serialize};

use super::ModelUse;
use crate::stats::Scale;
use crate::text;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ExperimentReport {
    /// What variants call the edit. A revision gets a new name, so that it starts with no evidence.
    pub name: String,
    pub kept: bool,
    pub games_with: usize,
    pub games_without: usize,
    pub crashes_with: usize,
    pub crashes_without: usize,
    /// Positive is better. None until both sides have a few games.
    pub gain: Option<f64>,
    pub gain_low: Option<f64>,
    pub gain_high: Option<f64>,
    pub scale: Scale,
    /// The game has never reported a score, so the gain is in a model's ratings, which run from 0 to 10.
    #[serde(default)]
    pub by_ratings: bool,
    /// It is undecided, and gives its place to the next edit that is ready.
    #[serde(default)]
    pub yields: bool,
    /// What the bot spent on its model in a mean game without the edit, and in one with it.
    pub model_use: Option<[ModelUse; 2]>,
}

impl ExperimentReport {
    pub const CAVEAT: &str = "An experiment's evidence is weaker than a trial's: about one edit in four that changes nothing \
        is kept, and a kept edit's gain is optimistic. A harness that uses `checkout` runs the edit outside the sandbox.";

    pub fn describe(&self) -> String {
        let mut words = format!("{} with it and {} without", text::count(self.games_with, "game"), self.games_without);
        if let [Some(gain), Some(low), Some(high)] =
            [self.gain, self.gain_low, self.gain_high].map(|gain| gain.map(|gain| self.scale.show(gain)))
        {
            let unit = if self.by_ratings { "in the model's ratings" } else { "a game" };
            words = format!("{gain} {unit} (95% interval {low} to {high}), from {words}");
        }
        let Self { crashes_with, crashes_without, .. } = self;
        if crashes_with + crashes_without > 0 {
            words += &format!("; crashes (no usable score): {crashes_with} with it and {crashes_without} without");
        }
        if let Some([without, with]) = self.model_use {
            let sides = without.metrics().zip(with.metrics()).filter(|((_, before), (_, after))| before + after > 0.0);
            words.extend(sides.map(|((name, before), (_, after))| {
                format!("; {name} from {} to {}", text::figure(before), text::figure(after))
            }));
        }
        words
    }
}
