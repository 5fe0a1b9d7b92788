//! Pieces that several pages show.

use jiff::Timestamp;
use maud::{Markup, html};

use crate::admin::{Change, Progression};
use crate::config::{GameConfig, Gate};
use crate::domain::{Kind, Outcome, Record};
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
        _ if record.on_probation && record.outcome == Some(Outcome::Merged) => "on probation".to_owned(),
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

pub fn attempt_address(record: &Record) -> String {
    format!("/attempts/{}", text::percent_encode(&record.id))
}

pub fn headline(record: &Record, bytes: usize) -> String {
    let words = match record.kind {
        _ if !record.summary.is_empty() => &record.summary,
        Kind::Edit if record.is_open() => "No edit yet",
        Kind::Edit => "No edit",
        kind => kind.name(),
    };
    let line = text::one_line(words, bytes);
    // Cut between words, so that no number is left looking like another.
    line.rsplit_once(' ').filter(|_| words.len() > bytes).map_or(line.clone(), |(whole, _)| format!("{whole} …"))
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
                li {
                    (badge(record))
                    div {
                        a href=(attempt_address(record)) { (headline(record, 140)) }
                        p.note { (with_code(&text::one_line(&record.reason, 200))) " " (pull_link(record)) }
                    }
                    span.note { (when(project, record.started_at)) }
                }
            }
        }
    }
}

/// Each edit's games and estimate are in its reason. `open` are the game's open attempts.
pub fn in_play(project: &Project, open: &[Record]) -> Markup {
    let edits: Vec<&Record> = open.iter().filter(|record| record.is_in_play()).collect();
    html! { @if !edits.is_empty() { h3 { "In play" } (attempts(project, edits)) } }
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

/// How strong the bot is, and whether it got better. `open` are the game's open attempts.
pub fn strength(game: &GameConfig, progression: &Progression, open: &[Record]) -> Markup {
    let Some(latest) = progression.levels.last() else {
        return match game.play {
            Some(_) => empty(
                "Not measured yet. The first trial does that, or:",
                &format!("policy-manager play --game {}", game.name),
            ),
            None => {
                empty("No scored game yet. Hand one in:", &format!("policy-manager submit --game {} FILE", game.name))
            }
        };
    };
    let (scores, margin) = (latest.scores, latest.scores.margin(0.025));
    let graduation = open.iter().find(|record| record.kind == Kind::Graduation).filter(|_| !game.carry_over);
    html! {
        p.strength {
            (rounded(scores.mean(), margin))
            small { " mean score, " @if progression.is_current { "as it stands" } @else { "before its latest change" } }
        }
        p.note {
            @if let Some(margin) = margin.filter(|&margin| margin > 0.0) { "± " (rounded(margin, Some(margin))) " (95%), from " } @else { "From " }
            (grouped(scores.count() as u64))
            @if game.play.is_some() { " scores that took no part in choosing it." } @else { " live games" @if game.gate == Gate::Experiment { ", with the edits that were in play." } @else { ", of which those on probation also helped it to stay." } }
            @if game.lower_is_better { " Lower is better." }
        }
        @for change in &progression.changes { (trend(game, change)) }
        @if let Some(graduation) = graduation {
            p { "This week started from base again. " a href=(attempt_address(graduation)) { "An earlier week's gains" } " wait for approval." }
        }
    }
}

/// A change within the noise is called that.
fn trend(game: &GameConfig, change: &Change) -> Markup {
    let (size, margin) = change.size();
    let (class, word) = match margin.filter(|margin| size.abs() > *margin) {
        Some(_) if game.merit(size) > 0.0 => ("good", "Better"),
        Some(_) => ("bad", "Worse"),
        None => ("level", "No clear change"),
    };
    html! {
        p.trend {
            strong class=(class) { (word) " " (change.label) }
            ": " (rounded(change.from.mean(), margin)) " → " (rounded(change.to.mean(), margin))
            @if let Some(margin) = margin { span.note { " (± " (rounded(margin, Some(margin))) ")" } }
        }
    }
}

/// To the second digit of its margin, since the rest is noise.
fn rounded(value: f64, margin: Option<f64>) -> String {
    match margin.filter(|margin| (1e-6..1e9).contains(margin) && value.abs() < 1e12) {
        Some(margin) => format!("{value:.*}", (1.0 - margin.log10().floor()).max(0.0) as usize),
        None => text::figure(value),
    }
}

/// The caveat that goes under a list of attempts, if any had a trial.
pub fn optimism(records: &[Record]) -> Markup {
    html! { @if records.iter().any(|record| record.trial.is_some()) { p.note { (OPTIMISM) } } }
}
