//! `agent` mode: a coding agent edits a private checkout, and what it leaves there is read back as an edit.

mod brief;
mod chatgpt;
mod login;
mod mailbox;
mod output;
mod probe;
mod process;
mod read_back;
mod requests;
mod run;
mod secrets;
mod spending;
mod trouble;

use anyhow::{Result, anyhow};

pub use self::probe::probe_agent;
use self::run::Run;
pub use self::secrets::agent_access;
use self::secrets::{AgentAccess, Secrets};
use super::prompt::fenced;
use super::tools::Toolbox;
use super::{NoEdit, ProposalContext};
use crate::config::AgentConfig;
use crate::domain::{Event, Fault, Notes, Reason};
use crate::edit::Workspace;
use crate::workbench::Bot;

/// One agent working on one candidate. It remembers nothing between runs, so each gets the whole brief.
pub struct Agent<'a, 'bench> {
    context: ProposalContext<'a, 'bench>,
    config: &'a AgentConfig,
    bot: &'a Bot,
    toolbox: Toolbox<'a, 'bench>,
    access: AgentAccess,
    secrets: Secrets,
    /// Its role, and then what is known and the task.
    role: String,
    task: String,
    runs: u32,
}

impl<'a, 'bench> Agent<'a, 'bench> {
    pub fn new(
        context: ProposalContext<'a, 'bench>,
        config: &'a AgentConfig,
        bot: &'a Bot,
        purpose: &str,
        role: String,
        task: String,
    ) -> Result<Self> {
        let access = agent_access(context.game, config)?;
        let secrets = Secrets::new(&context.project.redactor, &access.variables);
        let toolbox = context.toolbox(bot, &bot.workspace, purpose)?;
        Ok(Self { context, config, bot, toolbox, access, secrets, role, task, runs: 0 })
    }

    /// Has the next run mend the edit that `summary` tells of, and not begin another.
    pub fn say(&mut self, summary: &str, request: &str) {
        self.task += &format!("\n\n# Mend your edit\nYou have done that task, and said:\n{}{request}", fenced(summary));
    }

    /// Runs the agent on the files in `workspace`, and puts what it made of them there.
    pub fn work(&mut self, notes: &mut Notes, workspace: &mut Workspace) -> Result<String, NoEdit> {
        let ProposalContext { log, .. } = self.context;
        self.runs += 1;
        // Whole files are stored, so they fit only the commit that they were made from.
        let key = format!("{} agent {} on {}", self.toolbox.purpose, self.runs, self.bot.commit);
        let run: Run = log.journal.once(&key, || self.run(notes, workspace))?;
        self.toolbox.practice.allowance.games_played = run.practice_games;
        notes.practice_games.insert(self.toolbox.purpose.clone(), run.practice_games);
        notes.spending.insert(key, run.spending);
        run.warnings.into_iter().for_each(|warning| notes.warn(warning));
        if let Some(path) = run.secret_in {
            return Err(NoEdit::Refused(Event::ended(Reason::HoldsSecret(path)).into()));
        } else if let Some(why) = run.unusable {
            return Err(NoEdit::Unusable(why));
        }
        *workspace = self.bot.workspace.clone();
        for (path, content) in &run.files {
            let is_known = workspace.paths().contains(&path.as_str());
            let staged = if is_known { workspace.set(path, content) } else { workspace.create(path, content) };
            staged.map_err(|refusal| {
                anyhow!(Fault::DeadEnd(format!("the agent's edit no longer fits the config: {refusal}")))
            })?;
        }
        Ok(run.summary)
    }
}
