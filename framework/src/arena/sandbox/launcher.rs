//! Starts a supervisor's commands, confined as they ask.
//!
//! The kernel compiles a system call filter whenever one is installed, but a child inherits one for nothing. So each
//! filter is installed once, on a thread that only starts shells. Landlock is left to each child: a command may signal
//! and inspect whatever shares its rules.

use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, mpsc};
use std::{io, thread};

use anyhow::{Context, Result};
use rustix::process::Pid;

use super::broker::Broker;
use super::filter::Filter;
use super::protocol::Launch;
use super::rules::Rulesets;
use super::shell::Shell;

const CANNOT_START: &str = "cannot start /bin/sh";

#[derive(Default)]
pub struct Launcher {
    threads: Vec<FilteredThread>,
    rulesets: Rulesets,
}

struct FilteredThread {
    filter: Filter,
    /// Where the brokered calls of its commands arrive. They run one at a time.
    listener: Option<OwnedFd>,
    shells: mpsc::Sender<Shell>,
    started: mpsc::Receiver<io::Result<Pid>>,
}

impl Launcher {
    pub fn start<'a>(
        &'a mut self,
        launch: &'a Launch,
        streams: &Arc<[OwnedFd; 3]>,
    ) -> Result<(Pid, Option<Broker<'a>>)> {
        let Some(confinement) = &launch.confinement else {
            return Ok((Shell::new(launch, streams, None)?.start().context(CANNOT_START)?, None));
        };
        let shell = Shell::new(launch, streams, Some(self.rulesets.for_command(confinement)?))?;
        let thread = self.thread_with(Filter { abi: confinement.abi, network: confinement.network })?;
        thread.shells.send(shell).context(CANNOT_START)?;
        let shell = thread.started.recv()?.context(CANNOT_START)?;
        Ok((shell, thread.listener.as_ref().map(|listener| Broker::new(listener.as_fd(), &confinement.write))))
    }

    fn thread_with(&mut self, filter: Filter) -> Result<&FilteredThread> {
        let index = self.threads.iter().position(|thread| thread.filter == filter).unwrap_or(self.threads.len());
        if index == self.threads.len() {
            self.threads.push(FilteredThread::spawn(filter).context("cannot filter system calls")?);
        }
        Ok(&self.threads[index])
    }
}

impl FilteredThread {
    fn spawn(filter: Filter) -> Result<Self> {
        let (shells, orders) = mpsc::channel::<Shell>();
        let ((report_filter, installed), (report_start, started)) = (mpsc::channel(), mpsc::channel());
        thread::Builder::new().spawn(move || {
            let listener = filter.install();
            let is_filtered = listener.is_ok();
            if report_filter.send(listener).is_ok() && is_filtered {
                // `map` drops each shell, and so its hold on the streams, before its start is reported.
                let _ = orders.into_iter().map(|shell| shell.start()).try_for_each(|shell| report_start.send(shell));
            }
        })?;
        Ok(Self { filter, listener: installed.recv()??, shells, started })
    }
}
