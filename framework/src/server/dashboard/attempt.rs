//! One attempt: what changed, the evidence, and how it came about.

use anyhow::Result;
use maud::{Markup, html};

use super::layout::Page;
use super::trial::trial;
use super::{conversation, diff, parts, search};
use crate::domain::{ExperimentReport, Kind, Outcome};
use crate::lessons::Learnings;
use crate::project::Project;
use crate::repo::short;
use crate::status::with_outlook;
use crate::text;

pub fn page(project: &Project, id: &str) -> Result<Page> {
    let attempt = project.store.attempt(id)?;
    let (record, stage) = (&attempt.record(), &attempt.stage);
    let game = project.game(Some(&record.game)).ok();
    let record = &with_outlook(project, game.as_ref(), record)?;
    let events: Option<Vec<_>> = project.store.read_trace(record).map(Iterator::collect);
    let learnings = project.store.learnings(&record.game, &record.game_id)?.filter(|learnings| !learnings.is_empty());
    let lower_is_better = game.is_some_and(|game| game.lower_is_better);
    let (title, traced) = (parts::headline(record, 110), events.as_deref().unwrap_or_default());
    let (noun, change, sides) = match record.kind {
        Kind::Edit => ("Edit", "The change", ["Parent", "Candidate"]),
        Kind::Revert => ("Revert", "What it undoes", ["Before", "After"]),
        Kind::Graduation => ("Graduation", "What the week brings to base", ["Base", "The week's bot"]),
        Kind::Promotion => ("Promotion", "What the wiki gains", ["Before", "After"]),
    };
    let draft = traced.iter().rfind(|event| event["event"] == "draft").and_then(|event| event["diff"].as_str());
    let evidence = record
        .trial
        .as_ref()
        .map(|report| trial(report, stage.pairs(), lower_is_better, sides, record.compare_command()));
    let experiment =
        |report: &ExperimentReport| html! { p { (report.describe()) "." } p.note { (ExperimentReport::CAVEAT) } };
    let sections = [
        (change, (!stage.diff().is_empty()).then(|| diff::diff(stage.diff()))),
        ("Its last draft", draft.filter(|_| stage.diff().is_empty()).map(diff::diff)),
        ("The trial", evidence),
        ("The experiment", record.experiment.as_ref().map(experiment)),
        ("The analysis", learnings.as_ref().filter(|_| record.kind == Kind::Edit).map(analysis)),
        ("The search", search::search(record.search.as_ref(), traced)),
        ("Builds and checks", conversation::checks(traced)),
        ("The conversation", conversation::conversation(traced)),
    ];
    let body = html! {
        p.note { (parts::game_link(&record.game)) " · " (noun) " " code { (record.id) } }
        h1 { (title) }
        section.card.waiting[record.outcome == Some(Outcome::AwaitingReview)] {
            p.cause { (parts::badge(record)) " " (parts::with_code(&record.reason)) " " (parts::pull_link(record)) " " (parts::revert_link(project, record)) }
            @if !record.summary.is_empty() && record.summary != title {
                p.summary { (conversation::as_written(&record.summary, traced)) }
            }
            @if record.outcome == Some(Outcome::AwaitingReview) {
                pre { "policy-manager approve " (record.id) "\npolicy-manager reject " (record.id) " --reason '...'" }
            }
            dl {
                dt { "Started" }
                dd { (parts::when(project, record.started_at)) ", and took " (text::figure(record.elapsed_s)) " s" }
                @if let Some(time) = record.landed_at { dt { "Landed" } dd { (parts::when(project, time)) } }
                @if record.kind == Kind::Edit {
                    dt { "Made by" }
                    dd { (record.method()) }
                    dt { "Cost" }
                    dd { (parts::cost(record.cost_usd, record.input_tokens + record.output_tokens)) }
                    dt { "From game" }
                    dd { (record.game_id) @if let Some(score) = record.game_score { ", which scored " (text::figure(score)) } }
                }
                @if let Some(commit) = &record.commit {
                    dt { "Commit" }
                    dd { code { (short(commit)) } " for " code { (record.week_branch) } (format!(", {:+} bytes", record.bytes_added)) }
                }
                @for (relation, other) in record.combines.iter().map(|id| ("Combines", id)).chain(record.reverts.iter().map(|id| ("Reverts", id))) {
                    dt { (relation) }
                    dd { a href=(parts::address_of(other)) { (other) } }
                }
                @for warning in record.all_warnings() {
                    dt { "Warning" }
                    dd { (parts::with_code(warning)) }
                }
            }
        }
        @for (title, content) in sections {
            @if let Some(content) = content { section.card data-key=(title) { h2 { (title) } (content) } }
        }
        @if events.is_none() { (parts::empty("Its trace, with the conversation and the checks' output, is gone: traces are kept for 30 days.", "")) }
    };
    Ok(Page { title: format!("{noun} {}", record.id), body })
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
