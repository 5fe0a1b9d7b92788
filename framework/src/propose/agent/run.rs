//! One run of an agent, from its fresh checkout to what is stored of it.

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::mailbox::{Mailbox, Response};
use super::output::AgentOutput;
use super::process::{Finished, Launch, wait_and_serve};
use super::read_back::{ReadBack, Reader};
use super::spending::Meter;
use super::trouble::Trouble;
use super::{Agent, brief, requests};
use crate::config::{Gate, Tool};
use crate::domain::{Notes, Spending};
use crate::edit::Workspace;
use crate::propose::tools::Answer;
use crate::propose::{MAX_SUMMARY_BYTES, ProposalContext};
use crate::sandbox::tells_of_no_network;
use crate::text;

const MOST_DROPPED_NAMED: usize = 10;
const TRACED_OUTPUT_BYTES: usize = 200_000;
/// What an attempt's spending calls a run that was paid for, and after which it waited.
const FAILED_RUN: &str = "failed run";
const NO_NETWORK: &str =
    ". It has no network; list its provider's usual key in `agent.env`, or set `agent.network = true`";

/// What one run left. Journals store it, so its fields keep their names, and none of them ever holds a secret.
#[derive(Serialize, Deserialize)]
pub struct Run {
    /// Those that differ from the commit that is being edited.
    pub files: Vec<(String, String)>,
    pub summary: String,
    /// The file for which the edit is refused.
    pub secret_in: Option<String>,
    /// Why there is no edit, where the agent meant to make one.
    pub unusable: Option<String>,
    pub warnings: Vec<String>,
    pub spending: Spending,
    /// With those of its earlier runs.
    pub practice_games: usize,
}

impl Agent<'_, '_> {
    /// Runs the agent once. An error means that the attempt should wait, and run the agent again later.
    pub(super) fn run(&mut self, notes: &mut Notes, given: &Workspace) -> Result<Run> {
        let ProposalContext { project, game, log, .. } = self.context;
        let practised_before = self.toolbox.practice.allowance.games_played;
        let mut meter = Meter::open(project, self.config, &self.access.logins)?;
        let (Finished { ending, output, errors }, edit) = self.run_in_checkout(given, &mut meter)?;
        let redactor = &self.secrets.redactor;
        let (said, errors) = (AgentOutput::read(&output, redactor), redactor.text(&errors));
        let has_edit = edit.workspace.changes() != given.changes();
        let has_worked = has_edit || self.toolbox.practice.allowance.games_played > practised_before;
        let mut trouble = Trouble::of(&ending, &said, &errors, meter.elapsed(), has_worked);
        if self.access.logins.is_empty() && !self.config.network && tells_of_no_network(&errors) {
            trouble.iter_mut().for_each(|trouble| trouble.description += NO_NETWORK);
        }
        let (spent, over_budget) = meter.settle(&said, trouble.as_ref().is_none_or(|trouble| trouble.was_paid));
        log.trace.record(
            "reply",
            json!({
                "purpose": self.toolbox.purpose, "text": said.message, "ending": ending.to_string(),
                "usage": {"input": spent.input_tokens, "output": spent.output_tokens, "billed_usd": spent.usd},
                "response": text::ends(&redactor.text(&output), TRACED_OUTPUT_BYTES), "stderr": text::tail(&errors, 8000),
            }),
        );

        let dropped = self.describe_dropped(&edit);
        let mut run = Run {
            files: Vec::new(),
            summary: text::head(said.message.trim(), MAX_SUMMARY_BYTES),
            secret_in: self.secrets.leak(&self.bot.workspace, &edit.workspace),
            unusable: None,
            warnings: dropped.iter().cloned().collect(),
            spending: spent,
            practice_games: self.toolbox.practice.allowance.games_played,
        };
        let may_pay_again = !notes.spending.contains_key(FAILED_RUN);
        let cut_short = over_budget.as_ref().map(|_| "the agent was stopped at the day's budget");
        let cut_short = cut_short.or(trouble.as_ref().map(|trouble| trouble.description.as_str()));
        match (cut_short, over_budget, &trouble) {
            _ if run.secret_in.is_some() => return Ok(run),
            // Only a trial makes it safe to try work that may be half done.
            (Some(why), ..) if has_edit && game.gate == Gate::Trial => {
                run.warnings.push(format!("{why}; its edit so far was tried"));
                run.summary.clear();
            }
            (_, Some(fault), _) => {
                notes.spending.insert(format!("stopped run {}", notes.spending.len()), spent);
                bail!(fault);
            }
            (.., Some(trouble)) => match trouble.fault(may_pay_again) {
                None => run.unusable = Some(trouble.description.clone()),
                Some(fault) => {
                    if trouble.was_paid {
                        notes.spending.insert(FAILED_RUN.to_owned(), spent);
                    }
                    bail!(fault);
                }
            },
            _ if !has_edit => run.unusable = dropped,
            _ => {}
        }
        let as_text = |(path, bytes): (String, Vec<u8>)| (path, String::from_utf8_lossy(&bytes).into_owned());
        run.files = edit.workspace.changes().into_iter().map(as_text).collect();
        Ok(run)
    }

