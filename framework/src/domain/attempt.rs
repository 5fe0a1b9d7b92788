//! One try at changing a branch. Only `engine/` changes its stage.

use std::collections::BTreeMap;

use git2::Oid;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    AttemptId, ExperimentReport, Explanation, GameId, Kind, Mode, Outcome, Publication, Reason, SearchReport,
    SeededPair, TrialReport, as_hex,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Attempt {
    pub plan: Plan,
    pub notes: Notes,
    pub stage: Stage,
    /// Why it has stopped short of its end.
    pub pause: Option<Explanation>,
    pub decision: Option<Decision>,
    /// Set from when it is first published, also while a rebased or revised candidate is judged again.
    pub publication: Option<Publication>,
}

/// What an attempt sets out to do.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    pub id: AttemptId,
    pub kind: Kind,
    pub game: String,
    /// The game that prompted it, and all that it draws on.
    pub game_id: GameId,
    pub game_ids: Vec<GameId>,
    /// The branch that it is meant for.
    pub target: String,
    pub started_at: Timestamp,
    /// Every random choice follows from this, so a resumed attempt repeats them.
    pub seed: u64,
    /// How often the candidate was rebased or revised. Each time it is measured on fresh seeds.
    pub retrials: u64,
    pub dry_run: bool,
    /// The attempt that this one undoes.
    pub reverts: Option<AttemptId>,
    /// Set for the `tune` command.
    pub long_search: Option<SearchLimits>,
    /// It plays its own game and only tunes, so an analysis would be paid for and not read.
    pub skips_analysis: bool,
    /// Nobody asked for this very attempt, so it gives way to a rest after fruitless cycles.
    pub may_rest: bool,
    /// The loss that a person allowed their own change.
    pub no_worse: Option<f64>,
    /// The undecided attempt whose trial this one goes on with.
    pub continues: Option<AttemptId>,
    /// The design that it puts to a trial, as idle cores have tuned it.
    pub design: Option<String>,
}

/// What the stages write down on the way.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Notes {
    pub mode: Mode,
    pub model: Option<String>,
    pub summary: String,
    /// What each reply cost, by name, so that one read back from the journal is not counted twice.
    pub spending: BTreeMap<String, Spending>,
    /// By conversation, for the same reason.
    pub practice_games: BTreeMap<String, usize>,
    /// The commits of the versions that ran in practice.
    pub practised: Vec<String>,
    pub elapsed_s: f64,
    pub game_score: Option<f64>,
    pub biggest_mistake: String,
    pub warnings: Vec<String>,
    pub search: Option<SearchReport>,
    pub combines: Vec<AttemptId>,
    /// Unlike a trial's evidence, this outlives a rebase.
    pub experiment: Option<ExperimentReport>,
}

/// The work that comes next, with what it needs.
#[derive(Clone, Debug, PartialEq, strum::IntoStaticStr)]
pub enum Stage {
    /// Its game was handed in, and it has no parent yet.
    Queued,
    Play {
        parent: Oid,
    },
    Analyse {
        parent: Oid,
    },
    Propose {
        parent: Oid,
    },
    Revise {
        candidate: Candidate,
        revision: Revision,
    },
    /// For a candidate that was rebased, or that no proposer made.
    Check {
        candidate: Candidate,
    },
    Gate {
        candidate: Candidate,
    },
    /// `checkout` hands it out to live games, until they show whether to keep it.
    Experiment {
        candidate: Candidate,
    },
    Publish {
        candidate: Candidate,
        evidence: Evidence,
    },
    /// It has landed as a tree that was not measured.
    Audit {
        candidate: Candidate,
    },
    /// Its branch and pull request are cleared away before it ends, so that a crash cannot leave them behind.
    Tidy {
        ending: Explanation,
        work: Work,
    },
    Done {
        ending: Explanation,
        work: Work,
    },
}

