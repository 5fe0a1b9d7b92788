//! Which checkout a game came from.

use anyhow::Result;
use git2::Oid;
use jiff::Timestamp;

use super::LONGEST_GAME;
use crate::line::current_bot_by_name;
use crate::project::Project;
use crate::store::{CheckoutState, StoredCheckout, Variant};

#[derive(Default)]
pub struct Attribution {
    /// The commit that played. None where that cannot be told.
    pub commit: Option<Oid>,
    /// The commit of the line that played, unless edits were switched on.
    pub plain_bot: Option<Oid>,
    /// The number of the checkout that this game settles.
    pub checkout: Option<i64>,
}

/// Settles the checkout of a game that ended at `ended`, and whose dump names the commit `named` or none.
///
/// A commit is never guessed at. Where games overlap the guess would be the next variant, which has the opposite edits.
pub fn attribute(project: &Project, game: &str, named: Option<&str>, ended: Timestamp) -> Result<Attribution> {
    let (store, now) = (&project.store, project.now());
    let variant = |id: &str| store.variant(game, id);
    // Whatever is wrong with the repository, the game itself is kept.
    let resolve = |id| anyhow::Ok(variant(id)?.map(|variant| variant.commit).or_else(|| project.repo.resolve(id).ok()));
    let mut commit = named.map(resolve).transpose()?.flatten();
    let checkout = loop {
        let mut waiting = store.outstanding_checkouts(game, [now - LONGEST_GAME, now], ended)?;
        waiting.retain(|checkout| named.is_none() || checkout.commit_id.parse().ok() == commit);
        let Some(oldest) = waiting.first() else { break None };
        let is_certain = waiting.iter().all(|other| other.commit_id == oldest.commit_id);
        if store
            .settle_checkout(oldest.seq, if is_certain { CheckoutState::Reported } else { CheckoutState::Ambiguous })?
        {
            commit = oldest.commit_id.parse().ok().filter(|_| is_certain);
            break Some(oldest.seq);
        }
    };
    let is_recent = |checkout: &StoredCheckout| checkout.handed_at >= (now - LONGEST_GAME).as_second();
    if named.is_none() && checkout.is_none() && !store.latest_checkouts(game, 1)?.iter().any(is_recent) {
        commit = current_bot_by_name(project, game).ok();
    }
    let plain_bot = match commit.map(|commit| variant(&commit.to_string())).transpose()?.flatten() {
        Some(Variant { on, bot, .. }) => on.is_empty().then_some(bot),
        None => commit,
    };
    Ok(Attribution { commit, plain_bot, checkout })
}

/// The variant to hand out again, if the last game could not be told from another.
///
/// A harness that names no commits, and has lost one game, would always have two checkouts outstanding. Once they are the
/// same variant, it does not matter which of them a game came from.
pub(super) fn variant_to_repeat(Project { store, .. }: &Project, game: &str) -> Result<Option<Variant>> {
    const CHECKOUTS_SEARCHED: u32 = 64;
    let latest = store.latest_checkouts(game, CHECKOUTS_SEARCHED)?;
    match latest.iter().find(|checkout| checkout.state != CheckoutState::Outstanding) {
        Some(settled) if settled.state == CheckoutState::Ambiguous => store.variant(game, &latest[0].commit_id),
        _ => Ok(None),
    }
}
