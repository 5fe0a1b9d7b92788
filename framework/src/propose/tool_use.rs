//! `tool_use` mode: the model calls `str_replace` and sees each result, until it ends with a summary.

use std::collections::HashMap;

use anyhow::Result;
use serde_json::json;

use super::dialogue::{Dialogue, Unusable};
use super::{Proposal, edit_properties, object_schema};
use crate::domain::Notes;
use crate::edit::{Workspace, looks_like_tool_call, parse_edit, skip_reasoning};
use crate::model::{AnswerForm, Message, ToolCall, ToolResult, ToolSpec};
use crate::text;

pub const ROUNDS: u32 = 10;
pub const MENDING_ROUNDS: u32 = 4;
const TOOL: &str = "str_replace";
/// How often one call may be refused before the model counts as stuck.
const MAX_REPEATS: u32 = 3;
pub const MAX_RESULT_BYTES: usize = 4000;

pub fn form(workspace: &Workspace) -> AnswerForm {
    let description = "Replaces the one occurrence of old_str in a file with new_str, and returns the diff. An empty new_str deletes.";
    AnswerForm::Tools(vec![ToolSpec { name: TOOL, description, schema: object_schema(edit_properties(workspace)) }])
}

pub fn converse(
    dialogue: &mut Dialogue,
    notes: &mut Notes,
    workspace: &mut Workspace,
    rounds: u32,
) -> Result<Proposal> {
    let before = workspace.changes();
    let mut refusals: HashMap<String, u32> = HashMap::new();
    let (mut summary, mut last_refusal, mut wrote_a_call) = (String::new(), None, false);
    for round in 0..rounds {
        let reply = match dialogue.listen(notes)? {
            Ok(reply) => reply,
            // Edits that are already staged were only part of the plan, so they go too.
            Err(unusable) => return Ok(Err(unusable)),
        };
        if reply.calls.is_empty() && workspace.changes() == before && looks_like_tool_call(&reply.text) {
            if std::mem::replace(&mut wrote_a_call, true) {
                break;
            }
            dialogue
                .say(Message::User(format!("Nothing ran: you wrote the call as text. Call the {TOOL} tool itself.")));
            continue;
        }
        if !reply.text.trim().is_empty() {
            summary = skip_reasoning(&reply.text).unwrap_or_default().to_owned();
        }
        if reply.calls.is_empty() && round == 0 && before.is_empty() {
            // A server whose chat template has no tools drops them without a word, and its model then describes edits.
            notes.warn("the model never called its tool; if it describes edits, its server may be ignoring tools, so try `mode = \"json\"` or `\"constants\"`".to_owned());
        }
        if reply.calls.is_empty() {
            break;
        }
        let mut results = Vec::new();
        for call in &reply.calls {
            let result = carry_out(call, workspace);
            let (is_error, content) =
                (result.is_err(), text::head(&result.unwrap_or_else(|refusal| refusal), MAX_RESULT_BYTES));
            dialogue.trace(
                "tool_call",
                json!({"name": call.name, "arguments": call.arguments, "applied": !is_error, "result": content}),
            );
            if is_error {
                *refusals.entry(call.arguments.clone()).or_default() += 1;
                last_refusal = Some(content.clone());
            }
            results.push(ToolResult { call_id: call.id.clone(), content, is_error });
        }
        dialogue.say(Message::ToolResults(results));
        if refusals.values().any(|&count| count >= MAX_REPEATS) {
            break;
        }
    }
    Ok(match last_refusal.filter(|_| workspace.changes() == before) {
        Some(refusal) => Err(Unusable(text::one_line(&refusal, 300))),
        None if wrote_a_call && workspace.changes() == before => Err(Unusable(
            "it wrote its tool call as text, so its server may not support tools; try `mode = \"json\"` or `\"constants\"`".to_owned(),
        )),
        None => Ok(summary),
    })
}

fn carry_out(call: &ToolCall, workspace: &mut Workspace) -> Result<String, String> {
    if call.name != TOOL {
        return Err(format!(
            "Error: there is no tool `{}`. The only tool is {TOOL}, and the files are shown above.",
            text::one_line(&call.name, 60)
        ));
    }
    let edit = parse_edit(&call.arguments).map_err(|error| format!("Error in the arguments: {error}"))?;
    workspace.apply(&edit).map(|diff| format!("Applied:\n{diff}")).map_err(|refusal| format!("Error: {refusal}"))
}
