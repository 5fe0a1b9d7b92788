//! A checkout that is lent to a program which may do anything in it. Nothing of it is used again.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use super::{Builder, Checkout, Marks, StepFailure, remove_tree};
use crate::domain::Fault;
use crate::repo::Snapshot;

/// An agent's checkout, which is removed when dropped. After a crash they have no marks, so the next user cleans them away.
pub struct AgentCheckout {
    pub checkout: Checkout,
    /// An empty folder outside the checkout, which lasts as long.
    pub spare_folder: PathBuf,
}

impl Builder<'_> {
    /// The files of `snapshot`, which may not build, beside the products of `parent`'s build.
    pub fn lend(&self, snapshot: &Snapshot, parent: &Checkout) -> Result<AgentCheckout> {
        // The parent has built before, so a failure now is no fault of any edit.
        let passing =
            |failure: StepFailure| Fault::Transient(format!("cannot make the agent's checkout: {failure}")).into();
        let build = self.build_or_reuse(&parent.snapshot, Some(parent));
        let mut checkout = build.map_err(|error| error.downcast().map_or_else(|ours| ours, passing))?.checkout;
        checkout.mark(Marks::default())?;
        checkout.snapshot = snapshot.clone();
        checkout.sync(&self.objects)?;
        let spare_folder = checkout.beside("spare");
        remove_tree(&spare_folder)?;
        fs::create_dir(&spare_folder)?;
        Ok(AgentCheckout { checkout, spare_folder })
    }
}

impl Drop for AgentCheckout {
    fn drop(&mut self) {
        for folder in [&self.checkout.path, &self.spare_folder] {
            remove_tree(folder).unwrap_or_else(|error| tracing::warn!("cannot remove {}: {error}", folder.display()));
        }
    }
}
