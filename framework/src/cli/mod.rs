//! Arguments and printing, and nothing else.

mod arguments;
mod backup;
mod commands;
mod constants;
mod demo;
mod live;
mod matches;
mod notes;
mod notify;
mod output;
mod progress;
mod records;
mod setup;
mod skill;
mod weeks;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser};
use jiff::Timestamp;

use self::arguments::{Arguments, Command, ConfigFile, LogFormat, RepositoryCommand};
use self::output::Output;
use self::progress::{Console, Style};
use crate::config::{GAME_SCHEMA, SETTINGS_SCHEMA, Settings, cores};
use crate::domain::{Failpoint, Fault};
use crate::project::{Host, Project};
use crate::repo::{Repo, limit_cache};
use crate::{runner, sandbox};

/// Runs the `policy-manager` program with this process's arguments.
///
/// Call it first thing in `main`: the sandbox starts its supervisors by running the current program again.
pub fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|role| role == sandbox::SUPERVISOR_ARGUMENT) {
        return sandbox::supervise();
    }
    let arguments = Arguments::parse();
    let console = Console::start(match arguments.command {
        _ if arguments.log_format == LogFormat::Json => Style::Json,
        Command::Serve { .. } => Style::Daemon,
        _ => Style::Command,
    });
    limit_cache();
    let result = run(arguments, &console);
    console.clear();
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error:#}");
            ExitCode::from(if Fault::is_usage(&error) { 2 } else { 1 })
        }
    }
}

fn run(Arguments { repo, json, command, .. }: Arguments, console: &Console) -> Result<()> {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().context("cannot start")?;
    let failpoint = std::env::var("POLICY_MANAGER_FAIL_AT_CALL").ok().and_then(|number| number.parse().ok());
    let host = Host::new(
        runtime.handle().clone(),
        now,
        console.redactor(),
        failpoint.map(Failpoint::at_call).unwrap_or_default(),
    );
    let open = |folder: &std::path::Path| Project::open(folder, &host);
    let output = Output { json, console };
    match command {
        Command::Demo(demo) => demo::demo(demo, &open, &output),
        Command::Init(init) => setup::init(&repo, init, &open, &output),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "policy-manager", &mut script);
            // For bash, clap_complete 4.6 spells a name with a hyphen in two ways, and then completes nothing after a subcommand.
            Output { json: false, console }
                .words(&String::from_utf8_lossy(&script).replace("policy__subcmd__manager", "policy__manager"))
        }
        Command::Schema { file } => Output { json: false, console }.words(match file {
            ConfigFile::Game => GAME_SCHEMA.trim_end(),
            ConfigFile::Settings => SETTINGS_SCHEMA.trim_end(),
        }),
        Command::Worker { jobs, work_dir, delete_copy } => {
            // A site's `srun` may have made no copy.
            let _ = delete_copy.map(std::fs::remove_file);
            runner::work(jobs.map_or_else(cores, usize::from), work_dir.as_deref())
        }
        Command::Skill { install: false } => Output { json: false, console }.words(skill::SKILL),
        Command::Skill { install: true } => skill::install(&output),
        Command::Restore { dir } => {
            let branches = backup::restore(&Repo::discover(&repo)?, &dir)?;
            let words = format!("Restored runs/, and {} of the service's branches that were missing", branches.len());
            output.result(&serde_json::json!({"branches": branches}), words)
        }
        Command::Serve { listen, read_only } => {
            crate::server::serve(&open(&repo)?, listen, read_only)?;
            // The workers are still running, and would not survive the runtime being shut down under them.
            std::process::exit(0)
        }
        // A typo in the settings must not cost a live game its dump.
        Command::InRepository(command @ RepositoryCommand::Submit { .. }) => {
            let project = open(&repo).or_else(|error: anyhow::Error| {
                let project = Project::with_settings(&repo, Settings::defaults()?, &host)?;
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
