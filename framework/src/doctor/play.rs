//! Plays a few games, and says how their scores were read.

use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use regex::regex;

use super::Findings;
use crate::arena::{Arena, Player, Purpose};
use crate::checkout::Checkout;
use crate::config::{GameConfig, Play};
use crate::runner::{Played, ScorePattern};
use crate::stats::Tally;
use crate::strength::fresh_seed;
use crate::text;

const PROBE_GAMES: usize = 4;
/// No game starts after this long, since the first says the most.
const PATIENCE: Duration = Duration::from_secs(10);
/// Seconds a game, of which a start is likely to be a large part.
const SLOW_START: std::ops::Range<f64> = 0.05..3.0;

pub(super) fn examine_inputs(arena: &Arena, findings: &mut Findings) {
    if arena.pool.takes_turns {
        findings.ok("opponents", arena.pool.describe());
    }
    let Some(cases) = &arena.cases else { return };
    findings.ok("inputs", cases.describe());
    cases.size_warning().into_iter().for_each(|warning| findings.warn("inputs", warning));
}

/// Plays a few seeds, or fewer where they are slow.
pub(super) fn examine_play(arena: &Arena, checkout: &Checkout, findings: &mut Findings) -> Result<()> {
    let (game, started) = (arena.game, Instant::now());
    let seeds: Vec<u32> = arena.seeds(Purpose::Sample, fresh_seed()).take(PROBE_GAMES).collect();
    let limit = humantime::format_duration(game.scoring.timeout);
    tracing::info!("{}: playing a few games, each for up to {limit}", game.name);
    let (mut player, mut games) = (Player::new(arena, checkout), Vec::new());
    let first = player.play(seeds[0], None)?;
    let first_seconds = started.elapsed().as_secs_f64() / game.games_per_seed() as f64;
    for &seed in seeds.iter().take_while(|_| started.elapsed() < PATIENCE) {
        let game = player.settle(seed, &AtomicBool::new(false))?;
        game.tally.score.ok_or_else(|| anyhow!("{}", game.trouble.clone().unwrap_or_default()))?;
        game.trouble.iter().for_each(|trouble| findings.warn("play", format!("{trouble}; a replay finished")));
        games.push(game);
    }
    let scores: Vec<f64> = match &first {
        _ if !games.is_empty() => games.iter().filter_map(|game| game.tally.score).collect(),
        Played::Scored { score, .. } => vec![*score],
        Played::Failed(failure) => bail!("on seed {} {failure}", seeds[0]),
        Played::Aborted(reason) => bail!("on seed {} the game was aborted: {reason}", seeds[0]),
    };
    let seconds = games.last().map_or(first_seconds, |game| game.seconds);
    let shown: Vec<String> = scores.iter().copied().map(text::figure).collect();
    findings.ok("play", format!("scored {}, at {} s a game", shown.join(", "), text::figure(seconds)));
    if !games.is_empty() && games.iter().all(|game| game.margin.is_some()) {
        findings.ok("play", "each game gives a `margin`, which will steer practice and searches");
    }
    let is_once = matches!(game.play, Some(Play::Once(_)));
    if is_once && SLOW_START.contains(&seconds) && game.scoring.pattern.is_none() {
        let advice = "if much of that is start-up (an interpreter, imports), `play_stream` makes every search and trial many times faster; see docs/games.md";
        findings.ok("tip", advice);
    }
    for name in game
        .metrics
        .iter()
        .filter(|name| !games.is_empty() && games.iter().all(|game| !game.metrics.contains_key(*name)))
    {
        findings.warn("play", format!("`metrics` names `{name}`, and no dump had such a number"));
    }
    let is_silent = games.iter().all(|game| game.metrics.get("model_calls") == Some(&0.0));
    if let Some(model) = game.bot_model.as_ref().filter(|_| is_silent && !games.is_empty()) {
        findings
            .warn("play", format!("no game called {}; see that the bot speaks its API (docs/gateway.md)", model.name));
    }

    let Played::Scored { score, dump } = first else { return Ok(()) };
    // Against itself a bot scores the same on every seed, since it plays both seats. And a few wins or losses in a row are chance.
    let is_usual =
        |tally: &Tally| tally.detail.is_none() && (tally.score == game.seating.even_score || score.abs() <= 1.0);
    if scores[0] != score {
        findings.ok("play", "one seed gave two scores: the game carries state, or has luck that its seed does not fix. Trials allow for that, with more games");
    } else if games.len() == PROBE_GAMES
        && games.iter().all(|other| other.tally == games[0].tally && !is_usual(&other.tally))
    {
        findings.warn("play", "every seed played alike; if the game ignores its seed, one game will decide each trial");
    }
    let dump = dump["games"].get(0).filter(|_| !game.opponents.is_empty()).unwrap_or(&dump);
    if let (true, None, Some(score), Some(output)) =
        (is_once, &game.scoring.referee, dump["score"].as_f64(), dump["output"].as_str())
    {
        show_line_taken(game, score, output, findings);
    }
    Ok(())
}

pub(super) fn examine_cheap_play(arena: &Arena, checkout: &Checkout, findings: &mut Findings) -> Result<()> {
    for seed in arena.seeds(Purpose::Sample, fresh_seed()).take(1).filter(|_| arena.game.cheap_play.is_some()) {
        let result = Player::new(arena, checkout).cheaply().settle(seed, &AtomicBool::new(false))?;
        let score = result.tally.score.ok_or_else(|| anyhow!("{}", result.trouble.unwrap_or_default()))?;
        findings.ok(
            "play",
            format!("`cheap_play` scored {}, at {} s a game", text::figure(score), text::figure(result.seconds)),
        );
    }
    Ok(())
}

/// A bare number may just as well be a solver's answer, or a move.
fn show_line_taken(game: &GameConfig, score: f64, output: &str, findings: &mut Findings) {
    let pattern = game.scoring.pattern.as_deref().and_then(ScorePattern::new);
    let is_taken = |line: &&str| {
        pattern.as_ref().map_or(line.trim().parse() == Ok(score), |pattern| pattern.last_match(line).is_some())
    };
    let line = output.lines().rfind(is_taken).map_or_else(|| score.to_string(), |line| text::one_line(line, 100));
    let taken = format!("the score was taken from the line `{line}`");
    // How testers announce a score: the words, and the number.
    let labelled_score = regex!(r"(?i)\b((?:score|reward|result)\s*[=:]?\s*)(-?\d+(?:\.\d+)?)");
    let rival = labelled_score.captures_iter(output).last().filter(|found| found[2].parse() != Ok(score));
    match (pattern, rival) {
        (Some(_), _) => findings.ok("score", taken),
        (None, None) => findings.ok("score", format!("{taken}; `score_pattern` can pick another")),
        (None, Some(found)) => {
            let (printed, label) = (text::one_line(&found[0], 100), found[1].replace(['\r', '\n'], ""));
            let advice = format!(r"if that is the score, set `score_pattern = '{label}(-?[\d.]+)'`");
            findings.warn("score", format!("{taken}, but the game also printed `{printed}`; {advice}"));
        }
    }
}
