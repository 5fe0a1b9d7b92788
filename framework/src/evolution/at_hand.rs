//! What several steps of an attempt need, made on first use. All of it can be made again after a restart.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use git2::Oid;

use super::bot::Bot;
use super::steps::{BrokenParent, Steps, commit_of, parent_of};
use crate::arena::Arena;
use crate::checkout::{Checkout, StepFailure};
use crate::domain::Record;
use crate::lessons::Dump;
use crate::store::Attempt;

#[derive(Default)]
pub struct AtHand<'a> {
    arena: OnceCell<Arena<'a>>,
    parent: OfCommit<Arc<Checkout>>,
    candidate: OfCommit<Arc<Checkout>>,
    bot: OfCommit<Rc<Bot>>,
    /// The attempt's game, from when it is played until it is analysed.
    pub played: Cell<Option<Dump>>,
    digest: OnceCell<String>,
}

/// A value, with the commit that it was made from.
struct OfCommit<T>(RefCell<Option<(Oid, T)>>);

impl<T> Default for OfCommit<T> {
    fn default() -> Self {
        Self(RefCell::new(None))
    }
}

impl<T: Clone> OfCommit<T> {
    /// Lets go of one that belongs to another commit, so that its checkout can be used again.
    fn get(&self, commit: Oid) -> Option<T> {
        let mut kept = self.0.borrow_mut();
        kept.take_if(|(known, _)| *known != commit);
        kept.as_ref().map(|(_, value)| value.clone())
    }

    fn keep(&self, commit: Oid, value: T) -> T {
        self.0.replace(Some((commit, value.clone())));
        value
    }
}

impl<'a> Steps<'a> {
    /// Opened on first use, since `setup` may be slow and publishing needs none.
    pub fn arena(&self) -> Result<&Arena<'a>> {
        match self.at_hand.arena.get() {
            Some(arena) => Ok(arena),
            None => self.project.arena(self.game, self.trace).map(|arena| self.at_hand.arena.get_or_init(|| arena)),
        }
    }

    /// The parent, built and checked. If it fails, no candidate could be told from it, and none is to blame.
    pub fn parent_checkout(&self, attempt: &Attempt) -> Result<Arc<Checkout>> {
        let (arena, commit) = (self.arena()?, parent_of(attempt)?);
        if let Some(known) = self.at_hand.parent.get(commit) {
            return Ok(known);
        }
        let snapshot = arena.snapshot(commit)?;
        let checkout = arena.build_and_check(&snapshot, None)?;
        let broken = |failure| BrokenParent(format!("the parent already fails, before any edit: {failure}"));
        let checkout = Arc::new(checkout.map_err(broken)?);
        self.project.take_as_parent(arena, self.game, commit, &checkout)?;
        Ok(self.at_hand.parent.keep(commit, checkout))
    }

    pub fn candidate_checkout(
        &self,
        attempt: &Attempt,
        parent: &Checkout,
    ) -> Result<Result<Arc<Checkout>, StepFailure>> {
        let (arena, commit) = (self.arena()?, commit_of(attempt)?);
        if let Some(known) = self.at_hand.candidate.get(commit) {
            return Ok(Ok(known));
        }
        let checkout = arena.build_and_check(&arena.snapshot(commit)?, Some(parent))?;
        Ok(checkout.map(|checkout| self.at_hand.candidate.keep(commit, Arc::new(checkout))))
    }

    pub fn bot(&self, commit: Oid) -> Result<Rc<Bot>> {
        let load = || Ok(self.at_hand.bot.keep(commit, Rc::new(Bot::load(&self.project.repo, self.game, commit)?)));
        self.at_hand.bot.get(commit).map_or_else(load, Ok)
    }

    /// What a model reads about the attempt's games. `latest` is the newest one's dump, if the caller has it.
    pub fn digest(&self, record: &Record, latest: Option<Dump>) -> Result<&str> {
        if let Some(digest) = self.at_hand.digest.get() {
            return Ok(digest);
        }
        let latest = latest.map_or_else(|| self.project.store.dump(&record.game, &record.game_id), Ok)?;
        let digest = self.digest_of(record, latest)?;
        Ok(self.at_hand.digest.get_or_init(|| digest))
    }
}
