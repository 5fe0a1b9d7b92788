//! A checkout that is lent to a program which may do anything in it. Nothing of it is used again.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use super::{Builder, Checkout, Marks, StepFailure, remove_tree};
use crate::repo::Snapshot;

/// Dropping it removes the files. After a crash they have no marks, so the next user cleans them away.
pub struct AgentCheckout {
    pub checkout: Checkout,
    /// An empty folder outside the checkout, which lasts as long.
    pub spare_folder: PathBuf,
}

impl Builder<'_> {
    /// The files of `snapshot`, which may not build, beside the products of `parent`'s build.
    pub fn lend(&self, snapshot: &Snapshot, parent: &Checkout) -> Result<Result<AgentCheckout, StepFailure>> {
        let mut checkout = match self.build(&parent.snapshot, Some(parent))? {
            Ok(checkout) => checkout,
            Err(failure) => return Ok(Err(failure)),
        };
        checkout.mark(Marks::default())?;
        checkout.snapshot = snapshot.clone();
        checkout.sync(&self.objects)?;
        let spare_folder = checkout.beside("spare");
        remove_tree(&spare_folder)?;
        fs::create_dir(&spare_folder)?;
        Ok(Ok(AgentCheckout { checkout, spare_folder }))
    }
}

impl Drop for AgentCheckout {
    fn drop(&mut self) {
        for folder in [&self.checkout.path, &self.spare_folder] {
            remove_tree(folder).unwrap_or_else(|error| tracing::warn!("cannot remove {}: {error}", folder.display()));
        }
    }
}
