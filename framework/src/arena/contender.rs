//! The bot that a player plays.

use anyhow::Result;
use parking_lot::Mutex;

use super::Arena;
use crate::checkout::{Built, Checkout};
use crate::repo::Snapshot;

#[derive(Clone, Copy)]
pub(super) enum Contender<'a> {
    Built(&'a Checkout),
    Unbuilt(&'a Unbuilt<'a>),
}

/// A search's variant. It is built only on the machines that come to play it.
pub(super) struct Unbuilt<'a> {
    arena: &'a Arena<'a>,
    snapshot: Snapshot,
    parent: &'a Checkout,
    built_here: Mutex<Option<Built>>,
}

impl<'a> Contender<'a> {
    pub fn snapshot(self) -> &'a Snapshot {
        match self {
            Self::Built(checkout) => &checkout.snapshot,
            Self::Unbuilt(variant) => &variant.snapshot,
        }
    }

    /// Itself, or else the checkout that it is a variant of.
    pub fn nearest_checkout(self) -> &'a Checkout {
        match self {
            Self::Built(checkout) => checkout,
            Self::Unbuilt(variant) => variant.parent,
        }
    }
}

impl<'a> Unbuilt<'a> {
    pub fn new(arena: &'a Arena<'a>, snapshot: Snapshot, parent: &'a Checkout) -> Self {
        Self { arena, snapshot, parent, built_here: Mutex::default() }
    }

    /// Its checkout on this machine, and the seconds that this call spent on building it.
    pub fn build_here(&self) -> Result<(Built, f64)> {
        let mut known = self.built_here.lock();
        if let Some(built) = known.clone() {
            return Ok((built, 0.0));
        }
        let built = known.insert(self.arena.build(&self.snapshot, Some(self.parent))?).clone();
        let seconds = built.build_seconds();
        Ok((built, seconds))
    }
}

impl Drop for Unbuilt<'_> {
    fn drop(&mut self) {
        self.arena.forget_on_workers(&self.snapshot.id);
    }
}
