//! Holds model requests to the daily budget, and works out what a cycle can cost at most.

use anyhow::Result;
use jiff::Timestamp;

use super::mend::crash_seeds;
use super::model::{MAX_ROUND_BYTES, MENDING_ROUNDS, TRIES};
use super::{prompt, tuner};
use crate::config::{GameConfig, Gate, ModelConfig, Tool};
use crate::domain::ReplyFormat;
use crate::intake::SAMPLE_TRIES;
use crate::lessons::Learnings;
use crate::model::{ModelError, Reply, Usage};
use crate::project::Project;
use crate::store::{Cost, Design, SavedNote};
use crate::workbench::Bot;

/// What bounds the cost of one request.
#[derive(Clone, Copy)]
pub struct RequestSize {
    pub bytes: usize,
    pub max_tokens: u32,
    pub long_cache: bool,
}

impl RequestSize {
    /// A request for as short a reply as the model is ever allowed.
    pub fn least(model: &ModelConfig, bytes: usize) -> Self {
        Self { bytes, max_tokens: model.least_max_tokens, long_cache: false }
    }

    /// The most that it can cost. No tokenizer makes more tokens than there are bytes.
    pub fn most(self, model: &ModelConfig, time: Timestamp) -> Cost {
        let (input, output, long_cache) = (self.bytes as u64, self.max_tokens.into(), self.long_cache);
        cost_of(&Usage { input, cache_write: input, output, long_cache, ..Usage::default() }, model, time)
    }
}

/// The size to ask for. A default `max_tokens` is halved until the request takes at most half of what is left today, so
/// that a generous default neither stops work early nor crowds out another game.
pub(super) fn affordable(
    project: &Project,
    model: &ModelConfig,
    bytes: usize,
    long_cache: bool,
) -> Result<RequestSize> {
    let mut size = RequestSize { bytes, max_tokens: model.max_tokens, long_cache };
    while size.max_tokens > model.least_max_tokens && !fits_twice(project, size.most(model, project.now()))? {
        size.max_tokens = (size.max_tokens / 2).max(model.least_max_tokens);
    }
    Ok(size)
}

/// Under a cap, reserves the most that one request can cost. The result settles it: a lost reply may have been billed in full.
pub(super) fn reserve(
    project: &Project,
    model: &ModelConfig,
    size: RequestSize,
) -> Result<impl FnOnce(&Result<Reply, ModelError>)> {
    let (store, budget, now) = (&project.store, &project.settings.budget, project.now());
    let (day, most) = (project.settings.day_of(now), size.most(model, now));
    let is_capped = (budget.usd_per_day.is_some() && model.is_priced()) || budget.tokens_per_day.is_some();
    let reserved = if is_capped { store.reserve(&day, most, budget).map(|()| most)? } else { Cost::default() };
    Ok(move |result: &Result<Reply, ModelError>| {
        let spent = match result {
            Ok(reply) => cost_of(&reply.usage, model, now),
            Err(ModelError::Passing { may_be_billed: true, .. }) => most,
            Err(_) => Cost::default(),
        };
        // A reply that was paid for is worth more than the count of it. Under a cap, its reservation stands.
        store
            .settle(&day, reserved, spent)
            .unwrap_or_else(|error| tracing::warn!("spending was not counted: {error:#}"));
    })
}

/// Whether today's caps might refuse the request after the next one.
pub(super) fn is_short_of_budget(project: &Project, model: &ModelConfig, request_bytes: usize) -> Result<bool> {
    let most = RequestSize::least(model, request_bytes + MAX_ROUND_BYTES).most(model, project.now());
    Ok(!fits_twice(project, most)?)
}

fn fits_twice(project: &Project, most: Cost) -> Result<bool> {
    let (budget, spent) = (&project.settings.budget, project.store.spent(&project.settings.day_of(project.now()))?);
    let is_short = |((_, spent, cap), (_, most, _)): ((_, f64, Option<f64>), (_, f64, _))| {
        most > 0.0 && cap.is_some_and(|cap| spent + 2.0 * most > cap)
    };
    Ok(!spent.beside(budget).into_iter().zip(most.beside(budget)).any(is_short))
}

/// One candidate's share of `max_practice_games`. Under a cap, practice leaves enough of the day's games for a trial.
pub(super) fn practice_games(project: &Project, game: &GameConfig) -> Result<usize> {
    let share =
        game.toolbox.max_practice_games.map_or(usize::MAX, |games| games / (game.candidates * game.generations));
    let Some(cap) = project.settings.budget.games_per_day else { return Ok(share) };
    let spent = project.store.spent(&project.settings.day_of(project.now()))?.games as usize;
    let (left, trial) = ((cap as usize).saturating_sub(spent), 2 * game.max_pairs * game.games_per_seed());
    // Most trials end long before `max_pairs`, so a low cap is shared and not all set aside.
    Ok(share.min(left - trial.min(left / 2)))
}

