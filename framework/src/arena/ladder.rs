//! Rates versions of the bot and its named opponents on one Elo scale.

use std::ops::ControlFlow;
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::contender::Contender;
use super::opponents::Opponents;
use super::totals::{Totals, loss_and_win};
use super::{Arena, Player, Purpose, SeedResult};
use crate::checkout::Checkout;
use crate::config::{CHAMPIONS, PARENT};
use crate::domain::{Fault, usage};
use crate::stats::{Meeting, Wdl, rate};

pub struct Version {
    pub name: String,
    pub commit: String,
    pub summary: String,
    pub checkout: Arc<Checkout>,
}

#[derive(Serialize)]
pub struct Ladder {
    /// Strongest first.
    pub players: Vec<Rating>,
    /// The player whose rating is zero.
    pub anchor: String,
    pub games: usize,
    pub seed: u64,
}

#[derive(Serialize)]
pub struct Rating {
    pub name: String,
    /// None for a named opponent.
    pub commit: Option<String>,
    pub summary: String,
    pub elo: f64,
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub wdl: Wdl,
}

impl Arena<'_> {
    /// `versions` come oldest first, and the last one's referee rules on all games. A harness always seats a version of the
    /// bot, so named opponents are rated through the versions that they meet.
    pub fn ladder(&self, versions: &[Version], games_per_meeting: usize, seed: u64) -> Result<Ladder> {
        let (game, champions) = (self.game, [CHAMPIONS.to_owned()]);
        let named: Vec<&String> = self.pool.all().iter().filter(|name| *name != PARENT && *name != CHAMPIONS).collect();
        ensure!(game.seating.players == 2, usage("`ladder` rates games of two players, and `players` is more"));
        let count = versions.len() + named.len();
        let meets = |&[one, other]: &[usize; 2]| other >= versions.len() || (other < one && game.plays_itself());
        let pairings: Vec<[usize; 2]> =
            (0..versions.len()).flat_map(|one| (0..count).map(move |other| [one, other])).filter(meets).collect();
        let advice = "there is nobody to rate the bot against yet: land a change, or add a name to `opponents`";
        ensure!(!pairings.is_empty(), usage(advice));
        let names: Vec<&String> = versions.iter().map(|version| &version.name).chain(named.iter().copied()).collect();

        // Each meeting has seeds of its own, so that the meetings are independent evidence.
        let seeds_of = |meeting: usize| self.seeds(Purpose::Measure, seed.wrapping_add(meeting as u64));
        let (mut totals, mut scores) = (Vec::<Totals>::new(), Vec::<Vec<f64>>::new());
        for (index, &[one, other]) in pairings.iter().enumerate() {
            let opponents = Arc::new(Opponents {
                parent: versions.last().map(|version| version.checkout.clone()),
                champions: versions.get(other).map(|version| version.checkout.clone()).into_iter().collect(),
                ..Opponents::default()
            });
            let against = if other < versions.len() { &champions } else { std::slice::from_ref(names[other]) };
            let seeds: Vec<u32> = seeds_of(index).take(games_per_meeting.div_ceil(2)).collect();
            self.reporter.count(index, pairings.len(), format_args!("{} against {}", names[one], names[other]));
            let (mut total, mut seed_scores) = (Totals::default(), Vec::new());
            let read = |result: SeedResult| {
                total.push(&result);
                seed_scores.extend(result.tally.score);
                Ok(ControlFlow::<()>::Continue(()))
            };
            let new_player = || {
                Player::against(self, Contender::Built(&versions[one].checkout), opponents.clone(), Some(against))
                    .proven()
            };
            self.in_order(seeds.len(), new_player, |player, at, cancel| player.settle(seeds[at], cancel), read)?;
            if let Some(trouble) = total.report().first_failure {
                let words =
                    format!("{} against {}: not every game gave a score; first, {trouble}", names[one], names[other]);
                ensure!(!seed_scores.is_empty(), Fault::NeedsPerson(words));
                tracing::warn!("{words}");
            }
            totals.push(total);
            scores.push(seed_scores);
        }

        let advice = "`ladder` needs each game to be a win, a draw or a loss: score 1, 0.5 and 0";
        let results @ [loss, win] = loss_and_win(game, &totals).ok_or_else(|| usage(advice))?;
        let (mut records, mut meetings) = (vec![Wdl::default(); count], Vec::new());
        for ((players, total), scores) in pairings.into_iter().zip(&totals).zip(scores) {
            let Wdl { wins, draws, losses } = total.wdl(results).ok_or_else(|| usage(advice))?;
            for (player, (wins, losses)) in players.into_iter().zip([(wins, losses), (losses, wins)]) {
                let so_far = records[player];
                records[player] =
                    Wdl { wins: so_far.wins + wins, draws: so_far.draws + draws, losses: so_far.losses + losses };
            }
            meetings
                .push(Meeting { players, shares: scores.iter().map(|score| (score - loss) / (win - loss)).collect() });
        }
        let estimates = rate(count, &meetings, &mut Purpose::Search.random(seed));
        let rating = |player: usize| Rating {
            name: names[player].clone(),
            commit: versions.get(player).map(|version| version.commit.clone()),
            summary: versions.get(player).map(|version| version.summary.clone()).unwrap_or_default(),
            elo: estimates[player].mean,
            low: estimates[player].low,
            high: estimates[player].high,
            wdl: records[player],
        };
        let mut players: Vec<Rating> = (0..count).map(rating).collect();
        players.sort_by(|a, b| b.elo.total_cmp(&a.elo));
        Ok(Ladder { players, anchor: names[0].clone(), games: totals.iter().map(|total| total.games).sum(), seed })
    }
}
