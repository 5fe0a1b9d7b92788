//! Sees when a bot always gets the best score that there is, so that no edit could win a trial.

use anyhow::Result;

use super::ProposalContext;
use crate::arena::{PracticeGame, PracticeKind, Purpose};
use crate::domain::Reason;

const LIVE_GAMES_AT_TOP: u32 = 60;

/// Gives a reason to stop if the bot is at the top. `latest` is the score of the game that prompted the attempt.
pub fn at_top(context: &ProposalContext, latest: Option<f64>) -> Result<Option<Reason>> {
    let &ProposalContext { project, game, bench, log, plan, parent } = context;
    // A game that gets harder by itself has no lasting top.
    let range = game.scoring.range.filter(|_| game.steps_increase == 0);
    let best = range.map(|[low, high]| if game.lower_is_better { low } else { high });
    let Some(best) = best.filter(|&best| latest == Some(best)) else { return Ok(None) };
    if game.play.is_none() {
        let games = LIVE_GAMES_AT_TOP;
        let scores = project.store.earlier_scores(&game.name, games)?;
        let is_at_top = scores.len() == games as usize && scores.iter().all(|&score| score == best);
        return Ok(is_at_top.then_some(Reason::AtTop { best, games: scores.len() + 1 }));
    }
    let (arena, parent) = (bench.arena()?, bench.parent(parent)?);
    // It won one game against itself, and so lost it too.
    if game.plays_itself() && arena.even_score()?.is_some_and(|even| even != best) {
        return Ok(None);
    }
    // As many seeds as a trial could play. The first that falls short ends it, which for most bots is soon.
    let seeds: Vec<u32> = arena.seeds(Purpose::Practice, plan.seed).take(game.max_pairs).collect();
    let falls_short = |played: &PracticeGame| played.score != Some(best) && !played.is_aborted;
    let play =
        || Ok(!arena.practise(PracticeKind::Full, [&parent, &parent], &seeds, falls_short)?.iter().any(falls_short));
    let is_at_top = log.journal.once(&format!("at top {} {}", parent.snapshot.id, arena.conditions()), play)?;
    Ok(is_at_top.then_some(Reason::AtTop { best, games: seeds.len() * game.games_per_seed() }))
}
