//! What `play` tells a model.

use std::collections::BTreeMap;

use super::practice::Version;
use crate::arena::{PracticeGame, group_of};
use crate::config::GameConfig;
use crate::stats::{Estimate, Moments, ScoreTransform, Strata};
use crate::text;

const GAMES_NAMED: usize = 3;
const ERRORS_SHOWN: usize = 2;
const METRICS_SHOWN: usize = 16;
const OPPONENTS_SHOWN: usize = 50;
const VERSIONS_COMPARED: usize = 4;
/// Fewer differences can be alike by luck, and their interval is then far too narrow.
pub const SEEDS_FOR_A_READING: usize = 10;

/// All the games of `versions[index]`. The first version is the parent.
pub fn describe(game: &GameConfig, versions: &[Version], index: usize) -> String {
    let (version, parent) = (&versions[index], Some(&versions[0]).filter(|_| index > 0));
    let unit = if game.opponents.is_empty() { "game" } else { "seed" };
    let strata: Strata = version.games.iter().filter_map(|game| Some((group_of(&game.against), game.score?))).collect();
    let scores = strata.all;
    let mut lines = vec![match scores.count() {
        0 => format!("{} finished no game.", version.name),
        count => format!(
            "{}: mean {} over {}.",
            version.name,
            with_interval(strata.estimate(), text::figure),
            text::count(count, unit)
        ),
    }];
    let earlier = versions[1..].iter().rev().filter(|other| other.name != version.name && !other.games.is_empty());
    let others = parent.into_iter().chain(earlier.take(VERSIONS_COMPARED));
    lines.extend(others.filter_map(|other| comparison(game, version, other)));
    lines.extend(errors(version, parent));
    if scores.count() > 0 && version.games.iter().all(|played| played.games() == 0) {
        lines.push("It meets only itself, so no game was needed. To watch one, show it as VERSION:SEED.".to_owned());
    } else if scores.count() > 0 {
        lines.push(figures(version, parent));
        lines.extend(by_opponent(game, version, parent));
        lines.extend(telling_games(game, version, parent));
    }
    lines.join("\n") + "\n"
}

pub fn list_games(version: &Version) -> String {
    let line =
        |game: &PracticeGame| format!("{} {} {}\n", game.seed, text::figure_or_none(game.score), game.last_error_line);
    let lines: String = version.games.iter().map(line).collect();
    format!("The games of {}, each with its seed, its score and the last line of its stderr:\n{lines}", version.name)
}

pub fn with_interval(estimate: Estimate, show: impl Fn(f64) -> String) -> String {
    match estimate.low.zip(estimate.high).filter(|(low, high)| low < high) {
        Some((low, high)) => format!("{} (95% interval {} to {})", show(estimate.mean), show(low), show(high)),
        None => show(estimate.mean),
    }
}

/// Each game that both finished, with the other's score.
fn shared<'a>(version: &'a Version, other: &'a Version) -> impl Iterator<Item = (&'a PracticeGame, f64, f64)> {
    version.games.iter().zip(&other.games).filter_map(|(ours, theirs)| Some((ours, ours.score?, theirs.score?)))
}

/// The differences in merit on shared seeds, so positive is better.
pub fn differences(game: &GameConfig, version: &Version, other: &Version) -> Strata {
    let transform = game.transform();
    shared(version, other)
        .map(|(played, ours, theirs)| (group_of(&played.against), transform.merit(ours) - transform.merit(theirs)))
        .collect()
}

/// None unless every seed that both finished has a margin.
fn margin_differences(version: &Version, other: &Version) -> Option<Strata> {
    let both = version.games.iter().zip(&other.games).filter(|(ours, theirs)| ours.score.and(theirs.score).is_some());
    both.map(|(ours, theirs)| Some((group_of(&ours.against), ours.margin? - theirs.margin?))).collect()
}

/// A difference of merits as the scores' own, whichever way they run.
pub fn describe_difference(game: &GameConfig, Estimate { mean, low, high }: Estimate) -> String {
    let (transform, (low, high)) = (game.transform(), if game.lower_is_better { (high, low) } else { (low, high) });
    let show =
        |difference: f64| transform.scale.show(ScoreTransform { lower_is_better: false, ..transform }.gain(difference));
    with_interval(Estimate { mean, low, high }.map(|merit| game.merit(merit)), show)
}

