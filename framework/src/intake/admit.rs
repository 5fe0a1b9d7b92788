//! Stores a game that was handed in. It takes no lock, so it never waits for an evolution.

use anyhow::Result;

use super::HandedIn;
use crate::domain::usage;
use crate::live::commit_played;
use crate::project::Project;
use crate::store::{Admission, NewGame, Store};

#[derive(Clone, Copy, PartialEq)]
pub enum Arrival {
    /// It waits for an attempt.
    Queued,
    /// It is only remembered.
    Unqueued,
    /// It is from before this service, and belongs to no week.
    Imported,
}

pub struct Admitted {
    pub game_id: String,
    pub admission: Admission,
    source: String,
}

impl Admitted {
    pub fn unless_conflicting(self) -> Result<Self> {
        let Self { game_id, source, .. } = &self;
        let conflict = || {
            usage(format!(
                "cannot use {source}: the game `{game_id}` is already stored, with other content; give this one its own `game_id`"
            ))
        };
        if self.admission == Admission::Conflict { Err(conflict()) } else { Ok(self) }
    }
}

pub fn admit(project: &Project, game: &str, handed_in: &HandedIn, arrival: Arrival) -> Result<Admitted> {
    let HandedIn { source, text, dump, fingerprint, learnings, .. } = handed_in;
    let is_new = arrival != Arrival::Imported;
    // Whatever is wrong with the repository, the game itself is kept.
    let commit = match &dump.commit {
        Some(named) => match project.store.dealt_commit(game, named)? {
            Some(dealt) => Some(dealt.parse()?),
            None => project.repo.resolve(named).ok(),
        },
        None => is_new.then(|| commit_played(project, game, handed_in.ended).ok()).flatten(),
    };
    if is_new && commit.is_none() && dump.commit.is_some() {
        tracing::warn!("{source} names a commit that is not in this repository, so its score counts for none");
    }
    if is_new && dump.commit.is_none() && !dump.is_aborted && !project.store.edits_in_play(game)?.is_empty() {
        tracing::warn!("{source} has no `commit`, so it counts for no edit in play; copy that from `checkout --json`");
    }
    if is_new
        && dump.score.is_none()
        && !dump.is_aborted
        && project.store.recent_games(game, 5)?.iter().any(|earlier| earlier.score.is_some())
    {
        tracing::warn!("{source} has no `score`, though earlier games had one");
    }
    let commit = commit.filter(|_| !dump.is_aborted).map(|commit| commit.to_string());
    let (received_at, is_queued) = (is_new.then(|| project.now()), arrival == Arrival::Queued && !dump.is_aborted);
    let mut admitted = Admitted { game_id: String::new(), admission: Admission::Conflict, source: source.clone() };
    for game_id in handed_in.ids() {
        let new = NewGame {
            game,
            game_id: &game_id,
            fingerprint,
            score: dump.score,
            commit: commit.clone(),
            text,
            learnings: learnings.as_ref(),
            received_at,
            is_queued,
        };
        (admitted.admission, admitted.game_id) = (project.store.admit_game(&new)?, game_id);
        if admitted.admission != Admission::Conflict {
            break;
        }
    }
    Ok(admitted)
}

pub fn is_known(store: &Store, game: &str, handed_in: &HandedIn) -> Result<bool> {
    Ok(store.fingerprint(game, &handed_in.ids()[0])?.is_some())
}
