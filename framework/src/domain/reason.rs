//! Why an attempt stands where it does. Scripts read the codes, so add to them and rename none. The words are for people,
//! and no code reads them.

use serde::{Deserialize, Serialize};

use super::{AttemptId, Outcome};

#[derive(Clone, Debug, strum::Display, strum::EnumDiscriminants)]
#[strum_discriminants(name(ReasonCode), derive(Serialize, Deserialize, strum::EnumIter))]
#[strum_discriminants(serde(rename_all = "snake_case"))]
pub enum Reason {
    #[strum(to_string = "in progress")]
    InProgress,
    #[strum(to_string = "waiting: {0}")]
    Outage(String),
    #[strum(to_string = "waiting: {0}")]
    OverBudget(String),
    #[strum(to_string = "waiting: {0}")]
    NeedsPerson(String),
    #[strum(to_string = "waiting for {obstacle}; {grounds}")]
    AwaitingForge { obstacle: String, grounds: String },
    #[strum(to_string = "in play: {0}")]
    InPlay(String),

    #[strum(to_string = "{0}")]
    AwaitingApproval(String),
    #[strum(to_string = "waiting for {obstacle}; {grounds}")]
    BlockedByForge { obstacle: String, grounds: String },
    #[strum(to_string = "changes were requested, but no model wrote it; approve or close it")]
    CannotRevise,

    #[strum(to_string = "{0}")]
    Better(String),
    #[strum(to_string = "{0}")]
    NoWorse(String),
    #[strum(to_string = "each of its changes passed its own gate; against base it was {0}")]
    NotShownWorse(String),
    #[strum(to_string = "notes only: Markdown changed, and all {pairs} pairs tied")]
    NotesOnly { pairs: usize },
    #[strum(to_string = "kept after an experiment: {0}")]
    Kept(String),
    #[strum(to_string = "{0}")]
    Unmeasured(&'static str),
    #[strum(to_string = "{cause}, so it was measured again: {objection}")]
    AuditFailed { cause: &'static str, objection: String },

    #[strum(to_string = "{0}")]
    Revert(String),
    #[strum(to_string = "undone by attempt {by}: {why}")]
    Undone { by: AttemptId, why: String },
    #[strum(to_string = "set aside: it conflicts with a commit on {0}")]
    SetAside(String),
    #[strum(to_string = "it was merged, but {0} no longer has it")]
    BranchLost(String),
    #[strum(to_string = "it was merged, but a person sent the bot back to base")]
    Abandoned,

    #[strum(to_string = "{0}")]
    Worse(String),
    #[strum(to_string = "{0}")]
    Inconclusive(String),
    #[strum(to_string = "{0}")]
    Identical(String),
    #[strum(to_string = "dropped after an experiment: {0}")]
    Dropped(String),
    #[strum(to_string = "{0}")]
    CheckFailed(String),
    #[strum(to_string = "{0}")]
    TurnedDown(String),
    #[strum(to_string = "{0}")]
    ForgeRefused(String),
    #[strum(to_string = "{0}")]
    UnusableReply(String),
    #[strum(to_string = "exactly this was already tried, in attempt {id} ({verdict})")]
    AlreadyTried { id: AttemptId, verdict: String },
    #[strum(to_string = "the candidate changes {0}, which is not editable")]
    NotEditable(String),
    #[strum(to_string = "the agent wrote a secret into {0}, so its edit was thrown away unstored")]
    HoldsSecret(String),
    #[strum(to_string = "{branch} moved on while this waited, and {conflict}")]
    Conflict { branch: String, conflict: String },
    #[strum(to_string = "{0}")]
    Altered(String),
    #[strum(to_string = "{0} was deleted before this could land")]
    BranchDeleted(String),
    #[strum(to_string = "its week ended before it could land")]
    WeekEnded,
    #[strum(to_string = "replaced by graduation {0}")]
    Replaced(AttemptId),

    #[strum(to_string = "no change was proposed{0}")]
    NothingProposed(String),
    #[strum(to_string = "undecided: it made room for a newer edit, and returns with its games when there is room; {0}")]
    MadeRoom(String),
    #[strum(to_string = "the game was aborted, so it counts for nothing")]
    GameAborted,
    #[strum(
        to_string = "the bot is at the top of `score_range`: it scored {best} in each of {games} games, so nothing \
                         is spent on it. Make the game harder to go on"
    )]
    AtTop { best: f64, games: usize },
    #[strum(to_string = "dry run; this would have landed: {0}")]
    DryRun(String),
    #[strum(to_string = "the game is stored, but {0}")]
    TooManyOpen(&'static str),
    #[strum(to_string = "the game is stored, and each of the {0} places for an experiment is taken")]
    NoPlace(usize),
    #[strum(to_string = "the game is stored, and attempt {0} draws on it")]
    Pooled(AttemptId),
    #[strum(to_string = "the game is stored, and no edit is asked for: {0}")]
    Resting(String),
    #[strum(to_string = "{0} already has this change")]
    AlreadyThere(String),

    #[strum(to_string = "{0}")]
    ParentBroken(String),
    #[strum(to_string = "{0}")]
    DeadEnd(String),

    // Stored records have these codes, and no new record gets one.
    #[allow(dead_code)]
    OnProbation,
    #[allow(dead_code)]
    PassedProbation,
    #[allow(dead_code)]
    ProbationCutShort,
    #[allow(dead_code)]
    ProbationContinues,
    #[allow(dead_code)]
    ProbationEnded,
    #[allow(dead_code)]
    GatheringBaseline,
    #[allow(dead_code)]
    CarriedOver,
    #[allow(dead_code)]
    Outranked,
}

impl ReasonCode {
    /// A game came in, and no edit was asked for. A live game has many such records, so lists leave them out.
    pub const IDLE: [Self; 8] = [
        Self::Resting,
        Self::GameAborted,
        Self::TooManyOpen,
        Self::NoPlace,
        Self::Pooled,
        Self::GatheringBaseline,
        Self::ProbationContinues,
        Self::ProbationEnded,
    ];

