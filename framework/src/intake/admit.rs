//! Stores a game that was handed in. It takes no lock, so it never waits for an evolution.

use anyhow::Result;

use super::HandedIn;
use crate::domain::{GameId, usage};
use crate::live::{Attribution, attribute};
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
    pub game_id: GameId,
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
    // A game with an id of its own that is handed in again must not settle a second checkout.
    let is_repeat = dump.game_id.is_some() && is_known(&project.store, game, handed_in)?;
    let Attribution { commit, plain_bot, checkout } = match is_new && !is_repeat {
        true => attribute(project, game, dump.commit.as_deref(), handed_in.ended)?,
        false => Attribution::default(),
    };
    if is_new && !is_repeat && commit.is_none() && !dump.is_aborted {
        tracing::warn!(
            "{source} {}, so it counts for no version of the bot",
            match dump.commit {
                Some(_) => "names a commit that is not in this repository",
                None => "has no `commit` from `checkout --json`, and there is not exactly one checkout outstanding",
            }
        );
    }
    if is_new
        && dump.score.is_none()
        && !handed_in.is_known_crash
        && !dump.is_aborted
        && project.store.recent_games(game, 5)?.iter().any(|earlier| earlier.score.is_some())
    {
        tracing::warn!("{source} has no `score`, though earlier games had one");
    }
    let [commit, plain_bot] =
        [commit, plain_bot].map(|commit| commit.filter(|_| !dump.is_aborted).map(|id| id.to_string()));
    let (received_at, is_queued) = (is_new.then(|| project.now()), arrival == Arrival::Queued && !dump.is_aborted);
    let mut admitted = Admitted { game_id: GameId::default(), admission: Admission::Conflict, source: source.clone() };
    let mut ids = handed_in.ids();
    // Two games with the same content and different checkouts are two games.
    let own_id =
        checkout.filter(|_| dump.game_id.is_none()).map(|checkout| GameId::new(format!("{}-{checkout}", ids[0])));
    ids.extend(own_id.clone());
    for game_id in ids {
        let new = NewGame {
            game,
            game_id: &game_id,
            fingerprint,
            score: dump.score,
            commit: commit.clone(),
            plain_bot: plain_bot.clone(),
            text,
            learnings: learnings.as_ref(),
            model_use: handed_in.model_use,
            received_at,
            is_queued,
        };
        (admitted.admission, admitted.game_id) = (project.store.admit_game(&new)?, game_id);
        if admitted.admission == Admission::New || (admitted.admission == Admission::Repeat && own_id.is_none()) {
            break;
        }
    }
    Ok(admitted)
}

pub fn is_known(store: &Store, game: &str, handed_in: &HandedIn) -> Result<bool> {
    Ok(store.fingerprint(game, &handed_in.ids()[0])?.is_some())
}
