//! One game: its scores over time, its attempts, and what it has learnt.

use anyhow::Result;
use maud::{Markup, html};
use serde::Deserialize;

use super::layout::Page;
use super::{overview, parts, timeline};
use crate::admin;
use crate::bots::wiki_folder;
use crate::branches::base_tip;
use crate::config::GameConfig;
use crate::domain::Outcome;
use crate::lessons::{REMEMBERED_GAMES, recall};
use crate::project::Project;
use crate::text;

const ATTEMPTS_A_PAGE: u32 = 25;

#[derive(Deserialize)]
pub struct Filter {
    outcome: Option<String>,
    /// The id of the last attempt on the page before.
    before: Option<String>,
}

pub fn page(project: &Project, name: &str, filter: &Filter) -> Result<Page> {
    let status = admin::status(project, &project.game_name(Some(name))?)?;
    let game = project.game(Some(name)).ok();
    let progression = game.as_ref().map(|game| admin::progression(project, game)).transpose()?.unwrap_or_default();
    let chart = timeline::timeline(project, name, &progression, i64::MIN..=i64::MAX, status.games)?;
    let body = html! {
        h1 { (name) }
        (overview::trouble(project, &status)?)
        section.card {
            @if let Some(game) = &game { (parts::strength(game, &progression, &status.open)) }
            p { "Now: " (overview::activity(&status)) }
            (parts::in_play(project, &status.open))
            @if let Some(chart) = chart { h2 { "Score over time" } (chart) }
            p.note {
                (parts::grouped(status.games as u64)) (if status.games == 1 { " game" } else { " games" }) " stored. "
                @if let Some((branch, end)) = status.branch.as_ref().zip(status.week_ends) {
                    "The bot is on " code { (branch) } " until " (parts::when(project, end)) "."
                }
            }
        }
        (attempts(project, name, filter)?)
        @if let Some(game) = &game { div.columns { (memory(project, game)?) (promoted(project)) } }
    };
    Ok(Page { title: name.to_owned(), body })
}

fn attempts(project: &Project, game: &str, filter: &Filter) -> Result<Markup> {
    let (mut counts, idle) = (project.store.count_outcomes(game)?, project.store.count_idle(game)?);
    for (_, count) in counts.iter_mut().filter(|(outcome, _)| outcome.as_deref() == Some(Outcome::NoChange.name())) {
        *count -= idle;
    }
    counts.retain(|&(_, count)| count > 0);
    let counts: Vec<(&str, i64)> =
        counts.iter().map(|(outcome, count)| (outcome.as_deref().unwrap_or("in_progress"), *count)).collect();
    let wanted = filter.outcome.as_deref().filter(|outcome| !outcome.is_empty());
    let stored = wanted.map(|outcome| Some(outcome).filter(|outcome| *outcome != "in_progress"));
    let mut records = project.store.page_of_history(game, stored, filter.before.as_deref(), ATTEMPTS_A_PAGE + 1)?;
    let has_more = records.len() > ATTEMPTS_A_PAGE as usize;
    records.truncate(ATTEMPTS_A_PAGE as usize);
    let address = |outcome: Option<&str>, before: &str| {
        format!("?outcome={}{before}#attempts", text::percent_encode(outcome.unwrap_or_default()))
    };
    let names = Outcome::ALL.map(Outcome::name).into_iter().chain(["in_progress"]);
    let choices = names
        .filter_map(|name| counts.iter().find(|(known, _)| *known == name))
        .map(|&(name, count)| (Some(name), count));
    let choices = [(None, counts.iter().map(|(_, count)| count).sum())].into_iter().chain(choices);
    Ok(html! {
        section.card id="attempts" {
            h2 { "Attempts" }
            @if counts.is_empty() {
                (parts::empty("No attempts yet. Make one:", &format!("policy-manager evolve --game {game}")))
            } @else {
                nav.filters aria-label="Outcomes" {
                    @for (outcome, count) in choices {
                        a href=(address(outcome, "")) aria-current=[(outcome == wanted).then_some("true")] {
                            (parts::outcome_label(outcome.unwrap_or("all"))) " " b { (parts::grouped(count as u64)) }
                        }
                    }
                }
                (parts::attempts(project, &records))
                @if records.is_empty() { (parts::empty("No attempt has this outcome.", "")) }
                @if let Some(last) = records.last().filter(|_| has_more) {
                    p { a href=(address(wanted, &format!("&before={}", text::percent_encode(&last.id)))) { "Older attempts" } }
                }
                (parts::optimism(&records))
            }
            @if idle > 0 { p.note { "Not listed: " (text::count(idle as usize, "game")) " for which no edit was asked." } }
        }
    })
}

fn memory(project: &Project, game: &GameConfig) -> Result<Markup> {
    let memory = recall(&project.store.recent_games(&game.name, REMEMBERED_GAMES)?, &[], game.prompt.memory_bytes);
    let lines: Vec<&str> = memory.lines().collect();
    Ok(html! {
        section.card {
            h2 { "Memory" }
            p.note { "What the next prompt is told about the latest games, beside the attempts above." }
            @for section in lines.chunk_by(|_, line| line.starts_with("- ")) {
                h3 { (section[0].trim_end_matches(':')) }
                (parts::list(section[1..].iter().map(|line| &line[2..])))
            }
            @if memory.is_empty() { (parts::empty("Nothing yet. It fills as games are analysed.", "")) }
        }
    })
}

fn promoted(project: &Project) -> Markup {
    let read = |name: &str| {
        let base = base_tip(project).ok()?;
        let folder = wiki_folder(&project.repo, project.settings.wiki_dir.as_deref(), base).ok()?;
        project.repo.text_of(base, &format!("{folder}/strategy/{name}")).ok()
    };
    let entries = |name: &str| {
        let page = read(name).unwrap_or_default();
        let entry = |entry: &str| {
            entry
                .split_once("Evidence:")
                .map_or((entry.to_owned(), String::new()), |(rule, why)| (rule.to_owned(), why.to_owned()))
        };
        page.split("\n- ").skip(1).map(entry).collect::<Vec<_>>()
    };
    let (patterns, mistakes) = (entries("promoted-patterns.md"), entries("common-mistakes.md"));
    let list = |entries: &[(String, String)]| html! { ul { @for (rule, evidence) in entries { li { (rule) span.note { (evidence) } } } } };
    html! {
        section.card {
            h2 { "Promoted patterns" }
            p.note { "From the shared wiki on the base branch. Every game's prompt includes them." }
            (list(&patterns))
            @if patterns.is_empty() {
                (parts::empty("None yet. Rules that recur in good games are promoted each week. To see what is due:", "policy-manager promote --all --dry-run"))
            }
            @if !mistakes.is_empty() { h3 { "Common mistakes" } (list(&mistakes)) }
        }
    }
}