    fn run_in_checkout(&mut self, given: &Workspace, meter: &mut Meter) -> Result<(Finished, ReadBack)> {
        let (agent, bot) = (self.config, self.bot);
        let ProposalContext { project, game, bench, log, parent, .. } = self.context;
        let (arena, parent) = (bench.arena()?, bench.parent(parent)?);
        let start = arena.snapshot(bot.commit)?;
        let lent = arena.builder.lend(&start.with_changes(given.changes())?, &parent)?;
        let start = start.without(&arena.builder.held_out);
        let reader = Reader::new(&project.repo, game, &lent.checkout, &start, &bot.workspace);
        let mut mailbox = Mailbox::open(&lent.spare_folder)?;

        let surroundings = brief::surroundings(game, agent, bot, &mailbox.folder, self.toolbox.practice_left());
        let brief = format!("{}\n\n{surroundings}{}\n", self.role, self.task);
        let (purpose, name) = (self.toolbox.purpose.clone(), agent.name());
        let messages = json!([{"user": self.secrets.redactor.text(&brief)}]);
        log.trace.record("prompt", json!({"purpose": purpose, "model": name, "messages": messages}));
        log.reporter.waiting(format_args!("{purpose}: waiting for {name}"));

        // With `./`, no name can pass for an option.
        let files: Vec<String> = given.paths().iter().map(|path| text::shell_quote(&format!("./{path}"))).collect();
        let command = &text::fill(&agent.command, &[("files", &files.join(" "))]);
        let mut variables = self.access.variables.clone();
        meter.passes.iter().for_each(|(login, pass)| login.hand_over(agent, pass, &mut variables));
        let gateway = meter.passes.first().map(|(_, pass)| pass.address);
        variables
            .extend(meter.usd_left.map(|usd| ("POLICY_MANAGER_USD_LEFT".to_owned(), format!("{:.2}", usd.max(0.01)))));
        let launch =
            Launch { agent, command, input: mailbox.brief(&brief)?, variables, network: agent.network, gateway };
        let process = launch.start(&arena.builder, &lent, &mailbox)?;
        meter.tick();
        let tick = || {
            log.reporter.beat();
            meter.tick();
            !meter.is_over_budget()
        };
        let offer = || Some(project.host.idle_cores.while_thinking(&game.name));
        let mut offered = offer();
        let finished = wait_and_serve(process, agent.timeout, &mut mailbox, tick, |request| {
            drop(offered.take());
            let request = self.secrets.redactor.text(request);
            let mut edit = reader.edit_so_far();
            let before = edit.workspace.clone();
            let (is_refused, words) = self.answer(&request, &mut edit).into_parts();
            let words = self.secrets.redactor.text(&words);
            let traced = json!({"name": "practice", "arguments": request, "applied": !is_refused, "result": words});
            log.trace.record("tool_call", traced);
            log.reporter.step(format_args!("{purpose}: waiting for {name}"));
            // One that the agent has deleted or spoilt was read as unchanged, so a restore writes them all.
            let all = edit.workspace.files().map(|(path, content)| (path, Some(content)));
            let all = all.filter(|_| request.starts_with("restore") && !is_refused);
            let files = edit.workspace.files_unlike(&before).into_iter().chain(all);
            let files = files.map(|(path, content)| (lent.checkout.path.join(path), content)).collect();
            offered = offer();
            Response { answer: if is_refused { Answer::Refused(words) } else { Answer::Done(words) }, files }
        })?;
        lent.limit_scratch()?.inspect(|words| tracing::info!("{words}"));
        Ok((finished, reader.edit_so_far()))
    }

    /// What the `practice` command prints, which may be a refusal.
    fn answer(&mut self, request: &str, edit: &mut ReadBack) -> Answer {
        let game = self.context.game;
        let Some(call) = requests::parse(game, request) else {
            return Answer::Refused(format!("Usage:\n{}", requests::usage(game)));
        };
        // A game's output is journalled, so such an edit is not even played.
        if let Some(path) = self.secrets.leak(&self.bot.workspace, &edit.workspace) {
            return Answer::Refused(format!(
                "Error: {path} holds a secret, so your edit would be refused. Take it out."
            ));
        }
        // An outage or a spent budget is no reason to lose a run that is being paid for. The trial will meet it again.
        let answer = match self.toolbox.carry_out(&call, &mut edit.workspace) {
            Ok(Answer::Done(words)) => words,
            Ok(refusal) => return refusal,
            Err(error) => return Answer::Refused(format!("Practice has failed, through no fault of yours: {error:#}")),
        };
        edit.dropped
            .retain(|(path, _)| call.name != Tool::Restore.name() || !edit.workspace.paths().contains(&path.as_str()));
        let dropped = self.describe_dropped(edit).map(|dropped| format!("Warning: {dropped}"));
        let left = self.toolbox.practice_left().map(|practice| format!("[Left: {practice}.]"));
        Answer::Done(
            [answer.trim_end().to_owned()].into_iter().chain(dropped).chain(left).collect::<Vec<_>>().join("\n"),
        )
    }

    fn describe_dropped(&self, ReadBack { dropped, .. }: &ReadBack) -> Option<String> {
        let safe = |words: &str| text::one_line(&self.secrets.redactor.text(words), 150);
        let named =
            dropped.iter().take(MOST_DROPPED_NAMED).map(|(path, why)| format!("{} ({})", safe(path), safe(why)));
        let more = Some(dropped.len().saturating_sub(MOST_DROPPED_NAMED)).filter(|&more| more > 0);
        let list: Vec<String> = named.chain(more.map(|more| format!("and {more} more"))).collect();
        (!list.is_empty()).then(|| format!("these changes were dropped: {}", list.join(", ")))
    }
}
