//! What a cycle can cost, and the caps that bound it.

use anyhow::Result;

use super::{Findings, Level};
use crate::config::{GameConfig, ModelConfig, Provider, Tool};
use crate::edit::constants_in;
use crate::model::is_loopback;
use crate::project::Project;
use crate::propose::{RequestSize, worst_case};
use crate::store::Cost;
use crate::workbench::Bot;

pub(super) fn examine_budget(project: &Project, game: &GameConfig, bot: &Bot, findings: &mut Findings) -> Result<()> {
    let (settings, budget, now) = (&project.settings, &project.settings.budget, project.now());
    let breaks_cap =
        |cost: Cost| cost.beside(budget).into_iter().any(|(_, cost, cap)| cap.is_some_and(|cap| cost > cap));
    // A bot sizes its own requests.
    let mut asked = settings.proposers().chain(&settings.analysis_model);
    if let Some(ModelConfig { name, .. }) =
        asked.find(|model| breaks_cap(RequestSize::least(model, 0).most(model, now)))
    {
        let problem =
            format!("one request may cost more than a whole day's cap; raise it, or lower {name}'s `max_tokens`");
        findings.add(Level::Misconfigured, "budget", problem);
    }
    let cost = format!("{}; {}", describe_cycle(project, game, bot), describe_today(project, game)?);
    match why_unbounded(project, game) {
        Some(why) => findings.warn("budget", format!("{cost}. No cap bounds the bill: {why}")),
        None => findings.ok("budget", cost),
    }
    Ok(())
}

fn describe_cycle(project: &Project, game: &GameConfig, bot: &Bot) -> String {
    let most = worst_case(project, game, bot, constants_in(&bot.workspace).map_or(0, |constants| constants.len()));
    let is_priced = project.settings.models().all(|model| model.price(project.now()).is_some());
    let usd = if is_priced { format!("${:.2}", most.usd) } else { "an unknown price".to_owned() };
    let tokens = if most.tokens > 0 { format!("{} tokens ({usd}) and ", most.tokens) } else { String::new() };
    let is_timed = game.offers(Tool::Play) && game.toolbox.max_practice_games.is_none();
    let practice = is_timed.then(|| format!("{} of practice", humantime::format_duration(game.toolbox.practice_time)));
    let own_calls = game.bot_model.as_ref().map(|_| "the bot's own calls".to_owned());
    let aside = [game.agent.as_ref().map(|_| "the agent".to_owned()), own_calls, practice, Some("retries".to_owned())];
    let aside = aside.into_iter().flatten().collect::<Vec<_>>().join(" and ");
    format!("a cycle's worst case is {tokens}{} games, {aside} aside", most.games)
}

fn describe_today(project: &Project, game: &GameConfig) -> Result<String> {
    let (budget, today) = (&project.settings.budget, project.store.spent(&project.settings.day_of(project.now()))?);
    let usd_cap = budget.usd_per_day.filter(|_| budget.is_usd_set || counts_dollars(project, game));
    let caps = [
        usd_cap.map(|cap| format!("${:.2} of ${cap:.2} (`budget.usd_per_day`)", today.usd)),
        budget.tokens_per_day.map(|cap| format!("{} of {cap} tokens", today.tokens)),
        budget.games_per_day.map(|cap| format!("{} of {cap} games", today.games)),
    ];
    let caps: Vec<String> = caps.into_iter().flatten().collect();
    let usd = if today.usd > 0.0 { format!(" (${:.2})", today.usd) } else { String::new() };
    Ok(match (caps.is_empty(), today.tokens) {
        (false, _) => format!("spent today: {}", caps.join(", ")),
        (true, 0) => "no daily cap is set".to_owned(),
        (true, tokens) => format!("spent today: {tokens} tokens{usd}; no daily cap is set"),
    })
}

fn counts_dollars(project: &Project, game: &GameConfig) -> bool {
    game.agent.is_some() || project.settings.models().any(ModelConfig::is_priced)
}

/// Why money can be spent that no cap holds, if it can.
fn why_unbounded(project: &Project, game: &GameConfig) -> Option<String> {
    let budget = &project.settings.budget;
    let is_billed = |model: &ModelConfig| match model.provider {
        Provider::OpenaiCompatible => model.key_variables().next().is_some() && !is_loopback(&model.base_url),
        provider => provider != Provider::Command,
    };
    let unpriced = project.settings.models().find(|model| is_billed(model) && !model.is_priced());
    match unpriced {
        _ if budget.tokens_per_day.is_some() => None,
        Some(ModelConfig { name, .. }) => Some(format!("{name} has no known price; set its `usd_per_million`")),
        None => (budget.usd_per_day.is_none() && counts_dollars(project, game))
            .then(|| "`budget.usd_per_day` is `inf`".to_owned()),
    }
}
