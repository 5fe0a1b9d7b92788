//! Locks between commands. The kernel frees one when its holder dies, and no child process inherits it.

use std::fs::{File, TryLockError};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::text;

/// A wait shorter than this is not worth a message.
const QUIET_WAIT: Duration = Duration::from_millis(300);

#[must_use]
pub struct Lock(File);

impl Lock {
    /// Waits for the lock, naming whoever holds it.
    pub fn wait(path: &Path) -> Result<Self> {
        let started = Instant::now();
        while started.elapsed() < QUIET_WAIT {
            if let Some(lock) = Self::try_take(path)? {
                return Ok(lock);
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        tracing::info!("waiting for {}", text::one_line(&std::fs::read_to_string(path).unwrap_or_default(), 200));
        let file = open(path)?;
        file.lock()?;
        Self(file).signed()
    }

    pub fn try_take(path: &Path) -> Result<Option<Self>> {
        Self::try_take_unsigned(path)?.map(Self::signed).transpose()
    }

    /// For a lock that nobody waits for, so that its holder need not be named.
    pub fn try_take_unsigned(path: &Path) -> Result<Option<Self>> {
        let file = open(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).with_context(|| format!("cannot lock {}", path.display())),
        }
    }

    /// A lock that many may hold, and that keeps [`Self::try_take`] out.
    pub fn share(path: &Path) -> Result<Self> {
        let file = open(path)?;
        file.lock_shared()?;
        Ok(Self(file))
    }

    pub fn is_held(path: &Path) -> bool {
        File::open(path).map(Self).is_ok_and(|probe| matches!(probe.0.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    fn signed(self) -> Result<Self> {
        let arguments: Vec<_> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
        let holder = format!("`policy-manager {}` (pid {})", text::head(&arguments.join(" "), 120), std::process::id());
        self.0.write_all_at(holder.as_bytes(), 0)?;
        self.0.set_len(holder.len() as u64)?;
        Ok(self)
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing alone would not do while another thread's child is between fork and exec.
        let _ = self.0.unlock();
    }
}

fn open(path: &Path) -> Result<File> {
    let file = File::options().read(true).write(true).create(true).truncate(false).open(path);
    file.with_context(|| format!("cannot open the lock {}", path.display()))
}
