//! Comes up with a candidate, and sees it through its checks.

mod author;
mod combine;
mod constants;
mod effort;
mod json;
mod population;
mod space;
mod tool_use;
mod tune;

use anyhow::{Context, Result};

use self::author::{Author, Brief};

use super::candidate::{Vetted, starting_point};
use super::dialogue::Unusable;
use super::prompt;
use super::steps::{Next, Steps};
use crate::checkout::Checkout;
use crate::domain::{Mode, Outcome};
use crate::edit::Workspace;
use crate::store::{Attempt, Stage};
use crate::text;

pub use self::tool_use::MAX_RESULT_BYTES;
pub use self::tune::most_games as most_tuning_games;

/// How often a model is asked for one JSON reply.
const TRIES: u32 = 2;
const REMEMBERED_ATTEMPTS: u32 = 12;
const MAX_SUMMARY_BYTES: usize = 1500;

/// A mode's account of what it staged in the workspace, which may be nothing.
type Proposal = Result<String, Unusable>;

impl Steps<'_> {
    pub(super) fn propose(&self, attempt: &mut Attempt) -> Result<Next> {
        let parent = self.parent_checkout(attempt)?;
        let bot = self.bot(starting_point(attempt)?)?;
        let mut workspace = bot.workspace.clone();
        if attempt.record.mode == Mode::Tune {
            let summary = self.tune(attempt, &mut workspace, &parent)?;
            return Ok(self.put_forward(attempt, &summary, &workspace, &parent)?.into_next());
        }
        let mut recent = self.project.store.history(Some(&self.game.name), REMEMBERED_ATTEMPTS)?;
        recent.retain(|record| !record.dry_run && !record.kind.is_for_base());
        let is_new = attempt.progress.revision.is_none();
        if is_new && let Some(summary) = self.combine(attempt, &recent, &mut workspace) {
            return Ok(self.put_forward(attempt, &summary, &workspace, &parent)?.into_next());
        }
        attempt.record.mode = self.game.mode;
        let brief = Brief::gather(self, attempt, &bot, &recent)?;
        let next = if is_new && self.game.races() {
            match self.evolve_population(attempt, &brief, &parent)? {
                Ok(finalist) => {
                    workspace = finalist.workspace;
                    self.put_forward(attempt, &finalist.summary, &workspace, &parent)?.into_next()
                }
                Err(Unusable(why)) => {
                    return Ok(Next::End(Outcome::Rejected, format!("no candidate could be raced; the last: {why}")));
                }
            }
        } else {
            self.propose_one(attempt, &brief, &mut workspace, &parent)?
        };
        if matches!(next, Next::Go(Stage::Trial))
            && let Some(tuned) = self.tune_new_constants(attempt, &bot.workspace, &mut workspace, &parent)?
        {
            let summary = format!(
                "{}. {tuned}",
                text::head(attempt.record.summary.trim_end_matches('.'), MAX_SUMMARY_BYTES - 300)
            );
            return Ok(self.put_forward(attempt, &summary, &workspace, &parent)?.into_next());
        }
        Ok(next)
    }

    fn propose_one(
        &self,
        attempt: &mut Attempt,
        brief: &Brief,
        workspace: &mut Workspace,
        parent: &Checkout,
    ) -> Result<Next> {
        let model = self
            .project
            .settings
            .model
            .as_ref()
            .context("the [model] was removed while this attempt was in progress")?;
        attempt.record.model = Some(model.name.clone());
        let (purpose, postscript) = match &attempt.progress.revision {
            Some(revision) => (
                format!("revision {}", attempt.progress.pull.revisions),
                prompt::revision_request(&revision.summary, &revision.comments),
            ),
            None => ("proposal".to_owned(), String::new()),
        };
        let mut author = Author::new(self, model, &purpose, brief, workspace, &postscript)?;
        let summary = match author.draft(attempt, workspace)? {
            Ok(summary) => summary,
            Err(Unusable(why)) => {
                return Ok(Next::End(Outcome::Rejected, format!("the model gave no usable edit: {why}")));
            }
        };
        let summary = match &attempt.progress.revision {
            Some(_) if workspace.changes().is_empty() => {
                return Ok(Next::End(
                    Outcome::Rejected,
                    format!("changes were requested, and the model made none: {}", text::one_line(&summary, 300)),
                ));
            }
            Some(revision) => {
                format!(
                    "{}. Revised after review: {summary}",
                    text::head(revision.summary.trim_end_matches('.'), MAX_SUMMARY_BYTES / 2)
                )
            }
            None => summary,
        };

        let failure = match self.put_forward(attempt, &summary, workspace, parent)? {
            Vetted::Failed(failure) => failure,
            other => return Ok(other.into_next()),
        };
        Ok(match author.mend(attempt, workspace, &summary, &failure)? {
            Some(summary) => self.put_forward(attempt, &summary, workspace, parent)?.into_next(),
            None => Next::End(Outcome::Rejected, format!("{failure}, and the model did not mend it")),
        })
    }

    fn put_forward(
        &self,
        attempt: &mut Attempt,
        summary: &str,
        workspace: &Workspace,
        parent: &Checkout,
    ) -> Result<Vetted> {
        attempt.record.summary = text::one_line(&self.project.redactor.text(summary), MAX_SUMMARY_BYTES);
        self.vet(attempt, workspace, parent)
    }
}

/// The most requests that a proposal can take, mending included.
pub fn most_requests(mode: Mode) -> u32 {
    match mode {
        Mode::ToolUse => tool_use::ROUNDS + tool_use::MENDING_ROUNDS,
        Mode::Json | Mode::Constants => 2 * TRIES,
        Mode::Tune => 0,
    }
}

/// The schema of an object in which every property is required, as providers' strict modes demand.
fn object_schema(properties: serde_json::Value) -> serde_json::Value {
    let required: Vec<_> = properties.as_object().into_iter().flat_map(|fields| fields.keys().cloned()).collect();
    serde_json::json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

fn edit_properties(workspace: &Workspace) -> serde_json::Value {
    let text = serde_json::json!({"type": "string"});
    serde_json::json!({"path": {"type": "string", "enum": workspace.paths()}, "old_str": text, "new_str": text})
}
