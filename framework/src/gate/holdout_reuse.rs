//! Warns when a fixed set of cases has been reused too often. Each trial is another chance to land by merely suiting them.

use anyhow::Result;

use crate::arena::Cases;
use crate::config::GameConfig;
use crate::store::Store;

/// At the usual `alpha`, one lucky winner is to be expected by then.
const MOST_REUSES: u32 = 20;

pub fn holdout_warning(store: &Store, game: &GameConfig, cases: &Cases) -> Result<Option<String>> {
    let state = store.game_state(&game.name)?;
    let trials = if state.holdout_cases.as_ref() == Some(&cases.fingerprint) { state.holdout_trials } else { 0 };
    Ok((trials >= MOST_REUSES).then(|| {
        format!("`inputs` is worn: the same cases have judged {trials} trials, so the bot may come to fit them. Make new files")
    }))
}
