//! What a stage reports. `engine/transition.rs` says where each event leads.

use git2::Oid;

use super::{Candidate, Evidence, Explanation, Reason, Revision, Work};

#[derive(Clone, Debug, strum::IntoStaticStr)]
pub enum Event {
    /// It has a parent for the first time, or a new one before it has a candidate.
    ParentChosen(Oid),
    Played,
    Analysed,
    /// The candidate builds and passes its checks.
    Checked(Candidate),
    /// The candidate is the one that passed, under its final commit message.
    Passed(Candidate, Evidence),
    /// The candidate may go into live games.
    Admitted(Candidate),
    Rebased(Candidate),
    RevisionRequested(Revision),
    /// The candidate is the commit that landed.
    Landed(Candidate),
    LandedUnmeasured(Candidate),
    /// Its pull request was merged before it could be closed.
    FoundMerged,
    Tidied,
    Paused(Explanation),
    /// With None, the work is what the stage began with.
    Ended(Explanation, Option<Work>),
    /// Something has happened to a change since it was merged.
    Amended(Explanation),
    /// A merged change has been taken out of the bot, to be judged as this candidate.
    Reopened(Candidate),
    /// An edit that left play to make room goes back into it.
    Recalled,
}

impl Event {
    pub fn paused(reason: Reason) -> Self {
        Self::Paused(reason.into())
    }

    pub fn ended(reason: Reason) -> Self {
        Self::Ended(reason.into(), None)
    }

    pub fn ended_with(reason: Reason, candidate: Candidate, evidence: Option<Evidence>) -> Self {
        Self::Ended(reason.into(), Some(Work::Candidate(candidate, evidence)))
    }
}