fn comparison(game: &GameConfig, version: &Version, other: &Version) -> Option<String> {
    let strata = Some(differences(game, version, other)).filter(|strata| strata.all.count() > 0)?;
    let (differences, estimate) = (strata.all, strata.estimate());
    let is_enough = differences.count() >= SEEDS_FOR_A_READING;
    let in_margin = margin_differences(version, other).map(|margins| margins.estimate());
    let told = |estimate: Estimate| match estimate.low.zip(estimate.high) {
        Some((low, _)) if low > 0.0 => Some("better"),
        Some((_, high)) if high < 0.0 => Some("worse"),
        _ => None,
    };
    let is_same = |(ours, theirs): (&PracticeGame, &PracticeGame)| {
        ours.score.zip(theirs.score).is_none_or(|(a, b)| a == b)
            && ours.margin.zip(theirs.margin).is_none_or(|(a, b)| a == b)
    };
    let reading = match (told(estimate), in_margin.and_then(told)) {
        _ if version.games.iter().zip(&other.games).all(is_same) => "the same score on every one".to_owned(),
        _ if !is_enough => "too few to tell".to_owned(),
        (Some(by_score), _) => by_score.to_owned(),
        (None, Some(by_margin)) => format!("{by_margin} by its margin, though a trial goes by the score"),
        (None, None) => "too close to tell".to_owned(),
    };
    let shown = |estimate: Estimate| if is_enough { estimate } else { Estimate { low: None, high: None, ..estimate } };
    let in_margin = in_margin.map(|margin| format!(", and in margin {},", with_interval(shown(margin), text::signed)));
    let difference = describe_difference(game, shown(estimate)) + &in_margin.unwrap_or_default();
    let seeds = text::count(differences.count(), "seed");
    let fewer = if other.games.len() < version.games.len() { " It has played no more of them." } else { "" };
    Some(format!("Less {}: {difference} on {seeds}: {reading}.{fewer}", other.name))
}

fn errors(version: &Version, parent: Option<&Version>) -> Vec<String> {
    let count = |version: &Version, most| version.games.iter().take(most).filter(|game| game.error.is_some()).count();
    let (ours, played) = (count(version, usize::MAX), version.games.len());
    let theirs = parent.map(|parent| count(parent, played)).filter(|&theirs| theirs > 0);
    if ours == 0 && theirs.is_none() {
        return Vec::new();
    }
    let theirs = theirs.map(|theirs| format!(", and {theirs} of the parent's")).unwrap_or_default();
    let mut lines = vec![format!(
        "{ours} of {played} gave no score{theirs}. They are in no mean, and a bot that fails loses its trial."
    )];
    let mut failed: Vec<_> =
        version.games.iter().filter_map(|game| Some((game.seed, game.error.as_deref()?))).collect();
    failed.dedup_by_key(|(_, error)| error.lines().next_back());
    lines.extend(failed.iter().take(ERRORS_SHOWN).map(|(seed, error)| format!("{}:{seed} {error}", version.name)));
    lines
}

/// The time and the metrics of the games that it finished. The metrics stand beside the parent's on the same seeds.
fn figures(version: &Version, parent: Option<&Version>) -> String {
    let finished = |game: &&PracticeGame| game.score.is_some();
    let ours: Vec<&PracticeGame> = version.games.iter().filter(finished).collect();
    let pairs = parent.into_iter().flat_map(|parent| version.games.iter().zip(&parent.games));
    let theirs: Vec<&PracticeGame> =
        pairs.filter(|(ours, _)| finished(ours)).map(|(_, theirs)| theirs).filter(finished).collect();
    let figure = |name: &str, value_in: &dyn Fn(&PracticeGame) -> Vec<f64>| {
        let mean = |games: &[&PracticeGame]| {
            let values: Moments = games.iter().flat_map(|game| value_in(game)).collect();
            with_margin(&values)
        };
        let theirs = mean(&theirs).map(|theirs| format!(" (parent {theirs})")).unwrap_or_default();
        format!("{} {}{theirs}", text::one_line(name, 60), mean(&ours).unwrap_or_else(|| "none".to_owned()))
    };
    let mut names: Vec<&str> = Vec::new();
    for (name, _) in ours.iter().flat_map(|game| &game.metrics) {
        if names.len() < METRICS_SHOWN && !names.contains(&name.as_str()) {
            names.push(name);
        }
    }
    let time = |name: &str, seconds_of: fn(&PracticeGame) -> Option<f64>| {
        let seconds: Moments =
            ours.iter().filter(|game| game.games() > 0).filter_map(|game| seconds_of(game)).collect();
        with_margin(&seconds).map(|seconds| format!("{name} {seconds}"))
    };
    let times = [time("seconds by the clock", |game| Some(game.seconds)), time("CPU seconds", |game| game.cpu_seconds)];
    let mut figures: Vec<String> = times.into_iter().flatten().collect();
    figures.extend(names.iter().map(|name| {
        figure(name, &|game| game.metrics.iter().filter(|(key, _)| key == name).map(|&(_, value)| value).collect())
    }));
    let slowest = version.games.iter().map(|game| game.seconds).fold(0.0, f64::max);
    format!(
        "Means a game, ± their 95% intervals: {}. The slowest took {} seconds.",
        figures.join(", "),
        text::figure(slowest)
    )
}

