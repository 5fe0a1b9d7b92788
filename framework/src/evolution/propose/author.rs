//! One model working on one candidate: its first draft, and its one chance to mend it.

use anyhow::Result;

use super::{Proposal, constants, json, tool_use};
use crate::checkout::StepFailure;
use crate::config::ModelConfig;
use crate::domain::{Mode, Record};
use crate::edit::Workspace;
use crate::evolution::bot::{Bot, tunable_constants};
use crate::evolution::dialogue::Dialogue;
use crate::evolution::prompt::{self, Evidence};
use crate::evolution::steps::Steps;
use crate::lessons::{REMEMBERED_GAMES, recall};
use crate::model::Message;
use crate::store::Attempt;

/// What every author in a cycle is told.
pub struct Brief<'b> {
    pub bot: &'b Bot,
    system: String,
    evidence: Evidence,
}

impl<'b> Brief<'b> {
    pub fn gather(steps: &Steps, attempt: &Attempt, bot: &'b Bot, recent: &[Record]) -> Result<Self> {
        let (store, game, game_id) = (&steps.project.store, steps.game, &attempt.record.game_id);
        let games = store.recent_games(&game.name, REMEMBERED_GAMES)?;
        let learnings = match games.iter().find(|past| past.game_id == *game_id) {
            Some(past) => past.learnings.clone(),
            None => store.learnings(&game.name, game_id)?.unwrap_or_default(),
        };
        let evidence = Evidence {
            memory: recall(&games, recent, game.prompt.memory_bytes),
            digest: steps.digest(&attempt.record, None)?.to_owned(),
            learnings,
        };
        Ok(Self { bot, system: prompt::proposal_system(game, game_id, bot), evidence })
    }
}

pub struct Author<'s, 'a> {
    steps: &'s Steps<'a>,
    dialogue: Dialogue<'s, 'a>,
}

impl<'s, 'a> Author<'s, 'a> {
    pub fn new(
        steps: &'s Steps<'a>,
        model: &ModelConfig,
        purpose: &str,
        brief: &Brief,
        workspace: &Workspace,
        postscript: &str,
    ) -> Result<Self> {
        let game = steps.game;
        let constants = if game.mode.writes_code() { Vec::new() } else { tunable_constants(workspace)? };
        let form = match game.mode {
            Mode::ToolUse => tool_use::form(workspace),
            Mode::Json => json::form(workspace),
            Mode::Constants | Mode::Tune => constants::form(&constants),
        };
        let mut request = prompt::proposal_request(game, brief.bot, workspace, &brief.evidence, &constants);
        request.rest += postscript;
        Ok(Self { steps, dialogue: Dialogue::new(steps, model, purpose, brief.system.clone(), request, form)? })
    }

    pub fn draft(&mut self, attempt: &mut Attempt, workspace: &mut Workspace) -> Result<Proposal> {
        self.converse(attempt, workspace, tool_use::ROUNDS)
    }

    /// The new summary, if the model changed something in answer to the failure.
    pub fn mend(
        &mut self,
        attempt: &mut Attempt,
        workspace: &mut Workspace,
        summary: &str,
        failure: &StepFailure,
    ) -> Result<Option<String>> {
        tracing::info!("{failure}; asking the model to mend it");
        let broken = workspace.changes();
        self.dialogue
            .say(Message::User(prompt::mend_request(&self.steps.project.redactor.text(&failure.with_output()))));
        let mend = self.converse(attempt, workspace, tool_use::MENDING_ROUNDS)?.ok();
        let mend = mend.filter(|_| workspace.changes() != broken && !workspace.changes().is_empty());
        Ok(mend.map(|mend| format!("{}. After a failed check: {mend}", summary.trim_end_matches('.'))))
    }

    fn converse(&mut self, attempt: &mut Attempt, workspace: &mut Workspace, tool_rounds: u32) -> Result<Proposal> {
        let proposal = match self.steps.game.mode {
            Mode::ToolUse => tool_use::converse(&mut self.dialogue, attempt, workspace, tool_rounds),
            Mode::Json => json::converse(&mut self.dialogue, attempt, workspace),
            Mode::Constants | Mode::Tune => constants::converse(&mut self.dialogue, attempt, workspace),
        };
        attempt.record.rounds =
            attempt.progress.spending.keys().filter(|reply| !reply.starts_with("analysis")).count() as u32;
        proposal
    }
}
