//! `json` mode: one reply with every edit, applied whole or not at all.

use anyhow::Result;
use serde_json::json;

use super::dialogue::Dialogue;
use crate::domain::Notes;
use crate::edit::{EditList, Workspace, edit_properties, parse_edit_list};
use crate::model::AnswerForm;
use crate::propose::NoEdit;
use crate::text::object_schema;

pub fn form(workspace: &Workspace) -> AnswerForm {
    let mut edit = edit_properties(Some(&workspace.paths()));
    edit["reason"] = json!({"type": "string"});
    let edits = json!({"type": "array", "items": object_schema(edit), "maxItems": 6});
    AnswerForm::Json { name: "edits", schema: object_schema(json!({"edits": edits, "summary": {"type": "string"}})) }
}

/// Stages the model's edits, and returns its summary.
pub fn converse(dialogue: &mut Dialogue, notes: &mut Notes, workspace: &mut Workspace) -> Result<String, NoEdit> {
    let EditList { edits, summary } = dialogue.ask(notes, |reply| {
        let list = parse_edit_list(reply).map_err(|error| error.to_string())?;
        workspace.apply_all(&list.edits).map_err(|(index, refusal)| format!("edit {}: {refusal}", index + 1))?;
        Ok(list)
    })?;
    dialogue.trace("edits", json!({"applied": edits}));
    Ok(summary)
}
