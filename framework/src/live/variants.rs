//! Chooses which of the edits in play each live game gets.
//!
//! Variants come in pairs: a random choice of edits, and then its opposite. So each edit is on in half of the games, whatever
//! the others and the opponents do.

use anyhow::{Context, Result};
use git2::Oid;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::attribution::variant_to_repeat;
use super::combination::{EditInPlay, combine};
use super::copies::Copier;
use super::weigh;
use crate::checkout::Built;
use crate::config::{GameConfig, Gate};
use crate::domain::Attempt;
use crate::project::Project;
use crate::repo::Repo;
use crate::stats::Ruling;
use crate::store::{Store, Variant};

/// What is remembered from one checkout to the next.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Rotation {
    /// Each checkout adds `experiment.share`, and a variant takes one.
    credit: f64,
    pair: i64,
    /// The second half of the pair, if it is still to be handed out.
    opposite: Option<ActiveEdits>,
    /// The bot on which the clashes were seen.
    bot: String,
    clashes: Vec<Clash>,
}

/// Names of edits.
#[derive(Default, Serialize, Deserialize)]
struct ActiveEdits {
    on: Vec<String>,
    off: Vec<String>,
}

/// Edits that fail the build or a check together, and pass without any one of them.
#[derive(Serialize, Deserialize)]
struct Clash {
    edits: Vec<String>,
    failure: String,
}

/// Makes the copy for the next game, and returns its commit. With no edit to try, that is `bot` itself.
pub(super) fn hand_out(project: &Project, game: &GameConfig, copier: &Copier, bot: Oid) -> Result<Oid> {
    let (Project { repo, store, .. }, folder) = (project, project.store.copies_dir(&game.name));
    let mut rotation: Rotation = store.rotation(&game.name)?;
    if rotation.bot != bot.to_string() {
        (rotation.bot, rotation.clashes) = (bot.to_string(), Vec::new());
    }
    rotation.credit += game.experiment.share;
    let mut edits = if rotation.credit >= 1.0 && game.gate == Gate::Experiment {
        edits_to_hand_out(project, game)?
    } else {
        Vec::new()
    };
    rotation.credit = rotation.credit.fract();
    if let Some(last) = variant_to_repeat(project, &game.name)?
        && last.bot == bot
        && last.on.iter().all(|name| edits.iter().any(|edit| edit.name == *name))
        && repo.has(last.commit)?
        && folder.join(repo.tree_of(last.commit)?.to_string()).exists()
    {
        return Ok(last.commit);
    }
    let (active, commit) = loop {
        let active = rotation.next_edits(repo, bot, &edits)?;
        let on: Vec<&EditInPlay> = edits.iter().filter(|edit| active.on.contains(&edit.name)).collect();
        let commit = match active.is_empty() {
            true => bot,
            false => commit_with(repo, bot, &on, &active.message(&game.name, rotation.pair))?,
        };
        let tree = repo.tree_of(commit)?.to_string();
        let failure = match on.is_empty() {
            true => copier.copy_bot(&folder.join(&tree)).map(|()| None)?,
            false => copier.copy_edited(commit, &folder.join(&tree))?,
        };
        let Some(failure) = failure else { break (active, commit) };
        let clash = narrow_down(repo, copier, bot, on, failure.to_string())?;
        rotation.opposite = None;
        if clash.edits.is_empty() {
            tracing::warn!("no edits are handed out, since the bot fails without them: {}", clash.failure);
            edits.clear();
        } else {
            tracing::info!("not handed out: {}, with which {}", clash.edits.join(" together with "), clash.failure);
            rotation.clashes.push(clash);
        }
    };
    store.set_rotation(&game.name, &rotation)?;
    if commit != bot {
        store
            .save_variant(&game.name, &Variant { commit, bot, pair: rotation.pair, on: active.on, off: active.off })?;
    }
    Ok(commit)
}

/// Why an edit cannot be handed out to `bot` even by itself.
pub fn failure_of(store: &Store, game: &GameConfig, name: &str, bot: Oid) -> Result<Option<String>> {
    let rotation: Rotation = store.rotation(&game.name)?;
    let clashes = rotation.clashes.into_iter().filter(|_| rotation.bot == bot.to_string());
    Ok(clashes.into_iter().find(|clash| clash.edits == [name]).map(|clash| clash.failure))
}

