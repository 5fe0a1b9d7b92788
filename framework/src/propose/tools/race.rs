//! `race`: ranks many variants of an edit.

use std::collections::{BTreeSet, HashSet};
use std::ops::ControlFlow;
use std::time::Instant;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::arguments::Arguments;
use super::report::{SEEDS_FOR_A_READING, describe_difference, with_interval};
use super::scratch_variants::Variant;
use super::{Toolbox, bad_call};
use crate::arena::{self, Purpose, Run};
use crate::edit::Workspace;
use crate::propose::PlayContext;
use crate::propose::ran::note_versions;
use crate::stats::{RaceResult, SeedScores, race, race_cost};
use crate::store::Journal;
use crate::text;

/// So many of the best become versions, and so many get a line each.
const KEPT: usize = 3;
const DESCRIBED: usize = 10;

#[derive(Serialize, Deserialize)]
struct Raced {
    /// The best, the winner first.
    best: Vec<Variant>,
    table: String,
    games: usize,
    seconds: f64,
}

impl Toolbox<'_, '_> {
    pub(super) fn race(&mut self, workspace: &Workspace, arguments: &Arguments) -> Result<String> {
        let (mut named, mut globs, asked) = (Vec::new(), Vec::new(), arguments.count("games")?);
        for name in arguments.texts("variants")? {
            match self.files_named(&name)? {
                Some(taken) => {
                    let files = taken.workspace.views().map(|(path, content)| (path.to_owned(), content)).collect();
                    named.push(Variant { name, files });
                }
                None => globs.push(name),
            }
        }
        let path = arguments.optional_text("path")?;
        let games = self.practice.games_that_fit(workspace, asked)?.min(self.practice.allowance.games_left());
        let Raced { best, table, games, seconds } = self.once_or_refused("race", |toolbox| {
            let (written, mut seen) = (toolbox.scratch_variants(&globs, workspace, path.as_deref())?, HashSet::new());
            let variants = Vec::from_iter(named.iter().chain(&written).filter(|variant| seen.insert(&variant.files)));
            toolbox.hold_race(workspace, &variants, games)
        })?;
        self.practice.allowance.charge(games, seconds);
        let mut kept = Vec::new();
        for variant in &best {
            let version = self.practice.add_version(&variant.applied_to(workspace)?);
            kept.push(format!("{} is {version}", text::one_line(&variant.name, 100)));
        }
        let advice = "A winner is flattered by its race, so restore it and play it";
        let kept = if kept.is_empty() { String::new() } else { format!(" {}. {advice}.", kept.join(", ")) };
        Ok(format!("That took {games} games.{kept}\n{table}"))
    }

