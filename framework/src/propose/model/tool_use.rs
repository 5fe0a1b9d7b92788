//! `tool_use` mode: the model calls tools and sees each result, until it ends with a summary.

use std::collections::HashMap;

use anyhow::Result;
use serde_json::json;

use super::dialogue::Dialogue;
use super::recap::Recap;
use crate::config::Tool;
use crate::domain::Notes;
use crate::edit::{Workspace, looks_like_tool_call, skip_reasoning};
use crate::model::{Message, Reply, ToolResult};
use crate::propose::NoEdit;
use crate::propose::tools::{Answer, MAX_RESULT_BYTES, Toolbox};
use crate::text;

pub const MENDING_ROUNDS: u32 = 4;
/// How often one call may be refused before the model counts as stuck.
const MAX_REPEATS: u32 = 3;
/// Of all the results of one round.
pub const MAX_ROUND_BYTES: usize = 3 * MAX_RESULT_BYTES;
/// From this many rounds before the end, the model is told to finish.
const CLOSING_ROUNDS: u32 = 3;

/// A conversation with tools. It lasts through a draft and its mending.
pub struct ToolLoop<'a, 'bench> {
    pub dialogue: Dialogue<'a>,
    toolbox: Toolbox<'a, 'bench>,
    recap: Recap,
}

/// What has gone wrong in one draft or mending.
#[derive(Default)]
struct Mistakes {
    refusals: HashMap<String, u32>,
    /// Since the last edit that was applied.
    last_refusal: Option<String>,
    /// A reply that held a tool call as text.
    written_call: Option<String>,
    lost_a_reply: bool,
}

impl<'a, 'bench> ToolLoop<'a, 'bench> {
    pub fn new(dialogue: Dialogue<'a>, toolbox: Toolbox<'a, 'bench>, workspace: &Workspace) -> Self {
        Self { dialogue, toolbox, recap: Recap::new(workspace.clone()) }
    }

    /// Stages the model's edits, and returns its summary.
    pub fn converse(&mut self, notes: &mut Notes, workspace: &mut Workspace, rounds: u32) -> Result<String, NoEdit> {
        let (before, _jobs_turn) = (workspace.changes(), self.toolbox.wake_background_job());
        let (mut summary, mut mistakes, mut left) = (String::new(), Mistakes::default(), rounds);
        while left > 0 {
            left -= 1;
            let reply = match self.dialogue.listen(notes) {
                Ok(reply) => reply,
                // Games have been spent on what is staged, so one lost reply should not cost all of it.
                Err(NoEdit::Unusable(why))
                    if self.toolbox.practice.allowance.games_played > 0 && left > 0 && !mistakes.lost_a_reply =>
                {
                    mistakes.lost_a_reply = true;
                    let lost = format!("Your last reply was dropped: {why}. Take a smaller step.\n");
                    self.start_afresh(workspace, &(lost + &self.what_is_left(left)));
                    continue;
                }
                // Edits that are already staged were only part of the plan, so they go too.
                Err(no_edit) => return Err(no_edit),
            };
            if reply.calls.is_empty() && workspace.changes() == before && looks_like_tool_call(&reply.text) {
                if mistakes.written_call.replace(reply.text).is_some() {
                    break;
                }
                self.dialogue.tell("Nothing ran: you wrote the call as text. Call the str_replace tool itself.".into());
                continue;
            }
            if !reply.text.trim().is_empty() {
                summary = skip_reasoning(&reply.text).unwrap_or_default().to_owned();
                self.recap.add_words(&summary);
            }
            if reply.calls.is_empty() && left + 1 == rounds && before.is_empty() {
                // A server whose chat template has no tools drops them without a word, and its model then describes edits.
                notes.warn("the model never called its tool; if it describes edits, its server may be ignoring tools, so try `mode = \"json\"` or `\"constants\"`".to_owned());
            }
            if reply.calls.is_empty() {
                break;
            }
            let mut results = self.carry_out(&reply, workspace, left == 0, &mut mistakes)?;
            notes.practice_games.insert(self.toolbox.purpose.clone(), self.toolbox.practice.allowance.games_played);
            // With nothing to submit yet, waiting for tomorrow's budget is the better course.
            if left > 1
                && workspace.changes() != before
                && self.toolbox.practice.allowance.games_played > 0
                && self.dialogue.is_short_of_budget()?
            {
                left = 1;
            }
            if let Some(last) = results.last_mut().filter(|_| left > 0) {
                last.content += &format!("\n{}", self.what_is_left(left));
            }
            let latest: Vec<&str> = results.iter().map(|result| result.content.as_str()).collect();
            let latest = latest.join("\n\n");
            self.dialogue.say(Message::ToolResults(results));
            if self.dialogue.is_too_long() || self.dialogue.is_outdated() {
                self.start_afresh(workspace, &latest);
            }
            if mistakes.refusals.values().any(|&count| count >= MAX_REPEATS) {
                break;
            }
        }
        match (mistakes.last_refusal, mistakes.written_call) {
            _ if workspace.changes() != before => Ok(summary),
            (Some(refusal), _) => Err(self.dialogue.unusable(&refusal, &summary)),
            (None, Some(call)) => Err(self.dialogue.unusable(
                "it wrote its tool call as text, so its server may not support tools; try `mode = \"json\"` or `\"constants\"`",
                &call,
            )),
            (None, None) => Ok(summary),
        }
    }

