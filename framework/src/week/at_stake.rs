//! What the bot would lose if the week ended now.

use anyhow::Result;

use crate::config::{GameConfig, Graduate};
use crate::domain::Outcome;
use crate::line::{BaseMerge, commits_not_taken_in, tip_of};
use crate::project::Project;
use crate::repo::{Conflict, Merge};
use crate::store::Week;
use crate::text;

/// Each item completes "A reset drops". The list is empty where nothing is at stake.
pub fn reset_drops(project: &Project, game: &GameConfig, week: &Week) -> Result<Vec<String>> {
    let (store, mut drops) = (&project.store, Vec::new());
    if week.closed_at.is_some() {
        return Ok(drops);
    }
    if !game.carry_over
        && game.graduate != Graduate::Auto
        && let changes @ 1.. = store.merged_into(&week.branch)?.len()
    {
        let changes = text::count(changes, "change");
        drops.push(format!("this week's {changes} from the bot that plays, as `carry_over` is false"));
    }
    // A repository that cannot be read is reported by whatever needs it.
    if let Ok(Some(conflict)) = conflict_with_base(project, game, week) {
        drops.push(format!("each change that conflicts with base, and the game is paused until then: {conflict}"));
    }
    for open in store.open_attempts(&game.name)? {
        if open.plan.target == week.branch && open.outcome() == Some(Outcome::AwaitingReview) {
            drops.push(format!("attempt {}, which awaits review", open.plan.id));
        }
    }
    Ok(drops)
}

fn conflict_with_base(project: &Project, game: &GameConfig, week: &Week) -> Result<Option<Conflict>> {
    let tip = tip_of(project, week)?;
    if commits_not_taken_in(project, game, tip)? == 0 {
        return Ok(None);
    }
    let Merge::Conflict(conflict) = BaseMerge::new(project, game, week, tip)?.merge()? else { return Ok(None) };
    Ok(Some(conflict))
}
