//! A game's attempts, a page at a time, by outcome and by search.

use anyhow::Result;
use maud::{Markup, html};
use serde::Deserialize;

use super::parts;
use crate::config::game_names;
use crate::project::Project;
use crate::store::{HistoryFilter, Towards};
use crate::text::{self, percent_encode};

const ATTEMPTS_A_PAGE: u32 = 25;

#[derive(Deserialize)]
pub struct Wanted {
    #[serde(flatten)]
    filter: HistoryFilter,
    /// The id of the last attempt on the page before.
    #[serde(default)]
    before: String,
}

pub fn section(project: &Project, game: &str, Wanted { filter, before }: &Wanted) -> Result<Markup> {
    let page = |from| project.store.page_of_history(game, filter, from, ATTEMPTS_A_PAGE + 1);
    let mut records = page((Towards::Older, before))?;
    let has_older = records.len() > ATTEMPTS_A_PAGE as usize;
    records.truncate(ATTEMPTS_A_PAGE as usize);
    let newer = match records.first().filter(|_| !before.is_empty()) {
        Some(first) => page((Towards::Newer, &first.id))?,
        None => Vec::new(),
    };
    let address = |outcome: &str, before: &str| {
        let [outcome, search, before] = [outcome, &filter.search, before].map(percent_encode);
        format!("?outcome={outcome}&search={search}&before={before}#attempts")
    };
    let idle = project.store.count_idle(game)?;
    let counts = project.store.count_found(game, &filter.search)?;
    let total = |counts: &[(String, i64)]| counts.iter().map(|(_, count)| count).sum::<i64>();
    let mut elsewhere = Vec::new();
    for other in game_names(project.repo.root()).into_iter().filter(|other| other != game && !filter.search.is_empty())
    {
        let found = total(&project.store.count_found(&other, &filter.search)?);
        elsewhere.extend((found > 0).then_some((other, found)));
    }
    let choices = [("", total(&counts))].into_iter().chain(counts.iter().map(|(name, count)| (&**name, *count)));
    Ok(html! {
        section.card id="attempts" {
            h2 { "Attempts" }
            @if counts.is_empty() && filter.search.is_empty() {
                (parts::empty("No attempts yet. Make one:", &format!("policy-manager evolve --game {game}")))
            } @else {
                nav.filters aria-label="Outcomes" {
                    @for (outcome, count) in choices {
                        a href=(address(outcome, "")) data-key=(outcome) aria-current=[(outcome == filter.outcome).then_some("true")] {
                            @if outcome.is_empty() { "all" } @else { (parts::outcome_label(outcome)) }
                            " " b { (parts::grouped(count as u64)) }
                        }
                    }
                }
                form role="search" action="#attempts" {
                    input type="hidden" name="outcome" value=(filter.outcome);
                    input type="search" name="search" value=(filter.search) aria-label="Search the attempts" placeholder="An id, a name in the diff, or \"a phrase\"";
                    button { "Search" }
                }
                @for (other, found) in elsewhere {
                    p.note { a href={ "/games/" (percent_encode(&other)) (address("", "")) } { (found) " in " (other) } }
                }
                (parts::attempts(project, &records))
                @if records.is_empty() { (parts::empty("No attempt matches.", "")) }
                nav.pages aria-label="Pages of attempts" {
                    @if !before.is_empty() {
                        @let start = newer.get(ATTEMPTS_A_PAGE as usize).map_or("", |record| &record.id);
                        a href=(address(&filter.outcome, start)) data-key="newer" { "Newer attempts" }
                    }
                    @if let Some(last) = records.last().filter(|_| has_older) {
                        a href=(address(&filter.outcome, &last.id)) data-key="older" { "Older attempts" }
                    }
                }
                (parts::optimism(&records))
            }
            @if idle > 0 { p.note { "Not listed: " (text::count(idle as usize, "game")) " for which no edit was asked." } }
        }
    })
}
