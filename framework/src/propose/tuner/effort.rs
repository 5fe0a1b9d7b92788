//! How many games a numeric search spends on each candidate, and when it stops.

use serde::{Deserialize, Serialize};

use crate::config::GameConfig;
use crate::domain::SearchLimits;
use crate::stats::{Fits, Search};

const USUAL_SEEDS: usize = 6;
const GAMES_PER_CONSTANT: usize = 400;
const LEAST_DEFAULT_GAMES: usize = 1000;
/// Fewer than this, and a search is still on its way when its budget ends.
const WANTED_GENERATIONS: usize = 25;
/// Beyond this, games are better spent on more generations.
const MOST_SEEDS: usize = 200;

/// How long a search goes on: for one cycle's fixed number of generations, or up to some limits.
pub enum Effort {
    Short { generations: usize, seeds: usize },
    Long(SearchLimits),
}

/// What a search has used, and how long its parts took.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Used {
    pub generations: usize,
    pub games: usize,
    pub seconds: f64,
    /// In the latest generation: a candidate's build and start, and one seed's games.
    pub start_seconds: f64,
    pub seed_seconds: f64,
}

impl Effort {
    /// A cycle's effort. `nearness` multiplies the games.
    pub fn short(game: &GameConfig, generations: usize, nearness: usize) -> Self {
        Self::Short { generations, seeds: game.tune.games_per_candidate.unwrap_or(USUAL_SEEDS) * nearness }
    }

    pub fn long(mut limits: SearchLimits, game: &GameConfig, constants: usize) -> Self {
        if limits == SearchLimits::default() {
            limits.games = Some((GAMES_PER_CONSTANT * constants).max(LEAST_DEFAULT_GAMES) * game.games_per_seed());
        }
        Self::Long(limits)
    }

    /// The candidates in a generation. More average more noise away in each step, where the budget allows enough steps.
    pub fn population(&self, game: &GameConfig, constants: usize) -> usize {
        let usual = Search::population_for(constants);
        match self {
            Self::Short { .. } => usual,
            Self::Long(limits) => {
                let affordable =
                    limits.games.map_or(usize::MAX, |games| games / game.games_per_seed() / WANTED_GENERATIONS / 4);
                affordable.clamp(usual, 2 * usual + 4) / 2 * 2
            }
        }
    }

    /// When to fit parabolas. A cycle's few generations leave none to spare for seeing what kind the scores are.
    pub fn fits(&self, game: &GameConfig) -> Fits {
        match self {
            Self::Short { .. } => Fits::ManyAxes,
            Self::Long(_) => Fits::ManyAxesOrOutcomes { games_per_seed: game.games_per_seed() },
        }
    }

    /// How many seeds each candidate plays in the next generation. None when the search is over.
    pub fn next_seeds(&self, game: &GameConfig, population: usize, jobs: usize, used: &Used) -> Option<usize> {
        let limits = match *self {
            Self::Short { generations, seeds } => return (used.generations < generations).then_some(seeds),
            Self::Long(limits) => limits,
        };
        let games_a_seed = population * game.games_per_seed();
        let by_games = limits.games.map(|games| games / games_a_seed / WANTED_GENERATIONS);
        let by_time = limits.seconds.map(|seconds| {
            let each = seconds * jobs.min(population) as f64 / (population * WANTED_GENERATIONS) as f64;
            if used.generations == 0 { 0 } else { ((each - used.start_seconds) / used.seed_seconds) as usize }
        });
        let most = by_games.into_iter().chain(by_time).fold(MOST_SEEDS, usize::min).max(2);
        // More candidates teach more than more games each, until starting them takes longer than their games.
        let worth_a_start =
            if used.generations == 0 { most } else { (used.start_seconds / used.seed_seconds).ceil() as usize };
        let wanted = game.tune.games_per_candidate.unwrap_or(worth_a_start.clamp(most.div_ceil(2).max(2), most));
        let left = limits.games.map_or(usize::MAX, |games| games.saturating_sub(used.games) / games_a_seed);
        Some(wanted.min(left))
            .filter(|&seeds| seeds > 0 && limits.seconds.is_none_or(|seconds| used.seconds <= seconds))
    }

    /// How much of it is done, in hundredths.
    pub fn percent(&self, used: &Used) -> usize {
        let share = match self {
            Self::Short { generations, .. } => used.generations as f64 / *generations as f64,
            Self::Long(SearchLimits { games, seconds }) => {
                let of_games = games.map_or(0.0, |games| used.games as f64 / games as f64);
                of_games.max(seconds.map_or(0.0, |seconds| used.seconds / seconds))
            }
        };
        (100.0 * share.min(1.0)) as usize
    }
}
