//! The first page: whether each bot got better, why, what it cost, and what waits for a person.

use anyhow::Result;
use maud::{Markup, html};

use super::layout::Page;
use super::{parts, search, strength, timeline, trouble};
use crate::config::game_names;
use crate::domain::{Outcome, Record, WorkerStatus, week_name};
use crate::project::Project;
use crate::status::{Status, status, workers};
use crate::store::Activity;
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
        div.columns {
            section.card {
                h2 { "Running now" }
                @for status in &statuses { p { (parts::game_link(&status.game)) ": " (activity(status)) } }
                @if !project.store.has_daemon() { p.note { (parts::with_code("No daemon is running. `policy-manager serve` starts one.")) } }
            }
            (spending(project, !trouble::budget_stops(project, &statuses)?.is_empty())?)
        }
        (workers_card(&workers(project)))
        @if !reviews.is_empty() {
            section.card.waiting data-key="the reviews" {
                h2 { (text::count(reviews.len(), "review")) " waiting for you" }
                (parts::attempts(project, reviews))
            }
        }
        @for status in &statuses { (game_card(project, status)?) }
    };
    Ok(Page { title: "Overview".to_owned(), body })
}

fn workers_card(workers: &[WorkerStatus]) -> Markup {
    html! {
        @if !workers.is_empty() {
            section.card data-key="the workers" {
                h2 { "Workers" }
                @for worker in workers { p { code { (worker.name) } ": " (worker.facts()) } }
            }
        }
    }
}

fn game_card(project: &Project, status: &Status) -> Result<Markup> {
    let (name, game) = (&status.game, project.game(Some(&status.game)).ok());
    let mut landed = project.store.latest_with_outcome(name, Outcome::Merged, 4 * CHANGES_SHOWN)?;
    landed.extend(project.store.latest_with_outcome(name, Outcome::Reverted, CHANGES_SHOWN)?);
    landed.retain(|record| !record.kind.is_for_base());
    landed.sort_by_key(|record| std::cmp::Reverse(record.date()));
    landed.truncate(CHANGES_SHOWN as usize);
    let mut weeks = Vec::new();
    for week in project.store.weeks(name)?.iter().take(2) {
        let totals = project.store.totals_for(&week.branch)?;
        weeks.extend((totals.attempts > 0).then(|| (week_name(&week.branch).to_owned(), totals)));
    }
    Ok(html! {
        section.card data-key=(name) {
            div.game {
                div {
                    h2 { (parts::game_link(name)) }
                    @match &game {
                        Some(game) => (strength::headline(project, game, status)?),
                        None => (parts::empty("Its strength shows again once its config is mended.", "")),
                    }
                    @for (name, week) in weeks {
                        p.note {
                            (name) ": " (week.merged) " of " (text::count(week.attempts as usize, "attempt")) " landed"
                            @if week.reverted > 0 { ", and " (week.reverted) " more reverted" } "; "
                            (parts::cost(week.usd, week.tokens as u64)) "."
                        }
                    }
                }
                (timeline::trend(project, name)?)
            }
            @for loss in &status.reset_drops { p.note { "A reset drops " (parts::with_code(loss)) "." } }
            (search::under_way(&status.open))
            (parts::in_play(project, &status.in_play))
            @if !landed.is_empty() {
                h3 { "Latest changes" }
                (parts::attempts(project, &landed))
                (parts::optimism(&landed))
            }
        }
    })
}

/// What is being done with a game at this moment, or what it waits for.
pub fn activity(status: &Status) -> Markup {
    let held_up = status.open.iter().find(|open| open.is_held_up());
    let words = match held_up {
        _ if !status.activities.is_empty() => {
            status.activities.iter().map(Activity::describe).collect::<Vec<_>>().join("; ")
        }
        _ if status.is_interrupted => "interrupted; the next cycle goes on with it".to_owned(),
        Some(record) => text::brief(&record.reason, 300),
        None if status.in_play.is_empty() => "idle".to_owned(),
        None => format!("{} in play, waiting for live games", text::count(status.in_play.len(), "edit")),
    };
    html! {
        @if !status.activities.is_empty() { span.pulse aria-hidden="true" {} }
        (parts::with_code(&words)) "."
        @if let Some(record) = held_up { " " a href=(parts::address_of(&record.id)) { "Its attempt" } }
        @if status.queued > 0 { " " span.note { (text::count(status.queued as usize, "game")) " in the queue." } }
    }
}

fn spending(project: &Project, is_spent: bool) -> Result<Markup> {
    let settings = &project.settings;
    let mut today = project.store.spent(&settings.day_of(project.now()))?.beside(&settings.budget);
    let is_priced = settings.models().any(|model| model.is_priced());
    // The default cap says nothing of a model that has no price.
    let (_, usd_spent, usd_cap) = &mut today[0];
    usd_cap.take_if(|_| !is_priced && !settings.budget.is_usd_set && *usd_spent == 0.0);
    let shown = today
        .into_iter()
        .filter(|&(unit, spent, cap)| cap.is_some() || spent > 0.0 || unit == "tokens" || (unit == "usd" && is_priced));
    // Work stops when the next step would not fit, which can be well short of the cap.
    let share = |spent: f64, cap: f64| (spent / cap).min(1.0);
    let fullest = today.iter().filter_map(|&(_, spent, cap)| Some(share(spent, cap?))).fold(0.0, f64::max);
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
                        progress.bad[is_spent && share(spent, cap) >= fullest] value=(spent) max=(cap) aria-label={ "Share of the cap on " (unit) } {}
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
