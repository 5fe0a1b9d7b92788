//! Designs on today's bot: their files, and their distance from it.

use anyhow::Result;
use git2::Oid;

use super::earlier::take_up;
use super::{ChangeSet, ProposalContext};
use crate::arena::{PracticeGame, PracticeKind, Purpose, group_of};
use crate::config::GameConfig;
use crate::edit::Workspace;
use crate::project::Project;
use crate::stats::Strata;
use crate::store::{Design, Distance};
use crate::workbench::Bot;

/// Each may be a time-out.
const MOST_ERRORS: usize = 5;

/// Takes off the list each design that the bot at `commit` has taken in.
pub fn retire_designs(project: &Project, game: &GameConfig, commit: Oid) -> Result<()> {
    for design in project.store.designs(&game.name)? {
        if edit_of(project, game, &design, &Bot::load(&project.repo, game, commit)?.workspace)?.is_none() {
            project.store.drop_design(&game.name, &design.name)?;
        }
    }
    Ok(())
}

/// The design's files on today's bot. None if they are the bot's own, or git has lost them.
pub(super) fn edit_of(
    Project { repo, .. }: &Project,
    game: &GameConfig,
    design: &Design,
    today: &Workspace,
) -> Result<Option<Workspace>> {
    let taken =
        repo.has(design.commit)?.then(|| take_up(repo, game, [design.parent, design.commit], today)).transpose()?;
    // Values that were tuned for lines which have since changed are of no more use.
    let taken = taken.filter(|taken| design.name != Design::TUNED || taken.replaced.is_empty());
    Ok(taken.map(|taken| taken.workspace).filter(|workspace| !workspace.changes().is_empty()))
}

/// The game's designs, the most promising first. Those that have not played beside this bot do so now.
pub fn measure_designs(context: &ProposalContext, today: &Workspace) -> Result<Vec<Design>> {
    let &ProposalContext { project, game, parent, .. } = context;
    let (store, mut by_bot) = (&project.store, None);
    for design in store.designs(&game.name)? {
        if design.distance.as_ref().is_some_and(|distance| distance.bot == parent) {
            continue;
        }
        match edit_of(project, game, &design, today)? {
            None => store.drop_design(&game.name, &design.name)?,
            Some(workspace) if game.play.is_some() => {
                store.set_distance(
                    &game.name,
                    &design.name,
                    project.now(),
                    &distance_of(context, &workspace, &mut by_bot)?,
                )?;
            }
            Some(_) => {}
        }
    }
    store.designs(&game.name)
}

/// `by_bot` holds the bot's own games, once it has played them.
fn distance_of(
    context: &ProposalContext,
    design: &Workspace,
    by_bot: &mut Option<Vec<PracticeGame>>,
) -> Result<Distance> {
    let &ProposalContext { game, bench, plan, parent, .. } = context;
    let (arena, bot) = (bench.arena()?, bench.parent(parent)?);
    let seeds: Vec<u32> = arena.seeds(Purpose::PracticeTuning, plan.seed).take(game.min_pairs).collect();
    let Some(checkout) = arena.build(&bot.snapshot.with_changes(design.changes())?, Some(&bot))?.ready() else {
        return Ok(distance_between(game, parent, &[], &[]));
    };
    let theirs = match by_bot {
        Some(games) => games,
        None => by_bot.insert(arena.practise(PracticeKind::Scored, [&bot, &bot], &seeds, |_| false)?),
    };

    Ok(distance_between(
        game,
        parent,
        &arena.practise(PracticeKind::Scored, [&checkout, &bot], &seeds, has_failed_enough())?,
        theirs,
    ))
}

pub(super) fn has_failed_enough() -> impl FnMut(&PracticeGame) -> bool {
    let mut errors = 0;
    move |played| {
        errors += usize::from(played.error.is_some());
        errors == MOST_ERRORS
    }
}

/// The design of that name, as a change to today's bot. It has none if the design has gone meanwhile.
pub(super) fn as_change(context: &ProposalContext, name: &str, today: &Workspace) -> Result<ChangeSet> {
    let &ProposalContext { project, game, .. } = context;
    let design = project.store.designs(&game.name)?.into_iter().find(|design| design.name == name);
    let workspace = design.as_ref().map(|design| edit_of(project, game, design, today)).transpose()?.flatten();
    let summary = design.map(|design| match name {
        Design::TUNED => design.why,
        _ => format!("Take up the design {name}, as idle cores have tuned it. {}", design.why),
    });
    Ok(ChangeSet { workspace: workspace.unwrap_or_else(|| today.clone()), summary: summary.unwrap_or_default() })
}

/// From a design's games and those of `bot`, on the same seeds.
pub fn distance_between(game: &GameConfig, bot: Oid, ours: &[PracticeGame], theirs: &[PracticeGame]) -> Distance {
    let (transform, mut differences, mut failures) = (game.transform(), Strata::default(), 0);
    for (ours, theirs) in ours.iter().zip(theirs) {
        match (ours.score, theirs.score) {
            (Some(new), Some(old)) => {
                differences.push(group_of(&ours.against), transform.merit(new) - transform.merit(old))
            }
            (None, Some(_)) => failures += 1,
            _ => {}
        }
    }
    let gain =
        (differences.all.count() > 0).then(|| differences.estimate().map(|difference| transform.gain(difference)));
    Distance { bot, gain, scale: transform.scale, seeds: ours.len().min(theirs.len()), failures }
}