    /// None while the attempt is in progress.
    pub fn outcome(self) -> Option<Outcome> {
        use ReasonCode::*;
        Some(match self {
            InProgress | Outage | OverBudget | NeedsPerson | AwaitingForge | InPlay => return None,
            AwaitingApproval | BlockedByForge | CannotRevise => Outcome::AwaitingReview,
            Better | NoWorse | NotesOnly | OnProbation | PassedProbation | ProbationCutShort | Unmeasured
            | AuditFailed | Kept | NotShownWorse => Outcome::Merged,
            Revert | Undone | SetAside | BranchLost | Abandoned => Outcome::Reverted,
            Worse | Inconclusive | Identical | CheckFailed | TurnedDown | ForgeRefused | UnusableReply
            | AlreadyTried | NotEditable | HoldsSecret | Conflict | Altered | BranchDeleted | WeekEnded | Replaced
            | Outranked | Dropped => Outcome::Rejected,
            NothingProposed | GameAborted | AtTop | DryRun | TooManyOpen | ProbationContinues | ProbationEnded
            | AlreadyThere | CarriedOver | NoPlace | Pooled | Resting | GatheringBaseline | MadeRoom => {
                Outcome::NoChange
            }
            ParentBroken | DeadEnd => Outcome::Failed,
        })
    }

    pub fn is_lost_trial(self) -> bool {
        matches!(self, Self::Worse | Self::Inconclusive | Self::Identical)
    }

    /// Whether the cycle gave games no new way of playing to judge.
    pub fn is_fruitless(self) -> bool {
        use ReasonCode::*;
        let is_no_edit = matches!(self, NothingProposed | UnusableReply | NotEditable | HoldsSecret | CheckFailed);
        is_no_edit || matches!(self, AlreadyTried | AlreadyThere | Identical | NotesOnly)
    }

    /// Whether games, checks or a person found against the change itself. Only then may it not be proposed again.
    pub fn is_judgement(self) -> bool {
        use ReasonCode::*;
        self.is_lost_trial() || matches!(self, Dropped | CheckFailed | TurnedDown | ForgeRefused | Undone)
    }
}

/// What is stored of a [`Reason`].
#[derive(Clone, Debug, PartialEq)]
pub struct Explanation {
    pub code: ReasonCode,
    pub words: String,
}

impl From<Reason> for Explanation {
    fn from(reason: Reason) -> Self {
        Self { code: ReasonCode::from(&reason), words: reason.to_string() }
    }
}

#[cfg(test)]
mod tests {
    use strum::IntoEnumIterator;

    use super::*;

    #[test]
    fn the_manual_lists_every_code_under_its_outcome() {
        let manual = include_str!("../../../docs/records.md");
        for code in ReasonCode::iter() {
            let name = serde_json::to_value(code).unwrap();
            let outcome = code.outcome().map_or("null", Outcome::name);
            let row = format!("| {outcome} | `{}` |", name.as_str().unwrap());
            let of_earlier_releases = manual.split_once("an earlier release wrote").unwrap().1;
            assert!(
                manual.contains(&row) || of_earlier_releases.contains(&format!("`{}`", name.as_str().unwrap())),
                "{row}"
            );
        }
    }
}
