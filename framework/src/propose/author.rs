//! One model or agent working on one candidate: its first draft, and its chances to mend it.

use anyhow::{Result, bail};

use super::agent::Agent;
use super::designs::measure_designs;
use super::digest::digest_of;
use super::model::{Dialogue, MENDING_ROUNDS, ToolLoop, constants, json, model_was_removed};
use super::prompt::{self, Experience};
use super::{ChangeSet, NoEdit, ProposalContext};
use crate::config::{ModelConfig, Tool};
use crate::domain::{Notes, Outcome, Proposer, Record, ReplyFormat};
use crate::edit::Workspace;
use crate::lessons::{REMEMBERED_GAMES, recall};
use crate::strength::standing;
use crate::workbench::Bot;

/// What every author in a cycle is told.
pub struct Brief<'b> {
    pub bot: &'b Bot,
    system: String,
    experience: Experience,
}

impl<'b> Brief<'b> {
    pub fn gather(context: &ProposalContext, bot: &'b Bot, recent: &[Record]) -> Result<Self> {
        let &ProposalContext { project, game, plan, .. } = context;
        let (store, game_id) = (&project.store, &plan.game_id);
        let games = store.recent_games(&game.name, REMEMBERED_GAMES)?;
        let learnings = match games.iter().find(|past| past.game_id == *game_id) {
            Some(past) => past.learnings.clone(),
            None => store.learnings(&game.name, game_id)?.unwrap_or_default(),
        };
        let open = store.open_attempts(&game.name)?;
        let others = open.iter().filter(|open| open.notes.experiment.is_some() && open.plan.id != plan.id);
        // A revision works on an edit, and not on the bot that designs are measured against.
        let has_designs = game.offers(Tool::Restore) && bot.commit == context.parent;
        let experience = Experience {
            memory: recall(&games, recent, game.prompt.memory_bytes),
            digest: digest_of(project, game, plan, bot.commit, store.dump(&game.name, game_id)?)?,
            learnings,
            notes: store.notes(&game.name)?,
            designs: if has_designs { measure_designs(context, &bot.workspace)? } else { Vec::new() },
            recent_games: games.iter().map(|past| (past.game_id.to_string(), past.score)).collect(),
            rejected_in_a_row: rejected_in_a_row(recent),
            standing: standing(project, game)?,
            in_play: others.map(|open| (open.notes.summary.clone(), open.stage.diff().to_owned())).collect(),
        };
        Ok(Self { bot, system: prompt::proposal_system(game, game_id, bot), experience })
    }
}

/// The summaries of the edits that were found wanting since one was merged, newest first.
fn rejected_in_a_row(recent: &[Record]) -> Vec<String> {
    let since_merge = recent.iter().take_while(|record| record.outcome != Some(Outcome::Merged));
    let rejected = since_merge.filter(|record| record.was_judged() && record.mode.proposer() != Proposer::Tuner);
    rejected.map(|record| record.summary.clone()).collect()
}

pub struct Author<'a, 'bench> {
    context: ProposalContext<'a, 'bench>,
    writer: Writer<'a, 'bench>,
}