/// A harmful edit stops being handed out at once, even while the engine is busy with a model, or paused.
fn edits_to_hand_out(project: &Project, game: &GameConfig) -> Result<Vec<EditInPlay>> {
    let mut edits = Vec::new();
    for Attempt { notes, stage, .. } in project.store.edits_in_play(&game.name)? {
        let Some((report, candidate)) = notes.experiment.zip(stage.candidate().cloned()) else { continue };
        let (_, effect) = weigh(project, game, &report.name)?;
        let ruling = effect.ruling(game.experiment.max_games);
        if project.repo.has(candidate.commit)? && !matches!(ruling, Ruling::Drop | Ruling::MissingResults) {
            edits.push((
                effect.crashes_as_suspect(),
                ruling == Ruling::Yields,
                EditInPlay { name: report.name, candidate },
            ));
        }
    }
    // One that has only crashed plays by itself, so that a game or two settles who is to blame.
    edits.sort_by_key(|&(crashes, yields, _)| (crashes.is_none(), crashes, yields));
    let has_suspect = edits.first().is_some_and(|(crashes, ..)| crashes.is_some());
    Ok(edits.into_iter().map(|(.., edit)| edit).take(if has_suspect { 1 } else { game.experiment.at_once }).collect())
}

impl Rotation {
    fn next_edits(&mut self, repo: &Repo, bot: Oid, edits: &[EditInPlay]) -> Result<ActiveEdits> {
        if edits.is_empty() {
            return Ok(ActiveEdits::default());
        }
        if let Some(opposite) = self.opposite.take() {
            let paired =
                edits.iter().filter(|edit| opposite.on.iter().chain(&opposite.off).any(|name| *name == edit.name));
            let paired: Vec<&EditInPlay> = paired.collect();
            if !paired.is_empty() && self.go_together(repo, bot, &paired)? {
                return Ok(ActiveEdits::of(&paired, |name| opposite.on.contains(name)));
            }
        }
        // Edits that do not go together take turns, by chance.
        let mut order: Vec<usize> = (0..edits.len()).collect();
        order.shuffle(&mut rand::rng());
        let mut chosen = Vec::new();
        let pick = |chosen: &[usize]| -> Vec<&EditInPlay> {
            edits.iter().enumerate().filter(|(index, _)| chosen.contains(index)).map(|(_, edit)| edit).collect()
        };
        for index in order {
            chosen.push(index);
            if !self.go_together(repo, bot, &pick(&chosen))? {
                chosen.pop();
            }
        }
        let active = ActiveEdits::of(&pick(&chosen), |_| rand::random());
        (self.pair, self.opposite) =
            (self.pair + 1, Some(ActiveEdits { on: active.off.clone(), off: active.on.clone() }));
        Ok(active)
    }

    fn go_together(&self, repo: &Repo, bot: Oid, edits: &[&EditInPlay]) -> Result<bool> {
        let is_among = |name: &String| edits.iter().any(|edit| edit.name == *name);
        Ok(!self.clashes.iter().any(|clash| clash.edits.iter().all(is_among)) && combine(repo, bot, edits)?.is_some())
    }
}

impl ActiveEdits {
    fn of(edits: &[&EditInPlay], is_on: impl FnMut(&String) -> bool) -> Self {
        let (on, off) = edits.iter().map(|edit| edit.name.clone()).partition(is_on);
        Self { on, off }
    }

    fn is_empty(&self) -> bool {
        self.on.is_empty() && self.off.is_empty()
    }

    /// It makes each variant a commit of its own, even where the files are another's.
    fn message(&self, game: &str, pair: i64) -> String {
        let list = |names: &[String]| if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        format!("{game}: A variant of pair {pair}\n\nOn: {}\nOff: {}\n", list(&self.on), list(&self.off))
    }
}

fn commit_with(repo: &Repo, bot: Oid, edits: &[&EditInPlay], message: &str) -> Result<Oid> {
    let files = combine(repo, bot, edits)?.context("some edits in play fit only together; check out again")?;
    repo.commit_files(bot, bot, &files, message)
}

/// Leaves out each edit without which the rest still fail.
fn narrow_down(
    repo: &Repo,
    copier: &Copier,
    bot: Oid,
    mut edits: Vec<&EditInPlay>,
    mut failure: String,
) -> Result<Clash> {
    for index in (0..edits.len()).rev() {
        let left_out = edits.remove(index);
        match copier.check(commit_with(repo, bot, &edits, "Look for the edits that clash\n")?)? {
            Built::Ready(_) => edits.insert(index, left_out),
            Built::Failed(without_it) => failure = without_it.to_string(),
        }
    }
    Ok(Clash { edits: edits.iter().map(|edit| edit.name.clone()).collect(), failure })
}
