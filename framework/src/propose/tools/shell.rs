//! `shell`: a model's own command, in the sandbox, on a copy of its edit.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{PAGE_BYTES, Toolbox, bad_call};
use crate::edit::Workspace;
use crate::propose::PlayContext;
use crate::sandbox::{AgentGrants, Deadline, Ending, Role};
use crate::text;

#[derive(Serialize, Deserialize)]
struct Ran {
    answer: String,
    seconds: f64,
}

impl Toolbox<'_, '_> {
    pub(super) fn shell(&mut self, workspace: &Workspace, command: &str) -> Result<String> {
        let allowed =
            Duration::from_secs_f64(self.practice.allowance.seconds_left()).min(self.context.game.check_timeout);
        if allowed < Duration::from_secs(1) {
            return Err(bad_call("Error: no practice time is left. Leave the files as your best version, and finish."));
        } else if command.contains('\0') {
            return Err(bad_call("Error: a command cannot hold a NUL character."));
        }
        let allowed = Duration::from_secs(allowed.as_secs());
        let Ran { answer, seconds } = self.once("shell", |toolbox| toolbox.run_shell(workspace, command, allowed))?;
        self.practice.allowance.charge(0, seconds);
        Ok(answer)
    }

    fn run_shell(&self, workspace: &Workspace, command: &str, allowed: Duration) -> Result<Ran> {
        let PlayContext { project, bench, log, parent, .. } = self.context;
        project.time_limit.check()?;
        let (builder, asked) = (&bench.arena()?.builder, Instant::now());
        let copy = builder.lend(&self.practice.snapshot(workspace)?, &*bench.parent(parent)?)?;

        // A file takes a command of any length, which an argument does not.
        let script = copy.spare_folder.join("command.sh");
        fs::write(&script, command)?;
        let variables = [copy.scratch_variable()].into();
        let grants =
            AgentGrants { programs: &copy.spare_folder, writable: &[&copy.scratch], variables, network: false };
        let command = format!("sh {} 2>&1", text::shell_quote(&script.to_string_lossy()));
        log.reporter.step("running the model's command");
        let deadline = Deadline { started: Instant::now(), allowed, cancel: None };
        let sandbox = builder.sandbox.for_agent(grants);
        let mut process = sandbox.start(&builder.supervisors, &command, &copy.checkout.path, Role::Build, None)?;
        process.close_input();
        let mut output = String::new();
        while let Some(line) = process.next_line(&deadline)? {
            output += &line;
        }
        let mut answer = text::printable(&text::ends(&project.redactor.text(&output), PAGE_BYTES));
        match process.finish()? {
            Ending::Exited(0) if answer.is_empty() => answer += "It printed nothing.",
            Ending::Exited(0) => {}
            ending => answer += &format!("\nThe command {ending}."),
        }
        answer.extend(copy.limit_scratch()?.map(|words| format!("\n{words}")));
        Ok(Ran { answer, seconds: asked.elapsed().as_secs_f64() })
    }
}
