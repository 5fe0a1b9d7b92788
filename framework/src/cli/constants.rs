//! `constants`: what a search would change, and what it would leave.

use anyhow::Result;
use serde_json::{Value, json};

use super::output::Output;
use crate::doctor::GUESS_ADVICE;
use crate::domain::usage;
use crate::edit::{Constant, Skipped, Survey, how_to_mark, survey};
use crate::line::{current_week, preview_week};
use crate::project::Project;
use crate::repo::short;
use crate::text;
use crate::workbench::Bot;

/// A large program has hundreds of numbers that nobody asked about.
const UNMARKED_SHOWN: usize = 30;

pub fn list(project: &Project, game: Option<&str>, output: &Output) -> Result<()> {
    let game = project.game(game)?;
    let commit = preview_week(project, &game, &current_week(project, &game)?)?;
    let workspace = Bot::load(&project.repo, &game, commit)?.workspace;
    // A sparse or split index cannot be read, and the list holds without it.
    let changed = project.repo.uncommitted().unwrap_or_default().into_iter().map(|file| file.path);
    let uncommitted: Vec<String> = changed.filter(|path| game.allowlist.permits(path)).collect();
    if !uncommitted.is_empty() {
        tracing::warn!("this list does not see the uncommitted changes to {}", text::first_few(&uncommitted, 5));
    }
    let survey = survey(&workspace).map_err(usage)?;
    let is_guess = survey.constants.iter().any(|constant| constant.is_guess);
    let fields = json!({
        "game": game.name,
        "commit": commit.to_string(),
        "guessed": is_guess,
        "constants": survey.constants.iter().map(constant_fields).collect::<Value>(),
        "skipped": survey.skipped.iter().map(skipped_fields).collect::<Value>(),
        "warnings": survey.warnings,
    });
    let count = text::count(survey.constants.len(), "constant");
    let advice = match survey.constants.is_empty() {
        true => format!("To have one, {}.\n", how_to_mark(&workspace)),
        false if is_guess => format!("Note: {GUESS_ADVICE}; to choose them, {}.\n", how_to_mark(&workspace)),
        false => String::new(),
    };
    output.result(&fields, format!("{} at {}: {count}\n{}", game.name, short(commit), describe(&survey, &advice)))?;
    survey.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    Ok(())
}

fn constant_fields(constant: &Constant) -> Value {
    let Constant { key, path, line, value, is_integer, bounds, comment, is_unordered, options, .. } = constant;
    let (low, high) = bounds.unzip();
    json!({
        "key": key, "path": path, "line": line, "value": value, "integer": is_integer, "low": low, "high": high,
        "comment": comment, "unordered": is_unordered, "options": options,
    })
}

fn skipped_fields(Skipped { path, line, key, literal, count, why }: &Skipped) -> Value {
    json!({"key": key, "path": path, "line": line, "literal": literal, "count": count, "reason": why.to_string()})
}

fn describe(Survey { constants, skipped, .. }: &Survey, advice: &str) -> String {
    let tuned = constants.iter().map(|it| (format!("{}:{}", it.path, it.line), it.describe()));
    let (unmarked, refused): (Vec<&Skipped>, Vec<&Skipped>) = skipped.iter().partition(|it| it.is_unmarked());
    let shown = refused.iter().chain(unmarked.iter().take(UNMARKED_SHOWN)).map(|it| {
        let others = if it.count > 1 { format!(" and {} more", it.count - 1) } else { String::new() };
        (format!("{}:{}", it.path, it.line), format!("{} = {}{others}: {}", it.key, it.literal, it.why))
    });
    let mut words = two_columns(tuned.collect()) + advice;
    if !skipped.is_empty() {
        words += &format!("\nSkipped:\n{}", two_columns(shown.collect()));
    }
    if unmarked.len() > UNMARKED_SHOWN {
        words += &format!("  and {} more with no marker, which --json lists\n", unmarked.len() - UNMARKED_SHOWN);
    }
    words
}

fn two_columns(rows: Vec<(String, String)>) -> String {
    let width = rows.iter().map(|(place, _)| place.chars().count()).max().unwrap_or(0);
    rows.iter().map(|(place, words)| format!("  {place:width$}  {words}\n")).collect()
}
