//! `shell`: a model's own command, in the sandbox, on a copy of its edit.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::arguments::Arguments;
use super::{PAGE_BYTES, Toolbox, bad_call};
use crate::checkout::AgentCheckout;
use crate::edit::Workspace;
use crate::project::JobsTurn;
use crate::propose::PlayContext;
use crate::sandbox::{AgentGrants, Deadline, Ending, Process, Role};
use crate::text;

/// Unless the model asks for longer, so that a hang does not cost all its practice.
const USUAL_SECONDS: usize = 120;
const BACKGROUND_LOG: &str = "$SCRATCH/background.log";

#[derive(Serialize, Deserialize)]
struct Ran {
    answer: String,
    seconds: f64,
}

impl Toolbox<'_, '_> {
    pub(super) fn shell(&mut self, workspace: &Workspace, arguments: &Arguments) -> Result<String> {
        let command = arguments.text("command")?;
        let asked = arguments.optional_number("seconds")?.filter(|&seconds| seconds > 0).unwrap_or(USUAL_SECONDS);
        let allowed = Duration::from_secs(asked.min(self.practice.allowance.seconds_left() as usize) as u64);
        if command.contains('\0') {
            return Err(bad_call("Error: a command cannot hold a NUL character."));
        } else if arguments.flag("background")? {
            return self.shell_in_background(workspace, &command);
        } else if allowed.is_zero() {
            return Err(bad_call(
                "Error: no practice time is left. Leave the files as your best version, and finish. The next attempt has its own.",
            ));
        }
        let Ran { mut answer, seconds } =
            self.once("shell", |toolbox| toolbox.run_shell(workspace, &command, allowed))?;
        self.practice.allowance.charge(0, seconds);
        if self.practice.allowance.seconds_left() < 1.0 {
            answer += "\nThat was the last of your practice time.";
        }
        Ok(answer)
    }

    fn run_shell(&self, workspace: &Workspace, command: &str, allowed: Duration) -> Result<Ran> {
        let (PlayContext { project, log, .. }, asked) = (self.context, Instant::now());
        let (copy, mut process) = self.start_shell(workspace, command, Role::Build)?;
        log.reporter.step("running the model's command");
        let deadline =
            Deadline { started: Instant::now(), allowed: allowed.min(project.time_limit.left()), cancel: None };
        let mut output = String::new();
        while let Some(line) = process.next_line(&deadline)? {
            output += &line;
        }
        let mut answer = text::printable(&text::ends(&project.redactor.text(&output), PAGE_BYTES));
        match process.finish()? {
            Ending::Exited(0) if answer.is_empty() => answer += "It printed nothing.",
            Ending::Exited(0) => {}
            Ending::TimedOut(limit) if limit < allowed => project.time_limit.check()?,
            ending => answer += &format!("\nThe command {ending}."),
        }
        answer.extend(copy.limit_scratch()?.map(|words| format!("\n{words}")));
        Ok(Ran { answer, seconds: asked.elapsed().as_secs_f64() })
    }

    /// A resumed attempt does not start it again, since it might overwrite what later commands wrote.
    fn shell_in_background(&mut self, workspace: &Workspace, command: &str) -> Result<String> {
        let PlayContext { project, game, .. } = self.context;
        let (command, jobs) = (format!("exec >\"{BACKGROUND_LOG}\" 2>&1\n{command}"), &project.host.background_jobs);
        self.once("background", |toolbox| {
            jobs.end(&game.name);
            let (copy, process) = toolbox.start_shell(workspace, &command, Role::Background)?;
            let claim = project.host.idle_cores.claim(&game.name);
            jobs.adopt(&game.name, process, move || drop((claim, copy.limit_scratch())))
        })?;
        Ok(format!("Started. Its output goes to {BACKGROUND_LOG}."))
    }

    pub fn wake_background_job(&self) -> JobsTurn {
        self.context.project.host.background_jobs.give_turn(&self.context.game.name)
    }

    fn start_shell(&self, workspace: &Workspace, command: &str, role: Role) -> Result<(AgentCheckout, Process)> {
        let PlayContext { project, bench, parent, .. } = self.context;
        project.time_limit.check()?;
        let builder = &bench.arena()?.builder;
        let copy = builder.lend(&self.practice.snapshot(workspace)?, &*bench.parent(parent)?)?;

        // A file takes a command of any length, which an argument does not.
        let script = copy.spare_folder.join("command.sh");
        fs::write(&script, command)?;
        let variables = [copy.scratch_variable()].into();
        let grants =
            AgentGrants { programs: &copy.spare_folder, writable: &[&copy.scratch], variables, network: false };
        let command = format!("sh {} 2>&1", text::shell_quote(&script.to_string_lossy()));
        let sandbox = builder.sandbox.for_agent(grants);
        let mut process = sandbox.start(&builder.supervisors, &command, &copy.checkout.path, role, None)?;
        process.close_input();
        Ok((copy, process))
    }
}
