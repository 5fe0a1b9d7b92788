//! One attempt: what changed, the evidence, and how it came about.

use anyhow::Result;
use maud::{Markup, html};

use super::chart::{Chart, Point};
use super::layout::Page;
use super::{conversation, diff, parts};
use crate::domain::{ExperimentReport, Outcome, SeededPair, TrialReport};
use crate::lessons::Learnings;
use crate::project::Project;
use crate::repo::short;
use crate::stats::{Estimate, Moments, Tally, Yardstick};
use crate::text;

/// A trial can have a million pairs. `policy-manager show --json` lists them all.
const MOST_PAIRS_SHOWN: usize = 1000;

pub fn page(project: &Project, id: &str) -> Result<Page> {
    let attempt = project.store.attempt(id)?;
    let (record, stage) = (&attempt.record(), &attempt.stage);
    let events: Option<Vec<_>> = project.store.read_trace(record).map(Iterator::collect);
    let learnings = project.store.learnings(&record.game, &record.game_id)?.filter(|learnings| !learnings.is_empty());
    let lower_is_better = project.game(Some(&record.game)).is_ok_and(|game| game.lower_is_better);
    let headline = parts::headline(record, 110);
    let title = headline.split_inclusive(". ").next().unwrap_or_default();
    let traced = events.as_deref().unwrap_or_default();
    let sections = [
        ("The change", (!stage.diff().is_empty()).then(|| diff::diff(stage.diff()))),
        (
            "The trial",
            record.trial.as_ref().map(|report| trial(report, stage.pairs(), lower_is_better, record.compare_command())),
        ),
        (
            "The experiment",
            record
                .experiment
                .as_ref()
                .map(|report| html! { p { (report.describe()) "." } p.note { (ExperimentReport::CAVEAT) } }),
        ),
        ("The analysis", learnings.as_ref().map(analysis)),
        ("The search", conversation::search(traced)),
        ("Builds and checks", conversation::checks(traced)),
        ("The conversation", conversation::conversation(traced)),
    ];
    let body = html! {
        p.note { (parts::game_link(&record.game)) " · " (record.kind.name()) " " code { (record.id) } }
        h1 { (title) }
        section.card.waiting[record.outcome == Some(Outcome::AwaitingReview)] {
            p.cause { (parts::badge(record)) " " (parts::with_code(&record.reason)) " " (parts::pull_link(record)) }
            @if !record.summary.is_empty() && record.summary != title { p { (record.summary) } }
            @if record.outcome == Some(Outcome::AwaitingReview) {
                pre { "policy-manager approve " (record.id) "\npolicy-manager reject " (record.id) " --reason '...'" }
            }
            dl {
                dt { "Started" }
                dd { (parts::when(project, record.started_at)) ", and took " (text::figure(record.elapsed_s)) " s" }
                dt { "Made by" }
                dd { (record.method()) }
                dt { "Cost" }
                dd { (parts::cost(record.cost_usd, record.input_tokens + record.output_tokens)) }
                dt { "From game" }
                dd { (record.game_id) @if let Some(score) = record.game_score { ", which scored " (text::figure(score)) } }
                @if let Some(commit) = &record.commit {
                    dt { "Commit" }
                    dd { code { (short(commit)) } " for " code { (record.week_branch) } (format!(", {:+} bytes", record.bytes_added)) }
                }
                @for (relation, other) in record.combines.iter().map(|id| ("Combines", id)).chain(record.reverts.iter().map(|id| ("Reverts", id))) {
                    dt { (relation) }
                    dd { a href={ "/attempts/" (text::percent_encode(other)) } { (other) } }
                }
                @for warning in record.warnings.iter().chain(record.trial.iter().flat_map(|trial| &trial.warnings)) {
                    dt { "Warning" }
                    dd { (parts::with_code(warning)) }
                }
            }
        }
        @for (title, content) in sections {
            @if let Some(content) = content { section.card { h2 { (title) } (content) } }
        }
        @if events.is_none() { (parts::empty("Its trace, with the conversation and the checks' output, is gone: traces are kept for 30 days.", "")) }
    };
    Ok(Page { title: format!("Attempt {}", record.id), body })
}

