//! `notify`, and the alerts that other commands give rise to.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::output::Output;
use crate::project::Project;
use crate::{alerts, text};

/// How long a command that has done its work stays to see its alerts off.
pub const LINGER: Duration = Duration::from_secs(1);

pub fn notify(project: &Project, is_test: bool, output: &Output) -> Result<()> {
    let sent = match is_test {
        true => alerts::send_test(project).map(|()| 1)?,
        false => alerts::raise(project).and_then(|()| alerts::send_waiting(project))?,
    };
    output.result(&json!({"sent": sent}), format!("Sent {}.", text::count(sent, "alert")))
}

/// A process of its own sends them, so that a slow endpoint holds up neither this command nor the harness that runs it.
pub fn in_background(project: &Project, patience: Duration) {
    let start = || {
        alerts::raise(project)?;
        if !alerts::is_due(project)? {
            return anyhow::Ok(());
        }
        let mut sender = Command::new(std::env::current_exe()?);
        sender.arg("notify").arg("--repo").arg(project.repo.root()).process_group(0);
        let mut sender = sender.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let (ended, ending) = mpsc::channel();
        std::thread::spawn(move || ended.send(sender.wait()));
        if ending.recv_timeout(patience).is_ok()
            && let Some(trouble) = project.store.alert_trouble()?
        {
            tracing::warn!("an alert was not sent, and will be tried again: {}", trouble.cause);
        }
        Ok(())
    };
    start().unwrap_or_else(|error| tracing::warn!("cannot send alerts: {error:#}"));
}
