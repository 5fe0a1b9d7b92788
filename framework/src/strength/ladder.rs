//! Chooses and builds the versions of a bot that `ladder` rates.

use std::collections::HashSet;

use anyhow::Result;
use git2::Oid;

use super::identity::bot_hash;
use super::measure::{announce, built};
use crate::arena::{Ladder, Version};
use crate::config::GameConfig;
use crate::domain::{Fault, Kind, Outcome};
use crate::line::current_bot;
use crate::project::Project;
use crate::workbench::Workbench;

const MERGES_LOOKED_AT: u32 = 1000;

pub fn ladder(project: &Project, game: &GameConfig, most_versions: usize, games: usize, seed: u64) -> Result<Ladder> {
    let log = announce(project, game, "playing a ladder")?;
    let bench = Workbench::new(project, game, &log);
    let (arena, mut versions) = (bench.arena()?, Vec::<Version>::new());
    for (name, commit, summary) in spread_out(lineage(project, game)?, most_versions) {
        match built(arena, commit, versions.last().map(|earlier| &*earlier.checkout)) {
            Ok(checkout) => versions.push(Version { name, commit: commit.to_string(), summary, checkout }),
            Err(error) if matches!(Fault::of(&error), Some(Fault::NeedsPerson(_))) => {
                tracing::warn!("{name} is left out: {error:#}");
            }
            Err(error) => return Err(error),
        }
    }
    arena.ladder(&versions, games, seed)
}

/// The name, commit and summary of each version that git still has, oldest first.
fn lineage(project: &Project, game: &GameConfig) -> Result<Vec<(String, Oid, String)>> {
    let mut merges = project.store.latest_with_outcome(&game.name, Outcome::Merged, MERGES_LOOKED_AT)?;
    merges.retain(|record| record.kind == Kind::Edit && !record.notes_only);
    let start =
        merges.last().map(|first| ("start".to_owned(), first.parent, "The bot before the first merge".to_owned()));
    let merged = merges.into_iter().rev().map(|record| (record.id.to_string(), record.commit, record.summary));
    let current = ("current".to_owned(), Some(current_bot(project, game)?), "The bot as it stands".to_owned());
    let (mut versions, mut seen) = (Vec::new(), HashSet::new());
    for (name, commit, summary) in start.into_iter().chain(merged).chain([current]) {
        if let Some(commit) = commit
            && project.repo.has(commit)?
            && seen.insert(bot_hash(&project.repo, game, commit)?)
        {
            versions.push((name, commit, summary));
        }
    }
    Ok(versions)
}

/// The first, the last, and others at even steps between them. `most` is two or more.
fn spread_out<T>(all: Vec<T>, most: usize) -> Vec<T> {
    let last = all.len().saturating_sub(1);
    let kept: HashSet<usize> = (0..most).map(|step| step * last / (most - 1)).collect();
    all.into_iter().enumerate().filter(|(index, _)| kept.contains(index)).map(|(_, item)| item).collect()
}
