//! A checkout that is lent to a program which may do anything in it. Nothing of it is used again.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use super::{Builder, Checkout, Marks, StepFailure, remove_tree};
use crate::domain::Fault;
use crate::repo::Snapshot;
use crate::sandbox::bytes_in;

/// An agent's checkout, which is removed when dropped. After a crash they have no marks, so the next user cleans them away.
pub struct AgentCheckout {
    pub checkout: Checkout,
    /// An empty folder outside the checkout, which lasts as long.
    pub spare_folder: PathBuf,
    /// A folder that lasts between attempts. No game may read it, so no edit can come to depend on it.
    pub scratch: PathBuf,
}

/// The scratch folder lasts for as long as the bot is worked on, so it must not grow for ever.
const MOST_SCRATCH_MIB: u64 = 256;

impl AgentCheckout {
    pub fn scratch_variable(&self) -> (String, String) {
        ("SCRATCH".to_owned(), self.scratch.to_string_lossy().into_owned())
    }

    /// Empties the scratch folder if it has grown too large, and then says so.
    pub fn limit_scratch(&self) -> Result<Option<String>> {
        if bytes_in(&self.scratch) >> 20 <= MOST_SCRATCH_MIB {
            return Ok(None);
        }
        remove_tree(&self.scratch)?;
        Ok(Some(format!("$SCRATCH held over {MOST_SCRATCH_MIB} MiB, and has been emptied.")))
    }
}

impl Builder<'_> {
    pub fn scratch(&self) -> PathBuf {
        self.pool.join("model-scratch")
    }

    /// The files of `snapshot`, which may not build, beside the products of `parent`'s build.
    pub fn lend(&self, snapshot: &Snapshot, parent: &Checkout) -> Result<AgentCheckout> {
        // The parent has built before, so a failure now is no fault of any edit.
        let passing =
            |failure: StepFailure| Fault::Transient(format!("cannot make the agent's checkout: {failure}")).into();
        let build = self.build_or_reuse(&parent.snapshot, Some(parent));
        let mut checkout = build.map_err(|error| error.downcast().map_or_else(|ours| ours, passing))?.checkout;
        checkout.mark(Marks::default())?;
        checkout.snapshot = snapshot.clone().without(&self.held_out);
        checkout.sync(&self.objects)?;
        let held_out = self.held_out.paths.iter().filter(|path| snapshot.file(path).is_some());
        checkout.remove(&held_out.cloned().collect::<Vec<_>>())?;
        let spare_folder = checkout.beside("spare");
        remove_tree(&spare_folder)?;
        fs::create_dir(&spare_folder)?;
        fs::create_dir_all(self.scratch())?;
        Ok(AgentCheckout { checkout, spare_folder, scratch: self.scratch() })
    }
}

impl Drop for AgentCheckout {
    fn drop(&mut self) {
        for folder in [&self.checkout.path, &self.spare_folder] {
            remove_tree(folder).unwrap_or_else(|error| tracing::warn!("cannot remove {}: {error}", folder.display()));
        }
    }
}
