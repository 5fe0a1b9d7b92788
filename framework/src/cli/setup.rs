//! `init` and `doctor`.

use std::path::Path;

use anyhow::{Result, anyhow};
use serde_json::json;

use super::Open;
use super::arguments::Init;
use super::output::Output;
use crate::config::{Settings, check_game_name};
use crate::doctor::{Finding, Level};
use crate::domain::{Mode, usage};
use crate::line::base_name;
use crate::project::{Project, scaffold};
use crate::repo::Repo;
use crate::text;

pub fn init(folder: &Path, Init { game, example }: Init, open: Open, output: &Output) -> Result<()> {
    let example = example.unwrap_or_else(|| "new_game".to_owned());
    let name = game.unwrap_or_else(|| example.clone());
    check_game_name(&name)?;
    let existing = Repo::find(folder)?;
    let wiki_dir =
        existing.as_ref().map(|repo| Settings::load(repo.root(), repo.origin_url().as_deref())).transpose()?;
    let wiki_dir = wiki_dir.and_then(|settings| settings.wiki_dir);
    let files = scaffold(existing.as_ref().map_or(folder, Repo::root), &name, &example, wiki_dir.as_deref())?;
    let is_new = existing.is_none();
    let project = open(existing.map_or_else(|| Repo::create(folder), Ok)?.root())?;
    // Asking remembers the branch that is checked out now. Under a detached HEAD a later command will ask again.
    let base = base_name(&project).ok();

    let root = project.repo.root();
    let is_here = std::env::current_dir().is_ok_and(|here| here == root);
    let change_folder =
        if is_here { String::new() } else { format!("  cd {}\n", text::shell_quote(&root.to_string_lossy())) };
    let wiki = wiki_dir.as_deref().unwrap_or("wiki");
    let has_new_wiki = files.iter().any(|file| file.starts_with(wiki));
    let wiki = if has_new_wiki { format!(" {}", text::shell_quote(wiki)) } else { String::new() };
    let game = project.game(Some(&name));
    let needs_model = !game.as_ref().is_ok_and(|game| game.play.is_some()) && project.settings.model.is_none();
    let name_model = if needs_model { "  # Name a [model] in policy-manager.toml; see docs/models.md.\n" } else { "" };
    let start = match game {
        Ok(game) if game.play.is_none() => "serve".to_owned(),
        Ok(game) if game.mode == Mode::Tune => format!("tune --game {name} --for 1m"),
        _ => format!("evolve --game {name}"),
    };
    let list: String = files.iter().map(|file| format!("  {}\n", file.display())).collect();
    let readme = files.iter().find(|file| file.starts_with("games") && file.ends_with("README.md"));
    let readme =
        readme.map(|file| format!("{} describes the game, and what it needs.\n", file.display())).unwrap_or_default();
    let words = format!(
        "{}Wrote:\n{list}\n{readme}Games run from commits, and nothing is committed yet. Next:\n{change_folder}{name_model}  git add games/{name}{wiki}\n  \
         git commit -m \"Add {name}\"\n  policy-manager doctor --game {name}\n  policy-manager {start}",
        if is_new { "Created a git repository. " } else { "" }
    );
    output.result(&json!({"game": name, "dir": root.to_string_lossy(), "base": base, "files": files}), words)
}

pub fn doctor(project: &Project, game: Option<&str>, output: &Output) -> Result<()> {
    let findings = crate::doctor::doctor(project, game)?;
    let mut words = String::new();
    for (index, Finding { level, game, topic, message }) in findings.iter().enumerate() {
        if let Some(name) = game.as_ref().filter(|_| index == 0 || findings[index - 1].game != *game) {
            words += &format!("\n{name}\n");
        }
        let mark = match level {
            Level::Ok => "ok",
            Level::Warning => "warning",
            Level::Failure | Level::Misconfigured => "FAILED",
        };
        words += &format!("{mark:8}{}\n", super::records::labelled(topic, message).replace('\n', "\n        "));
    }
    let failures = findings.iter().filter(|finding| finding.level >= Level::Failure).count();
    output.result(&json!({"ok": failures == 0, "findings": findings}), words)?;
    let verdict = format!("{} to mend before a run", text::count(failures, "problem"));
    match failures {
        0 => Ok(()),
        _ if findings.iter().any(|finding| finding.level == Level::Misconfigured) => Err(usage(verdict)),
        _ => Err(anyhow!(verdict)),
    }
}
