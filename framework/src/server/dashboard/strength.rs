//! The headline: how much better a bot has become, and what that figure rests on.

use maud::{Markup, html};

use super::parts;
use crate::config::{GameConfig, Gate};
use crate::strength::Change;
use crate::strength::Fate;
use crate::strength::LEAST_LIVE_GAMES;
use crate::strength::Progression;
use crate::strength::WeekChange;
use crate::text;

pub fn strength(game: &GameConfig, progression: &Progression) -> Markup {
    let name = &game.name;
    let probation = html! {
        @if let Some(id) = &progression.on_probation {
            p { a href=(parts::address_of(id)) { "The latest change" } " is on probation, and counts once its games have judged it." }
        }
    };
    let Some(latest) = progression.levels.last() else {
        let (words, command) = match game.play {
            Some(_) => ("Not measured yet. The first trial does that, or:".to_owned(), format!("play --game {name}")),
            None => (
                format!("A version is measured once it has {LEAST_LIVE_GAMES} scored games. To hand one in:"),
                format!("submit --game {name} FILE"),
            ),
        };
        return html! { (parts::empty(&words, &format!("policy-manager {command}"))) (probation) };
    };
    let (scores, margin) = (latest.scores, latest.scores.margin(0.025));
    let (mean, when) = (
        rounded(scores.mean(), margin),
        if progression.is_current { "as it stands" } else { "before its latest change" },
    );
    let waiting = progression.weeks.iter().filter(|week| matches!(week.fate, Fate::Waiting(_)));
    let waiting = waiting.filter_map(|week| gain(game, &week.change)).next();
    let gained = progression.overall().and_then(|change| gain(game, &change)).filter(|_| progression.is_current);
    html! {
        @if let Some(gained) = &gained {
            p.strength.good { (gained) " " small { "better than the first version measured" } }
        } @else if let Some(waiting) = &waiting {
            p.strength.awaiting_review { (waiting) " " small { "better, once you approve it" } }
        } @else {
            p.strength { (mean) " " small { "mean score, " (when) } }
        }
        p.note {
            @if gained.is_some() || waiting.is_some() { "Mean score " (when) ": " (mean) " " }
            @if let Some(margin) = margin.filter(|&margin| margin > 0.0) { "± " (rounded(margin, Some(margin))) " (95%), " }
            "from " (parts::grouped(scores.count() as u64)) " " (source_of_scores(game)) "."
            @if game.lower_is_better { " Lower is better." }
        }
        (probation)
        @if !progression.is_current && progression.on_probation.is_none() && game.play.is_some() {
            p.note { "The next trial measures the latest change, or " code { "policy-manager play --game " (name) } "." }
        }
        @for week in &progression.weeks { (week_trend(game, week)) }
        @if let Some(change) = progression.overall().filter(|_| progression.weeks.is_empty()) {
            p.trend { (verdict(game, &change, "since the first version measured")) }
        }
    }
}

fn source_of_scores(game: &GameConfig) -> &'static str {
    match (&game.play, game.gate) {
        (Some(_), _) if game.inputs.is_some() => "scores on the held-out inputs, which its trial also played",
        (Some(_), _) => "scores of held-out games, which took no part in choosing it",
        (None, Gate::Experiment) => "live games, with the edits that were in play",
        (None, _) => "live games, of which those on probation also helped it to stay",
    }
}

/// Such as "+46 (237%)". None unless it is clearly for the better.
fn gain(game: &GameConfig, change: &Change) -> Option<String> {
    let ((size, margin), from) = (change.size(), change.from.mean());
    // A share of a mean that may well be zero would mean nothing.
    let has_share = from > change.from.margin(0.025)? && change.to.mean() > 0.0;
    let share = if has_share { format!(" ({}%)", two_digits(100.0 * size.abs() / from)) } else { String::new() };
    (game.merit(size) > margin?)
        .then(|| format!("{}{}{share}", if size > 0.0 { "+" } else { "" }, rounded(size, margin)))
}

fn two_digits(value: f64) -> String {
    rounded(value, Some(value))
}

fn week_trend(game: &GameConfig, WeekChange { week, change, fate }: &WeekChange) -> Markup {
    html! {
        p.trend {
            @match fate {
                Fate::Kept => (verdict(game, change, &format!("in {week}"))),
                Fate::Waiting(id) => {
                    a href=(parts::address_of(id)) { "The work of " (week) } " waits for approval" (scores(change))
                    ". Until then the bot is base again."
                }
                Fate::Dropped => { strong.level { "The work of " (week) " was not kept" } (scores(change)) }
            }
        }
    }
}

/// A change within the noise is called that.
fn verdict(game: &GameConfig, change: &Change, when: &str) -> Markup {
    let (size, margin) = change.size();
    let (class, word) = match margin.filter(|margin| size.abs() > *margin) {
        Some(_) if game.merit(size) > 0.0 => ("good", "Better"),
        Some(_) => ("bad", "Worse"),
        None => ("level", "No clear change"),
    };
    html! { strong class=(class) { (word) " " (when) } (scores(change)) }
}

fn scores(change: &Change) -> Markup {
    let (_, margin) = change.size();
    html! {
        ": " (rounded(change.from.mean(), margin)) " → " (rounded(change.to.mean(), margin))
        @if let Some(margin) = margin { span.note { " (± " (rounded(margin, Some(margin))) ")" } }
    }
}

/// To the second digit of its margin, since the rest is noise.
fn rounded(value: f64, margin: Option<f64>) -> String {
    match margin.filter(|margin| (1e-6..1e9).contains(margin) && value.abs() < 1e12) {
        Some(margin) => format!("{value:.*}", (1.0 - margin.log10().floor()).max(0.0) as usize),
        None => text::figure(value),
    }
}
