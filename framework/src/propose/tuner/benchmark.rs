//! Our side of `framework/benches/tuners/regret.py`: the search as `tune` runs it, with a formula in place of the games.

use std::fs;
use std::time::Instant;

use rand::RngExt;
use serde::Deserialize;
use serde_json::json;

use super::effort::{Effort, Used};
use super::space::Space;
use crate::arena::Purpose;
use crate::config::{GameConfig, Settings};
use crate::domain::SearchLimits;
use crate::edit::{Workspace, constants_in};
use crate::stats::{SeedScores, Tuner};

/// A candidate's build and start take as long as this many games.
const GAMES_A_START: f64 = 10.0;

/// As in `problems.py`.
#[derive(Deserialize)]
struct Problem {
    seed: u64,
    games: usize,
    start: Vec<f64>,
    best: Vec<f64>,
    weights: Vec<f64>,
    coupling: f64,
    skews: Vec<f64>,
}

impl Problem {
    fn regret(&self, values: &[f64]) -> f64 {
        let miss = |index: usize| values[index % values.len()] - self.best[index % values.len()];
        let cost = |index: usize| {
            let error = miss(index) + self.coupling * miss(index + 1);
            self.weights[index] * error * error * (1.0 + self.skews[index] * (5.0 * error).tanh())
        };
        (0..values.len()).map(cost).sum()
    }

    fn tune(&self, game: &GameConfig) -> serde_json::Value {
        let line = |(index, value): (usize, &f64)| format!("P{index} = {value:?}  # tune: 0..1\n");
        let bot: String = self.start.iter().enumerate().map(line).collect();
        let workspace = Workspace::new([("bot.py".to_owned(), bot.into_bytes())], Default::default()).unwrap();
        let constants = constants_in(&workspace).unwrap();

        let (started, space) = (Instant::now(), Space::around(&constants, 1.0));
        let effort = Effort::long(SearchLimits { games: Some(self.games), seconds: None }, game, &constants);
        let population = effort.population(game, constants.len(), &Used::default());
        let mut tuner = Tuner::new(space.axes(), population, effort.fits(game));
        let (mut random, mut luck) = (Purpose::Search.random(self.seed), Purpose::SearchGames.random(self.seed));
        let mut used = Used { start_seconds: GAMES_A_START, seed_seconds: 1.0, ..Used::default() };
        let opponent = self.regret(&self.start);
        while let Some(seeds) = effort.next_seeds(game, population, 1, &used) {
            let play = |point: &Vec<f64>| {
                let chance = 1.0 / (1.0 + 10f64.powf((self.regret(&space.values(point)) - opponent) / 400.0));
                SeedScores((0..seeds).map(|_| Some(f64::from(luck.random_bool(chance)))).collect())
            };
            let scores: Vec<SeedScores> = tuner.ask(&mut random).iter().map(play).collect();
            tuner.tell(&scores.iter().collect::<Vec<_>>());
            used.generations += 1;
            used.games += seeds * population;
        }
        assert!(used.games <= self.games);
        json!({
            "values": space.values(&tuner.best()),
            "mattered": tuner.mattered(),
            "candidates": used.generations * population,
            "seconds": started.elapsed().as_secs_f64(),
        })
    }
}

#[test]
#[ignore = "framework/benches/tuners/regret.py runs it"]
fn tunes_the_problems_in_a_folder() {
    let Some(folder) = std::env::var_os("TUNER_PROBLEMS").map(std::path::PathBuf::from) else { return };
    fs::create_dir_all(folder.join("games/g")).unwrap();
    fs::write(folder.join("games/g/game.toml"), "editable_files = ['bot.py']\nplay = 'true'").unwrap();
    let game = GameConfig::load(&folder, "g", &Settings::load(&folder, None).unwrap()).unwrap();
    let problems: Vec<Problem> = serde_json::from_slice(&fs::read(folder.join("problems.json")).unwrap()).unwrap();
    let results: Vec<_> = problems.iter().map(|problem| problem.tune(&game)).collect();
    fs::write(folder.join("results.json"), json!(results).to_string()).unwrap();
}