enum Writer<'a, 'bench> {
    Tools(Box<ToolLoop<'a, 'bench>>),
    Json(Dialogue<'a>),
    Constants(Dialogue<'a>),
    Agent(Box<Agent<'a, 'bench>>),
}

impl<'a, 'bench> Author<'a, 'bench> {
    /// The game's agent, or else the main model, at work on the bot as it stands.
    pub fn main(
        context: ProposalContext<'a, 'bench>,
        notes: &mut Notes,
        purpose: &str,
        brief: &Brief<'a>,
        postscript: &str,
    ) -> Result<Self> {
        let (ProposalContext { project, game, .. }, bot) = (context, brief.bot);
        let Some(config) = &game.agent else {
            let model = project.settings.model.as_ref().ok_or_else(model_was_removed)?;
            notes.model = Some(model.name.clone());
            return Self::new(context, model, purpose, brief, &bot.workspace, postscript);
        };
        notes.model = Some(config.name());
        // The rest of the request is files, which an agent reads for itself.
        let task = prompt::proposal_request(game, bot, &bot.workspace, &brief.experience, &[]).rest + postscript;
        let agent = Agent::new(context, config, bot, purpose, brief.system.clone(), task)?;
        Ok(Self { context, writer: Writer::Agent(Box::new(agent)) })
    }

    pub fn new(
        context: ProposalContext<'a, 'bench>,
        model: &ModelConfig,
        purpose: &str,
        brief: &Brief<'a>,
        workspace: &Workspace,
        postscript: &str,
    ) -> Result<Self> {
        let ProposalContext { game, plan, .. } = context;
        let Some(format) = game.mode.reply_format() else { bail!("`{}` mode has no model to ask", game.mode.name()) };
        let constants =
            if game.mode.writes_code() { Vec::new() } else { constants::to_ask_about(workspace, plan.seed)? };
        let open = |form, allowance: &str| {
            let mut request = prompt::proposal_request(game, brief.bot, workspace, &brief.experience, &constants);
            request.rest.extend([allowance, postscript]);
            Dialogue::new(&context, model, purpose, brief.system.clone(), request, form)
        };
        let writer = match format {
            ReplyFormat::ToolCalls => {
                let toolbox = context.toolbox(brief.bot, workspace, purpose)?;
                let dialogue =
                    open(toolbox.form(), &prompt::allowance(game.toolbox.max_rounds, toolbox.practice_left()))?;
                Writer::Tools(Box::new(ToolLoop::new(dialogue, toolbox, workspace)))
            }
            ReplyFormat::EditList => Writer::Json(open(json::form(workspace), "")?),
            ReplyFormat::Values => Writer::Constants(open(constants::form(&constants), "")?),
        };
        Ok(Self { context, writer })
    }

    pub fn draft(&mut self, notes: &mut Notes, workspace: Workspace) -> Result<ChangeSet, NoEdit> {
        self.write(notes, workspace, self.context.game.toolbox.max_rounds)
    }

    /// Asks for `broken` to be mended. None unless the author changed something in answer to `error`.
    pub fn mend(
        &mut self,
        notes: &mut Notes,
        broken: &ChangeSet,
        error: &str,
        occasion: &str,
    ) -> Result<Option<ChangeSet>, NoEdit> {
        let request = prompt::mend_request(&self.context.project.redactor.text(error));
        match &mut self.writer {
            Writer::Tools(tools) => tools.dialogue.tell(request + &prompt::allowance(MENDING_ROUNDS, None)),
            Writer::Json(dialogue) | Writer::Constants(dialogue) => dialogue.tell(request),
            Writer::Agent(agent) => agent.say(&broken.summary, &request),
        }
        let ChangeSet { workspace, summary } = match self.write(notes, broken.workspace.clone(), MENDING_ROUNDS) {
            Err(NoEdit::Unusable(_)) => return Ok(None),
            written => written?,
        };
        let is_changed = workspace.changes() != broken.workspace.changes() && !workspace.changes().is_empty();
        let summary = format!("{}. After {occasion}: {summary}", broken.summary.trim_end_matches('.'));
        Ok(is_changed.then_some(ChangeSet { workspace, summary }))
    }

    fn write(&mut self, notes: &mut Notes, mut workspace: Workspace, tool_rounds: u32) -> Result<ChangeSet, NoEdit> {
        let summary = match &mut self.writer {
            Writer::Tools(tools) => tools.converse(notes, &mut workspace, tool_rounds),
            Writer::Json(dialogue) => json::converse(dialogue, notes, &mut workspace),
            Writer::Constants(dialogue) => constants::converse(dialogue, notes, &mut workspace),
            Writer::Agent(agent) => agent.work(notes, &mut workspace),
        }?;
        Ok(ChangeSet { workspace, summary })
    }
}