    fn hold_race(&self, workspace: &Workspace, variants: &[&Variant], games: usize) -> Result<Raced> {
        let PlayContext { game, bench, log, parent, seed, .. } = self.context;
        let (arena, parent, started) = (bench.arena()?, bench.parent(parent)?, Instant::now());
        let least = race_cost(variants.len()) * game.games_per_seed();
        if variants.is_empty() {
            return Err(bad_call("Error: name some variants: versions, designs, or a glob in $SCRATCH."));
        } else if games < least {
            let count = text::count(variants.len(), "variant");
            return Err(bad_call(format!(
                "Error: racing {count} takes at least {least} games, and there is room for {games}."
            )));
        }
        let mut snapshots = vec![self.practice.snapshot(workspace)?];
        for variant in variants {
            snapshots.push(self.practice.snapshot(&variant.applied_to(workspace)?)?);
        }
        note_versions(self.context, self.bot.commit, variants.iter().map(|variant| variant.applied_to(workspace)))?;
        let mut seeds = arena.seeds(Purpose::PracticeTuning, seed.wrapping_sub(self.steps as u64));
        let (allowed, mut played, mut failures) = (self.practice.allowance.seconds_left(), 0, Vec::new());
        // The race itself may go by margins.
        let mut scores = vec![SeedScores::default(); snapshots.len()];
        let (journal, has_time) = (Journal::default(), || started.elapsed().as_secs_f64() < allowed);
        let result = race(variants.len(), games / least, |running, range| {
            let (is_first, seeds, mut round) =
                (range.start == 0, Vec::from_iter(seeds.by_ref().take(range.len())), Vec::new());
            let read = |run: Run| {
                played += run.scores.0.len() * game.games_per_seed() - run.games_spared;
                failures.extend(run.failure.clone().map(|why| (running[round.len()], why)));
                round.push(run);
                log.reporter.count(round.len(), running.len(), format_args!("racing {} variants", running.len() - 1));
                if has_time() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            };
            if is_first || has_time() {
                let (keys, are_compiled) =
                    (running.iter().map(|&at| snapshots[at].id.clone()).collect(), game.build.is_some());
                let field =
                    arena::Variants { arena, parent: &parent, seeds: &seeds, journal: &journal, keys, are_compiled };
                field.play(|at| Ok(arena::Variant::Source(snapshots[running[at]].clone())), read)?;
            }
            // Half a later round would rank those that played it above better ones that did not.
            if !is_first && round.len() < running.len() {
                return anyhow::Ok(None);
            }
            running.iter().zip(&round).for_each(|(&entrant, run)| scores[entrant].0.extend(&run.scores.0));
            Ok(Some(Run::steering(&round)))
        })?;
        let (margins, result) = (result.clone(), RaceResult { scores, ..result });
        let margins = Some(&margins).filter(|margins| margins.scores != result.scores);
        let finishers = result.order.iter().filter(|&&entrant| result.scores[entrant].mean().is_some());
        let best = finishers.take(KEPT).map(|&entrant| variants[entrant - 1].clone()).collect();
        let table = self.describe_race(variants, &result, margins, &failures);
        Ok(Raced { best, table, games: played, seconds: started.elapsed().as_secs_f64() })
    }

    fn describe_race(
        &self,
        variants: &[&Variant],
        result: &RaceResult,
        margins: Option<&RaceResult>,
        failures: &[(usize, String)],
    ) -> String {
        let game = self.context.game;
        let name = |entrant: usize| {
            entrant.checked_sub(1).map_or("your edit".to_owned(), |at| text::one_line(&variants[at].name, 100))
        };
        let mean =
            |entrant: usize| result.scores[entrant].mean().map(|merit| text::figure(game.transform().score(merit)));
        let finishers: Vec<(usize, String)> =
            result.order.iter().filter_map(|&entrant| Some((entrant, mean(entrant)?))).collect();
        let (described, rest) = finishers.split_at(finishers.len().min(DESCRIBED));
        let mut lines = Vec::new();
        for (place, (entrant, mean)) in described.iter().enumerate() {
            let lead = Some(result.lead(*entrant)).filter(|lead| lead.count() >= SEEDS_FOR_A_READING);
            let lead = lead.map(|lead| format!(", less your edit {}", describe_difference(game, lead.estimate())));
            let in_margin = margins.filter(|_| lead.is_some()).map(|margins| margins.lead(*entrant).estimate());
            let in_margin = in_margin.map(|lead| format!(", and in margin {}", with_interval(lead, text::signed)));
            let lead = lead.map(|lead| lead + &in_margin.unwrap_or_default());
            let seeds = text::count(result.scores[*entrant].0.len(), "seed");
            lines.push(format!(
                "{}. {}: mean {mean} on {seeds}{}",
                place + 1,
                name(*entrant),
                lead.unwrap_or_default()
            ));
        }
        let failed: BTreeSet<usize> = failures.iter().map(|(entrant, _)| *entrant).collect();
        if let Some((first, why)) = failures.first() {
            lines.push(format!("{} failed a build or a game. The first was {}: {why}", failed.len(), name(*first)));
        }
        let unplayed =
            result.order.iter().filter(|entrant| mean(**entrant).is_none() && !failed.contains(entrant)).count();
        lines.extend((unplayed > 0).then(|| format!("The time was up before {unplayed} had played.")));
        let rest: Vec<String> = rest.iter().map(|(entrant, mean)| format!("{} {mean}", name(*entrant))).collect();
        lines.extend((!rest.is_empty()).then(|| format!("The rest, best first, on fewer seeds: {}", rest.join(", "))));
        lines.join("\n")
    }
}
