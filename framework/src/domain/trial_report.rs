//! A trial's evidence. Its field names are read by users' scripts, and stored: add to them, rename none.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::stats::{Estimate, Pair, Scale, Verdict, Wdl};
use crate::text;

const OPPONENTS_SHOWN: usize = 10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct TrialReport {
    pub verdict: Verdict,
    pub pairs: usize,
    /// Of both sides, replays aside. Zero in what the first release stored.
    #[serde(default)]
    pub games: usize,
    /// Positive is better. For a change that landed it is optimistic: these same games chose it.
    pub gain: f64,
    pub gain_low: Option<f64>,
    pub gain_high: Option<f64>,
    /// On a log scale the gain is in percent.
    #[serde(default)]
    pub scale: Scale,
    /// The gain, where games are won, drawn or lost.
    pub elo: Option<Estimate>,
    /// The candidate's time over the parent's, where they clearly differ.
    pub time_ratio: Option<f64>,
    pub deterministic: bool,
    /// What decided, where the scores did not.
    pub cause: Option<String>,
    pub alpha: f64,
    #[serde(default)]
    pub exact: bool,
    /// The loss that the candidate was allowed.
    pub no_worse: Option<f64>,
    /// A loss in less than this share of games could have been missed.
    pub blind_spot: Option<f64>,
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
    /// A winner's second trial, against the opponents that are kept out of practice.
    pub held_out: Option<HeldOutReport>,
    /// The most pairs that it was allowed, each time that it went on. `compare --extend-to` takes them.
    #[serde(default)]
    pub extended_to: Vec<usize>,
    /// A hash of the two bots, the rules and the opponents.
    pub conditions: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct HeldOutReport {
    pub opponents: usize,
    pub verdict: Verdict,
    pub pairs: usize,
    pub gain: f64,
    pub gain_low: Option<f64>,
    pub gain_high: Option<f64>,
}

impl HeldOutReport {
    pub fn of(opponents: usize, &TrialReport { verdict, pairs, gain, gain_low, gain_high, .. }: &TrialReport) -> Self {
        Self { opponents, verdict, pairs, gain, gain_low, gain_high }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SeededPair {
    pub seed: u32,
    #[serde(flatten)]
    pub pair: Pair,
}

/// Each side's mean score against one opponent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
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
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Loss {
    pub seed: u32,
    pub parent: f64,
    pub candidate: f64,
    /// What the candidate's game said about itself.
    pub note: String,
    pub input: Option<String>,
}

impl Loss {
    fn describe(&self) -> String {
        let Self { seed, parent, candidate, note, input } = self;
        let seed = input.as_ref().map_or_else(|| seed.to_string(), |input| format!("{seed} ({input})"));
        let note = if note.is_empty() { String::new() } else { format!(" ({note})") };
        format!("seed {seed} scored {} to the parent's {}{note}", text::figure(*candidate), text::figure(*parent))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SideReport {
    /// Over the games that finished.
    pub mean: Option<f64>,
    pub failures: u32,
    pub aborts: u32,
    pub seconds_per_game: f64,
    /// Of the game's command and all that it starts. Null where the platform cannot tell.
    pub cpu_seconds_per_game: Option<f64>,
    pub first_failure: Option<String>,
    pub wdl: Option<Wdl>,
    /// The means of the game's `metrics`.
    #[serde(default)]
    pub metrics: BTreeMap<String, f64>,
}

pub fn describe_elo(Estimate { mean, low, high }: &Estimate) -> String {
    let show = |elo: &f64| text::signed(elo.round());
    let interval = low.zip(*high).map(|(low, high)| format!(" (95% interval {} to {})", show(&low), show(&high)));
    format!("{} Elo{}", show(mean), interval.unwrap_or_default())
}

impl TrialReport {
    /// Covers the words that came from games.
    pub fn redact(&mut self, redactor: &text::Redactor) {
        let single = [&mut self.cause, &mut self.parent.first_failure, &mut self.candidate.first_failure];
        let notes = self.losses.iter_mut().map(|loss| &mut loss.note);
        for words in single.into_iter().flatten().chain(notes).chain(&mut self.warnings) {
            *words = redactor.text(words);
        }
    }

    /// Whether it ended ahead, by half a standard error or more, but not by enough.
    pub fn is_near_miss(&self) -> bool {
        let is_ahead = |(low, high): (f64, f64)| self.gain > 0.0 && self.gain >= (high - low) / 8.0;
        let is_undecided = self.verdict == Verdict::Inconclusive && self.cause.is_none();
        is_undecided && self.gain_low.zip(self.gain_high).is_some_and(is_ahead)
    }

    pub fn games_played(&self) -> usize {
        if self.games > 0 { self.games } else { 2 * self.pairs * (2 * self.opponents.len()).max(1) }
    }

    pub fn describe_losses(&self) -> Vec<String> {
        self.losses.iter().map(Loss::describe).collect()
    }

    /// Those that a model may hear of. A fixed case will judge its later edits too.
    pub fn describe_losses_to_model(&self) -> Vec<String> {
        self.losses.iter().filter(|loss| loss.input.is_none()).map(Loss::describe).collect()
    }

    /// The opponents to show a person, and words that say so if a large pool is cut to those whose scores moved most.
    pub fn opponents_shown(&self) -> (Vec<&OpponentReport>, Option<String>) {
        let moved =
            |against: &OpponentReport| against.parent.zip(against.candidate).map_or(0.0, |(a, b)| (a - b).abs());
        let mut shown: Vec<&OpponentReport> = self.opponents.iter().collect();
        if shown.len() <= OPPONENTS_SHOWN {
            return (shown, None);
        }
        shown.sort_by(|a, b| moved(b).total_cmp(&moved(a)));
        shown.truncate(OPPONENTS_SHOWN);
        (shown, Some(format!("Of {} opponents, these {OPPONENTS_SHOWN} changed most.", self.opponents.len())))
    }

    /// Each of the game's `metrics`, with the parent's figure and the candidate's. Then their wins, draws and losses.
    pub fn other_figures(&self) -> Vec<(&str, [String; 2])> {
        let sides = [&self.parent, &self.candidate];
        let names: std::collections::BTreeSet<&String> = sides.iter().flat_map(|side| side.metrics.keys()).collect();
        let figures = |name: &String| sides.map(|side| text::figure_or_none(side.metrics.get(name).copied()));
        let results = sides.map(|side| side.wdl.map_or_else(|| "none".to_owned(), |wdl| wdl.to_string()));
        let results = self.candidate.wdl.map(|_| ("W-D-L", results));
        names.into_iter().map(|name| (name.as_str(), figures(name))).chain(results).collect()
    }

    fn verdict_in_words(&self) -> String {
        match self.no_worse.filter(|_| self.verdict == Verdict::NoWorse) {
            Some(margin) => format!("no worse than {} a game", self.scale.show(-margin)),
            None => self.verdict.name().to_owned(),
        }
    }

    /// The gain, with its interval where it has one.
    pub fn describe_gain(&self) -> String {
        let (pairs, gain) = (text::count(self.pairs, "pair"), self.scale.show(self.gain));
        let Some((low, high)) = self.gain_low.zip(self.gain_high) else {
            return format!("gain {gain} a game over {pairs}");
        };
        let [low, high] = [low, high].map(|end| self.scale.show(end));
        let elo = self.elo.map(|elo| format!(", or {}", describe_elo(&elo))).unwrap_or_default();
        format!("gain {gain} a game (95% interval {low} to {high}) over {pairs}{elo}")
    }

    /// The verdict and its evidence in one sentence.
    pub fn describe(&self) -> String {
        let (pairs, gain) = (text::count(self.pairs, "pair"), self.scale.show(self.gain));
        let evidence = match (&self.cause, self.verdict, self.gain_low.zip(self.gain_high)) {
            (Some(cause), ..) if self.held_out.is_some() => format!("the candidate {cause}"),
            (Some(cause), ..) => format!("the candidate {cause} ({pairs})"),
            (_, Verdict::Identical, _) | (_, Verdict::NoWorse, Some((0.0, 0.0))) => format!("all {pairs} tied"),
            _ if self.deterministic => {
                format!("gain {gain} in a deterministic game (every seed played alike), so no interval")
            }
            _ => self.describe_gain(),
        };
        let failure = self.candidate.first_failure.as_ref().filter(|_| !self.verdict.passes() && self.cause.is_some());
        // The interval takes no account of the trial having looked after every pair, and the test does.
        let falls_short = self.verdict == Verdict::Inconclusive && self.gain_low > Some(0.0) && self.cause.is_none();
        let evidence = if falls_short && self.exact {
            evidence + ", which is short of an exact proof; more pairs, or a narrower `score_range`, can settle it"
        } else if falls_short {
            evidence + ", which is promising but short of proof"
        } else if let Some(held_out) = self.held_out.as_ref().filter(|_| self.cause.is_none()) {
            format!(
                "{evidence}, and {} against the {} held-out opponents",
                self.scale.show(held_out.gain),
                held_out.opponents
            )
        } else {
            evidence
        };
        let ending = failure.map(|why| format!(": {why}")).unwrap_or_default();
        format!("{}: {evidence}{ending}", self.verdict_in_words())
    }
}
