//! Holds model requests to the daily budget, and works out what a cycle can cost at most.

use anyhow::Result;

use super::{MAX_RESULT_BYTES, analysis, most_requests, prompt, tune};
use crate::bots::Bot;
use crate::config::{GameConfig, Gate, ModelConfig, Settings};
use crate::domain::Mode;
use crate::intake::SAMPLE_TRIES;
use crate::lessons::Learnings;
use crate::model::{ModelError, Reply, Usage};
use crate::project::Project;
use crate::store::Cost;

/// Under a cap, reserves the most that one request can cost. Sends it, and settles. A lost reply may have been billed in full.
pub(super) fn metered(
    project: &Project,
    model: &ModelConfig,
    request_bytes: usize,
    send: &dyn Fn() -> Result<Reply, ModelError>,
) -> Result<Result<Reply, ModelError>> {
    let (day, most) = (project.settings.day_of(project.now()), most_for_request(model, request_bytes));
    let budget = &project.settings.budget;
    let reserved = if budget.usd_per_day.is_some() || budget.tokens_per_day.is_some() {
        project.store.reserve(&day, most, budget).map(|()| most)?
    } else {
        Cost::default()
    };
    let result = send();
    let spent = match &result {
        Ok(reply) => cost_of(&reply.usage, model),
        Err(ModelError::Passing { may_be_billed: true, .. }) => most,
        Err(_) => Cost::default(),
    };
    // A reply that was paid for is worth more than the count of it. Under a cap, its reservation stands.
    project
        .store
        .settle(&day, reserved, spent)
        .unwrap_or_else(|error| tracing::warn!("spending was not counted: {error:#}"));
    Ok(result)
}

/// The most that one cycle can cost, retries and replays aside.
pub fn worst_case(settings: &Settings, game: &GameConfig, bot: &Bot, constants: usize) -> Cost {
    const SCHEMA_AND_MARGIN_BYTES: usize = 3000;
    let mut total = Cost::default();
    let mut converse = |model: Option<&ModelConfig>, opening_bytes: usize, requests: u32| {
        for (model, request) in
            model.into_iter().flat_map(|model| (0..requests as usize).map(move |request| (model, request)))
        {
            // Each request carries every earlier reply, and what it was answered with.
            let history = request * (model.max_tokens as usize + MAX_RESULT_BYTES);
            let most = most_for_request(model, opening_bytes + SCHEMA_AND_MARGIN_BYTES + history);
            (total.usd, total.tokens) = (total.usd + most.usd, total.tokens + most.tokens);
        }
    };
    let analysis = prompt::analysis_system(game, "", bot).len() + prompt::analysis_request(game, bot, "", &[]).bytes();
    converse(settings.analysis_model.as_ref(), analysis + game.prompt.digest_bytes, analysis::TRIES);
    let proposal = prompt::proposal_system(game, "", bot).len()
        + prompt::proposal_request(game, bot, &bot.workspace, &prompt::Evidence::default(), &[]).bytes();
    let variable = game.prompt.digest_bytes + game.prompt.memory_bytes + Learnings::MAX_BYTES;
    let proposals = if game.mode == Mode::Tune { 0 } else { game.candidates * game.generations };
    for model in settings.proposers().cycle().take(proposals) {
        converse(Some(model), proposal + variable, most_requests(game.mode));
    }

    let games = [
        (settings.analysis_model.is_some() && game.play.is_some(), game.analysis_games - 1),
        (game.races(), proposals * game.race.games_per_candidate),
        (game.play.is_some(), SAMPLE_TRIES),
        (game.mode == Mode::Tune || game.tune_every.is_some(), tune::most_games(game, constants)),
        (game.gate == Gate::Trial, 2 * game.max_pairs + 1),
    ];
    Cost {
        games: games
            .iter()
            .filter(|(applies, _)| *applies)
            .map(|&(_, seeds)| (seeds * game.games_per_seed()) as i64)
            .sum(),
        ..total
    }
}

/// No tokenizer makes more tokens than there are bytes.
pub fn most_for_request(model: &ModelConfig, request_bytes: usize) -> Cost {
    let input = request_bytes as u64;
    cost_of(&Usage { input, cache_write: input, output: model.max_tokens.into(), ..Usage::default() }, model)
}

fn cost_of(usage: &Usage, model: &ModelConfig) -> Cost {
    Cost { usd: usage.cost_usd(model).unwrap_or(0.0), tokens: (usage.input + usage.output) as i64, games: 0 }
}
