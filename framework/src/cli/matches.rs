//! `play`, `compare`, `try` and `ladder`: versions of a bot, played against each other.

use anyhow::{Result, ensure};
use git2::Oid;
use serde_json::json;

use super::arguments::{Margin, Play, Seed, Try};
use super::output::Output;
use super::{commands, records};
use crate::arena::{Against, Ladder, ScoreSummary, TrialPlan};
use crate::config::{GameConfig, objection_to_margin};
use crate::domain::usage;
use crate::line::current_bot;
use crate::project::Project;
use crate::repo::short;
use crate::workbench::OwnChange;
use crate::{engine, strength, text};

pub fn play(project: &Project, Play { game, rev, games, opponent, seed }: Play, output: &Output) -> Result<()> {
    let (game, games) = (&project.game(game.name())?, games as usize);
    let commit = rev.as_ref().map_or_else(|| current_bot(project, game), |rev| project.repo.resolve(rev))?;
    let scores = strength::play(project, game, commit, games, seed.or_fresh(), &opponent)?;
    scores.first_failure.iter().for_each(|first| tracing::warn!("not every run gave a score; first, {first}"));
    let mut fields = json!(scores);
    fields["commit"] = json!(commit.to_string());
    output.result(&fields, format!("{} at {}: {scores}{}", game.name, short(commit), by_opponent(&scores)))?;
    if rev.is_none() && opponent.is_empty() {
        strength::uncounted_base(project, game, commit)?.inspect(|sentence| tracing::info!("{sentence}"));
        // Whoever can afford these games can afford those that `status` lacks.
        if games >= strength::seed_count(game)
            && let Err(error) =
                strength::measure_current(project, game, &project.store.announce(&game.name, "measuring the bot"))
        {
            tracing::warn!("the bot's strength could not be measured: {error:#}");
        }
    }
    Ok(())
}

/// A table, where the sentence has no room for them.
fn by_opponent(scores: &ScoreSummary) -> String {
    let row = |Against { opponent, mean, low, high, seeds }: &Against| {
        let interval = low.zip(*high).map(|(low, high)| format!("{} to {}", text::figure(low), text::figure(high)));
        [text::one_line(opponent, 200), text::figure(*mean), interval.unwrap_or_default(), seeds.to_string()]
    };
    let table = records::columns(["OPPONENT", "MEAN", "95% INTERVAL", "SEEDS"], scores.opponents.iter().map(row));
    if scores.needs_table() { format!("\n\n{table}") } else { String::new() }
}

pub fn plan(game: &GameConfig, margin: &Margin, seed: &Seed) -> Result<TrialPlan> {
    let mut plan = TrialPlan::new(game, seed.or_fresh());
    plan.rules.no_worse = checked(margin, game)?;
    Ok(plan)
}

/// `sides` are the old commit and the new, each with its name.
pub fn compare(
    project: &Project,
    game: &GameConfig,
    sides: [(Oid, &str); 2],
    plan: &TrialPlan,
    output: &Output,
) -> Result<()> {
    let trial = strength::compare(project, game, sides.map(|(commit, _)| commit), plan)?;
    trial.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    output.result(&trial, format!("{}\n{}", trial.describe(), records::sides(&trial, sides.map(|(_, name)| name))))
}

pub fn try_change(project: &Project, arguments: Try, output: &Output) -> Result<()> {
    let Try { game, rev, land, message, margin, seed } = arguments;
    let game = if land { commands::on_schedule(project, game.name())? } else { project.game(game.name())? };
    let unplayable = || usage(format!("`try` needs `play` or `play_stream` in games/{}/game.toml", game.name));
    game.play.as_ref().ok_or_else(unplayable)?;
    let mut change = OwnChange::find(project, &game, rev.as_deref())?;
    let advice = "an undecided trial goes on with its own seeds and margin; leave out --seed and --no-worse";
    ensure!(change.undecided.is_none() || (seed.value.is_none() && margin.no_worse.is_none()), usage(advice));
    if land {
        change.summary = message.unwrap_or(change.summary);
        return commands::report(engine::land(project, &game, &change, seed.value, checked(&margin, &game)?)?, output);
    } else if !change.not_editable.is_empty() {
        let others = text::head(&change.not_editable.join(", "), 200);
        tracing::info!("this also changes {others}; if the scoring changed, the two sides cannot be compared");
    }
    let sides = [(change.beneath, &*short(change.beneath)), (change.commit, rev.as_deref().unwrap_or("your changes"))];
    let mut plan = plan(&game, &margin, &seed)?;
    change.undecided.iter().for_each(|earlier| plan.resume(earlier));
    compare(project, &game, sides, &plan, output)
}

fn checked(margin: &Margin, game: &GameConfig) -> Result<Option<f64>> {
    let objection = margin.no_worse.and_then(|margin| objection_to_margin(margin, &game.scoring));
    objection.map_or(Ok(margin.no_worse), |problem| Err(usage(format!("--no-worse {problem}"))))
}

pub fn standings(ladder: &Ladder) -> String {
    let elo = |elo: f64| text::signed(elo.round());
    let rows = ladder.players.iter().map(|player| {
        let interval = player.low.zip(player.high).filter(|_| player.name != ladder.anchor);
        let interval = interval.map(|(low, high)| format!("{} to {}", elo(low), elo(high))).unwrap_or_default();
        [player.name.clone(), elo(player.elo), interval, player.wdl.to_string(), text::one_line(&player.summary, 60)]
    });
    let table = records::columns(["PLAYER", "ELO", "95% INTERVAL", "W-D-L", "SUMMARY"], rows);
    format!("{table}\n\nElo is counted from `{}`, over {}.", ladder.anchor, text::count(ladder.games, "game"))
}