fn trial(report: &TrialReport, pairs: &[SeededPair], lower_is_better: bool, command: Option<String>) -> Markup {
    let pairs = &pairs[..pairs.len().min(MOST_PAIRS_SHOWN)];
    let yardstick = Yardstick { scale: report.scale, lower_is_better };
    let difference_in = |SeededPair { pair, .. }: &SeededPair| {
        Some(yardstick.merit(pair.candidate.score?) - yardstick.merit(pair.parent.score?))
    };
    let gain_of = |seeded: &SeededPair| difference_in(seeded).map(|difference| yardstick.gain(difference));
    let class_of = |gain: f64| {
        if gain > 0.0 {
            "good"
        } else if gain < 0.0 {
            "bad"
        } else {
            "level"
        }
    };
    let (mut so_far, mut line, mut dots) = (Moments::default(), Vec::new(), Vec::new());
    for (index, seeded) in pairs.iter().enumerate() {
        let (x, Some(difference)) = (index as f64 + 1.0, difference_in(seeded)) else { continue };
        let gain = yardstick.gain(difference);
        so_far.push(difference);
        let margin = (so_far.count() >= 10).then(|| 2.0 * so_far.standard_error());
        let estimate = Estimate {
            mean: so_far.mean(),
            low: margin.map(|margin| so_far.mean() - margin),
            high: margin.map(|margin| so_far.mean() + margin),
        };
        let estimate = estimate.map(|difference| yardstick.gain(difference));
        line.push(Point { x, estimate, kind: "hidden", title: String::new() });
        let title = format!("Seed {}: {}", seeded.seed, report.scale.show(gain));
        dots.push(Point { x, estimate: Estimate { mean: gain, low: None, high: None }, kind: class_of(gain), title });
    }
    let count = |class: &str| dots.iter().filter(|dot| dot.kind == class).count();
    let [won, tied, lost] = ["good", "level", "bad"].map(count);
    let description = "The candidate's gain in each pair, and the mean so far".to_owned();
    let chart = Chart {
        description,
        line,
        dots,
        has_zero: true,
        label_of: Some(Box::new(|at| format!("pair {at}"))),
        ..Chart::default()
    };
    let score = |tally: &Tally| {
        let replays = if tally.stumbled() {
            format!(" ({} failed, {} aborted)", tally.failures, tally.aborts)
        } else {
            String::new()
        };
        text::figure_or_none(tally.score) + &replays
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
            thead { tr { td {} th { "Parent" } th { "Candidate" } } }
            tr { th { "Mean score" } @for side in sides { td { (text::figure_or_none(side.mean)) } } }
            @for opponent in &report.opponents {
                tr { th { "Against " (opponent.opponent) } @for figure in opponent.figures() { td { (figure) } } }
            }
            @for (name, figures) in report.other_figures() {
                tr { th { (name) } @for figure in figures { td { (figure) } } }
            }
            tr { th { "Failures" } @for side in sides { td { (side.failures) } } }
            tr { th { "Seconds a game" } @for side in sides { td { (text::figure(side.seconds_per_game)) } } }
        }
        @if !report.losses.is_empty() {
            h3 { "Where it lost most" }
            (parts::list(report.describe_losses().iter().map(String::as_str)))
        }
        details id="pairs" {
            summary { "Pair by pair" @if pairs.len() < report.pairs { " (the first " (pairs.len()) ")" } }
            table {
                thead { tr { th { "Seed" } th { "Parent" } th { "Candidate" } th { "Gain" } } }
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

fn analysis(learnings: &Learnings) -> Markup {
    let one = std::slice::from_ref;
    let points = [
        ("Biggest mistake", one(&learnings.biggest_mistake)),
        ("What failed", &learnings.what_failed),
        ("What worked", &learnings.what_worked),
        ("Rules", &learnings.actionable_rules),
        ("Next time", one(&learnings.recommended_next_game_strategy)),
    ];
    html! {
        dl {
            @for (label, sentences) in points {
                @if sentences.iter().any(|sentence| !sentence.is_empty()) {
                    dt { (label) }
                    @for sentence in sentences { dd { (sentence) } }
                }
            }
            @if let Some(rating) = learnings.score { dt { "Rating" } dd { (rating) " of 10, which is the model's opinion" } }
        }
    }
}
