//! A trial's evidence, in all and pair by pair.

use std::cmp::Ordering;

use maud::{Markup, html};

use super::chart::{Chart, Point};
use super::parts;
use crate::domain::{SeededPair, TrialReport};
use crate::stats::{Estimate, Moments, ScoreTransform, Tally};
use crate::text;

/// A trial can have a million pairs. `policy-manager show --json` lists them all.
const MOST_PAIRS_SHOWN: usize = 1000;

/// `names` are those of the two sides.
pub fn trial(
    report: &TrialReport,
    pairs: &[SeededPair],
    lower_is_better: bool,
    names: [&str; 2],
    command: Option<String>,
) -> Markup {
    let pairs = &pairs[..pairs.len().min(MOST_PAIRS_SHOWN)];
    let transform = ScoreTransform { scale: report.scale, lower_is_better };
    let difference_in = |SeededPair { pair, .. }: &SeededPair| {
        Some(transform.merit(pair.candidate.score?) - transform.merit(pair.parent.score?))
    };
    let gain_of = |seeded: &SeededPair| difference_in(seeded).map(|difference| transform.gain(difference));
    let class_of = |gain: f64| match gain.partial_cmp(&0.0) {
        Some(Ordering::Greater) => "good",
        Some(Ordering::Less) => "bad",
        _ => "level",
    };
    let (mut so_far, mut line, mut dots) = (Moments::default(), Vec::new(), Vec::new());
    for (index, seeded) in pairs.iter().enumerate() {
        let (x, Some(difference)) = (index as f64 + 1.0, difference_in(seeded)) else { continue };
        let gain = transform.gain(difference);
        so_far.push(difference);
        let margin = (so_far.count() >= 10).then(|| 2.0 * so_far.standard_error());
        let mean = so_far.mean();
        let estimate = Estimate { mean, low: margin.map(|by| mean - by), high: margin.map(|by| mean + by) };
        let estimate = estimate.map(|difference| transform.gain(difference));
        line.push(Point { x, estimate, kind: "hidden", title: String::new() });
        let title = format!("Seed {}: {}", seeded.seed, report.scale.show(gain));
        dots.push(Point { x, estimate: Estimate { mean: gain, low: None, high: None }, kind: class_of(gain), title });
    }
    let count = |class: &str| dots.iter().filter(|dot| dot.kind == class).count();
    let [won, tied, lost] = ["good", "level", "bad"].map(count);
    let label_of = Box::new(|at| format!("pair {at}"));
    let description = "The candidate's gain in each pair, and the mean so far".to_owned();
    let chart = Chart { description, line, dots, has_zero: true, label_of: Some(label_of), ..Chart::default() };
    let score = |tally: &Tally| {
        html! {
            (text::figure_or_none(tally.score))
            @if tally.failed_or_aborted() { " (" (tally.failures) " failed, " (tally.aborts) " aborted)" }
        }
    };
    let sides = [&report.parent, &report.candidate];
    html! {
        p { (report.describe()) }
        p.note { (parts::OPTIMISM) }
        @if won + tied + lost > 0 {
            (chart.render())
            p.legend {
                span { b.good { "●" } " Ahead in " (won) }
                span { b.level { "●" } " Tied in " (tied) }
                span { b.bad { "●" } " Behind in " (lost) }
                span { b.games { "━" } " The mean so far, ± 2 standard errors" }
            }
        }
        table {
            thead { tr { td {} @for name in names { th { (name) } } } }
            tr { th { "Mean score" } @for side in sides { td { (text::figure_or_none(side.mean)) } } }
            @for opponent in &report.opponents {
                tr { th { "Against " (opponent.opponent) } @for figure in opponent.figures() { td { (figure) } } }
            }
            @for (name, figures) in report.other_figures() {
                tr { th { (name) } @for figure in figures { td { (figure) } } }
            }
            tr { th { "Failures" } @for side in sides { td { (side.failures) } } }
            tr { th { "Seconds a game" } @for side in sides { td { (text::figure(side.seconds_per_game)) } } }
            tr { th { "CPU seconds a game" } @for side in sides { td { (text::figure_or_none(side.cpu_seconds_per_game)) } } }
        }
        @for (name, side) in names.iter().zip(sides) {
            @if let Some(failure) = &side.first_failure { h3 { (name) ": the first failure" } pre tabindex="0" { (failure) } }
        }
        @if !report.losses.is_empty() {
            h3 { "Where it lost most" }
            (parts::list(report.describe_losses().iter().map(String::as_str)))
        }
        details id="pairs" {
            summary { "Pair by pair" @if pairs.len() < report.pairs { " (the first " (pairs.len()) ")" } }
            table {
                thead { tr { th { "Seed" } @for name in names { th { (name) } } th { "Gain" } } }
                @for seeded in pairs {
                    tr {
                        td { (seeded.seed) }
                        td { (score(&seeded.pair.parent)) }
                        td { (score(&seeded.pair.candidate)) }
                        td class=[gain_of(seeded).map(class_of)] { (gain_of(seeded).map(|gain| report.scale.show(gain)).unwrap_or_default()) }
                    }
                }
            }
        }
        @if let Some(command) = command { p.note { "To repeat it: " code { (command) } } }
    }
}
