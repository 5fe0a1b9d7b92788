//! Tells a perfect score from a wrong answer, where lower is better. Many testers print a zero for both, and some -1 for
//! the second.

use anyhow::{Result, bail};
use regex::regex;
use serde_json::Value;

use super::{Arena, Player, Purpose};
use crate::checkout::{Checkout, StepFailure};
use crate::domain::usage;
use crate::runner::Played;

const SAMPLE_SEEDS: usize = 8;
/// A count that gets this low can reach zero.
const NEAR_ZERO: f64 = 3.0;

/// How the parent's scores stand to zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Zero {
    Crossed,
    Reached,
    /// They lie further from it than from each other.
    FarBelow,
    Unclear,
}

impl Zero {
    fn beside(scores: &[f64]) -> Self {
        let others = || scores.iter().copied().filter(|&score| score != 0.0);
        let is_count = scores.iter().all(|score| (2.0 * score).fract() == 0.0);
        match others().reduce(f64::min).zip(others().reduce(f64::max)) {
            // A bot that always scores zero can be beaten by no wrong answer.
            None => Self::Reached,
            _ if others().any(|score| score < 0.0 && score != -1.0) => Self::Crossed,
            Some((lowest, _)) if is_count && lowest > 0.0 && lowest <= NEAR_ZERO => Self::Reached,
            // A loss, a draw and a win.
            Some((_, highest)) if is_count && highest <= 1.0 => Self::Crossed,
            Some((lowest, highest)) if lowest > highest - lowest && others().count() > SAMPLE_SEEDS / 2 => {
                Self::FarBelow
            }
            Some(_) => Self::Unclear,
        }
    }
}

impl Arena<'_> {
    /// Why a game that scored zero or less has failed, unless that is to be believed.
    pub(super) fn objection_to_zero(
        &self,
        score: f64,
        dump: &Value,
        parent: &Checkout,
        is_by_parent: bool,
    ) -> Result<Option<StepFailure>> {
        let game = self.game;
        if !game.lower_is_better || !game.opponents.is_empty() {
            return Ok(None);
        }
        let failure = |what: &str, hint| {
            let output = dump["output"].as_str().unwrap_or_default().to_owned();
            Ok(Some(StepFailure { what: format!("the game scored {score}{what}"), output, hint }))
        };
        if regex!(r"(?i:wrong answer)|\bWA\b").is_match(&dump.to_string()) {
            return failure(" for a wrong answer", None);
        } else if game.scoring.range.is_some() || ![0.0, -1.0].contains(&score) {
            return Ok(None);
        }
        let lowest = if score == 0.0 { "0" } else { "-inf" };
        let if_fair = format!("if a good game can score {score}, say so with `score_range = [{lowest}, inf]`");
        match (self.zero_beside(parent)?, score == 0.0) {
            (Zero::Crossed, _) | (Zero::Reached, true) => Ok(None),
            // Either guess could land a bad edit: one that is wrong more often, or one that is perfect less often.
            (Zero::Unclear | Zero::Reached, _) if is_by_parent => bail!(usage(format!(
                "games/{}/game.toml: the bot scores {score} in some games, and lower is better; {if_fair}. If that is a wrong \
                 answer's score, start the range above it, as in [0.001, inf]",
                game.name
            ))),
            _ => failure(", unlike the bot's others, which is taken for a wrong answer", Some(if_fair)),
        }
    }

    /// The parent plays for this once.
    fn zero_beside(&self, parent: &Checkout) -> Result<Zero> {
        let mut known = self.zero.lock();
        if let Some(known) = *known {
            return Ok(known);
        }
        let (mut player, mut scores) = (Player::new(self, parent), Vec::new());
        player.trusts_zero = true;
        for seed in self.seeds(Purpose::Control, 0).take(SAMPLE_SEEDS) {
            if let Played::Scored { score, .. } = player.play(seed, None)? {
                scores.push(score);
            }
        }
        // During an outage it is asked again.
        Ok(if scores.is_empty() { Zero::FarBelow } else { *known.insert(Zero::beside(&scores)) })
    }
}
