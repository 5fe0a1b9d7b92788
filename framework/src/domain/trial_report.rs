//! A trial's evidence. Its field names are read by users' scripts, and stored: add to them, rename none.

use serde::{Deserialize, Serialize};

use crate::stats::{Pair, Verdict};
use crate::text;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrialReport {
    pub verdict: Verdict,
    pub pairs: usize,
    /// Positive is better. For a change that landed it is optimistic: these same games chose it.
    pub gain: f64,
    pub gain_low: Option<f64>,
    pub gain_high: Option<f64>,
    pub deterministic: bool,
    /// What decided, where the scores did not.
    pub cause: Option<String>,
    pub alpha: f64,
    /// `compare --seed` with this number plays the same games.
    pub seed: u64,
    pub parent: SideReport,
    pub candidate: SideReport,
    pub warnings: Vec<String>,
    #[serde(default)]
    pub opponents: Vec<OpponentReport>,
    /// The seeds on which the candidate fell furthest behind.
    #[serde(default)]
    pub losses: Vec<Loss>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SeededPair {
    pub seed: u32,
    #[serde(flatten)]
    pub pair: Pair,
}

/// Each side's mean score against one opponent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpponentReport {
    pub opponent: String,
    pub parent: Option<f64>,
    pub candidate: Option<f64>,
}

impl OpponentReport {
    /// The parent's and the candidate's.
    pub fn figures(&self) -> [String; 2] {
        [self.parent, self.candidate].map(text::figure_or_none)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Loss {
    pub seed: u32,
    pub parent: f64,
    pub candidate: f64,
    /// What the candidate's game said about itself.
    pub note: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SideReport {
    /// Over the games that finished.
    pub mean: Option<f64>,
    pub failures: u32,
    pub aborts: u32,
    pub seconds_per_game: f64,
    pub first_failure: Option<String>,
}

impl TrialReport {
    /// Whether it ended ahead, by half a standard error or more, but not by enough.
    pub fn is_near_miss(&self) -> bool {
        let is_ahead = |(low, high): (f64, f64)| self.gain > 0.0 && self.gain >= (high - low) / 8.0;
        self.verdict == Verdict::Inconclusive && self.gain_low.zip(self.gain_high).is_some_and(is_ahead)
    }

    pub fn describe_losses(&self) -> Vec<String> {
        let describe = |Loss { seed, parent, candidate, note }: &Loss| {
            let note = if note.is_empty() { String::new() } else { format!(" ({note})") };
            format!("seed {seed} scored {} to the parent's {}{note}", text::figure(*candidate), text::figure(*parent))
        };
        self.losses.iter().map(describe).collect()
    }

    /// The verdict and its evidence in one sentence.
    pub fn describe(&self) -> String {
        let pairs = text::count(self.pairs, "pair");
        let gain = text::signed(self.gain);
        let evidence = match (&self.cause, self.verdict, self.gain_low.zip(self.gain_high)) {
            (Some(cause), ..) => format!("the candidate {cause} ({pairs})"),
            (_, Verdict::Identical, _) => format!("all {pairs} tied"),
            _ if self.deterministic => {
                format!("gain {gain} in a deterministic game (every seed played alike), so no interval")
            }
            (_, _, Some((low, high))) => {
                format!(
                    "gain {gain} a game (95% interval {} to {}) over {pairs}",
                    text::signed(low),
                    text::signed(high)
                )
            }
            _ => format!("gain {gain} a game over {pairs}"),
        };
        let failure =
            self.candidate.first_failure.as_ref().filter(|_| self.verdict == Verdict::Worse && self.cause.is_some());
        // The interval takes no account of the trial having looked after every pair, and the test does.
        let falls_short = self.verdict == Verdict::Inconclusive && self.gain_low > Some(0.0);
        let evidence = if falls_short {
            evidence + ", which is promising but short of proof; a higher `trial.max_pairs` can settle it"
        } else {
            evidence
        };
        format!("{}: {evidence}{}", self.verdict.name(), failure.map(|why| format!(": {why}")).unwrap_or_default())
    }
}
