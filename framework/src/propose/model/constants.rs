//! `constants` mode: the model fills in the bot's named numbers. Small local models can do this, and little else.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::dialogue::Dialogue;
use crate::domain::{Notes, usage};
use crate::edit::{Constant, Workspace, find_json, set_constants};
use crate::model::AnswerForm;
use crate::propose::NoEdit;
use crate::text::{self, object_schema};
use crate::workbench::tunable_constants;

/// A model must answer for each constant that it is asked about.
const MOST_ASKED: usize = 100;
const MOST_SUMMARISED: usize = 20;

fn numbers_in(workspace: &Workspace) -> Result<Vec<Constant>> {
    let mut numbers = tunable_constants(workspace)?;
    numbers.retain(|constant| !constant.is_choice());
    let advice = "`constants` mode sets numbers, and this bot has only choices; use `mode = \"tune\"`";
    ensure!(!numbers.is_empty(), usage(advice));
    Ok(numbers)
}

/// The constants to ask about. Of a bot that has very many, each attempt takes one stretch.
pub fn to_ask_about(workspace: &Workspace, seed: u64) -> Result<Vec<Constant>> {
    let all = numbers_in(workspace)?;
    let stretches = all.len().div_ceil(MOST_ASKED);
    let chosen = (seed % stretches as u64) as usize;
    Ok(all[chosen * all.len() / stretches..(chosen + 1) * all.len() / stretches].to_vec())
}

pub fn form(constants: &[Constant]) -> AnswerForm {
    let property = |constant: &Constant| {
        (constant.key.clone(), json!({"type": if constant.is_integer { "integer" } else { "number" }}))
    };
    AnswerForm::Json { name: "constants", schema: object_schema(constants.iter().map(property).collect()) }
}

/// Stages the model's values, and returns a summary of them.
pub fn converse(dialogue: &mut Dialogue, notes: &mut Notes, workspace: &mut Workspace) -> Result<String, NoEdit> {
    let constants = numbers_in(workspace)?;
    let names = match constants.len() {
        ..=MOST_ASKED => constants.iter().map(|constant| constant.key.as_str()).collect::<Vec<_>>().join(", "),
        _ => "the constants that were listed".to_owned(),
    };
    let names_one = |answer: &Value| constants.iter().any(|constant| answer.get(&constant.key).is_some());
    dialogue.ask(notes, |reply| {
        let answer = find_json(reply, names_one).map_err(|error| format!("{error} (its keys must be {names})"))?;
        // Only known names are read, so nothing else in the reply can reach the file.
        let value = |constant: &Constant| match &answer[&constant.key] {
            Value::Null => Ok(constant.value),
            given => text::number_in(given).ok_or_else(|| format!("`{}` must be a finite number", constant.key)),
        };
        let values = constants.iter().map(value).collect::<Result<Vec<_>, _>>()?;
        let changes = set_constants(workspace, &constants, &values).map_err(|refusal| refusal.to_string())?;
        let named = text::first_few(&changes, MOST_SUMMARISED);
        Ok(if changes.is_empty() { String::new() } else { format!("Set {named}.") })
    })
}
