//! A fixed set of cases wears out: each trial gives a candidate that merely suits them another chance to land.

use anyhow::Result;

use crate::arena::Cases;
use crate::config::GameConfig;
use crate::store::Store;

/// At the usual `alpha`, one lucky winner is to be expected by then.
const WORN_AFTER_TRIALS: u32 = 20;

pub fn note_holdout_use(store: &Store, game: &GameConfig, cases: &Cases) -> Result<()> {
    store.set_setting(&key(game), &serde_json::to_string(&(trials_held(store, game, cases)? + 1, &cases.fingerprint))?)
}

pub fn holdout_warning(store: &Store, game: &GameConfig, cases: &Cases) -> Result<Option<String>> {
    let trials = trials_held(store, game, cases)?;
    Ok((trials >= WORN_AFTER_TRIALS).then(|| {
        format!("`inputs` is worn: the same cases have judged {trials} trials, so the bot may come to fit them. Make new files")
    }))
}

fn trials_held(store: &Store, game: &GameConfig, cases: &Cases) -> Result<u32> {
    let (trials, fingerprint): (u32, String) = store.json_setting(&key(game))?;
    Ok(if fingerprint == cases.fingerprint { trials } else { 0 })
}

fn key(game: &GameConfig) -> String {
    format!("wear.{}", game.name)
}
