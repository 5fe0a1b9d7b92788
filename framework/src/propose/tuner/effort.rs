//! How many games a numeric search spends on each candidate, and when it stops.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::BRIEF_GENERATIONS;
use super::ablation::doubtful;
use crate::config::GameConfig;
use crate::domain::SearchLimits;
use crate::edit::Constant;
use crate::project::Project;
use crate::stats::{Fits, Search, race_cost};

const USUAL_SEEDS: usize = 6;
const GAMES_PER_CONSTANT: usize = 400;
const LEAST_DEFAULT_GAMES: usize = 1000;
/// Fewer than this, and a search is still on its way when its budget ends.
pub const WANTED_GENERATIONS: usize = 25;
/// Beyond this, games are better spent on more generations.
const MOST_SEEDS: usize = 200;
/// A quicker build is too hard to time, and too cheap to plan for.
pub const DEAR_BUILD_SECONDS: f64 = 1.0;
/// A candidate's games take this many times as long as its build, or as near as these many seeds come.
const PLAY_FOR_A_BUILD: f64 = 1.5;
const MOST_SEEDS_FOR_A_BUILD: usize = 1000;
/// With fewer entrants, too many of a race's games go to the values that it starts from.
const NARROWEST_RACE: usize = 9;
/// Enough for a steady gain to show.
pub const FIRST_ABLATION_SEEDS: usize = 16;
/// On any number of cores, a trial and its confirmation take as long as this many pairs, one after another.
const LEAST_PAIRS_IN_TURN: f64 = 8.0;
/// What a long search takes of its limits, where an ablation follows it.
const SEARCH_SHARE: f64 = 0.8;

/// How long a search goes on: for one cycle's fixed number of generations, or up to some limits.
#[derive(Clone, Copy)]
pub enum Effort {
    Short { generations: usize, seeds: usize },
    Long(SearchLimits),
}

/// What a search has used, and how long its parts took.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Used {
    pub generations: usize,
    pub games: usize,
    /// Those of them that were not played, since their results were known.
    #[serde(default)]
    pub games_spared: usize,
    pub seconds: f64,
    /// In the latest generation: a candidate's build and start, and one seed's games.
    pub start_seconds: f64,
    pub seed_seconds: f64,
}

/// How far a search may go past the games that it was given, where nobody insists on that number.
#[derive(Clone, Copy)]
pub struct Growth {
    pub most_games: usize,
    pub most_seconds: Option<f64>,
}

impl Growth {
    /// None where games are counted, or cost more than time.
    pub fn unless_counted(project: &Project, game: &GameConfig) -> Option<Self> {
        let is_free = project.settings.budget.games_per_day.is_none() && !game.reaches_out();
        is_free.then_some(Self { most_games: usize::MAX, most_seconds: None })
    }
}

impl Used {
    pub fn games_played(&self) -> usize {
        self.games.saturating_sub(self.games_spared)
    }

    fn is_timed(&self) -> bool {
        self.seed_seconds > 0.0
    }

    /// How many seeds a candidate must play for its build to be worth it.
    fn seeds_worth_a_build(&self, game: &GameConfig) -> usize {
        let is_dear = game.build.is_some() && !game.reaches_out() && self.start_seconds >= DEAR_BUILD_SECONDS;
        let seeds =
            if is_dear { (PLAY_FOR_A_BUILD * self.start_seconds / self.seed_seconds).ceil() as usize } else { 1 };
        seeds.min(MOST_SEEDS_FOR_A_BUILD)
    }

    /// How many seeds take as long as a candidate's build and start.
    pub fn seeds_worth_a_start(&self) -> usize {
        ((self.start_seconds / self.seed_seconds) as usize).clamp(1, MOST_SEEDS)
    }
}

impl Effort {
    /// A cycle's effort. `nearness` multiplies the games.
    pub fn short(game: &GameConfig, generations: usize, nearness: usize) -> Self {
        Self::Short { generations, seeds: game.tune.games_per_candidate.unwrap_or(USUAL_SEEDS) * nearness }
    }

    pub fn long(mut limits: SearchLimits, game: &GameConfig, constants: &[Constant]) -> Self {
        if limits == SearchLimits::default() {
            limits.games = Some(usual_games(game, constants));
        }
        Self::Long(limits)
    }

