//! Comes up with a candidate in one of the four modes, and sees it through its checks.

mod constants;
mod json;
mod tool_use;
mod tune;

use anyhow::{Context, Result};

use super::bot::{Bot, tunable_constants};
use super::candidate::{Vetted, starting_point};
use super::dialogue::{Dialogue, Unusable};
use super::prompt;
use super::steps::{Next, Steps};
use crate::arena::Checkout;
use crate::edit::Workspace;
use crate::knowledge::{Mode, Outcome, recall};
use crate::model::Message;
use crate::store::Attempt;
use crate::text;

pub use self::tool_use::MAX_RESULT_BYTES;
pub use self::tune::MOST_NEARNESS;

/// How often a model is asked for one JSON reply.
const TRIES: u32 = 2;
const REMEMBERED_GAMES: u32 = 50;
const REMEMBERED_ATTEMPTS: u32 = 12;
const MAX_SUMMARY_BYTES: usize = 1500;

/// A mode's account of what it staged in the workspace, which may be nothing.
type Proposal = Result<String, Unusable>;

impl<'a> Steps<'a> {
    pub(super) fn propose(&self, attempt: &mut Attempt) -> Result<Next> {
        let parent = self.parent_checkout(attempt)?;
        let mut bot = Bot::load(&self.project.repo, self.game, starting_point(attempt)?)?;
        if attempt.record.mode != Mode::Tune {
            return self.propose_with_model(attempt, &mut bot, &parent);
        }
        let summary = self.tune(attempt, &mut bot.workspace, &parent)?;
        self.summarise(attempt, &summary);
        Ok(self.vet(attempt, &bot.workspace, &parent)?.into_next())
    }

    fn propose_with_model(&self, attempt: &mut Attempt, bot: &mut Bot, parent: &Checkout) -> Result<Next> {
        let mut dialogue = self.open_dialogue(attempt, bot)?;
        let workspace = &mut bot.workspace;
        let summary = match converse(&mut dialogue, attempt, workspace, tool_use::ROUNDS)? {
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
        self.summarise(attempt, &summary);
        let failure = match self.vet(attempt, workspace, parent)? {
            Vetted::Failed(failure) => failure,
            other => return Ok(other.into_next()),
        };

        tracing::info!("{failure}; asking the model to mend it");
        let broken = workspace.changes();
        dialogue.say(Message::User(prompt::mend_request(&self.project.redactor.text(&failure.with_output()))));
        match converse(&mut dialogue, attempt, workspace, tool_use::MENDING_ROUNDS)? {
            Ok(mend) if workspace.changes() != broken && !workspace.changes().is_empty() => {
                self.summarise(attempt, &format!("{}. After a failed check: {mend}", summary.trim_end_matches('.')));
                Ok(self.vet(attempt, workspace, parent)?.into_next())
            }
            _ => Ok(Next::End(Outcome::Rejected, format!("{failure}, and the model did not mend it"))),
        }
    }

    fn open_dialogue(&self, attempt: &mut Attempt, bot: &Bot) -> Result<Dialogue<'_, 'a>> {
        let (store, game, game_id) = (&self.project.store, self.game, &attempt.record.game_id);
        let model = self
            .project
            .settings
            .model
            .as_ref()
            .context("the [model] was removed while this attempt was in progress")?;
        let mut attempts = store.history(Some(&game.name), REMEMBERED_ATTEMPTS)?;
        attempts.retain(|record| !record.dry_run && !record.kind.is_for_base());
        let memory = recall(&store.recent_games(&game.name, REMEMBERED_GAMES)?, &attempts, game.prompt.memory_bytes);
        let learnings = store.learnings(&game.name, game_id)?.unwrap_or_default();
        let digest = self.digest_of(&store.dump(&game.name, game_id)?);

        let constants = if game.mode.writes_code() { Vec::new() } else { tunable_constants(&bot.workspace)? };
        let form = match game.mode {
            Mode::ToolUse => tool_use::form(&bot.workspace),
            Mode::Json => json::form(&bot.workspace),
            Mode::Constants | Mode::Tune => constants::form(&constants),
        };
        let mut request = prompt::proposal_request(game, bot, &memory, &digest, &learnings, &constants);
        let mut purpose = "proposal".to_owned();
        if let Some(revision) = &attempt.progress.revision {
            request += &prompt::revision_request(&revision.summary, &revision.comments);
            purpose = format!("revision {}", attempt.progress.pull.revisions);
        }
        let system = prompt::proposal_system(game, game_id, bot);
        (attempt.record.model, attempt.record.mode) = (Some(model.name.clone()), game.mode);
        Dialogue::new(self, model, &purpose, system, request, form)
    }

    fn summarise(&self, attempt: &mut Attempt, summary: &str) {
        attempt.record.summary = text::one_line(&self.project.redactor.text(summary), MAX_SUMMARY_BYTES);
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

fn converse(
    dialogue: &mut Dialogue,
    attempt: &mut Attempt,
    workspace: &mut Workspace,
    tool_rounds: u32,
) -> Result<Proposal> {
    let proposal = match attempt.record.mode {
        Mode::ToolUse => tool_use::converse(dialogue, attempt, workspace, tool_rounds),
        Mode::Json => json::converse(dialogue, attempt, workspace),
        Mode::Constants | Mode::Tune => constants::converse(dialogue, attempt, workspace),
    };
    attempt.record.rounds =
        attempt.progress.spending.keys().filter(|reply| !reply.starts_with("analysis")).count() as u32;
    proposal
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
