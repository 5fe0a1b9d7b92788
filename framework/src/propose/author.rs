//! One model or agent working on one candidate: its first draft, and its chances to mend it.

use anyhow::{Result, bail};

use super::agent::Agent;
use super::dialogue::{Dialogue, Unusable};
use super::digest::digest_of;
use super::prompt::{self, Evidence};
use super::tool_use::{MENDING_ROUNDS, ToolLoop};
use super::toolbox::Toolbox;
use super::{ChangeSet, Proposal, ProposalContext, constants, json, main_model};
use crate::checkout::StepFailure;
use crate::config::ModelConfig;
use crate::domain::{Mode, Notes, Outcome, Record};
use crate::edit::Workspace;
use crate::lessons::{REMEMBERED_GAMES, recall};
use crate::model::Message;
use crate::strength::standing;
use crate::workbench::Bot;

/// What every author in a cycle is told.
pub struct Brief<'b> {
    pub bot: &'b Bot,
    system: String,
    evidence: Evidence,
}

impl<'b> Brief<'b> {
    pub fn gather(
        &ProposalContext { project, game, plan, .. }: &ProposalContext,
        bot: &'b Bot,
        recent: &[Record],
    ) -> Result<Self> {
        let (store, game_id) = (&project.store, &plan.game_id);
        let games = store.recent_games(&game.name, REMEMBERED_GAMES)?;
        let learnings = match games.iter().find(|past| past.game_id == *game_id) {
            Some(past) => past.learnings.clone(),
            None => store.learnings(&game.name, game_id)?.unwrap_or_default(),
        };
        let open = store.open_attempts(&game.name)?;
        let others = open.iter().filter(|open| open.notes.experiment.is_some() && open.plan.id != plan.id);
        let evidence = Evidence {
            memory: recall(&games, recent, game.prompt.memory_bytes),
            digest: digest_of(project, game, plan, store.dump(&game.name, game_id)?)?,
            learnings,
            notes: store.notes(&game.name)?,
            recent_games: games.iter().map(|past| (past.game_id.clone(), past.score)).collect(),
            rejected_in_a_row: rejected_in_a_row(recent),
            standing: standing(project, game)?,
            in_play: others.map(|open| (open.notes.summary.clone(), open.stage.diff().to_owned())).collect(),
        };
        Ok(Self { bot, system: prompt::proposal_system(game, game_id, bot), evidence })
    }
}

/// The summaries of the edits that were found wanting since one was merged, newest first.
fn rejected_in_a_row(recent: &[Record]) -> Vec<String> {
    let since_merge = recent.iter().take_while(|record| record.outcome != Some(Outcome::Merged));
    let rejected = since_merge.filter(|record| record.was_judged() && record.mode != Mode::Tune);
    rejected.map(|record| record.summary.clone()).collect()
}

pub struct Author<'a, 'bench> {
    context: ProposalContext<'a, 'bench>,
    writer: Writer<'a, 'bench>,
}

enum Writer<'a, 'bench> {
    Model(Box<Dialogue<'a>>, Method<'a, 'bench>),
    Agent(Box<Agent<'a, 'bench>>),
}

enum Method<'a, 'bench> {
    Tools(Box<ToolLoop<'a, 'bench>>),
    Json,
    Constants,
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
            return Self::new(context, main_model(project, notes)?, purpose, brief, &bot.workspace, postscript);
        };
        notes.model = Some(config.name());
        // The rest of the request is files, which an agent reads for itself.
        let task = prompt::proposal_request(game, bot, &bot.workspace, &brief.evidence, &[]).rest + postscript;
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
        let constants =
            if game.mode.writes_code() { Vec::new() } else { constants::to_ask_about(workspace, plan.seed)? };
        let mut request = prompt::proposal_request(game, brief.bot, workspace, &brief.evidence, &constants);
        let (form, method) = match game.mode {
            Mode::ToolUse => {
                let toolbox = Toolbox::new(context, brief.bot, workspace, purpose)?;
                request.rest += &prompt::allowance(game.toolbox.max_rounds, toolbox.games_left());
                (toolbox.form(), Method::Tools(Box::new(ToolLoop::new(toolbox, workspace))))
            }
            Mode::Json => (json::form(workspace), Method::Json),
            mode @ (Mode::Agent | Mode::Manual) => bail!("`{}` mode has no model to ask", mode.name()),
            Mode::Constants | Mode::Tune => (constants::form(&constants), Method::Constants),
        };
        request.rest += postscript;
        let dialogue = Dialogue::new(&context, model, purpose, brief.system.clone(), request, form)?;
        Ok(Self { context, writer: Writer::Model(Box::new(dialogue), method) })
    }

    pub fn draft(&mut self, notes: &mut Notes, mut workspace: Workspace) -> Result<Result<ChangeSet, Unusable>> {
        let summary = self.converse(notes, &mut workspace, self.context.game.toolbox.max_rounds)?;
        Ok(summary.map(|summary| ChangeSet { workspace, summary }))
    }

    /// None unless the model changed something in answer to the failure.
    pub fn mend(&mut self, notes: &mut Notes, broken: &ChangeSet, failure: &StepFailure) -> Result<Option<ChangeSet>> {
        tracing::info!("{failure}; asking the model to mend it");
        self.ask_to_mend(notes, broken, &failure.with_output(), "a failed check")
    }

    pub fn mend_crash(&mut self, notes: &mut Notes, broken: &ChangeSet, error: &str) -> Result<Option<ChangeSet>> {
        tracing::info!("the edit fails when it is played; asking the model to mend it");
        self.ask_to_mend(notes, broken, error, "a failed game")
    }

    fn ask_to_mend(
        &mut self,
        notes: &mut Notes,
        broken: &ChangeSet,
        error: &str,
        occasion: &str,
    ) -> Result<Option<ChangeSet>> {
        let mut request = prompt::mend_request(&self.context.project.redactor.text(error));
        if matches!(self.writer, Writer::Model(_, Method::Tools(_))) {
            request += &prompt::allowance(MENDING_ROUNDS, None);
        }
        match &mut self.writer {
            Writer::Model(dialogue, _) => dialogue.say(Message::User(request)),
            Writer::Agent(agent) => agent.say(&broken.summary, &request),
        }
        let mut workspace = broken.workspace.clone();
        let mend = self.converse(notes, &mut workspace, MENDING_ROUNDS)?.ok();
        let mend =
            mend.filter(|_| workspace.changes() != broken.workspace.changes() && !workspace.changes().is_empty());
        let summary = mend.map(|mend| format!("{}. After {occasion}: {mend}", broken.summary.trim_end_matches('.')));
        Ok(summary.map(|summary| ChangeSet { workspace, summary }))
    }

    fn converse(&mut self, notes: &mut Notes, workspace: &mut Workspace, tool_rounds: u32) -> Result<Proposal> {
        match &mut self.writer {
            Writer::Model(dialogue, Method::Tools(tools)) => tools.converse(dialogue, notes, workspace, tool_rounds),
            Writer::Model(dialogue, Method::Json) => json::converse(dialogue, notes, workspace),
            Writer::Model(dialogue, Method::Constants) => constants::converse(dialogue, notes, workspace),
            Writer::Agent(agent) => agent.work(notes, workspace),
        }
    }
}
