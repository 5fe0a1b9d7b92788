//! A game's progress, as charts.

use std::ops::RangeInclusive;

use anyhow::Result;
use jiff::Timestamp;
use maud::{Markup, html};

use super::chart::{Chart, Event, Point};
use super::long_run::design_points;
use super::parts;
use crate::domain::{Kind, Outcome};
use crate::project::Project;
use crate::repo::short;
use crate::strength::{Strength, history};
use crate::text;

const MOST_STRETCHES: i64 = 48;
const GAMES_A_STRETCH: i64 = 10;
const MOST_EVENTS: u32 = 100;
const VERSIONS_IN_TREND: usize = 20;

pub fn dot(x: f64, strength: &Strength) -> Point {
    Point { x, estimate: strength.estimate(), kind: "measured", title: format!("{}: {strength}", short(strength.to)) }
}

/// The gains of the latest versions of the bot, one after another.
pub fn trend(project: &Project, game: &str) -> Result<Markup> {
    let versions = history(project, game)?;
    let latest = &versions[versions.len().saturating_sub(VERSIONS_IN_TREND)..];
    let chart = Chart {
        description: "The gain of each version of the bot over the first, oldest first".to_owned(),
        is_small: true,
        dots: latest.iter().enumerate().map(|(index, (_, strength))| dot(index as f64, strength)).collect(),
        joins_dots: true,
        has_zero: true,
        label_of: Some(Box::new(|at| if at == 0.0 { "earlier versions" } else { "latest" }.to_owned())),
        ..Chart::default()
    };
    Ok(html! { @if latest.len() > 1 { (chart.render()) } })
}

/// Each version's gain, or where none was measured, the scores that were handed in. `during` is in Unix seconds, and
/// `games` is about how many arrived then. None where there is nothing to draw.
pub fn timeline(project: &Project, game: &str, during: RangeInclusive<i64>, games: i64) -> Result<Option<Markup>> {
    let versions = history(project, game)?;
    let shown = versions.iter().filter(|(time, _)| during.contains(time));
    let dots: Vec<Point> = shown.map(|(time, strength)| dot(*time as f64, strength)).collect();
    let most = (games / GAMES_A_STRETCH).clamp(games.clamp(1, GAMES_A_STRETCH), MOST_STRETCHES);
    let mut line = Vec::new();
    if versions.is_empty() {
        for (time, scores) in project.store.score_history(game, &during, most)? {
            let (mean, count) = (text::figure(scores.mean()), text::count(scores.count(), "score"));
            let title = format!("Games stored: mean {mean} of {count}");
            line.push(Point { x: time as f64, estimate: scores.estimate(), kind: "games", title });
        }
    }
    if line.is_empty() && dots.is_empty() {
        return Ok(None);
    }

    let mut events = Vec::new();
    for outcome in [Outcome::Merged, Outcome::Reverted] {
        for record in project.store.latest_with_outcome(game, outcome, MOST_EVENTS)? {
            let (kind, symbol) = match record.kind {
                Kind::Edit => ("merged", "▲"),
                Kind::Revert => ("reverted", "▼"),
                Kind::Graduation | Kind::Promotion => continue,
            };
            let (x, title) = (record.date().as_second() as f64, parts::headline(&record, 120));
            events.push(Event { x, kind, symbol: symbol.to_owned(), title, link: Some(parts::address_of(&record.id)) });
        }
    }
    let weeks = project.store.weeks(game)?;
    for (age, week) in weeks.iter().enumerate() {
        let name = week.branch.rsplit_once("-W").map_or("", |(_, number)| number);
        // On a phone there is room for about six names.
        let symbol = if age % weeks.len().div_ceil(6) == 0 { format!("W{name}") } else { String::new() };
        events.push(Event { x: week.started_at as f64, kind: "week", symbol, title: week.branch.clone(), link: None });
    }
    events.retain(|event| during.contains(&(event.x as i64)));

    let zone = project.settings.timezone.clone();
    let label_of = move |at: f64| {
        zone.to_datetime(Timestamp::from_second(at as i64).unwrap_or_default()).strftime("%-d %b, %H:%M").to_string()
    };
    let mut designs = if dots.is_empty() { Vec::new() } else { design_points(project, game, &versions)? };
    designs.retain(|point| during.contains(&(point.x as i64)));
    let (has_dots, has_designs) = (!dots.is_empty(), !designs.is_empty());
    let chart = Chart {
        description: format!("The progress of {game} over time"),
        joins_dots: true,
        has_zero: has_dots,
        line,
        dots,
        loose_dots: designs,
        events,
        label_of: Some(Box::new(label_of)),
        ..Chart::default()
    };
    Ok(Some(html! {
        (chart.render())
        p.legend {
            @if has_dots { span { b.measured { "●" } " A version's gain over the first" } }
            @else { span { b.games { "━" } " Scores, with any edits that were in play" } }
            @if has_designs { span { b.design { "●" } " A design, on practice seeds" } }
            span { b.good { "▲" } " Merged" }
            span { b.bad { "▼" } " Reverted" }
            span { "┆ A week starts" }
            span { "Bars and bands are 95% intervals." }
        }
    }))
}
