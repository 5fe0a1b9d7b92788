//! Pieces that several pages show.

use jiff::Timestamp;
use maud::{Markup, html};

use crate::domain::{AttemptId, Kind, Outcome, Record};
use crate::project::Project;
use crate::text;

pub const OPTIMISM: &str = "A trial's gain is optimistic, because its games chose the edit. Gains do not add up.";

/// Our own messages put commands and keys between backticks.
pub fn with_code(words: &str) -> Markup {
    let last = words.matches('`').count();
    html! {
        @for (index, piece) in words.split('`').enumerate() {
            @if index % 2 == 0 { (piece) } @else if index < last { code { (piece) } } @else { "`" (piece) }
        }
    }
}

pub fn outcome_label(name: &str) -> String {
    name.replace('_', " ")
}

pub fn badge(record: &Record) -> Markup {
    let label = match record.kind {
        _ if record.dry_run => "dry run".to_owned(),
        _ if record.is_in_play() => "in play".to_owned(),
        _ => outcome_label(record.outcome_name()),
    };
    html! { span class={ "badge " (record.outcome_name()) } { (label) } }
}

pub fn when(project: &Project, time: Timestamp) -> Markup {
    let local = project.settings.timezone.to_datetime(time);
    html! { time datetime=(time) { (local.strftime("%a %-d %b, %H:%M")) } }
}

pub fn game_link(game: &str) -> Markup {
    html! { a href={ "/games/" (text::percent_encode(game)) } { (game) } }
}

pub fn address_of(attempt: &AttemptId) -> String {
    format!("/attempts/{}", text::percent_encode(attempt))
}

/// Nothing, unless the attempt was reverted.
pub fn revert_link(project: &Project, record: &Record) -> Markup {
    let is_reverted = record.outcome == Some(Outcome::Reverted);
    let revert = is_reverted.then(|| project.store.revert_of(record).ok().flatten()).flatten();
    html! { @if let Some(id) = revert { a href=(address_of(&id)) { "Its revert" } } }
}

pub fn headline(record: &Record, bytes: usize) -> String {
    let words = match record.kind {
        _ if !record.summary.is_empty() => &record.summary,
        Kind::Edit if record.is_open() => "No edit yet",
        Kind::Edit => "No edit",
        kind => kind.name(),
    };
    // A summary is stored on one line, where a Markdown list or heading would run into the sentence before it.
    let words = words.trim_start_matches(['#', ' ']);
    let blocks = [": - ", ". - ", ": * ", ". * ", ": 1. ", ". 1. ", ". ##"].iter().filter_map(|mark| words.find(mark));
    text::brief(&words[..blocks.min().unwrap_or(words.len())], bytes)
}

/// The address comes from a forge, so only a web address becomes a link.
pub fn pull_link(record: &Record) -> Markup {
    let address = record.pr_url.as_ref().filter(|url| url.starts_with("https://") || url.starts_with("http://"));
    html! { @if let Some(address) = address { a href=(address) rel="noreferrer" { "Pull request" } } }
}

pub fn attempts<'a>(project: &Project, records: impl IntoIterator<Item = &'a Record>) -> Markup {
    html! {
        ul.attempts {
            @for record in records {
                li data-key=(record.id) data-open[record.is_open()] {
                    (badge(record))
                    div {
                        a href=(address_of(&record.id)) { (headline(record, 140)) }
                        p.note {
                            (record.game) " · " (record.kind.name()) " " code { (record.id) }
                            @let room = if record.is_in_play() { usize::MAX } else { 200 };
                            @if record.reason != record.summary { " · " (with_code(&text::brief(&record.reason, room))) }
                            " " (pull_link(record)) " " (revert_link(project, record))
                        }
                    }
                    span.note { (when(project, record.date())) }
                }
            }
        }
    }
}

/// Nothing, where no edit is in play.
pub fn in_play(project: &Project, edits: &[Record]) -> Markup {
    html! { @if !edits.is_empty() { div data-key="in play" { h3 { "In play" } (attempts(project, edits)) } } }
}

pub fn cost(usd: Option<f64>, tokens: u64) -> String {
    match (usd, tokens) {
        (_, 0) => "no tokens".to_owned(),
        (Some(usd), _) => format!("{} for {} tokens", dollars(usd), grouped(tokens)),
        (None, _) => format!("{} tokens, at an unknown price", grouped(tokens)),
    }
}

pub fn dollars(usd: f64) -> String {
    format!("${usd:.*}", if usd > 0.0 && usd < 0.01 { 4 } else { 2 })
}

/// With commas between the thousands.
pub fn grouped(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", grouped(number / 1000), number % 1000) }
}

pub fn empty(words: &str, command: &str) -> Markup {
    html! { p.empty { (words) @if !command.is_empty() { " " code { (command) } } } }
}

pub fn list<'a>(items: impl IntoIterator<Item = &'a str>) -> Markup {
    html! { ul { @for item in items { li { (item) } } } }
}

/// The caveat that goes under a list of attempts, if any had a trial.
pub fn optimism(records: &[Record]) -> Markup {
    html! { @if records.iter().any(|record| record.trial.is_some()) { p.note { (OPTIMISM) } } }
}
