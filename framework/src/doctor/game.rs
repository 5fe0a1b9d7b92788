//! One game: its files, its cost, its sandbox, and whether it builds and plays.

use anyhow::anyhow;

use super::Findings;
use super::agent::examine_agent;
use super::budget::examine_budget;
use super::constants::examine_constants;
use super::forge::examine_merging;
use super::live::{examine_live_games, examine_weeks};
use super::play::{examine_cheap_play, examine_inputs, examine_play};
use super::workers::examine_workers;
use crate::config::{GameConfig, Gate, Merge, Tool};
use crate::engine::check_setup;
use crate::line::{current_week, preview_week};
use crate::project::Project;
use crate::store::AttemptLog;
use crate::workbench::{Bot, Workbench, require_sandbox, scoring_scripts};
use crate::{sandbox, text};

pub(super) fn examine_game(project: &Project, game: &GameConfig, findings: &mut Findings) -> Option<()> {
    if findings.unless_failed("config", check_setup(project, game)).is_some() {
        let landing = match (game.gate, game.merge) {
            (Gate::Experiment, Merge::Review) => "waits for review, and then lands if live games show it to be better",
            (Gate::Experiment, _) => "goes into live games, and lands if they show it to be better",
            (_, Merge::Review) => "waits for review",
            (Gate::Trial, _) => "lands if it wins a trial",
            (Gate::None, _) => "lands unmeasured",
        };
        findings.ok("config", format!("`{}` mode; an edit that passes its checks {landing}", game.mode.name()));
    }
    let weeks = examine_weeks(project, game, findings);
    findings.unless_failed("week", weeks);
    let can_read = game.offers(Tool::View) || game.offers(Tool::Search);
    if !can_read && !game.readable_files.written().is_empty() {
        findings.warn("config", "`readable_files` does nothing without the `view` or `search` tool");
    }
    if !game.mode.has_author() && (game.races() || game.tune_every.is_some()) {
        findings
            .warn("config", "`candidates`, `generations` and `tune_every` need a model, and do nothing in `tune` mode");
    }
    let branch = findings.unless_failed("branch", current_week(project, game))?;
    let commit = findings.unless_failed("branch", preview_week(project, game, &branch))?;
    if project.repo.tip(&branch).ok()?.is_some() {
        findings.ok("branch", format!("the bot comes from {branch}"));
    }
    let bot = findings.unless_failed("files", Bot::load(&project.repo, game, commit))?;
    examine_files(project, game, &bot, findings);
    let merging = examine_merging(project, game, findings);
    findings.unless_failed("merging", merging);
    if !lacks_a_model(game) {
        let budget = examine_budget(project, game, &bot, findings);
        findings.unless_failed("budget", budget);
    }
    match (findings.unless_failed("sandbox", require_sandbox(game))?, sandbox::availability()) {
        (Some(warning), _) => findings.warn("sandbox", warning),
        (None, Ok(abi)) if game.sandbox.enabled => {
            let network = match &game.sandbox.hosts[..] {
                _ if game.sandbox.network => "with the network open".to_owned(),
                [] => "no network".to_owned(),
                hosts => format!("no network but {}", hosts.join(", ")),
            };
            findings.ok("sandbox", format!("{}; {network}", sandbox::describe(abi)));
        }
        _ => findings.warn("sandbox", "turned off, so edited code runs with your rights"),
    }
    examine_live_games(game, findings);

    let log = AttemptLog::default();
    let bench = Workbench::new(project, game, &log);
    if game.build.is_some() || !game.checks.is_empty() {
        tracing::info!("{}: building and checking the bot", game.name);
    }
    let arena = findings.unless_failed("setup", bench.arena())?;
    let checkout = bench.try_parent(commit).and_then(|checked| {
        checked.or_error(|failure| anyhow!("the bot fails before any edit: {}", failure.with_output()))
    });
    let checkout = findings.unless_failed("checks", checkout)?;
    checkout.lfs_warning().into_iter().for_each(|warning| findings.warn("files", warning));
    match (game.checks.len(), &game.build) {
        (0, None) if game.play.is_some() => {}
        (0, None) => findings.warn("checks", "none are set, so an edit with a syntax error would reach live games"),
        (count, build) => {
            let built = if build.is_some() { "the build and " } else { "" };
            findings.ok("checks", format!("{built}{} passed", text::count(count, "check")));
        }
    }
    examine_agent(arena, &checkout, findings);
    game.play.as_ref()?;
    examine_inputs(arena, findings);
    let played = examine_play(arena, &checkout, findings);
    findings.unless_failed("play", played)?;
    let played = examine_cheap_play(arena, &checkout, findings);
    findings.unless_failed("play", played);
    let played = examine_workers(arena, &checkout, findings);
    findings.unless_failed("workers", played)
}

fn examine_files(project: &Project, game: &GameConfig, bot: &Bot, findings: &mut Findings) {
    let editable = bot.workspace.paths();
    findings.ok("files", format!("editable: {}", editable.join(", ")));
    bot.left_out.iter().for_each(|why| findings.warn("files", why));
    if game.play.as_ref().is_some_and(|play| !play.takes_seed()) {
        findings.warn("play", "`play` has no {seed}, so the two sides of a trial cannot share their luck");
    }
    if !bot.judging_files.is_empty() {
        findings.ok(
            "files",
            format!("kept from edits, since they score or test the bot: {}", bot.judging_files.join(", ")),
        );
    }
    for path in scoring_scripts(&project.repo, game, bot.commit)
        .iter()
        .filter(|path| game.mode.writes_code() && editable.contains(&path.as_str()))
    {
        findings.warn("files", format!("{path} is both the bot and the scorer, so an edit could flatter itself; move the bot to a file of its own"));
    }
    if !lacks_a_model(game) {
        examine_constants(game, &bot.workspace, findings);
    }
}

/// A live game falls into `tune` mode only for that reason, and advice on tuning would mislead its author.
fn lacks_a_model(game: &GameConfig) -> bool {
    !game.mode.has_author() && game.play.is_none()
}
