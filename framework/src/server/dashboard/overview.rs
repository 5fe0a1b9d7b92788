//! The first page: whether each bot got better, why, what it cost, and what waits for a person.

use anyhow::Result;
use maud::{Markup, html};

use super::layout::Page;
use super::{parts, search, strength, timeline, trouble};
use crate::config::game_names;
use crate::domain::{Outcome, ReasonCode, Record, week_name};
use crate::project::Project;
use crate::status::Status;
use crate::status::status;

use crate::text;

const CHANGES_SHOWN: u32 = 3;

pub fn page(project: &Project) -> Result<Page> {
    let statuses =
        game_names(project.repo.root()).iter().map(|name| status(project, name)).collect::<Result<Vec<_>>>()?;
    let open = statuses.iter().flat_map(|status| &status.open);
    let reviews: Vec<&Record> = open.filter(|record| record.outcome == Some(Outcome::AwaitingReview)).collect();
    let body = html! {
        h1 { "Overview" }
        (trouble::banners(project, &statuses)?)
        @if statuses.is_empty() {
            (parts::empty("This repository has no game yet. Add one:", "policy-manager init --game my_game"))
        }
        @if !reviews.is_empty() {
            section.card.waiting {
                h2 { (text::count(reviews.len(), "review")) " waiting for you" }
                (parts::attempts(project, reviews))
            }
        }
        @for status in &statuses { (game_card(project, status)?) }
        div.columns {
            section.card {
                h2 { "Running now" }
                @for status in &statuses { p { (parts::game_link(&status.game)) ": " (activity(status)) } }
                @if !project.store.has_daemon() { p.note { (parts::with_code("No daemon is running. `policy-manager serve` starts one.")) } }
            }
            (spending(project)?)
        }
    };
    Ok(Page { title: "Overview".to_owned(), body })
}

fn game_card(project: &Project, status: &Status) -> Result<Markup> {
    let Ok(game) = project.game(Some(&status.game)) else { return Ok(html! {}) };

    let mut landed = project.store.latest_with_outcome(&game.name, Outcome::Merged, 4 * CHANGES_SHOWN)?;
    landed.extend(project.store.latest_with_outcome(&game.name, Outcome::Reverted, CHANGES_SHOWN)?);
    landed.retain(|record| !record.kind.is_for_base());
    landed.sort_by_key(|record| std::cmp::Reverse(record.started_at));
    landed.truncate(CHANGES_SHOWN as usize);
    let mut weeks = Vec::new();
    for week in project.store.weeks(&game.name)?.iter().take(2) {
        let totals = project.store.totals_for(&week.branch)?;
        weeks.extend((totals.attempts > 0).then(|| (week_name(&week.branch).to_owned(), totals)));
    }
    Ok(html! {
        section.card data-key=(game.name) {
            div.game {
                div {
                    h2 { (parts::game_link(&game.name)) }
                    (strength::headline(project, &game, status)?)
                    @for (name, week) in weeks {
                        p.note {
                            (name) ": " (week.merged) " of " (text::count(week.attempts as usize, "attempt")) " landed"
                            @if week.reverted > 0 { ", and " (week.reverted) " more reverted" } "; "
                            (parts::cost(week.usd, week.tokens as u64)) "."
                        }
                    }
                }
                (timeline::trend(project, &game.name)?)
            }
            @for loss in &status.reset_drops { p.note { "A reset drops " (parts::with_code(loss)) "." } }
            (search::under_way(&status.open))
            (parts::in_play(project, &status.open))
            @if !landed.is_empty() {
                h3 { "Latest changes" }
                (parts::attempts(project, &landed))
                (parts::optimism(&landed))
            }
        }
    })
}

pub fn activity(status: &Status) -> Markup {
    let queue = html! { @if status.queued > 0 { " " (text::count(status.queued as usize, "game")) " in the queue." } };
    let Some(record) = status.open.iter().find(|open| open.is_held_up()) else {
        return html! { (status.activity.as_deref().unwrap_or("idle")) "." (queue) };
    };
    let words = match &status.activity {
        Some(live) => live,
        None if record.reason_code == Some(ReasonCode::InProgress) => "interrupted; the next cycle goes on with it",
        None => &record.reason,
    };
    html! {
        @if status.activity.is_some() { span.pulse aria-hidden="true" {} }
        a href=(parts::address_of(&record.id)) { (text::one_line(words, 300)) } (queue)
    }
}

fn spending(project: &Project) -> Result<Markup> {
    let settings = &project.settings;
    let today = project.store.spent(&settings.day_of(project.now()))?.beside(&settings.budget);
    let is_priced = settings.models().all(|model| model.price.is_some());
    let shown = today
        .into_iter()
        .filter(|&(unit, spent, cap)| cap.is_some() || spent > 0.0 || unit == "tokens" || (unit == "usd" && is_priced));
    let amount = |unit: &str, amount: f64| {
        if unit == "usd" { parts::dollars(amount) } else { format!("{} {unit}", parts::grouped(amount as u64)) }
    };
    Ok(html! {
        section.card {
            h2 { "Spent today" }
            @for (unit, spent, cap) in shown {
                p.spend {
                    span { strong { (amount(unit, spent)) } @if let Some(cap) = cap { " of " (amount(unit, cap)) } }
                    @if let Some(cap) = cap {
                        meter value=(spent) max=(cap) high=(cap * 0.9) optimum="0" aria-label={ "Share of the cap on " (unit) } {}
                    }
                }
            }
            p.note { "This includes what is reserved for requests under way, or whose replies were lost." }
            @if today.iter().all(|(_, _, cap)| cap.is_none()) {
                p.note { "There is no daily cap. Set one under " code { "[budget]" } " in policy-manager.toml." }
            }
        }
    })
}