    /// With as many generations as before, in which each candidate is worth its build and every slot has a game.
    pub fn grown(
        self,
        growth: Option<Growth>,
        game: &GameConfig,
        population: usize,
        slots: usize,
        used: &Used,
    ) -> Self {
        let Some(growth) = growth.filter(|_| game.tune.games_per_candidate.is_none()) else { return self };
        let least = used.seeds_worth_a_build(game).max(slots / population);
        match self {
            Self::Short { generations, seeds } => Self::Short { generations, seeds: seeds.max(least) },
            Self::Long(SearchLimits { games: Some(games), seconds }) if least > 2 => {
                let games_a_seed = population * game.games_per_seed();
                let generations = (games / games_a_seed / 2).min(WANTED_GENERATIONS);
                let wanted = (generations * games_a_seed * least).min(growth.most_games);
                Self::Long(SearchLimits { games: Some(games.max(wanted)), seconds: seconds.or(growth.most_seconds) })
            }
            Self::Long(_) => self,
        }
    }

    /// Keeps time back for the trial: as much as the longest could take, and at most half. The command has `time_left`.
    pub fn before_trial(self, game: &GameConfig, jobs: usize, used: &Used, time_left: Duration) -> Self {
        let Self::Long(limits @ SearchLimits { seconds: Some(seconds), .. }) = self else { return self };
        let seconds = seconds.min(used.seconds + time_left.as_secs_f64());
        let pairs_in_turn = (game.max_pairs as f64 / jobs as f64).max(LEAST_PAIRS_IN_TURN);
        let trial = 2.0 * (used.start_seconds + used.seed_seconds * pairs_in_turn);
        Self::Long(SearchLimits { seconds: Some(seconds - trial.min(seconds / 2.0)), ..limits })
    }

    /// Keeps games and time back for the ablation of this many constants.
    pub fn before_ablation(self, game: &GameConfig, doubtful: usize) -> Self {
        let (Self::Long(SearchLimits { games, seconds }), 1..) = (self, doubtful) else { return self };
        let first_round = FIRST_ABLATION_SEEDS * (doubtful + 1) * game.games_per_seed();
        let share = |games: usize| ((games as f64 * SEARCH_SHARE) as usize).min(games - first_round.min(games / 2));
        Self::Long(SearchLimits { games: games.map(share), seconds: seconds.map(|seconds| seconds * SEARCH_SHARE) })
    }

    /// The limits of a search and its ablation together. A cycle's ablation may play twice as much as its search.
    pub fn with_ablation(self, game: &GameConfig, population: usize) -> SearchLimits {
        match self {
            Self::Short { generations, seeds } => SearchLimits {
                games: Some(3 * generations * population * seeds * game.games_per_seed()),
                seconds: None,
            },
            Self::Long(limits) => limits,
        }
    }

