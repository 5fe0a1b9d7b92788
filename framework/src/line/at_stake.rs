//! What would be lost if the week ended now.

use anyhow::Result;

use super::merging::merge_base_into;
use super::{base_tip, standing_graduation};
use crate::config::{GameConfig, Graduate};
use crate::domain::{Attempt, Outcome};
use crate::project::Project;
use crate::store::Week;
use crate::text;

/// Each item completes "A reset drops". The list is empty where nothing is at stake.
pub fn reset_drops(project: &Project, game: &GameConfig, week: &Week) -> Result<Vec<String>> {
    if week.closed_at.is_some() {
        return Ok(Vec::new());
    }
    let store = &project.store;
    let merged = store.merged_into(&week.branch)?;
    let (unproven, proven): (Vec<_>, Vec<_>) = merged.iter().map(Attempt::record).partition(|edit| edit.on_probation);
    let rival = standing_graduation(store, &game.name)?.map(|graduation| graduation.plan.id);
    let rival = rival.filter(|id| !game.is_measurable() && week.carried.as_ref() != Some(id));
    let changes = format!("this week's {}", text::count(proven.len(), "change"));
    let cure = format!("Set `carry_over = true` in games/{}/game.toml", game.name);
    let mut drops = Vec::new();
    drops.extend(match (rival, game.graduate) {
        _ if proven.is_empty() => None,
        (Some(rival), _) => Some(format!(
            "{changes}, for good: graduation {rival} still stands, and this week was not built on it. Approve or reject it first"
        )),
        _ if game.carry_over => None,
        (None, Graduate::Auto) => None,
        (None, Graduate::Review) => Some(format!(
            "{changes} from the bot that plays, until you approve their graduation. {cure} to keep them in play"
        )),
        (None, Graduate::Never) => Some(format!("{changes}, for good, as `graduate` is \"never\". {cure} to keep them")),
    });
    if let Some(conflict) = conflict_with_base(project, game, week) {
        drops.push(format!(
            "each edit that conflicts with base, and any commit of yours on {}: {conflict}",
            week.branch
        ));
    }
    drops.extend(unproven.iter().map(|edit| format!("attempt {}, unless it has passed probation by then", edit.id)));
    for open in store.open_attempts(&game.name)? {
        if open.plan.target == week.branch && open.outcome() == Some(Outcome::AwaitingReview) {
            drops.push(format!("attempt {}, which awaits review", open.plan.id));
        }
    }
    Ok(drops)
}

/// A repository that cannot be read is reported by whatever needs it.
fn conflict_with_base(project: &Project, game: &GameConfig, week: &Week) -> Option<String> {
    let (tip, base) = (project.repo.tip(&week.branch).ok()??, base_tip(project).ok()?);
    if project.repo.contains(tip, base).ok()? {
        return None;
    }
    merge_base_into(project, &game.name, &week.branch, tip, base).ok()?.err().map(|conflict| conflict.to_string())
}
