//! Has the parent play the games that an attempt will learn from.

use anyhow::{Result, bail};
use git2::Oid;
use serde_json::{Value, json};

use crate::arena::{Player, Purpose};
use crate::config::GameConfig;
use crate::domain::{Fault, Plan};
use crate::lessons::Dump;
use crate::runner::Played;
use crate::store::NewGame;
use crate::workbench::Workbench;

/// Seeds that the parent gets to finish a game on, before it counts as unable to play.
pub const SAMPLE_TRIES: usize = 5;
/// Where the dump of a game that was played here keeps the rest of its batch.
pub const BATCH_FIELD: &str = "batch_played_with_it";

pub fn play_sample(bench: &Workbench, plan: &Plan, parent: Oid) -> Result<()> {
    let &Workbench { project, game, log, .. } = bench;
    let content = log.journal.once("sample", || {
        let checkout = bench.parent(parent)?;
        log.reporter.step("playing a game to learn from");
        let arena = bench.arena()?;
        let (mut player, mut seeds) =
            (Player::new(arena, &checkout).in_single_games(), arena.seeds(Purpose::Sample, plan.seed));
        let mut dump = first_finished(&mut player, &mut seeds)?;
        (dump["game_id"], dump["commit"]) = (json!(plan.game_id), json!(parent.to_string()));
        if (project.settings.analysis_model.is_some() || game.agent.is_some()) && !plan.skips_analysis {
            add_batch(&mut player, seeds, &mut dump)?;
        }
        Ok(project.redactor.json(dump))
    })?;
    let (text, dump) = (format!("{content:#}\n"), Dump::of(content)?);
    project.store.keep_played_game(&NewGame {
        game: &game.name,
        game_id: &plan.game_id,
        fingerprint: &dump.fingerprint(),
        score: dump.score,
        commit: Some(parent.to_string()),
        plain_bot: None,
        text: &text,
        learnings: None,
        model_use: None,
        received_at: Some(project.now()),
        is_queued: false,
    })
}

fn first_finished(player: &mut Player, seeds: impl Iterator<Item = u32>) -> Result<Value> {
    let (mut errors, mut last_trouble) = (Vec::new(), String::new());
    for seed in seeds.take(SAMPLE_TRIES) {
        match player.play(seed, None)? {
            Played::Scored { score, mut dump } => {
                (dump["score"], dump["seed"]) = (json!(score), json!(seed));
                if !errors.is_empty() {
                    // A crash is the most useful thing that a model can be shown.
                    dump["errors_in_earlier_games"] = json!(errors);
                }
                return Ok(dump);
            }
            Played::Failed(failure) => {
                errors.push(failure.with_output());
                last_trouble = failure.to_string();
            }
            Played::Aborted(reason) => last_trouble = format!("the game was aborted: {reason}"),
        }
    }
    if errors.is_empty() {
        bail!(Fault::Transient(format!("{SAMPLE_TRIES} games in a row were aborted; last, {last_trouble}")));
    }
    bail!(Fault::BrokenParent(format!(
        "the parent finished none of {SAMPLE_TRIES} games, before any edit: {last_trouble}"
    )))
}

/// Plays the rest of `first`'s batch, and adds the two games that are worth reading to it.
fn add_batch(player: &mut Player, seeds: impl Iterator<Item = u32>, first: &mut Value) -> Result<()> {
    let game = player.arena.game;
    let mut batch = vec![(Value::Null, first["score"].as_f64().unwrap_or_default())];
    for seed in seeds.take(game.analysis_games - 1) {
        if let Played::Scored { score, mut dump } = player.play(seed, None)? {
            dump["seed"] = json!(seed);
            batch.push((dump, score));
        }
    }
    if let Some([worst, typical]) = worst_and_typical(game, &mut batch) {
        first[BATCH_FIELD] = json!({"games": batch.len(), "worst": worst, "typical": typical});
    }
    Ok(())
}

/// None unless there are several of these scored games.
pub fn worst_and_typical<T: Clone>(game: &GameConfig, games: &mut [(T, f64)]) -> Option<[T; 2]> {
    games.sort_by(|(_, a), (_, b)| game.merit(*a).total_cmp(&game.merit(*b)));
    (games.len() > 1).then(|| [0, games.len() / 2].map(|index| games[index].0.clone()))
}
