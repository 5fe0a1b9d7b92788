//! Makes a snapshot ready to play: its files, its build and its checks.

use std::fmt;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::checkout::Leftovers;
use super::parallel::BUILDS;
use super::sandbox::{Deadline, Ending, Role, Sandbox};
use super::{Arena, Checkout};
use crate::config::cores;
use crate::repo::Snapshot;
use crate::text;

/// A command that did not succeed, which is the fault of the code that it ran.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StepFailure {
    /// Such as "the check `make test` exited with code 1".
    pub what: String,
    pub output: String,
    pub hint: Option<String>,
}

impl StepFailure {
    pub(super) fn new(what: String, command: &str, output: &str, checkout: &Path, sandbox: &Sandbox) -> Self {
        // A model knows the files by their paths from the repository root.
        let shown = output.replace(&format!("{}/", checkout.display()), "");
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

impl Arena<'_> {
    /// A built checkout of `snapshot`. Its `cache` starts as a copy of `parent`'s, never of another candidate's.
    pub fn build(&self, snapshot: &Snapshot, parent: Option<&Checkout>) -> Result<Result<Checkout, StepFailure>> {
        let setup = self.setup.as_ref();
        let recipe = (&snapshot.id, &self.game.build, setup.map(|setup| &setup.folder), self.sandbox.checkout_links());
        let recipe = text::fingerprint(&serde_json::to_vec(&recipe)?);
        let mut checkout = Checkout::take(&self.pool, snapshot, &recipe)?;
        // Whatever cleans old files out of /tmp takes sources along with products, so intact sources vouch for both.
        if checkout.built() == Some(&recipe) && checkout.sync(&self.objects, Leftovers::Keep)?.files_written == 0 {
            return Ok(Ok(checkout));
        }
        checkout.mark(None, None)?;
        checkout.sync(&self.objects, Leftovers::Remove)?;
        let setup_tree = setup.map(|setup| setup.folder.join("tree"));
        if let Some(source) =
            parent.map(|parent| &parent.path).or(setup_tree.as_ref()).filter(|_| !self.game.cache.is_empty())
        {
            self.game.cache.iter().try_for_each(|inside| checkout.copy_from(source, inside))?;
            checkout.date_like(parent)?;
        }
        self.sandbox.checkout_links().iter().try_for_each(|(inside, target)| checkout.link(inside, target))?;
        if let Some((setup, tree)) = setup.zip(setup_tree) {
            setup.products.iter().try_for_each(|inside| checkout.link(inside, &tree.join(inside)))?;
        }
        if let Some(command) = &self.game.build {
            // A search builds hundreds of variants, and has its own progress to show.
            if parent.is_none() {
                tracing::info!(target: "progress", "building");
            }
            if let Err(failure) =
                self.run_step("build", command, &mut checkout, Role::Build, self.game.build_timeout)?
            {
                return Ok(Err(failure));
            }
            checkout.sync(&self.objects, Leftovers::Keep)?;
        }
        checkout.mark(Some(recipe), None)?;
        Ok(Ok(checkout))
    }

    /// A checkout of `snapshot` that is built and has passed every check.
    pub fn build_and_check(
        &self,
        snapshot: &Snapshot,
        parent: Option<&Checkout>,
    ) -> Result<Result<Checkout, StepFailure>> {
        let mut checkout = match self.build(snapshot, parent)? {
            Ok(checkout) => checkout,
            failed => return Ok(failed),
        };
        let checks = text::fingerprint(
            format!("{:?}", (&self.game.checks, &self.game.sandbox, self.sandbox.is_confined())).as_bytes(),
        );
        if self.game.checks.is_empty() || checkout.checked() == Some(&checks) {
            return Ok(Ok(checkout));
        }
        let built = checkout.built().map(str::to_owned);
        checkout.mark(None, None)?;
        for command in &self.game.checks {
            tracing::info!(target: "progress", "checking: {command}");
            if let Err(failure) =
                self.run_step("check", command, &mut checkout, Role::Build, self.game.check_timeout)?
            {
                return Ok(Err(failure));
            }
        }
        // Edited code ran with the right to write here. What is measured must be what would land.
        checkout.sync(&self.objects, Leftovers::Keep)?;
        checkout.mark(built, Some(checks))?;
        Ok(Ok(checkout))
    }

    pub(super) fn run_step(
        &self,
        step: &str,
        command: &str,
        checkout: &mut Checkout,
        role: Role,
        allowed: Duration,
    ) -> Result<Result<(), StepFailure>> {
        let _turn = self.cluster.as_ref().map(|_| BUILDS.wait(cores()));
        let deadline = Deadline { started: Instant::now(), allowed, cancel: None };
        let mut process = self.sandbox.start(command, &checkout.path, role, None)?;
        process.close_input();
        let mut wait = || {
            while process.next_line(&deadline)?.is_some() {}
            process.finish()
        };
        let ending = wait();
        if process.may_have_linked {
            checkout.distrust();
        }
        let (ending, output) = (ending?, process.recent_output());
        let (passed, seconds) = (ending == Ending::Exited(0), deadline.started.elapsed().as_secs_f64());
        let tree = &checkout.snapshot.id;
        tracing::info!(target: "pulse", game = self.game.name);
        // A long search builds thousands of variants, and only those that fail have anything to say.
        if !passed || !checkout.snapshot.is_variant() {
            let mut event = json!({"command": command, "tree": tree, "passed": passed, "ending": ending.to_string()});
            (event["seconds"], event["output"]) = (json!(seconds), json!(output));
            self.trace.record(step, event);
        }
        if passed {
            return Ok(Ok(()));
        }
        let key = if step == "check" { "check_timeout" } else { "build_timeout" };
        let note = if matches!(ending, Ending::TimedOut(_)) { format!(" (`{key}`)") } else { String::new() };
        Ok(Err(StepFailure::new(
            format!("the {step} `{command}` {ending}{note}"),
            command,
            &output,
            &checkout.path,
            &self.sandbox,
        )))
    }
}
