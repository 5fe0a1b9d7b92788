//! Runs an agent's command in the sandbox, and answers its requests meanwhile.

use std::collections::BTreeMap;
use std::fs::File;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use super::mailbox::{Mailbox, Response};
use crate::checkout::{AgentCheckout, Builder};
use crate::config::AgentConfig;
use crate::sandbox::{AgentGrants, Cancelled, Deadline, Ending, Process, Role};

const POLL_INTERVAL: Duration = Duration::from_millis(20);

pub struct Finished {
    pub ending: Ending,
    pub output: String,
    /// The end of its standard error.
    pub errors: String,
}

/// A command to run as the agent.
pub struct Launch<'a> {
    pub agent: &'a AgentConfig,
    pub command: &'a str,
    pub input: File,
    pub variables: BTreeMap<String, String>,
    pub network: bool,
    pub gateway: Option<SocketAddr>,
}

impl Launch<'_> {
    pub fn start(self, builder: &Builder, lent: &AgentCheckout, mailbox: &Mailbox) -> Result<Process> {
        let Self { agent, command, input, mut variables, network, gateway } = self;
        variables.extend([lent.scratch_variable()]);
        let grants = AgentGrants {
            programs: &mailbox.folder,
            writable: &[&mailbox.requests, &lent.scratch],
            variables,
            network,
        };
        let preparation = agent.preset.map(|preset| preset.preparation(agent.model.as_deref()));
        let script = format!("{}\n{command}", preparation.unwrap_or_default());
        let sandbox = builder.sandbox.for_agent(grants);
        let sandbox = gateway.map(|address| sandbox.with_gateway(address, BTreeMap::new())).unwrap_or(sandbox);
        sandbox.start(&builder.supervisors, &script, &lent.checkout.path, Role::Build, Some(input))
    }
}

/// Collects its output, and returns once none of its processes is left. `stop` ends it as if its time were up.
pub fn wait(mut process: Process, allowed: Duration, stop: Option<&AtomicBool>) -> Result<Finished> {
    let (mut deadline, mut output) = (Deadline { started: Instant::now(), allowed, cancel: stop }, String::new());
    loop {
        match process.next_line(&deadline) {
            Ok(Some(line)) => output += &line,
            Ok(None) => break,
            Err(error) if error.is::<Cancelled>() => (deadline.allowed, deadline.cancel) = (Duration::ZERO, None),
            Err(error) => return Err(error),
        }
    }
    let errors = process.recent_errors()?;
    Ok(Finished { ending: process.finish()?, output, errors })
}

/// As [`wait`], answering requests and calling `may_go_on` all the while.
/// Another thread watches the process, so that its limits hold during practice.
pub fn wait_and_serve(
    process: Process,
    allowed: Duration,
    mailbox: &mut Mailbox,
    mut may_go_on: impl FnMut() -> bool,
    mut answer: impl FnMut(&str) -> Response,
) -> Result<Finished> {
    let stop = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let watcher = scope.spawn(|| wait(process, allowed, Some(&stop)));
        while !watcher.is_finished() {
            stop.store(!may_go_on(), Ordering::Relaxed);
            match mailbox.serve(&mut answer) {
                Ok(true) => {}
                Ok(false) => std::thread::sleep(POLL_INTERVAL),
                // The run is being paid for, and may still end well.
                Err(error) => {
                    tracing::warn!("cannot answer the agent: {error:#}");
                    let _ = mailbox.close();
                    break;
                }
            }
        }
        watcher.join().map_err(|_| anyhow!("the thread that watched the agent failed"))?
    })
}
