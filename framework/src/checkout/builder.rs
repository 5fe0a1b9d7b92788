//! Fills a checkout from a snapshot, and builds it.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use git2::Oid;

use super::setup::Setup;
use super::step::Step;
use super::{Checkout, Marks, StepFailure};
use crate::config::GameConfig;
use crate::repo::{HiddenFiles, Objects, Snapshot};
use crate::sandbox::{Queue, Sandbox, SupervisorPool};
use crate::store::{Reporter, Trace};
use crate::text;

/// Makes one game's checkouts. It can be shared between threads.
pub struct Builder<'a> {
    pub game: &'a GameConfig,
    pub objects: Arc<Objects>,
    /// The `inputs` that judge, which no checkout gets.
    pub hidden: HiddenFiles,
    /// The opponents that are kept out of practice. Games need them, so only a checkout that is lent lacks them.
    pub held_out: HiddenFiles,
    pub sandbox: Sandbox,
    pub supervisors: SupervisorPool,
    /// Where its commands take turns, and how many may run at once. Needed where far more games are under way than there are cores.
    pub queue: Option<(Queue, usize)>,
    /// Holds the game's checkouts.
    pub pool: PathBuf,
    /// None until [`Self::set_up`] has run, and for a game that has no `setup`.
    pub setup: Option<Setup>,
    pub trace: &'a Trace,
    pub reporter: Reporter,
}

pub(super) struct Build {
    pub checkout: Checkout,
    /// The outermost paths that are not in the snapshot.
    pub products: Vec<PathBuf>,
    pub is_new: bool,
}

/// What came of building a bot, and perhaps checking it.
#[derive(Clone)]
pub enum Built {
    Ready(Arc<Checkout>),
    Failed(StepFailure),
}

impl Built {
    /// Tells a step that failed from a fault of ours, which stays an error.
    pub(super) fn of(result: Result<Checkout>) -> Result<Self> {
        result.map(|checkout| Self::Ready(Arc::new(checkout))).or_else(|error| error.downcast().map(Self::Failed))
    }

    /// Zero where an earlier build was used, or it failed.
    pub fn build_seconds(&self) -> f64 {
        if let Self::Ready(checkout) = self { checkout.build_seconds } else { 0.0 }
    }

    pub fn ready(self) -> Option<Arc<Checkout>> {
        if let Self::Ready(checkout) = self { Some(checkout) } else { None }
    }

    /// The checkout, for a caller that cannot go on without it.
    pub fn or_error<E: Into<anyhow::Error>>(self, error: impl FnOnce(StepFailure) -> E) -> Result<Arc<Checkout>> {
        match self {
            Self::Ready(checkout) => Ok(checkout),
            Self::Failed(failure) => Err(error(failure).into()),
        }
    }
}

impl Builder<'_> {
    /// The files of `commit` that a checkout may have.
    pub fn snapshot(&self, commit: Oid) -> Result<Snapshot> {
        Ok(self.objects.snapshot(commit)?.without(&self.hidden))
    }

    /// A built checkout of `snapshot`. Its `cache` starts as a copy of `parent`'s, never of another candidate's.
    pub fn build(&self, snapshot: &Snapshot, parent: Option<&Checkout>) -> Result<Built> {
        Built::of(self.build_or_reuse(snapshot, parent).map(|build| build.checkout))
    }

    pub(super) fn build_or_reuse(&self, snapshot: &Snapshot, parent: Option<&Checkout>) -> Result<Build> {
        let setup = self.setup.as_ref().map(|setup| &setup.folder);
        let recipe = (&snapshot.id, &self.game.build, setup, self.sandbox.checkout_links());
        let recipe = text::fingerprint(&serde_json::to_vec(&recipe)?);
        let mut checkout = Checkout::take(&self.pool, snapshot, &recipe)?;
        let marks = std::mem::take(&mut checkout.marks);
        checkout.mark(Marks::default())?;
        let found = checkout.sync(&self.objects)?;
        // Whatever cleans old files out of /tmp takes sources along with products, so intact sources vouch for both.
        if marks.built.as_ref() == Some(&recipe) && found.was_intact {
            checkout.mark(marks)?;
            return Ok(Build { checkout, products: found.extras, is_new: false });
        }
        // Products of another tree can be stale in ways that their tools miss: Python's bytecode survives a same-size edit.
        checkout.remove(&found.extras)?;
        let added = self.add_cache_and_links(&checkout, parent)?;
        if let Some(command) = &self.game.build {
            // A search builds hundreds of variants, and has its own progress to show.
            if parent.is_none() {
                self.reporter.step("building");
            }
            checkout.build_seconds = self.run(Step::Build, command, &mut checkout)?;
        }
        let products = match self.game.build {
            Some(_) => checkout.sync(&self.objects)?.extras,
            None => added,
        };
        checkout.mark(Marks { built: Some(recipe), ..Marks::default() })?;
        Ok(Build { checkout, products, is_new: true })
    }

    /// Returns the outermost paths that it added.
    fn add_cache_and_links(&self, checkout: &Checkout, parent: Option<&Checkout>) -> Result<Vec<PathBuf>> {
        let cache = &self.game.cache;
        let setup_tree = self.setup.as_ref().map(|setup| &setup.tree);
        if let Some(source) = parent.map(|parent| &parent.path).or(setup_tree).filter(|_| !cache.is_empty()) {
            cache.iter().try_for_each(|inside| checkout.copy_from(source, inside))?;
            checkout.date_like(parent)?;
        }
        let mut links = self.sandbox.checkout_links().to_vec();
        if let Some(setup) = &self.setup {
            links.extend(setup.products.iter().map(|inside| (inside.clone(), setup.tree.join(inside))));
        }
        links.iter().try_for_each(|(inside, target)| checkout.link(inside, target))?;
        Ok(checkout.extras_among(cache.iter().chain(links.iter().map(|(inside, _)| inside))))
    }
}
