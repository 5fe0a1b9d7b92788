//! A live game's strength at the start and the end of a week, from the games as they came.

use std::collections::HashMap;

use anyhow::Result;
use git2::Oid;

use crate::arena::ScoreSummary;
use crate::config::{GameConfig, Gate};
use crate::project::Project;
use crate::stats::Moments;
use crate::text;
use crate::workbench::is_same_bot;

const GAMES_READ: u32 = 200_000;
/// With fewer games than this, a version cannot stand for its end of the week.
const FEWEST_OF_A_VERSION: usize = 10;
const FEWEST_IN_A_WEEK: usize = 4;

/// The two figures and how they were got, or why there are none.
pub(super) fn live_figures(
    Project { repo, store, .. }: &Project,
    game: &GameConfig,
    ends: [Oid; 2],
    during: (i64, i64),
) -> Result<Result<([ScoreSummary; 2], String), String>> {
    let mut games = store.scores_by_bot(&game.name, during, GAMES_READ)?;
    games.retain(|&(_, score)| game.scoring.allows(score));
    games.reverse();
    if games.len() < FEWEST_IN_A_WEEK {
        return Ok(Err(format!(
            "the week has {}, and {FEWEST_IN_A_WEEK} are needed",
            text::count(games.len(), "scored game")
        )));
    }
    let mut by_bot: HashMap<&str, Moments> = HashMap::new();
    games.iter().for_each(|(bot, score)| by_bot.entry(bot).or_default().push(*score));
    let mut by_version = [Moments::default(); 2];
    for (bot, scores) in by_bot {
        for (end, pooled) in ends.iter().zip(&mut by_version) {
            if repo.has(bot.parse()?)? && is_same_bot(repo, game, bot.parse()?, *end)? {
                pooled.pool(&scores);
            }
        }
    }
    let (scores, source) = if by_version.iter().all(|scores| scores.count() >= FEWEST_OF_A_VERSION) {
        (by_version, "the live games that each of the two versions played this week".to_owned())
    } else {
        let third = (games.len() / 3).max(2);
        let stretches = [&games[..third], &games[games.len() - third..]];
        let scores = stretches.map(|stretch| stretch.iter().map(|&(_, score)| score).collect());
        (
            scores,
            format!("the week's first {third} scored live games and its last {third}, whichever version played them"),
        )
    };
    let edits = if game.gate == Gate::Experiment { ", with the edits that were in play" } else { "" };
    let caveat = "Opponents may have changed meanwhile, and these games also chose the changes";
    Ok(Ok((scores.map(ScoreSummary::of_live_games), format!("From {source}{edits}. {caveat}"))))
}