/// How far an attempt has come.
#[derive(Clone, Debug, PartialEq)]
pub enum Work {
    Nothing,
    Parent(Oid),
    Candidate(Candidate, Option<Evidence>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    pub parent: Oid,
    /// Once merged, the commit that landed.
    pub commit: Oid,
    pub tree: Oid,
    pub files: Vec<String>,
    pub bytes_added: i64,
    /// Kept as text, because git collects the commits of rejected candidates in time.
    pub diff: String,
}

/// What a gate has to show.
#[derive(Clone, Debug, PartialEq)]
pub enum Evidence {
    /// With `notes_only`, just Markdown changed, and the bot played identically.
    Trial { report: Box<TrialReport>, pairs: Vec<SeededPair>, notes_only: bool },
    /// By the gate itself. An experiment's evidence is in the notes.
    Unmeasured,
}

/// What a person, or the end of a week, has decided about an open attempt.
#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    Approved,
    Withdrawn(Explanation),
}

/// A reviewer's request to change a candidate. It is stored: rename no field.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Revision {
    /// The commit to start from, and what its summary was.
    #[serde(with = "as_hex")]
    pub of: Oid,
    pub summary: String,
    pub comments: String,
}

/// The search ends at whichever comes first. With neither, it gets a number of games that suits its constants.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SearchLimits {
    pub games: Option<usize>,
    pub seconds: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spending {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub usd: Option<f64>,
}

impl Attempt {
    pub fn new(plan: Plan, mode: Mode, stage: Stage) -> Self {
        let notes = Notes { mode, ..Notes::default() };
        Self { plan, notes, stage, pause: None, decision: None, publication: None }
    }

    pub fn explanation(&self) -> Explanation {
        match &self.stage {
            Stage::Done { ending, .. } => ending.clone(),
            _ => self.pause.clone().unwrap_or_else(|| Reason::InProgress.into()),
        }
    }

    pub fn outcome(&self) -> Option<Outcome> {
        self.explanation().code.outcome()
    }

    pub fn is_open(&self) -> bool {
        !matches!(self.stage, Stage::Done { .. })
    }
}

impl Notes {
    pub fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            tracing::warn!("{warning}");
            self.warnings.push(warning);
        }
    }
}

impl Stage {
    pub fn parent(&self) -> Option<Oid> {
        match self {
            Self::Play { parent } | Self::Analyse { parent } | Self::Propose { parent } => Some(*parent),
            Self::Tidy { work: Work::Parent(parent), .. } | Self::Done { work: Work::Parent(parent), .. } => {
                Some(*parent)
            }
            _ => self.candidate().map(|candidate| candidate.parent),
        }
    }

    pub fn candidate(&self) -> Option<&Candidate> {
        match self {
            Self::Revise { candidate, .. }
            | Self::Check { candidate }
            | Self::Gate { candidate }
            | Self::Experiment { candidate }
            | Self::Publish { candidate, .. }
            | Self::Audit { candidate }
            | Self::Tidy { work: Work::Candidate(candidate, _), .. }
            | Self::Done { work: Work::Candidate(candidate, _), .. } => Some(candidate),
            _ => None,
        }
    }

    pub fn evidence(&self) -> Option<&Evidence> {
        match self {
            Self::Publish { evidence, .. } => Some(evidence),
            Self::Tidy { work: Work::Candidate(_, evidence), .. }
            | Self::Done { work: Work::Candidate(_, evidence), .. } => evidence.as_ref(),
            _ => None,
        }
    }

    pub fn diff(&self) -> &str {
        self.candidate().map_or("", |candidate| &candidate.diff)
    }

    pub fn pairs(&self) -> &[SeededPair] {
        match self.evidence() {
            Some(Evidence::Trial { pairs, .. }) => pairs,
            _ => &[],
        }
    }

    pub fn work(&self) -> Work {
        match (self.candidate(), self.parent()) {
            (Some(candidate), _) => Work::Candidate(candidate.clone(), self.evidence().cloned()),
            (None, parent) => parent.map_or(Work::Nothing, Work::Parent),
        }
    }

    /// No model has been asked for an edit.
    pub fn is_before_proposal(&self) -> bool {
        matches!(self, Self::Queued | Self::Play { .. } | Self::Analyse { .. })
    }

    /// Its gate has yet to decide, so nothing of its present candidate can have landed.
    pub fn is_unjudged(&self) -> bool {
        !matches!(self, Self::Publish { .. } | Self::Audit { .. } | Self::Tidy { .. } | Self::Done { .. })
    }
}
