//! A search over constants or a race of edits: how far it has come, and what it found.

use maud::{Markup, html};
use serde_json::Value;

use super::chart::{Chart, Point};
use super::conversation::{items, words};
use super::parts;
use crate::domain::{Record, SearchReport};
use crate::stats::Moments;
use crate::text;

const VALUES_IN_BRIEF: usize = 8;

/// `open` are the game's open attempts.
pub fn under_way(open: &[Record]) -> Markup {
    let searching = open.iter().filter(|record| record.is_held_up() && record.commit.is_none());
    html! {
        @for (record, search) in searching.filter_map(|record| Some((record, record.search.as_ref()?))) {
            div.search data-key=(record.id) {
                h3 { a href=(parts::address_of(&record.id)) { "The search so far" } }
                (findings(search, VALUES_IN_BRIEF))
            }
        }
    }
}

fn findings(search: &SearchReport, most: usize) -> Markup {
    let shown = &search.values[..search.values.len().min(most)];
    html! {
        p {
            (text::count(search.generations, "generation")) " and " (text::count(search.games, "game")) "."
            @if let Some(names) = search.what_mattered() { " What mattered: " (names) "." }
        }
        @if !shown.is_empty() {
            table {
                thead { tr { th { "Constant" } th { "Start" } th { "Best" } } }
                @for value in shown { tr { td { code { (value.name) } } @for shown in value.shown() { td { (shown) } } } }
            }
        }
        @if search.constants > shown.len() { p.note { "And " (search.constants - shown.len()) " more." } }
    }
}

pub fn search(report: Option<&SearchReport>, events: &[Value]) -> Option<Markup> {
    let generation = |event: &Value| {
        let (number, means): (f64, Moments) =
            (event["number"].as_f64()?, items(&event["means"]).iter().filter_map(Value::as_f64).collect());
        let title = format!("Generation {number}: mean {}", text::figure(means.mean()));
        (means.count() > 0).then(|| Point { x: number, estimate: means.estimate(), kind: "games", title })
    };
    let line: Vec<Point> =
        events.iter().filter(|event| event["event"] == "generation").filter_map(generation).collect();
    let races: Vec<&Value> = events.iter().filter(|event| event["event"] == "race").collect();
    let is_tuned = line.len() > 1;
    let chart = Chart {
        description: "The mean score of each generation's candidates".to_owned(),
        is_small: true,
        line,
        label_of: Some(Box::new(|at| format!("generation {at}"))),
        ..Chart::default()
    };
    (report.is_some() || is_tuned || !races.is_empty()).then(|| {
        html! {
            p.note { "These games chose the candidate, so they are no evidence for it." }
            @if let Some(report) = report { (findings(report, usize::MAX)) }
            @if is_tuned { (chart.render()) }
            @for (index, race) in races.iter().enumerate() {
                details id={ "race-" (index) } open[index + 1 == races.len()] {
                    summary { "The race of generation " (race["generation"].to_string()) }
                    table {
                        thead { tr { th { "Candidate" } th { "Mean" } th { "Seeds" } } }
                        @for row in items(&race["standings"]) {
                            tr {
                                td { (words(&row["summary"])) " " span.note { (words(&row["model"])) } }
                                td { (row["mean"].as_f64().map_or_else(|| "failed".to_owned(), text::figure)) }
                                td { (row["seeds"].to_string()) }
                            }
                        }
                    }
                }
            }
        }
    })
}
