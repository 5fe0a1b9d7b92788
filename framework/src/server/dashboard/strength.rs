//! The headline: how much better a bot has become, and what that figure rests on.

use anyhow::Result;
use maud::{Markup, html};

use super::parts;
use crate::config::GameConfig;
use crate::domain::{Outcome, week_name};
use crate::project::Project;
use crate::status::Status;
use crate::store::Week;
use crate::strength::Strength;
use crate::text;
use crate::week::{report_name, saved_report};

pub fn headline(project: &Project, game: &GameConfig, status: &Status) -> Result<Markup> {
    let name = &game.name;
    let last_week = project.store.weeks(name)?.into_iter().find(|week| week.closed_at.is_some() || week.is_abandoned);
    Ok(html! {
        @match &status.strength {
            Some(strength) => {
                @let earlier = if strength.is_stand_in { "an earlier version" } else { "the first version" };
                (figure(strength, &format!("{earlier}{}", if status.strength_is_current { "" } else { ", as last measured" })))
            }
            None if game.play.is_some() => (parts::empty("Not measured yet. The first trial does that, or:", &format!("policy-manager play --game {name}"))),
            None => (parts::empty("Not measured yet. Hand in a game that has a score:", &format!("policy-manager submit --game {name} FILE"))),
        }
        @for sentence in &status.uncounted { p.uncounted { (parts::with_code(sentence)) "." } }
        @if let Some(week) = last_week { p.trend { (fate(project, game, &week)?) } }
    })
}

/// The gain over `earlier`, with its interval and its games.
pub fn figure(strength: &Strength, earlier: &str) -> Markup {
    let (class, words) = match (strength.gain_low, strength.gain_high) {
        (Some(low), _) if low > 0.0 => ("good", "better than"),
        (_, Some(high)) if high < 0.0 => ("bad", "worse than"),
        _ => ("level", "which is no clear change from"),
    };
    html! {
        @if strength.is_same_bot {
            p.strength { "No change " small { "from " (earlier) } }
        } @else {
            p class={ "strength " (class) } { (gain(strength)) " " small { (words) " " (earlier) } }
        }
        p.note { @if !strength.is_same_bot { (strength.interval()) "; " } (strength.means()) ". " (parts::with_code(&strength.method)) "." }
    }
}

/// To the second digit of its margin, since the rest is noise.
pub fn gain(Strength { gain, gain_high, scale, .. }: &Strength) -> String {
    let margin = gain_high.map(|high| high - gain).filter(|margin| *margin > 1e-6);
    let step = margin.map(|margin| 10f64.powf(margin.log10().floor() - 1.0));
    scale.show(step.map_or(*gain, |step| (gain / step).round() * step))
}

/// What became of a week that is over.
fn fate(Project { store, .. }: &Project, game: &GameConfig, week: &Week) -> Result<Markup> {
    let (name, offer) =
        (week_name(&week.branch), store.attempt_on(&game.name, &week.offer_name())?.map(|offer| offer.record()));
    let gained = saved_report(store, &report_name(&week.branch)).ok().flatten().and_then(|report| report.strength);
    let gained = gained.filter(|strength| !strength.is_same_bot);
    let gained = gained.map(|strength| format!(" ({})", gain(&strength))).unwrap_or_default();
    let is_in_base = offer.as_ref().is_some_and(|offer| offer.outcome == Some(Outcome::Merged));
    Ok(html! {
        @match (offer.filter(|offer| offer.is_open()), store.held_back_offer(&game.name)?) {
            _ if is_in_base => { "The work of " (name) (gained) " is in base." }
            (Some(open), _) => { a href=(parts::address_of(&open.id)) { "The work of " (name) } (gained) " waits for approval." }
            _ if week.is_abandoned || !game.carry_over => { strong.level { "The work of " (name) " was not kept" } ": the bot returned to base." }
            (_, Some(held)) => { a href=(parts::address_of(&held.id)) { (name) } ": " (parts::with_code(&text::one_line(&held.describe_held_back(), 800))) "." }
            _ => { "The bot goes on from " (name) (gained) "." }
        }
    })
}
