//! Where an attempt stands. It is stored as JSON, so a new field needs a default and none may be renamed.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::domain::{Outcome, SeededPair};

/// The step that comes next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    #[default]
    Play,
    Analyse,
    Propose,
    Check,
    Trial,
    Publish,
    /// It has landed as a tree that was not measured.
    Audit,
    Tidy,
    Done,
}

impl Stage {
    pub fn activity(self) -> &'static str {
        match self {
            Self::Play => "playing a game to learn from",
            Self::Analyse => "analysing a game",
            Self::Propose => "looking for an edit",
            Self::Check => "checking a candidate",
            Self::Trial | Self::Audit => "holding a trial",
            Self::Publish => "publishing a change",
            Self::Tidy | Self::Done => "finishing",
        }
    }
}

/// What resuming or showing an attempt needs beyond its record.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    pub stage: Stage,
    /// Every random choice of the attempt follows from this, so a resumed attempt repeats them.
    pub seed: u64,
    /// How often the candidate was rebased or revised. Each time it is measured on fresh seeds.
    pub retrials: u64,
    pub tree: Option<String>,
    /// Kept as text, because git collects the commits of rejected candidates in time.
    pub diff: String,
    pub pairs: Vec<SeededPair>,
    pub pull: PullProgress,
    pub revision: Option<Revision>,
    /// The outcome and its reason, once decided, while the attempt's branch is being cleared away.
    pub ending: Option<(Outcome, String)>,
    /// A graduation that has beaten base, and the graduation before it.
    pub has_won: bool,
    pub approved: bool,
    /// Set when a person has turned the candidate down.
    pub rejection: Option<String>,
    /// What each reply cost, by name, so that one read back from the journal is not counted twice.
    pub spending: BTreeMap<String, Spending>,
    /// Set for the `tune` command.
    pub long_search: Option<SearchLimits>,
    /// It plays its own game and only tunes, so an analysis would be paid for and not read.
    pub skips_analysis: bool,
}

/// The search ends at whichever comes first. With neither, it gets a number of games that suits its constants.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SearchLimits {
    pub games: Option<usize>,
    pub seconds: Option<f64>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Spending {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub usd: Option<f64>,
}

/// The state of an attempt's pull request, as far as the forge cannot tell it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PullProgress {
    pub number: Option<u64>,
    /// Every commit that was, or was about to be, pushed as its head.
    pub heads: Vec<String>,
    /// The heads from this one on are the same change, rebased. An approval of any of them holds for all.
    pub revision_starts_at: usize,
    pub has_new_revision: bool,
    pub revisions: u32,
    /// The commit that its description is about.
    pub described: Option<String>,
    /// Reviews that have been acted on, or that a revision has outdated.
    pub heeded: Vec<String>,
    /// What it is waiting for, and since when.
    pub held_up: Option<(String, Timestamp)>,
    pub asked_to_merge: bool,
    pub times_queued: u32,
    pub looks_for_merge: u32,
    pub has_landed: bool,
}

/// A reviewer's request to change a candidate.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Revision {
    /// The commit to start from, and what its summary was.
    pub of: String,
    pub summary: String,
    pub comments: String,
}
