//! Which games of a batch a model is shown: the latest, the worst, and a typical one.

use anyhow::Result;
use git2::Oid;

use crate::config::GameConfig;
use crate::domain::{GameId, Plan};
use crate::intake::{BATCH_FIELD, worst_and_typical};
use crate::lessons::{Dump, digest};
use crate::project::Project;
use crate::text;

/// The games as a model is shown them. `latest` is the newest of the attempt's games, and `bot` the commit that the model sees.
pub fn digest_of(project: &Project, game: &GameConfig, plan: &Plan, bot: Oid, mut latest: Dump) -> Result<String> {
    let (store, budget) = (&project.store, game.prompt.digest_bytes);
    let describe = |dump: &Dump, id: Option<&GameId>, room: usize| {
        let code = id.and_then(|id| code_that_played(project, game, id, bot, room / 3)).unwrap_or_default();
        digest(dump, room.saturating_sub(code.len())) + &code
    };
    let played_here = latest.content.as_object_mut().and_then(|fields| fields.shift_remove(BATCH_FIELD));
    let mut queued = if plan.game_ids.len() > 1 { store.scores_of(&plan.game, &plan.game_ids)? } else { Vec::new() };
    // A pick of None stands for the latest game itself.
    let (size, picks) = match (played_here, worst_and_typical(game, &mut queued)) {
        (Some(batch), _) => {
            let pick = |key: &str| {
                Some((None, Dump::of(Some(batch[key].clone()).filter(serde_json::Value::is_object)?).ok()?))
            };
            (batch["games"].as_u64().unwrap_or(0) as usize, ["worst", "typical"].map(pick))
        }
        (_, Some(ids)) => {
            let pick = |id: GameId| {
                store.dump(&plan.game, &id).ok().filter(|_| id != plan.game_id).map(|dump| (Some(id), dump))
            };
            (queued.len(), ids.map(pick))
        }
        _ => return Ok(project.redactor.text(&describe(&latest, Some(&plan.game_id), budget))),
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
    let shown = [(title, (Some(plan.game_id.clone()), latest))].into_iter().chain(others);
    let shown = shown.map(|(title, (id, dump))| {
        format!("{title}:\n{}", describe(&dump, id.as_ref(), share.saturating_sub(title.len() + 4)))
    });
    Ok(project.redactor.text(&shown.collect::<Vec<_>>().join("\n\n")))
}

/// The commit that played a game, unless that is unknown or git has collected it.
pub fn commit_that_played(project: &Project, game: &GameConfig, id: &GameId) -> Option<Oid> {
    project.store.commit_of_game(&game.name, id).ok()?.filter(|&commit| project.repo.has(commit).unwrap_or(false))
}

/// How the editable files of a game's bot differed from those of `bot`, in up to `room` bytes.
fn code_that_played(project: &Project, game: &GameConfig, id: &GameId, bot: Oid, room: usize) -> Option<String> {
    let (repo, played) = (&project.repo, commit_that_played(project, game, id).filter(|&played| played != bot)?);
    let edited =
        repo.take_files(bot, played, |path| game.allowlist.permits(path), "The editable files of a game\n").ok()?;
    let diff = Some(repo.patch(bot, edited).ok()?).filter(|diff| !diff.is_empty())?;
    Some(text::head(
        &format!("\nThe bot that played this game differed from the one that you are shown:\n{diff}"),
        room,
    ))
}
