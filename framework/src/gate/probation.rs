//! For games that cannot be played on demand: one change at a time lands, and later games decide whether it stays.

use anyhow::Result;
use git2::Oid;

use crate::config::GameConfig;
use crate::domain::{Attempt, Candidate, Reason};
use crate::repo::Repo;
use crate::stats::{Moments, Probation, judge_probation};
use crate::store::Store;
use crate::text;
use crate::workbench::is_same_bot;

/// The versions of a bot, back from the latest to play, that are searched for its games.
const COMMITS_SEARCHED: u32 = 200;

pub enum Standing {
    Continues(Reason),
    Passed(Reason),
    /// With the evidence.
    Failed(String),
}

/// The change that is on probation in the bot at `tip`, and how it stands. One that is not in that bot belongs to a week
/// that is over, whose reset will deal with it.
pub fn review_probation(
    repo: &Repo,
    store: &Store,
    game: &GameConfig,
    tip: Oid,
) -> Result<Option<(Attempt, Standing)>> {
    let Some(change) = store.latest_merge(&game.name)?.filter(|change| change.record().on_probation) else {
        return Ok(None);
    };
    let [before, after] = match change.stage.candidate() {
        Some(landed) if repo.contains(tip, landed.commit)? => scores_around(repo, store, game, landed)?,
        _ => return Ok(None),
    };
    let evidence = |gain: f64| {
        let with_it = text::count(after.count(), "game");
        format!("{} a game ({with_it} with it, {} without)", text::signed(gain), before.count())
    };
    let (id, needed) = (change.plan.id.clone(), game.probation_games as usize);
    let standing = match judge_probation(&before, &after, needed) {
        Probation::Continues => Standing::Continues(Reason::ProbationContinues { id, scored: after.count(), needed }),
        Probation::Passed { gain } => Standing::Passed(Reason::PassedProbation(evidence(gain))),
        Probation::Failed { gain } => Standing::Failed(evidence(gain)),
    };
    Ok(Some((change, standing)))
}

/// Why the bot at `tip` cannot have a change yet, if so: there would be too little to compare that with.
pub fn lack_of_baseline(repo: &Repo, store: &Store, game: &GameConfig, tip: Oid) -> Result<Option<Reason>> {
    let alike = versions_of(repo, game, &commits_played(repo, store, game)?, tip)?;
    let (scored, needed) =
        (store.results_of(&game.name, &alike, game.baseline_games)?.len(), game.baseline_games as usize);
    Ok((scored < needed).then_some(Reason::GatheringBaseline { scored, needed }))
}

/// The latest scores of the bot without the change, and with it, signed so that higher is better. Each side is read by
/// itself, so that a flood of games on one cannot crowd out the other.
fn scores_around(repo: &Repo, store: &Store, game: &GameConfig, change: &Candidate) -> Result<[Moments; 2]> {
    let mut played = commits_played(repo, store, game)?;
    let with = repo.descendants_among(&played, change.commit)?;
    played.retain(|commit| !with.contains(commit));
    let (without, with) =
        (versions_of(repo, game, &played, change.parent)?, Vec::from_iter(with.iter().map(Oid::to_string)));
    let most = game.probation_games.saturating_mul(10);
    let sides = [store.results_of(&game.name, &without, most)?, store.results_of(&game.name, &with, most)?];
    // A model's rating stands in for scores only where the game reports none at all.
    let has_scores = sides.iter().flatten().any(|(score, _)| score.is_some());
    let merit = |(score, rating): (Option<f64>, Option<f64>)| match has_scores {
        true => score.filter(|&score| game.scoring.allows(score)).map(|score| game.transform().merit(score)),
        false => rating,
    };
    Ok(sides.map(|results| results.into_iter().filter_map(merit).collect()))
}

/// Less those that git has collected.
fn commits_played(repo: &Repo, store: &Store, game: &GameConfig) -> Result<Vec<Oid>> {
    let mut played = Vec::new();
    for name in store.commits_played(&game.name, COMMITS_SEARCHED)? {
        let commit = name.parse()?;
        played.extend(repo.has(commit)?.then_some(commit));
    }
    Ok(played)
}

/// The ids of those of `commits` that are the same bot as `bot`.
fn versions_of(repo: &Repo, game: &GameConfig, commits: &[Oid], bot: Oid) -> Result<Vec<String>> {
    let mut alike = Vec::new();
    for &commit in commits {
        alike.extend(is_same_bot(repo, game, commit, bot)?.then(|| commit.to_string()));
    }
    Ok(alike)
}