fn with_margin(values: &Moments) -> Option<String> {
    let Estimate { mean, high, .. } = Some(values).filter(|values| values.count() > 0)?.estimate();
    let margin = high.filter(|&high| high > mean).map(|high| format!(" ± {}", text::figure(high - mean)));
    Some(text::figure(mean) + &margin.unwrap_or_default())
}

fn by_opponent(game: &GameConfig, version: &Version, parent: Option<&Version>) -> Option<String> {
    let table = |version: &Version| {
        let mut table = BTreeMap::<String, Moments>::new();
        for (name, score) in version.games.iter().flat_map(|played| &played.against) {
            table.entry(name.clone()).or_default().push(*score);
        }
        table
    };
    let (mut rows, parents) = (Vec::from_iter(table(version)), parent.map(table).unwrap_or_default());
    rows.sort_by(|(_, a), (_, b)| game.merit(a.mean()).total_cmp(&game.merit(b.mean())));
    let line = |(name, scores): &(String, Moments)| {
        let theirs = parents.get(name).map(|theirs| format!(" (parent {})", text::figure(theirs.mean())));
        format!(
            "\n- {} {}{}",
            text::one_line(name, 100),
            with_margin(scores).unwrap_or_default(),
            theirs.unwrap_or_default()
        )
    };
    let lines: String = rows.iter().take(OPPONENTS_SHOWN).map(line).collect();
    (!lines.is_empty()).then(|| format!("Scores by opponent, the worst first:{lines}"))
}

fn telling_games(game: &GameConfig, version: &Version, parent: Option<&Version>) -> Vec<String> {
    let line = |played: &PracticeGame, score: f64, theirs: Option<f64>| {
        let theirs = theirs.map(|theirs| format!(", parent {}", text::figure(theirs))).unwrap_or_default();
        let note = if played.note.is_empty() { String::new() } else { format!(" ({})", played.note) };
        let singles = played.match_scores.as_ref().filter(|scores| scores.len() > 1).map(|scores| {
            format!(" as the mean of {}", scores.iter().copied().map(text::figure).collect::<Vec<_>>().join(", "))
        });
        format!(
            "- {}:{} scored {}{}{theirs}{note}",
            version.name,
            played.seed,
            text::figure(score),
            singles.unwrap_or_default()
        )
    };
    let mut scored: Vec<_> = version.games.iter().filter_map(|played| Some((played, played.score?))).collect();
    scored.retain(|(played, _)| played.games() > 0);
    scored.sort_by(|a, b| a.0.standing(game).partial_cmp(&b.0.standing(game)).unwrap_or(std::cmp::Ordering::Equal));
    let (worst, rest) = scored.split_at(scored.len().min(GAMES_NAMED));
    let mut losses: Vec<_> = parent.into_iter().flat_map(|parent| shared(version, parent)).collect();
    losses.retain(|(_, ours, theirs)| game.merit(ours - theirs) < 0.0);
    losses.sort_by(|a, b| game.merit(a.1 - a.2).total_cmp(&game.merit(b.1 - b.2)));
    let lists: [(&str, Vec<String>); 3] = [
        ("Worst games:", worst.iter().map(|&(played, score)| line(played, score, None)).collect()),
        ("Best game:", rest.last().iter().map(|&&(played, score)| line(played, score, None)).collect()),
        (
            "Furthest behind the parent:",
            losses.iter().take(GAMES_NAMED).map(|&(played, ours, theirs)| line(played, ours, Some(theirs))).collect(),
        ),
    ];
    let lists = lists.into_iter().filter(|(_, lines)| !lines.is_empty());
    lists.map(|(title, lines)| format!("{title}\n{}", lines.join("\n"))).collect()
}
