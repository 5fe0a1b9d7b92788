//! Which games of a batch a model is shown: the latest, the worst, and a typical one.

use anyhow::Result;

use crate::config::GameConfig;
use crate::domain::Plan;
use crate::intake::{BATCH_FIELD, worst_and_typical};
use crate::lessons::{Dump, digest};
use crate::project::Project;
use crate::text;

/// The games as a model is shown them. `latest` is the newest of the attempt's games.
pub fn digest_of(project: &Project, game: &GameConfig, plan: &Plan, mut latest: Dump) -> Result<String> {
    let (store, budget) = (&project.store, game.prompt.digest_bytes);
    let played_here = latest.content.as_object_mut().and_then(|fields| fields.shift_remove(BATCH_FIELD));
    let mut queued = if plan.game_ids.len() > 1 { store.scores_of(&plan.game, &plan.game_ids)? } else { Vec::new() };
    // A pick of None stands for the latest game itself.
    let (size, picks) = match (played_here, worst_and_typical(game, &mut queued)) {
        (Some(batch), _) => {
            let pick = |key: &str| Dump::of(Some(batch[key].clone()).filter(serde_json::Value::is_object)?).ok();
            (batch["games"].as_u64().unwrap_or(0) as usize, ["worst", "typical"].map(pick))
        }
        (_, Some(ids)) => (queued.len(), ids.map(|id| store.dump(&plan.game, &id).ok().filter(|_| id != plan.game_id))),
        _ => return Ok(project.redactor.text(&digest(&latest, budget))),
    };
    let mut title = "The latest game, which is the one to rate".to_owned();
    let mut others = Vec::new();
    for (role, pick) in [format!("worst of {}", text::count(size, "game")), "most typical".to_owned()].iter().zip(picks)
    {
        match pick {
            Some(dump) => others.push((format!("The {role}"), dump)),
            None => title += &format!(", and the {role}"),
        }
    }
    let share = budget / (others.len() + 1);
    let shown = [(title, latest)].into_iter().chain(others);
    let shown =
        shown.map(|(title, dump)| format!("{title}:\n{}", digest(&dump, share.saturating_sub(title.len() + 4))));
    Ok(project.redactor.text(&shown.collect::<Vec<_>>().join("\n\n")))
}
