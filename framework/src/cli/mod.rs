//! Arguments and printing, and nothing else.

mod arguments;
mod commands;
mod demo;
mod output;
mod progress;
mod records;
mod setup;
mod week;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use jiff::Timestamp;

use self::arguments::{Arguments, Command, RepositoryCommand};
use self::output::Output;
use crate::arena::{SUPERVISOR_ARGUMENT, supervise};
use crate::config::{Settings, UsageError};
use crate::evolution::Project;

/// Runs the `policy-manager` program with this process's arguments.
///
/// Call it first thing in `main`: the sandbox starts its supervisors by running the current program again.
pub fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|argument| argument == SUPERVISOR_ARGUMENT) {
        return supervise();
    }
    let arguments = Arguments::parse();
    progress::start();
    let result = run(arguments);
    progress::clear();
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error:#}");
            ExitCode::from(if error.is::<UsageError>() { 2 } else { 1 })
        }
    }
}

fn run(Arguments { repo, json, command }: Arguments) -> Result<()> {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().context("cannot start")?;
    let open = |folder: &std::path::Path| {
        let project = Project::open(folder, runtime.handle().clone(), now)?;
        progress::redact_with(project.redactor.clone());
        Ok(project)
    };
    let output = Output { json };
    match command {
        Command::Demo(demo) => demo::demo(demo, &open, &output),
        Command::Init(init) => setup::init(&repo, init, &open, &output),
        Command::Serve { listen } => {
            progress::keep_a_log();
            crate::server::serve(&open(&repo)?, listen)?;
            // The workers are still running, and would not survive the runtime being shut down under them.
            std::process::exit(0)
        }
        // A typo in the settings must not cost a live game its dump.
        Command::InRepository(command @ RepositoryCommand::Submit { .. }) => {
            let project = open(&repo).or_else(|error: anyhow::Error| {
                let project = Project::with_settings(&repo, Settings::defaults()?, runtime.handle().clone(), now)?;
                tracing::warn!("{error:#}");
                anyhow::Ok(project)
            });
            commands::run(&project?, command, &output)
        }
        Command::InRepository(command) => commands::run(&open(&repo)?, command, &output),
    }
}

/// `POLICY_MANAGER_NOW` holds a time, or the path of a file that does, to try out weeks without waiting for them.
fn now() -> Timestamp {
    let read = |setting: String| std::fs::read_to_string(&setting).unwrap_or(setting).trim().parse().ok();
    std::env::var("POLICY_MANAGER_NOW").ok().and_then(read).unwrap_or_else(Timestamp::now)
}

type Open<'a> = &'a dyn Fn(&std::path::Path) -> Result<Project>;
