//! Turns a game's dump into learnings, once for each game.

use anyhow::Result;

use super::ceiling::at_top;
use super::digest::{commit_that_played, digest_of};
use super::model::Dialogue;
use super::{NoEdit, ProposalContext, prompt};
use crate::config::ModelConfig;
use crate::domain::{Notes, Reason};
use crate::edit::find_json;
use crate::lessons::{Dump, Learnings};
use crate::model::AnswerForm;
use crate::strength::standing;
use crate::workbench::{Bot, raise_difficulty};

/// The Analyse stage. Returns why there is nothing to learn from the game, if that is so.
pub fn analyse(context: &ProposalContext, notes: &mut Notes) -> Result<Option<Reason>> {
    let &ProposalContext { project, game, bench, log, plan, parent } = context;
    let store = &project.store;
    store.write_dumps(&game.name, 100)?;
    let dump = store.dump(&game.name, &plan.game_id)?;
    notes.game_score = dump.score;
    if dump.is_aborted {
        return Ok(Some(Reason::GameAborted));
    }
    // No tokens are spent on a bot that cannot be improved until it is mended.
    bench.parent(parent)?;
    if let Some(reason) = at_top(context, dump.score)? {
        return Ok(Some(reason));
    }
    // Where games report no score, a model's ratings stand in for one. Those from before an edit are its baseline.
    let is_wanted = game.has_analysis || (game.play.is_none() && store.first_scored_game(&game.name)?.is_none());
    let learnings = match (store.learnings(&game.name, &plan.game_id)?, &project.settings.analysis_model) {
        // An interrupted analysis is read back from the journal, so that its cost is counted.
        (Some(known), _) if !known.is_empty() && !log.journal.has("analysis 1") => known,
        (_, Some(model)) if is_wanted && !plan.skips_analysis => ask_analyst(context, notes, model, dump)?,
        _ => Learnings::default(),
    };
    store.save_learnings(&game.name, &plan.game_id, &learnings)?;
    raise_difficulty(store, game, &plan.game_id)?;
    notes.biggest_mistake = project.redactor.text(&learnings.biggest_mistake);
    Ok(None)
}

fn ask_analyst(context: &ProposalContext, notes: &mut Notes, model: &ModelConfig, dump: Dump) -> Result<Learnings> {
    let &ProposalContext { project, game, plan, parent, .. } = context;
    let played =
        commit_that_played(project, game, &plan.game_id).and_then(|commit| Bot::load(&project.repo, game, commit).ok());
    let bot = played.map_or_else(|| Bot::load(&project.repo, game, parent), Ok)?;
    let system = prompt::analysis_system(game, &plan.game_id, &bot);
    let request = prompt::analysis_request(
        game,
        &bot,
        &digest_of(project, game, plan, bot.commit, dump)?,
        &standing(project, game)?,
    );
    let form = AnswerForm::Json { name: "learnings", schema: Learnings::schema() };
    let read =
        |reply: &str| Learnings::validate(&find_json(reply, Learnings::has_shape).map_err(|error| error.to_string())?);
    match Dialogue::new(context, model, "analysis", system, request, form)?.ask(notes, read) {
        Ok(learnings) => return Ok(learnings),
        Err(NoEdit::Fault(error)) => return Err(error),
        Err(NoEdit::Unusable(why)) => notes.warn(format!("the game was not analysed: {}", project.redactor.text(&why))),
        Err(NoEdit::Refused(_)) => {}
    }
    Ok(Learnings::default())
}
