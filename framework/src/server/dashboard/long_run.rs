//! What a long run has bought: strength against cost, the designs beside the line, and the results by opponent.

use std::collections::HashMap;

use anyhow::Result;
use maud::{Markup, html};

use super::chart::{Chart, Point};
use super::timeline::dot;
use crate::arena::Against;
use crate::project::Project;
use crate::repo::short;
use crate::stats::{Estimate, ScoreTransform};
use crate::strength::{Strength, history};
use crate::text;

/// Each version's gain, over what models had cost by then. Nothing where they have cost nothing.
pub fn cost(project: &Project, game: &str) -> Result<Markup> {
    let merges = project.store.spending_by_merge(game)?;
    let is_priced = merges.iter().any(|&(_, _, usd)| usd > 0.0);
    let spent: HashMap<String, f64> =
        merges.into_iter().map(|(commit, tokens, usd)| (commit, if is_priced { usd } else { tokens as f64 })).collect();
    let (mut dots, mut so_far) = (Vec::new(), 0.0);
    for (_, strength) in history(project, game)? {
        // A person's commit costs nothing more.
        so_far = spent.get(&strength.to.to_string()).map_or(so_far, |&cost| cost.max(so_far));
        dots.push(dot(so_far, &strength));
    }
    let origin = Estimate { mean: 0.0, low: None, high: None };
    dots.insert(0, Point { x: 0.0, estimate: origin, kind: "hidden", title: String::new() });
    let label_of = move |at: f64| if is_priced { format!("${at:.2}") } else { format!("{at:.0} tokens") };
    let description = "The gain of each version over the first, by what models had cost until then".to_owned();
    let chart = Chart {
        description,
        dots,
        joins_dots: true,
        has_zero: true,
        label_of: Some(Box::new(label_of)),
        ..Chart::default()
    };
    Ok(html! { @if so_far > 0.0 { h2 { "Strength against cost" } (chart.render()) } })
}

/// Each measurement of a design, as a gain over the first version: that of the bot which it played beside, and its distance.
pub fn design_points(project: &Project, game: &str, versions: &[(i64, Strength)]) -> Result<Vec<Point>> {
    let mut points = Vec::new();
    for (time, name, distance) in project.store.design_history(game)? {
        let beside = versions.iter().rfind(|(_, strength)| strength.to == distance.bot);
        let beside = beside.or(versions.iter().rfind(|(measured, _)| *measured <= time)).map(|(_, strength)| strength);
        let transform =
            ScoreTransform { scale: distance.scale, lower_is_better: beside.is_some_and(|bot| bot.lower_is_better) };
        let lead = transform.difference(beside.map_or(0.0, |bot| bot.gain));
        let title = format!("The design {name}, beside {}: {distance}", short(distance.bot));
        let estimate = distance.gain.map(|gain| gain.map(|gain| transform.gain(lead + transform.difference(gain))));
        points.extend(estimate.map(|estimate| Point { x: time as f64, estimate, kind: "design", title }));
    }
    Ok(points)
}

pub fn designs(project: &Project, game: &str) -> Result<Markup> {
    let designs = project.store.designs(game)?;
    Ok(html! {
        @if !designs.is_empty() {
            section.card {
                h2 { "Designs" }
                p.note { "Other approaches, which become the bot only by winning a trial." }
                table {
                    thead { tr { th { "Design" } th { "Beside the bot" } th { "Why" } } }
                    @for design in &designs { tr { th { (design.name) } td { (design.describe_distance()) } td { (design.why) } } }
                }
            }
        }
    })
}

/// The worst first.
pub fn opponents(Strength { before, after, lower_is_better, .. }: &Strength) -> Markup {
    let mut rows: Vec<&Against> = after.opponents.iter().collect();
    rows.sort_by(|a, b| if *lower_is_better { b.mean.total_cmp(&a.mean) } else { a.mean.total_cmp(&b.mean) });
    let at_first = |row: &Against| before.opponents.iter().find(|it| it.opponent == row.opponent).map(|it| it.mean);
    html! {
        @if rows.len() > 1 {
            section.card {
                h2 { "Results by opponent" }
                table {
                    thead { tr { th { "Opponent" } th { "At first" } th { "Now" } th { "95% interval" } th { "Seeds" } } }
                    @for row in rows {
                        tr {
                            th { (row.opponent) }
                            td { (text::figure_or_none(at_first(row))) }
                            td { (text::figure(row.mean)) }
                            td { @if let Some((low, high)) = row.low.zip(row.high) { (text::figure(low)) " to " (text::figure(high)) } }
                            td { (row.seeds) }
                        }
                    }
                }
            }
        }
    }
}
