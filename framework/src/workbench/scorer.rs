//! Finds the code that judges a bot among its editable files. It is kept from every edit, which could else flatter itself.

use std::path::Path;

use git2::Oid;
use regex::regex;

use crate::config::GameConfig;
use crate::edit::is_data_file;
use crate::repo::Repo;
use crate::text;

const BOT_NAMES: [&str; 10] =
    ["bot", "solver", "solution", "agent", "brain", "player", "submission", "strategy", "policy", "ai"];
const JUDGE_NAMES: [&str; 6] = ["rules", "referee", "judge", "scorer", "tester", "grader"];
/// These are as often a part of the bot, so they count only where the scorer loads them.
const GAME_NAMES: [&str; 6] = ["score", "scoring", "game", "env", "environment", "simulator"];

/// The committed scripts that make a game's case and give its score.
pub fn scoring_scripts(repo: &Repo, game: &GameConfig, commit: Oid) -> Vec<String> {
    let scripts = |command| text::scripts_run_by(command, |path| source_of(repo, commit, path));
    scoring_commands(game).flat_map(scripts).collect()
}

/// Those of `editable` that score the bot or test it. None where that would leave no code to edit.
pub(super) fn judging_files(repo: &Repo, game: &GameConfig, commit: Oid, editable: &[&str]) -> Vec<String> {
    let is_code = |path: &&str| !text::is_markdown(path) && !path.ends_with(".txt") && !is_data_file(path);
    let code: Vec<&str> = editable.iter().copied().filter(is_code).collect();
    let is_bot = |path: &str| BOT_NAMES.contains(&name_of(path));
    let (scripts, has_bot_file) = (scoring_scripts(repo, game, commit), code.iter().any(|path| is_bot(path)));
    let loaded =
        names_loaded_by(scripts.iter().filter(|path| !is_bot(path)).flat_map(|path| source_of(repo, commit, path)));
    let loads = |path: &str| loaded.iter().any(|name| name == name_of(path));
    let loads_bot_file = code.iter().any(|path| is_bot(path) && loads(path));
    let programs: Vec<String> = scoring_commands(game).flat_map(text::last_program).collect();
    let is_compiled = scripts.is_empty() && game.build.is_some() && game.play.is_some();
    let runs_tests = game.checks.iter().any(|check| check.contains("test"));

    let judges = |path: &str| {
        let (name, is_listed) = (name_of(path), game.allowlist.patterns().written().contains(&path));
        if scripts.iter().any(|script| script == path) {
            return !is_listed || name != "main" || has_bot_file;
        }
        // The rest goes by names, and so gives way to a person who lists the very file.
        let is_rules = JUDGE_NAMES.contains(&name) || (loads(path) && (loads_bot_file || GAME_NAMES.contains(&name)));
        let is_entry = name == "main" || programs.iter().any(|program| name_of(program) == name);
        let is_test = path.split(['/', '_', '.', '-']).any(|word| word == "test" || word == "tests");
        !is_listed && (is_rules || (is_compiled && has_bot_file && is_entry) || (runs_tests && is_test))
    };
    let (judging, rest): (Vec<&str>, Vec<&str>) = code.iter().partition(|path| !is_bot(path) && judges(path));
    if rest.is_empty() { Vec::new() } else { judging.into_iter().map(str::to_owned).collect() }
}

fn scoring_commands(game: &GameConfig) -> impl Iterator<Item = &str> {
    let plays = game.play.iter().chain(&game.cheap_play).filter(|_| game.scoring.referee.is_none());
    plays
        .chain(&game.scoring.referee)
        .map(|play| play.command())
        .chain(game.live.command.as_deref())
        .chain(game.scoring.input_generator.as_deref())
}

/// The words of the lines that import, require or source something.
fn names_loaded_by(sources: impl Iterator<Item = String>) -> Vec<String> {
    let loading = regex!(r"(?m)^.*\b(?:import|require|require_relative|source|dofile)\b.*|(?:^|[;&])\s*\. \S+");
    let words = |source: String| -> Vec<String> {
        let lines = loading.find_iter(&source).map(|line| line.as_str());
        lines.flat_map(|line| regex!(r"\w+").find_iter(line)).map(|word| word.as_str().to_owned()).collect()
    };
    sources.flat_map(words).collect()
}

fn name_of(path: &str) -> &str {
    Path::new(path).file_stem().and_then(|name| name.to_str()).unwrap_or_default()
}

fn source_of(repo: &Repo, commit: Oid, path: &str) -> Option<String> {
    repo.bytes_of(commit, path).ok()?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}
