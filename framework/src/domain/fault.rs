//! What went wrong, sorted by what to do about it. No fault says anything about a candidate.

use jiff::Timestamp;

/// It travels inside `anyhow::Error`. An error without one, such as a full disk, is waited out like a transient one.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    /// An outage, a lost reply or a race. After a write, look before trying again: it may have gone through.
    #[error("{0}")]
    Transient(String),
    #[error("the forge's rate limit holds until {0:.0}")]
    RateLimited(Timestamp),
    #[error("today's budget has no room: {0}. Work goes on tomorrow, or when the cap is raised")]
    Budget(String),
    /// Someone must change a key, a permission or a branch.
    #[error("{0}")]
    NeedsPerson(String),
    /// The bot fails before any edit, so no candidate could be told from it.
    #[error("{0}. Mend that with a new commit on the base branch")]
    BrokenParent(String),
    /// This attempt can never go on, though another may: its request is too long for the model, say.
    #[error("{0}")]
    DeadEnd(String),
    /// Wrong usage or config. It means exit code 2.
    #[error("{0}")]
    Usage(String),
}

/// A fault of one model, which another may not have. It is treated as the fault inside it.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
struct ModelFault(Fault);

impl Fault {
    pub fn of(error: &anyhow::Error) -> Option<&Self> {
        error.downcast_ref().or_else(|| error.downcast_ref().map(|ModelFault(fault)| fault))
    }

    pub fn blame_model(self) -> anyhow::Error {
        ModelFault(self).into()
    }

    pub fn is_a_models(error: &anyhow::Error) -> bool {
        error.is::<ModelFault>()
    }

    pub fn is_transient(error: &anyhow::Error) -> bool {
        matches!(Self::of(error), Some(Self::Transient(_)))
    }

    pub fn is_usage(error: &anyhow::Error) -> bool {
        matches!(Self::of(error), Some(Self::Usage(_)))
    }
}

pub fn usage(message: impl Into<String>) -> anyhow::Error {
    Fault::Usage(message.into()).into()
}
