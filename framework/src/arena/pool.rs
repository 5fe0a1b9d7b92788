//! Who the entries of `opponents` stand for, which of them each seed meets, and which are kept out of practice.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use rand::RngExt;
use rand::seq::SliceRandom;

use super::{PRACTICE_SEEDS, Purpose};
use crate::config::{CHAMPIONS, GameConfig, PARENT, is_glob};
use crate::domain::usage;
use crate::edit::{PathPatterns, is_protected};
use crate::repo::{HiddenFiles, Snapshot};
use crate::text;

const MOST_OPPONENTS: usize = 2000;
const HELD_OUT_ONE_IN: usize = 4;
/// One opponent alone says little about those that the bot has not met.
const LEAST_HELD_OUT: usize = 2;
const NAMES_LISTED: usize = 8;

pub struct Pool {
    /// Those that are held out come last.
    names: Vec<String>,
    practised: usize,
    pub takes_turns: bool,
}

impl Pool {
    /// Globs stand for the files of `snapshot`.
    pub fn of(game: &GameConfig, snapshot: &Snapshot) -> Result<Self> {
        let wrong = |problem: String| usage(format!("games/{}/game.toml: `opponents` {problem}", game.name));
        let mut names: Vec<String> = Vec::new();
        for entry in &game.opponents {
            if !is_glob(entry) {
                names.push(entry.clone());
                continue;
            }
            let glob =
                PathPatterns::new(std::slice::from_ref(entry)).map_err(|why| wrong(format!("is wrong: {why}")))?;
            let is_opponent = |path: &&str| glob.matches(path) && !game.allowlist.permits(path) && !is_protected(path);
            let before = names.len();
            names.extend(snapshot.files().filter_map(|(path, _)| path.to_str()).filter(is_opponent).map(str::to_owned));
            let advice = format!(
                "lists {entry}, which matches no file on the base branch; write it from the repository root, and commit the files"
            );
            ensure!(names.len() > before, wrong(advice));
        }
        ensure!(names.len() <= MOST_OPPONENTS, wrong(format!("has over {MOST_OPPONENTS}; narrow it")));
        let takes_turns = game.seating.takes_turns;
        if !takes_turns {
            return Ok(Self { practised: names.len(), names, takes_turns });
        }
        // By a hash of their names, so that a new opponent moves at most one other across.
        let is_fixed = |name: &String| name != PARENT && name != CHAMPIONS && !game.allowlist.permits(name);
        names.sort_by_cached_key(|name| {
            (is_fixed(name), text::fingerprint(name.bytes().rev().collect::<Vec<_>>().as_slice()))
        });
        names.dedup();
        let held_out = names.iter().filter(|name| is_fixed(name)).count() / HELD_OUT_ONE_IN;
        let practised = names.len() - if held_out < LEAST_HELD_OUT { 0 } else { held_out };
        Ok(Self { names, practised, takes_turns })
    }

    pub fn all(&self) -> &[String] {
        &self.names
    }

    pub fn practised(&self) -> &[String] {
        &self.names[..self.practised]
    }

    pub fn held_out(&self) -> &[String] {
        &self.names[self.practised..]
    }

    /// The files of those that are held out.
    pub fn hidden(&self) -> HiddenFiles {
        HiddenFiles { paths: self.held_out().iter().map(PathBuf::from).collect(), ..HiddenFiles::default() }
    }

    pub fn describe(&self) -> String {
        let held_out = Some(self.held_out()).filter(|names| !names.is_empty()).map(|names| {
            format!(", of which {} are kept out of practice: {}", names.len(), text::first_few(names, NAMES_LISTED))
        });
        format!("a pool of {}{}", text::count(self.names.len(), "opponent"), held_out.unwrap_or_default())
    }

    /// Those that a seed may meet.
    pub(super) fn open_to(&self, seed: u32) -> &[String] {
        if seed < PRACTICE_SEEDS { self.practised() } else { self.all() }
    }

    /// Whose turn it is. Empty where every seed meets all.
    pub fn turn_of(&self, seed: u32) -> &str {
        let names = self.open_to(seed);
        if self.takes_turns { &names[seed as usize % names.len()] } else { "" }
    }

    pub fn is_held_out(&self, seed: u32) -> bool {
        self.takes_turns && seed >= PRACTICE_SEEDS && seed as usize % self.names.len() >= self.practised
    }

    /// Seeds that meet every opponent once, in a random order, before any again. Only a search may get a seed twice.
    pub(super) fn seeds(&self, purpose: Purpose, seed: u64) -> impl Iterator<Item = u32> + Send + use<> {
        let count = if purpose.judges() { self.names.len() } else { self.practised } as u32;
        let laps = if purpose.judges() {
            PRACTICE_SEEDS.div_ceil(count)..(1 << 31) / count
        } else {
            0..PRACTICE_SEEDS / count
        };
        let passes = if purpose.may_repeat() { u64::MAX } else { 1 };
        let mut random = purpose.random(!seed);
        // Neighbouring seeds give some games the same luck, so each opponent goes round the laps from a place of its own.
        let (first, length) = (laps.start, laps.len() as u32);
        let shifts: Vec<u32> = (0..count).map(|_| random.random_range(0..length)).collect();
        (0..passes).flat_map(move |pass| purpose.distinct(seed.wrapping_add(pass), 0..length)).flat_map(move |lap| {
            let seed_for = |(opponent, shift): (u32, &u32)| (first + (lap + shift) % length) * count + opponent;
            let mut seeds: Vec<u32> = (0..).zip(&shifts).map(seed_for).collect();
            seeds.shuffle(&mut random);
            seeds
        })
    }
}

/// The opponents among `names` that are `wanted`. A file may be given without its folder or its ending.
pub fn find_opponents(names: &[String], wanted: &[String]) -> Result<Vec<String>, String> {
    let find = |wanted: &String| {
        let is_meant = |name: &&String| {
            let path = std::path::Path::new(name);
            path.ends_with(wanted) || path.with_extension("").ends_with(wanted)
        };
        let alike: Vec<&String> = names.iter().filter(is_meant).collect();
        let only = alike.first().copied().filter(|_| alike.len() == 1);
        names.iter().find(|name| *name == wanted).or(only).cloned().ok_or_else(|| {
            let wanted = text::one_line(wanted, 100);
            match names {
                [] => "this game has no `opponents`".to_owned(),
                _ => {
                    format!("`{wanted}` names no single opponent; choose from {}", text::first_few(names, NAMES_LISTED))
                }
            }
        })
    };
    let mut found = wanted.iter().map(find).collect::<Result<Vec<_>, _>>()?;
    found.sort();
    found.dedup();
    Ok(found)
}
