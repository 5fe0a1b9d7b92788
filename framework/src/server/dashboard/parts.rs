//! Pieces that several pages show.

use jiff::Timestamp;
use maud::{Markup, html};

use crate::config::GameConfig;
use crate::evolution::Project;
use crate::knowledge::{Kind, Outcome, Record};
use crate::lifecycle::Progression;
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
    text::one_line(words, bytes)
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

/// How strong the bot is, and whether it got better. A change within the noise is called that.
pub fn strength(game: &GameConfig, progression: &Progression) -> Markup {
    let Some(latest) = &progression.latest else {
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
    let estimate = latest.scores.estimate();
    let trend = progression.change().zip(progression.earlier.as_ref()).map(|((change, margin), (_, since))| {
        let (class, word) = match margin.filter(|margin| change.abs() > *margin) {
            Some(_) if game.merit(change) > 0.0 => ("good", "Better"),
            Some(_) => ("bad", "Worse"),
            None => ("level", "No clear change"),
        };
        let margin = margin.map(|margin| format!(" ± {}", text::figure(margin))).unwrap_or_default();
        html! { p.trend { strong class=(class) { (word) ": " (text::signed(change)) (margin) } " since " (since) } }
    });
    html! {
        p.strength { (text::figure(estimate.mean)) }
        @if let Some(trend) = trend { (trend) }
        p.note {
            "Mean of " (grouped(latest.scores.count() as u64)) " scores that took no part in choosing it"
            @if let Some((low, high)) = estimate.low.zip(estimate.high).filter(|(low, high)| low < high) {
                "; 95% interval " (text::figure(low)) " to " (text::figure(high))
            }
            "." @if game.lower_is_better { " Lower is better." }
            @if !progression.is_current { " The bot has changed since, and its new version is not measured yet." }
        }
    }
}
