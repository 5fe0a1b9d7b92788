//! A game's scores over time, as charts.

use std::ops::RangeInclusive;

use anyhow::Result;
use jiff::Timestamp;
use maud::{Markup, html};

use super::chart::{Chart, Event, Point};
use super::parts;
use crate::domain::{Kind, Outcome};
use crate::project::Project;
use crate::repo::short;
use crate::stats::Moments;
use crate::strength::Progression;
use crate::text;

const MOST_STRETCHES: i64 = 48;
const GAMES_A_STRETCH: i64 = 10;
const MOST_EVENTS: u32 = 100;
const VERSIONS_IN_TREND: usize = 20;

fn point(x: f64, scores: &Moments, kind: &'static str, what: &str) -> Point {
    let title = format!("{what}: mean {} of {}", text::figure(scores.mean()), text::count(scores.count(), "score"));
    Point { x, estimate: scores.estimate(), kind, title }
}

/// The latest versions of the bot, one after another.
pub fn trend(progression: &Progression) -> Markup {
    let levels = &progression.levels[progression.levels.len().saturating_sub(VERSIONS_IN_TREND)..];
    let dots = levels
        .iter()
        .enumerate()
        .map(|(index, level)| point(index as f64, &level.scores, "measured", &short(&level.commit)));
    let chart = Chart {
        description: "The strength of each version of the bot, oldest first".to_owned(),
        is_small: true,
        dots: dots.collect(),
        joins_dots: true,
        label_of: Some(Box::new(|at| if at == 0.0 { "earlier versions" } else { "latest" }.to_owned())),
        ..Chart::default()
    };
    html! { @if levels.len() > 1 { (chart.render()) } }
}

/// `during` is in Unix seconds, and `games` is about how many arrived then. None where there is nothing to draw.
pub fn timeline(
    project: &Project,
    game: &str,
    progression: &Progression,
    during: RangeInclusive<i64>,
    games: i64,
) -> Result<Option<Markup>> {
    let stretches = project.store.score_history(
        game,
        &during,
        (games / GAMES_A_STRETCH).clamp(games.clamp(1, GAMES_A_STRETCH), MOST_STRETCHES),
    )?;
    let mut line: Vec<Point> =
        stretches.iter().map(|(time, scores)| point(*time as f64, scores, "games", "Games stored")).collect();
    let measured = progression.measurements.iter().filter(|known| during.contains(&known.taken_at));
    let dots: Vec<Point> = measured
        .map(|known| {
            point(
                known.taken_at as f64,
                &known.scores,
                "measured",
                format!("{} {}", short(&known.commit), known.setting).trim(),
            )
        })
        .collect();
    // Beside whole measurements, a line through a few single games would draw the eye to noise.
    if !dots.is_empty() && games < 3 * GAMES_A_STRETCH {
        line.clear();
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
            let (x, title) =
                ((record.started_at.as_second() as f64 + record.elapsed_s).floor(), parts::headline(&record, 120));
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
    let (has_games, has_dots) = (!line.is_empty(), !dots.is_empty());
    let chart = Chart {
        description: format!("The scores of {game} over time"),
        joins_dots: !has_games,
        line,
        dots,
        events,
        label_of: Some(Box::new(label_of)),
        ..Chart::default()
    };
    Ok(Some(html! {
        (chart.render())
        p.legend {
            @if has_dots { span { b.measured { "●" } " A version, on fresh seeds" } }
            @if has_games { span { b.games { "━" } " Games stored" } }
            span { b.good { "▲" } " Merged" }
            span { b.bad { "▼" } " Reverted" }
            span { "┆ A week starts" }
            span { "Bars and bands are 95% intervals." }
        }
    }))
}
