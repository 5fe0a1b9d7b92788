//! `try --land`: a person's change becomes an attempt, and goes the way of any other.

use anyhow::{Result, bail, ensure};

use super::start::{check_room, new_plan, store_ready_made};
use super::{Finished, bring_up_to_date, drive, with_session};
use crate::config::GameConfig;
use crate::domain::{Attempt, Mode, Plan, usage};
use crate::project::{GameSession, Project};
use crate::propose::take_up;
use crate::repo::Merge;
use crate::text;
use crate::workbench::{Bot, OwnChange, draft_message, require_sandbox};

pub fn land(
    project: &Project,
    game: &GameConfig,
    change: &OwnChange,
    seed: Option<u64>,
    no_worse: Option<f64>,
) -> Result<Finished> {
    require_sandbox(game)?.inspect(|warning| tracing::warn!("{warning}"));
    let others = text::head(&change.not_editable.join(", "), 300);
    let advice =
        format!("only `editable_files` can land, and this also changes {others}; commit that on the base branch first");
    ensure!(others.is_empty(), usage(advice));
    check_room(project, game)?;
    with_session(project, game, |session| {
        drive(session, begin(session, change, Plan { no_worse, ..new_plan(session, None, seed)? }, seed.is_some())?)
    })
}

/// Stores the attempt, unless one with this change is open.
fn begin(session: &GameSession, change: &OwnChange, plan: Plan, has_own_seed: bool) -> Result<Attempt> {
    let (&GameSession { project, game, .. }, repo) = (session, &session.project.repo);
    let (week, tip) = (&plan.target, bring_up_to_date(session, &plan.target)?);
    let commit = match repo.replay(change.beneath, change.commit, tip, &draft_message(&plan))? {
        Merge::Clean(commit) => commit,
        Merge::Conflict(_) if change.is_stored => {
            let today = Bot::load(repo, game, tip)?.workspace;
            let taken = take_up(repo, game, [change.beneath, change.commit], &today)?;
            let files = taken.replaced.join(", ");
            tracing::info!("the bot has since changed the same lines, so these files are taken whole: {files}");
            repo.commit_files(tip, tip, &taken.workspace.changes(), &draft_message(&plan))?
        }
        Merge::Conflict(conflict) => bail!(usage(format!(
            "this change cannot be put on {week}: {conflict}. Make it again on top of that branch (`git stash && git switch -c mine {week}`)"
        ))),
    };
    let tree = repo.tree_of(commit)?;
    ensure!(tree != repo.tree_of(tip)?, usage(format!("{week} already has this change")));
    // On another bot the earlier pairs say nothing, and their seeds have helped to choose this edit.
    let has_same_parent = repo.tree_of(change.beneath)? == repo.tree_of(tip)?;
    let continues = change.undecided.as_ref().filter(|_| has_same_parent).map(|earlier| earlier.plan.id.clone());
    if continues.is_none() && change.undecided.is_some() {
        tracing::info!("the bot has changed since that trial, so the edit gets a new one");
    }
    // New seeds for each repeat would let a useless change win in the end.
    let earlier = project.store.records_with_tree(&game.name, tree)?.into_iter().rev().find_map(|record| record.trial);
    let earlier = earlier.filter(|_| !has_own_seed && continues.is_none());
    if earlier.is_some() {
        tracing::info!("this very change has had a trial, so it plays the same seeds; `try ID --land` plays on");
    }
    let plan = Plan { continues, seed: earlier.map_or(plan.seed, |trial| trial.seed), ..plan };
    let is_same = |open: &Attempt| open.stage.candidate().is_some_and(|candidate| candidate.tree == tree);
    let begun = project.store.open_attempts(&game.name)?.into_iter().find(is_same);
    begun.map_or_else(|| store_ready_made(project, plan, Mode::Manual, &change.summary, [tip, commit]), Ok)
}
