//! The strength of a bot that can be played on demand: two versions, on the same seeds, under the same rules.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use git2::Oid;

use super::Strength;
use super::identity::{bot_hash, rules_hash};
use super::measure::built;
use crate::arena::{Arena, Purpose, ScoreSummary, SeedResult, group_of};
use crate::checkout::Checkout;
use crate::config::GameConfig;
use crate::domain::Fault;
use crate::project::Project;
use crate::stats::Strata;
use crate::store::{AttemptLog, Reporter, ResultKey, Store};
use crate::text;
use crate::workbench::{Workbench, require_sandbox};

/// Every version plays the same seeds, so each needs to play them only once. No search or trial draws from their stream.
const SEED: u64 = 0;
/// A fast game takes less time than storing it, so results are stored in batches.
const STORE_EVERY: Duration = Duration::from_secs(1);

/// How many seeds a version plays: 100 by default, and fewer where games are dear enough for short trials.
pub fn seed_count(game: &GameConfig) -> usize {
    (game.min_pairs * 5 / 2).max(10).min(game.max_pairs)
}

pub(super) fn between(
    project: &Project,
    game: &GameConfig,
    earlier: &[Oid],
    to: Oid,
    reporter: &Reporter,
) -> Result<Strength> {
    require_sandbox(game)?;
    let log = AttemptLog { reporter: reporter.clone(), ..AttemptLog::default() };
    let (bench, rules) = (Workbench::new(project, game, &log), rules_hash(project, game, to)?);
    let mut versions = earlier.to_vec();
    versions.dedup();
    let mut versions = versions.into_iter().peekable();
    while let Some(from) = versions.next() {
        match compare(project, game, bench.arena()?, &rules, [from, to]) {
            // The author may have changed the game so that an old bot no longer fits it.
            Err(error) if matches!(Fault::of(&error), Some(Fault::NeedsPerson(_))) && versions.peek().is_some() => {}
            strength => return Ok(strength?.asked_from(earlier[0], "no longer fits the game")),
        }
    }
    bail!("there is no earlier version to compare with")
}

fn compare(project: &Project, game: &GameConfig, arena: &Arena, rules: &str, [from, to]: [Oid; 2]) -> Result<Strength> {
    let Project { repo, store, .. } = project;
    let seeds: Vec<u32> = arena.seeds(Purpose::Strength, SEED).take(seed_count(game)).collect();
    let (old_bot, new_bot, old_checkout) = (bot_hash(repo, game, from)?, bot_hash(repo, game, to)?, OnceCell::new());
    let build_old = || {
        if let Some(checkout) = old_checkout.get() {
            return anyhow::Ok(Arc::clone(checkout));
        }
        let under_todays_rules = repo.take_files(to, from, |path| game.allowlist.permits(path), "An earlier bot\n")?;
        let checkout = built(arena, under_todays_rules, None)?;
        // Both versions meet the earlier one, since scores against different opponents could not be compared.
        arena.set_opponents(&checkout, &[])?;
        Ok(Arc::clone(old_checkout.get_or_init(|| checkout)))
    };
    let build_new = || {
        let parent = (game.plays_itself() || game.scoring.referee.is_some()).then(build_old).transpose()?;
        built(arena, to, parent.as_deref())
    };
    let opponent = if game.plays_itself() { old_bot.as_str() } else { "" };
    let key = |bot| ResultKey { game: &game.name, rules, bot, opponent };
    let old = results_of(store, arena, &key(&old_bot), &seeds, build_old)?;
    let new = results_of(store, arena, &key(&new_bot), &seeds, build_new)?;

    let lead = (old_bot != new_bot).then(|| differences(game, &old, &new).estimate());
    let summaries = [&old, &new].map(|results| ScoreSummary::of(game, results, SEED));
    Ok(Strength::new(game, [from, to], lead, summaries, method(game, seeds.len(), &new)))
}

/// A version's result on each seed: from the table, and where that has none, by playing.
fn results_of(
    store: &Store,
    arena: &Arena,
    key: &ResultKey,
    seeds: &[u32],
    build: impl FnOnce() -> Result<Arc<Checkout>>,
) -> Result<Vec<SeedResult>> {
    let mut known: HashMap<u32, SeedResult> = store.results(key)?;
    let missing: Vec<u32> = seeds.iter().copied().filter(|seed| !known.contains_key(seed)).collect();
    if !missing.is_empty() {
        let has_score = |seed: &u32| known.get(seed).is_some_and(|result| result.tally.score.is_some());
        let finished_before = seeds.iter().copied().find(has_score);
        let (mut stored, mut stored_at) = (0, Instant::now());
        let mut store_new = |results: &[SeedResult], is_last: bool| {
            if is_last || stored_at.elapsed() >= STORE_EVERY {
                store.save_results(key, &missing.iter().copied().zip(results).skip(stored).collect::<Vec<_>>())?;
                (stored, stored_at) = (results.len(), Instant::now());
            }
            Ok(())
        };
        let results = arena.play_missing(&*build()?, &missing, finished_before, |results| store_new(results, false))?;
        store_new(&results, true)?;
        known.extend(missing.into_iter().zip(results));
    }
    Ok(seeds.iter().filter_map(|seed| known.remove(seed)).collect())
}

/// Each seed's gain in merit. As in a trial, a seed that a version cannot finish counts as the worst score seen.
fn differences<'a>(game: &GameConfig, old: &'a [SeedResult], new: &'a [SeedResult]) -> Strata {
    let merit = |result: &SeedResult| result.tally.score.map(|score| game.transform().merit(score));
    let worst = old.iter().chain(new).filter_map(merit).fold(f64::INFINITY, f64::min);
    let played = old.iter().zip(new).filter(|(old, new)| !old.tally.only_aborted() && !new.tally.only_aborted());
    let gain = |old, new| merit(new).unwrap_or(worst) - merit(old).unwrap_or(worst);
    let met = |old: &'a SeedResult, new: &'a SeedResult| group_of(&old.against).max(group_of(&new.against));
    played.map(|(old, new)| (met(old, new), gain(old, new))).collect()
}

fn method(game: &GameConfig, seeds: usize, new: &[SeedResult]) -> String {
    let against = if game.plays_itself() { ". The earlier version is the parent of both" } else { "" };
    let unfinished = Some(new.iter().filter(|result| result.tally.score.is_none()).count()).filter(|&seeds| seeds > 0);
    let unfinished = unfinished.map(|seeds| format!(". The bot did not finish {seeds} of them")).unwrap_or_default();
    match game.inputs {
        Some(_) => format!(
            "On the same {} of the `inputs`. No search saw them, but trials did, so the gain is a little optimistic{against}{unfinished}",
            text::count(seeds, "case")
        ),
        None => format!(
            "On the same {}, which took no part in choosing any change{against}{unfinished}",
            text::count(seeds, "held-out seed")
        ),
    }
}
