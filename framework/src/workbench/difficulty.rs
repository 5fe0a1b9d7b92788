//! How hard a game is: what `{steps}` stands for.

use anyhow::Result;

use crate::config::GameConfig;
use crate::domain::GameId;
use crate::store::Store;

const STREAK: usize = 5;
const HIGH_RATING: f64 = 8.0;

pub fn steps(store: &Store, game: &GameConfig) -> Result<Option<u64>> {
    let Some(start) = game.steps else { return Ok(None) };
    let rises = store.game_state(&game.name)?.difficulty_rises;
    Ok(Some(start.saturating_add(rises.saturating_mul(game.steps_increase))))
}

/// Raises the difficulty if the game just analysed is the fifth of a streak. A longer streak raises it no further.
pub fn raise_difficulty(store: &Store, game: &GameConfig, game_id: &GameId) -> Result<()> {
    if game.steps_increase == 0 {
        return Ok(());
    }
    let raised_by = store.game_state(&game.name)?.raised_by;
    let latest = store.analysed_games(&game.name, None, STREAK as u32 + 1)?;
    let streak =
        latest.iter().take_while(|past| past.learnings.score.is_some_and(|rating| rating >= HIGH_RATING)).count();
    if streak == STREAK && latest[0].game_id == *game_id && raised_by.as_ref() != Some(game_id) {
        store.note_difficulty_rise(&game.name, game_id)?;
        let steps = steps(store, game)?.unwrap_or_default();
        tracing::info!("{STREAK} games in a row were rated {HIGH_RATING} or more, so steps rises to {steps}");
    }
    Ok(())
}
