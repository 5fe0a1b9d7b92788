//! Runs one command that prepares a checkout, and says how it failed.

use std::fmt;
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Builder, Checkout};
use crate::sandbox::{Deadline, Ending, Role, Sandbox};
use crate::text;

#[derive(Clone, Copy)]
pub(super) enum Step {
    Setup,
    Build,
    Check,
}

/// A command that did not succeed, which is the fault of the code that it ran.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
pub struct StepFailure {
    /// Such as "the check `make test` exited with code 1".
    pub what: String,
    pub output: String,
    pub hint: Option<String>,
}

impl StepFailure {
    pub fn new(what: String, command: &str, output: &str, checkout: &Path, sandbox: &Sandbox) -> Self {
        // A model knows the files by their paths from the repository root.
        let shown = output.replace(&format!("{}/", checkout.display()), "");
        let [what, shown] =
            [what, shown].map(|words| sandbox.redactor.as_ref().map(|it| it.text(&words)).unwrap_or(words));
        Self { what, output: shown, hint: sandbox.hint(command, output, checkout) }
    }

    /// Several lines, for a model or a person who will mend it.
    pub fn with_output(&self) -> String {
        let hint = self.hint.as_ref().map(|hint| format!("\nHint: {hint}")).unwrap_or_default();
        format!("{}:\n{}{hint}", self.what, text::ends(self.output.trim(), 4000))
    }
}

impl fmt::Display for StepFailure {
    /// One line, with the line of output that most likely says why.
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let lines = || self.output.lines().map(str::trim).filter(|line| !line.is_empty());
        let telling = lines()
            .find(|line| line.starts_with("error"))
            .or(lines().rfind(|line| line.contains("Error")))
            .or(lines().next_back());
        write!(formatter, "{}", self.what)?;
        telling.map_or(Ok(()), |line| write!(formatter, ": {}", text::one_line(line, 200)))?;
        self.hint.as_ref().map_or(Ok(()), |hint| write!(formatter, " (hint: {})", text::one_line(hint, 300)))
    }
}

impl Builder<'_> {
    /// Runs one command in `checkout`, and returns its seconds. If it fails, the error is a [`StepFailure`].
    pub(super) fn run(&self, step: Step, command: &str, checkout: &mut Checkout) -> Result<f64> {
        let (name, role, timeout_key, allowed) = match step {
            Step::Setup => ("setup", Role::Setup, "build_timeout", self.game.build_timeout),
            Step::Build => ("build", Role::Build, "build_timeout", self.game.build_timeout),
            Step::Check => ("check", Role::Build, "check_timeout", self.game.check_timeout),
        };
        let _turn = self.queue.as_ref().map(|(queue, at_once)| queue.wait(*at_once));
        let deadline = Deadline { started: Instant::now(), allowed, cancel: None };
        let mut process = self.sandbox.start(&self.supervisors, command, &checkout.path, role, None)?;
        process.close_input();
        while process.next_line(&deadline)?.is_some() {}
        let (ending, output) = (process.finish()?, process.recent_output());
        let (passed, seconds) = (ending == Ending::Exited(0), deadline.started.elapsed().as_secs_f64());
        self.reporter.beat();
        // A long search builds thousands of variants, and only those that fail have anything to say.
        if !passed || !checkout.snapshot.is_variant() {
            let tree = &checkout.snapshot.id;
            let mut event = json!({"command": command, "tree": tree, "passed": passed, "ending": ending.to_string()});
            (event["seconds"], event["output"]) = (json!(seconds), json!(output));
            self.trace.record(name, event);
        }
        if passed {
            return Ok(seconds);
        }
        let note = if matches!(ending, Ending::TimedOut(_)) { format!(" (`{timeout_key}`)") } else { String::new() };
        let what = format!("the {name} `{command}` {ending}{note}");
        let mut failure = StepFailure::new(what, command, &output, &checkout.path, &self.sandbox);
        checkout.explain_step(command, &mut failure);
        // What it left is of no use, and may fill the disk for whatever is built next.
        let leftovers = checkout.sync(&self.objects)?.extras;
        checkout.remove(&leftovers)?;
        Err(failure.into())
    }
}