/// How many bytes may follow a conversation's opening before its rounds are dropped.
pub(super) fn room_for_rounds(game: &GameConfig, opening_bytes: usize) -> usize {
    game.prompt.conversation_bytes.saturating_sub(opening_bytes).max(game.prompt.conversation_bytes / 3)
}

/// The most that one cycle can cost, aside from retries, replays, and practice that only time bounds.
pub fn worst_case(project: &Project, game: &GameConfig, bot: &Bot, constants: usize) -> Cost {
    const SCHEMA_AND_MARGIN_BYTES: usize = 3000;
    const TOOL_BYTES: usize = 500;
    const REFUSAL_BYTES: usize = 4000;
    let (settings, now, mut total) = (&project.settings, project.now(), Cost::default());
    let mut converse = |model: &ModelConfig, opening_bytes: usize, requests: u32, has_tools: bool| {
        for request in 0..requests as usize {
            // Each request carries every earlier reply, and what it was answered with.
            let history =
                request * (model.max_tokens as usize + if has_tools { MAX_ROUND_BYTES } else { REFUSAL_BYTES });
            let history = if has_tools { history.min(room_for_rounds(game, opening_bytes)) } else { history };
            let bytes = opening_bytes + SCHEMA_AND_MARGIN_BYTES + history;
            let most = RequestSize { bytes, max_tokens: model.max_tokens, long_cache: false }.most(model, now);
            (total.usd, total.tokens) = (total.usd + most.usd, total.tokens + most.tokens);
        }
    };
    let analysis = prompt::analysis_system(game, "", bot).len()
        + prompt::analysis_request(game, bot, "", &Default::default()).bytes();
    // A live game with no scores needs ratings.
    if let Some(model) = settings.analysis_model.as_ref().filter(|_| game.has_analysis || game.play.is_none()) {
        converse(model, analysis + game.prompt.digest_bytes, TRIES, false);
    }
    let proposal = prompt::proposal_system(game, "", bot).len()
        + prompt::proposal_request(game, bot, &bot.workspace, &prompt::Experience::default(), &[]).bytes();
    let variable = game.prompt.digest_bytes + game.prompt.memory_bytes + Learnings::MAX_BYTES;
    let mendings = 1 + u32::from(game.play.is_some());
    let (requests, has_tools) = match game.mode.reply_format() {
        Some(ReplyFormat::ToolCalls) => (game.toolbox.max_rounds + mendings * MENDING_ROUNDS, true),
        Some(_) => ((1 + mendings) * TRIES, false),
        None => (0, false),
    };
    let tools = if has_tools { game.toolbox.tools.len() * TOOL_BYTES } else { 0 };
    let notes = if game.offers(Tool::Note) { SavedNote::KEPT * SavedNote::MAX_BYTES } else { 0 };
    let proposals = if game.mode.has_author() { game.candidates * game.generations } else { 0 };
    for model in settings.proposers().cycle().take(proposals) {
        converse(model, proposal + variable + tools + notes, requests, has_tools);
    }

    let seeds = [
        ((settings.analysis_model.is_some() || game.agent.is_some()) && game.play.is_some(), game.analysis_games - 1),
        (game.races(), proposals * game.race.games_per_candidate),
        (game.play.is_some(), SAMPLE_TRIES),
        (game.play.is_some() && game.offers(Tool::Keep), (Design::KEPT + 1) * game.min_pairs),
        (!game.mode.has_author() || game.tune_every.is_some(), tuner::most_games(game, constants)),
        (
            [Tool::Play, Tool::Tune, Tool::Race].into_iter().any(|tool| game.offers(tool)),
            game.toolbox.max_practice_games.unwrap_or(0) / game.games_per_seed(),
        ),
        (game.play.is_some(), proposals * (crash_seeds(game) + 1)),
        (game.play.is_some() && game.scoring.range.is_some(), game.max_pairs),
        // A win may be confirmed by a few games, and then by a second trial.
        (game.gate == Gate::Trial, 4 * (game.max_pairs + game.extra_pairs) + 10),
        (game.gate == Gate::Trial && game.seating.takes_turns, 2 * (game.max_pairs + game.extra_pairs)),
        (game.play.is_some(), 2 * crate::strength::seed_count(game)),
    ];
    let seeds: usize = seeds.iter().filter_map(|&(applies, seeds)| applies.then_some(seeds)).sum();
    Cost { games: (seeds * game.games_per_seed()) as i64, ..total }
}

fn cost_of(usage: &Usage, model: &ModelConfig, time: Timestamp) -> Cost {
    Cost { usd: usage.budget_usd(model, time).unwrap_or(0.0), tokens: (usage.input + usage.output) as i64, games: 0 }
}
