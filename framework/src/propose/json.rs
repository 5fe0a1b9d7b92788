//! `json` mode: one reply with every edit, applied whole or not at all.

use anyhow::Result;
use serde_json::json;

use super::dialogue::Dialogue;
use super::{Proposal, TRIES, edit_properties, object_schema};
use crate::domain::Notes;
use crate::edit::{EditList, Workspace, parse_edit_list};
use crate::model::AnswerForm;

pub fn form(workspace: &Workspace) -> AnswerForm {
    let mut edit = edit_properties(Some(&workspace.paths()));
    edit["reason"] = json!({"type": "string"});
    let edits = json!({"type": "array", "items": object_schema(edit), "maxItems": 6});
    AnswerForm::Json { name: "edits", schema: object_schema(json!({"edits": edits, "summary": {"type": "string"}})) }
}

pub fn converse(dialogue: &mut Dialogue, notes: &mut Notes, workspace: &mut Workspace) -> Result<Proposal> {
    let answer = dialogue.ask(notes, TRIES, |reply| {
        let list = parse_edit_list(reply).map_err(|error| error.to_string())?;
        workspace.apply_all(&list.edits).map_err(|(index, refusal)| format!("edit {}: {refusal}", index + 1))?;
        Ok(list)
    })?;
    Ok(answer.map(|EditList { edits, summary }| {
        dialogue.trace("edits", json!({"applied": edits}));
        summary
    }))
}
