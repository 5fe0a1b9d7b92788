//! The weeks' saved reports.

use anyhow::{Context, Result};
use maud::{Markup, html};

use super::layout::Page;
use super::{parts, strength, timeline};
use crate::arena::ScoreSummary;
use crate::config::game_names;
use crate::domain::{usage, week_name};
use crate::lessons::Pattern;
use crate::project::Project;
use crate::text;
use crate::week::{Report, report_name, saved_report};

const WEEKS_LISTED: usize = 60;

pub fn list(project: &Project) -> Result<Page> {
    let mut games = Vec::new();
    for game in game_names(project.repo.root()) {
        let weeks = project.store.weeks(&game)?.into_iter().take(WEEKS_LISTED);
        let reports: Vec<Report> =
            weeks.filter_map(|week| saved_report(&project.store, &report_name(&week.branch)).ok().flatten()).collect();
        games.push((game, reports));
    }
    let mean = |strength: &Option<ScoreSummary>| {
        strength.as_ref().map_or_else(|| "–".to_owned(), |strength| text::figure(strength.mean))
    };
    let body = html! {
        h1 { "Reports" }
        @if games.is_empty() { (parts::empty("This repository has no game yet. Add one:", "policy-manager init --game my_game")) }
        @for (game, reports) in &games {
            section.card {
                h2 { (parts::game_link(game)) }
                @if reports.is_empty() {
                    (parts::empty("One is saved when each week ends. For the week so far:", &format!("policy-manager report --game {game}")))
                } @else {
                    table {
                        thead { tr { th { "Week" } th { "Start" } th { "End" } th { "Gain" } th { "Landed" } } }
                        @for report in reports {
                            tr {
                                td { a href={ "/reports/" (text::percent_encode(&report_name(&report.branch))) } { (week_name(&report.branch)) } }
                                td { (mean(&report.start)) }
                                td { (mean(&report.end)) }
                                td { (report.strength.as_ref().map_or("–".to_owned(), strength::gain)) }
                                td { (report.count_kept()) " of " (report.attempts) }
                            }
                        }
                    }
                }
            }
        }
    };
    Ok(Page { title: "Reports".to_owned(), body })
}

pub fn page(project: &Project, name: &str) -> Result<Page> {
    let report = saved_report(&project.store, name)
        .context("the report cannot be read")?
        .ok_or_else(|| usage("there is no such report"))?;
    let during = report.started_at.as_second()..=report.made_at.as_second();
    let chart = timeline::timeline(project, &report.game, during, report.games.games)?;
    let patterns = |title: &str, patterns: &[Pattern]| -> Markup {
        html! {
            section.card {
                h2 { (title) }
                ul { @for pattern in patterns { li { (pattern.text) " " span.note { (text::count(pattern.games, "game")) } } } }
                @if patterns.is_empty() { p.note { "None this week." } }
            }
        }
    };
    let title = format!("{}, {}", report.game, week_name(&report.branch));
    let body = html! {
        p.note { (parts::game_link(&report.game)) " · " (parts::when(project, report.started_at)) " to " (parts::when(project, report.made_at)) }
        h1 { (title) }
        section.card {
            @if let Some(gained) = &report.strength { (strength::figure(gained, "the week's start")) }
            @for sentence in &report.uncounted { p.uncounted { (parts::with_code(sentence)) "." } }
            @if project.store.week(&report.branch)?.is_some_and(|week| week.is_abandoned) { p.note { "The bot has since returned to base." } }
            @if let Some((start, end)) = report.start.as_ref().zip(report.end.as_ref()) {
                dl { dt { "Start" } dd { (start) } dt { "End" } dd { (end) } }
            } @else {
                p { "Start and end were not measured: " (report.note.as_deref().unwrap_or("this game cannot be played on demand")) "." }
            }
            @for loss in &report.reset_drops { p.cause { "A reset drops " (parts::with_code(loss)) "." } }
            @if let Some(chart) = chart { (chart) }
            p.note {
                (text::count(report.games.games as usize, "game")) " and " (text::count(report.attempts, "attempt")) "; "
                (parts::cost(report.cost_usd, report.input_tokens + report.output_tokens)) "."
            }
        }
        section.card {
            h2 { "What landed" }
            (parts::attempts(project, &report.landed))
            @if report.landed.is_empty() { p.note { "Nothing this week." } }
            (parts::optimism(&report.landed))
            @for (kind, paths) in &report.files { p { "Changed " (kind) ": " code { (paths.join(", ")) } } }
        }
        div.columns {
            section.card {
                h2 { "What did not" }
                table { @for (reason, count) in &report.rejections { tr { td { (reason) } td { (count) } } } }
                (parts::attempts(project, &report.dropped))
                @if report.rejections.is_empty() { p.note { "Nothing this week." } }
            }
            (patterns("Recurring mistakes", &report.recurring_mistakes))
            (patterns("Patterns due for promotion", &report.patterns_due))
        }
    };
    Ok(Page { title, body })
}
