//! One model working on one candidate: its first draft, and its one chance to mend it.

use anyhow::Result;

use super::dialogue::{Dialogue, Unusable};
use super::digest::digest_of;
use super::prompt::{self, Evidence};
use super::{Assignment, ChangeSet, Proposal, constants, json, tool_use};
use crate::bots::{Bot, tunable_constants};
use crate::checkout::StepFailure;
use crate::config::ModelConfig;
use crate::domain::{Mode, Notes, Record};
use crate::edit::Workspace;
use crate::lessons::{REMEMBERED_GAMES, recall};
use crate::model::Message;
use crate::text::Redactor;

/// What every author in a cycle is told.
pub struct Brief<'b> {
    pub bot: &'b Bot,
    system: String,
    evidence: Evidence,
}

impl<'b> Brief<'b> {
    pub fn gather(
        &Assignment { project, game, plan, .. }: &Assignment,
        bot: &'b Bot,
        recent: &[Record],
    ) -> Result<Self> {
        let (store, game_id) = (&project.store, &plan.game_id);
        let games = store.recent_games(&game.name, REMEMBERED_GAMES)?;
        let learnings = match games.iter().find(|past| past.game_id == *game_id) {
            Some(past) => past.learnings.clone(),
            None => store.learnings(&game.name, game_id)?.unwrap_or_default(),
        };
        let evidence = Evidence {
            memory: recall(&games, recent, game.prompt.memory_bytes),
            digest: digest_of(project, game, plan, store.dump(&game.name, game_id)?)?,
            learnings,
        };
        Ok(Self { bot, system: prompt::proposal_system(game, game_id, bot), evidence })
    }
}

pub struct Author<'a> {
    mode: Mode,
    redactor: &'a Redactor,
    dialogue: Dialogue<'a>,
}

impl<'a> Author<'a> {
    pub fn new(
        &Assignment { project, game, log, .. }: &Assignment<'a, '_>,
        model: &ModelConfig,
        purpose: &str,
        brief: &Brief,
        workspace: &Workspace,
        postscript: &str,
    ) -> Result<Self> {
        let constants = if game.mode.writes_code() { Vec::new() } else { tunable_constants(workspace)? };
        let form = match game.mode {
            Mode::ToolUse => tool_use::form(workspace),
            Mode::Json => json::form(workspace),
            Mode::Constants | Mode::Tune => constants::form(&constants),
        };
        let mut request = prompt::proposal_request(game, brief.bot, workspace, &brief.evidence, &constants);
        request.rest += postscript;
        let dialogue = Dialogue::new(project, log, model, purpose, brief.system.clone(), request, form)?;
        Ok(Self { mode: game.mode, redactor: &project.redactor, dialogue })
    }

    pub fn draft(&mut self, notes: &mut Notes, mut workspace: Workspace) -> Result<Result<ChangeSet, Unusable>> {
        let summary = self.converse(notes, &mut workspace, tool_use::ROUNDS)?;
        Ok(summary.map(|summary| ChangeSet { workspace, summary }))
    }

    /// None unless the model changed something in answer to the failure.
    pub fn mend(&mut self, notes: &mut Notes, broken: &ChangeSet, failure: &StepFailure) -> Result<Option<ChangeSet>> {
        tracing::info!("{failure}; asking the model to mend it");
        self.dialogue.say(Message::User(prompt::mend_request(&self.redactor.text(&failure.with_output()))));
        let mut workspace = broken.workspace.clone();
        let mend = self.converse(notes, &mut workspace, tool_use::MENDING_ROUNDS)?.ok();
        let mend =
            mend.filter(|_| workspace.changes() != broken.workspace.changes() && !workspace.changes().is_empty());
        let summary =
            mend.map(|mend| format!("{}. After a failed check: {mend}", broken.summary.trim_end_matches('.')));
        Ok(summary.map(|summary| ChangeSet { workspace, summary }))
    }

    fn converse(&mut self, notes: &mut Notes, workspace: &mut Workspace, tool_rounds: u32) -> Result<Proposal> {
        match self.mode {
            Mode::ToolUse => tool_use::converse(&mut self.dialogue, notes, workspace, tool_rounds),
            Mode::Json => json::converse(&mut self.dialogue, notes, workspace),
            Mode::Constants | Mode::Tune => constants::converse(&mut self.dialogue, notes, workspace),
        }
    }
}