    /// The candidates in a generation. More average more noise away in each step, where the budget allows enough steps.
    pub fn population(&self, game: &GameConfig, constants: usize, used: &Used) -> usize {
        let usual = Search::population_for(constants);
        match self {
            Self::Short { .. } => usual,
            Self::Long(_) if used.seeds_worth_a_build(game) > 1 => usual,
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
        let by_games = |generations: usize| limits.games.map_or(usize::MAX, |games| games / games_a_seed / generations);
        let by_time = limits.seconds.map_or(usize::MAX, |seconds| match used.is_timed() {
            true => seeds_in(seconds / WANTED_GENERATIONS as f64, population, jobs, used),
            false => jobs / population,
        });
        let most = by_games(WANTED_GENERATIONS).min(by_time).clamp(2, MOST_SEEDS);
        // More candidates teach more than more games each, until starting them takes longer than their games.
        let worth_a_start =
            if used.is_timed() { (used.start_seconds / used.seed_seconds).ceil() as usize } else { most };
        let least = if jobs > population { most } else { most.div_ceil(2).max(2) };
        // That costs a time limit about half its generations, but could cost a limit on games nearly all.
        let worth_a_build = used.seeds_worth_a_build(game).min(by_games(BRIEF_GENERATIONS));
        let wanted = in_whole_waves(worth_a_start.clamp(least, most).max(worth_a_build), population, jobs);
        let seeds =
            game.tune.games_per_candidate.unwrap_or(wanted).min(seeds_left(limits, game, population, jobs, used));
        let is_too_short = used.generations > 0 && game.tune.games_per_candidate.is_none() && seeds < worth_a_build / 2;
        Some(seeds).filter(|&seeds| seeds > 0 && !is_too_short)
    }

    /// How many seeds the next race plays, over all its entrants, of a search that has this many `races`. None when it is over.
    pub fn next_race(
        &self,
        game: &GameConfig,
        (population, races): (usize, usize),
        jobs: usize,
        used: &Used,
    ) -> Option<usize> {
        let as_a_generation = population * self.next_seeds(game, population, jobs, used)?;
        let Self::Long(limits) = *self else { return Some(as_a_generation) };
        let by_games = limits.games.map(|games| games / game.games_per_seed() / races);
        let by_time = limits.seconds.map(|seconds| match used.is_timed() {
            false => 0,
            true => (seconds * jobs as f64 / used.seed_seconds) as usize / races / 2,
        });
        let share = by_games.into_iter().chain(by_time).min().unwrap_or(0);
        let wanted = share.max(race_cost(NARROWEST_RACE) * used.seeds_worth_a_start());
        Some(wanted.min(population.saturating_mul(seeds_left(limits, game, population, jobs, used))))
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

/// What a long search plays, where nobody has set a limit.
pub fn usual_games(game: &GameConfig, constants: &[Constant]) -> usize {
    let games = (GAMES_PER_CONSTANT * constants.len()).max(LEAST_DEFAULT_GAMES) * game.games_per_seed();
    if doubtful(constants).is_empty() { games } else { (games as f64 / SEARCH_SHARE) as usize }
}

/// How many seeds each of these variants can still play within the limits.
pub fn seeds_left(limits: SearchLimits, game: &GameConfig, variants: usize, jobs: usize, used: &Used) -> usize {
    let by_games = limits.games.map(|games| games.saturating_sub(used.games) / variants / game.games_per_seed());
    // Before the first generation, nothing says how long a game takes.
    let by_time = limits
        .seconds
        .filter(|_| used.is_timed())
        .map(|seconds| seeds_in(seconds - used.seconds, variants, jobs, used));
    by_games.into_iter().chain(by_time).min().unwrap_or(usize::MAX)
}

/// How many seeds each of these variants can play in this time. With more cores than variants, they share out their seeds.
fn seeds_in(seconds: f64, variants: usize, jobs: usize, used: &Used) -> usize {
    let (each, cores_each) = (seconds / variants.div_ceil(jobs) as f64, (jobs as f64 / variants as f64).max(1.0));
    ((each - used.start_seconds) * cores_each / used.seed_seconds) as usize
}

/// Rounds to what fills every slot a whole number of times, since a generation waits for its last game.
fn in_whole_waves(seeds: usize, population: usize, slots: usize) -> usize {
    let waves = (seeds * population + slots / 4) / slots;
    if slots > population && waves > 0 { (waves * slots / population).max(2) } else { seeds }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Settings;

    #[test]
    fn a_search_by_the_clock_leaves_time_for_its_trial_and_begins_no_generation_that_would_overrun() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(folder.path().join("games/g")).unwrap();
        std::fs::write(folder.path().join("games/g/game.toml"), "editable_files = ['bot.py']\nplay = 'true'").unwrap();
        let game = GameConfig::load(folder.path(), "g", &Settings::load(folder.path(), None).unwrap()).unwrap();
        let searched = |seconds: f64| {
            let effort = Effort::Long(SearchLimits { games: None, seconds: Some(seconds) });
            let mut used = Used { generations: 1, seed_seconds: 1.0, ..Used::default() };
            while let Some(seeds) = effort.before_trial(&game, 2, &used, Duration::MAX).next_seeds(&game, 20, 2, &used)
            {
                used.seconds += 10.0 * seeds as f64;
            }
            used.seconds
        };
        assert_eq!([searched(100.0), searched(10_000.0)], [50.0, 10_000.0 - game.max_pairs as f64]);
    }
}
