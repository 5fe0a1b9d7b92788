//! Where an attempt was published.

use git2::Oid;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Publication {
    /// The candidate's own branch. Its name is stored before it is made, so a crash cannot leave one that nobody owns.
    pub branch: String,
    pub url: Option<String>,
    pub pull: PullState,
}

/// The state of a pull request, as far as the forge cannot tell it. It is stored: add fields, and rename none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PullState {
    pub number: Option<u64>,
    /// Every commit that was, or was about to be, pushed as its head.
    pub heads: Vec<String>,
    /// The heads from this one on are the same change, rebased. An approval of any of them holds for all.
    pub revision_starts_at: usize,
    pub has_new_revision: bool,
    pub revisions: u32,
    /// The commit that its description is about.
    #[serde(with = "super::as_hex::optional")]
    pub described: Option<Oid>,
    /// Reviews that have been acted on, or that a revision has outdated.
    pub heeded: Vec<String>,
    /// What it is waiting for, and since when.
    pub held_up: Option<(String, Timestamp)>,
    /// A request of ours to merge it may have gone through.
    pub asked_to_merge: bool,
    pub times_queued: u32,
    pub looks_for_merge: u32,
    pub has_landed: bool,
    /// When it was first seen on its target. It is set without a forge too.
    pub landed_at: Option<Timestamp>,
    /// We are closing it, because its edit stays in play into another week.
    pub is_outlived: bool,
}