    /// Runs a reply's calls. In the last round nobody will read the results, so no games or checks are spent on them.
    fn carry_out(
        &mut self,
        reply: &Reply,
        workspace: &mut Workspace,
        is_last: bool,
        mistakes: &mut Mistakes,
    ) -> Result<Vec<ToolResult>> {
        let (mut results, mut room) = (Vec::new(), MAX_ROUND_BYTES);
        for call in &reply.calls {
            let tool = self.toolbox.tool(&call.name);
            let answer = match tool {
                Some(Tool::Check | Tool::Play | Tool::Tune | Tool::Race | Tool::ShowGame | Tool::Shell) if is_last => {
                    Answer::Refused("Not run: no rounds were left.".to_owned())
                }
                _ => self.toolbox.carry_out(call, workspace)?,
            };
            let (is_error, mut content) = answer.into_parts();
            if content.len() > room.max(300) {
                content = format!("{}\n(Cut: this round's results are too long.)", text::head(&content, room.max(300)));
            }
            room = room.saturating_sub(content.len());
            let traced =
                json!({"name": call.name, "arguments": call.arguments, "applied": !is_error, "result": content});
            self.dialogue.trace("tool_call", traced);
            self.recap.add_call(tool, call, &content, is_error);
            // The same check can fail for a new reason each time.
            if is_error && tool != Some(Tool::Check) {
                *mistakes.refusals.entry(format!("{} {}", call.name, call.arguments)).or_default() += 1;
            }
            if matches!(tool, None | Some(Tool::StrReplace | Tool::Create)) {
                mistakes.last_refusal = is_error.then(|| content.clone());
            }
            results.push(ToolResult { call_id: call.id.clone(), content, is_error });
        }
        Ok(results)
    }

    fn what_is_left(&self, rounds: u32) -> String {
        let practice = self.toolbox.practice_left().map(|practice| format!(", {practice}")).unwrap_or_default();
        let left = format!("Left: {}{practice}.", text::count(rounds as usize, "round"));
        match rounds {
            1 => "[Your next reply is your last. Write your summary in it; only edits and notes will still be carried out.]".into(),
            2..=CLOSING_ROUNDS => format!("[{left} Finish now: leave the files as your best version, then write your summary.]"),
            _ => format!("[{left}]"),
        }
    }

    fn start_afresh(&mut self, workspace: &Workspace, latest: &str) {
        let version = self.toolbox.practice.name_of(workspace);
        self.dialogue.start_afresh(&self.recap.write(workspace, version, latest, self.dialogue.room));
    }
}
