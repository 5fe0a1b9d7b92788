//! `/metrics`, in Prometheus's text format. Nearly all of it comes from the store, so it survives restarts.

use anyhow::Result;
use strum::IntoEnumIterator;

use crate::config::game_names;
use crate::domain::Outcome;
use crate::project::Project;
use crate::status::{status, stuck};

/// Each metric's name, type and meaning.
const METRICS: [(&str, &str, &str); 13] = [
    ("build_info", "gauge", "Always 1, with the version."),
    ("games_total", "counter", "Games stored: those handed in, and those played to learn from."),
    ("queued_games", "gauge", "Games that wait for an attempt."),
    ("attempts", "gauge", "Attempts by their present outcome."),
    ("last_attempt_timestamp_seconds", "gauge", "When the latest attempt started."),
    ("strength", "gauge", "Mean score of the latest version measured, on games that did not choose it."),
    ("gain", "gauge", "Its gain over the first version. Positive is better, and on a log scale it is in percent."),
    ("problem", "gauge", "1 if the config is wrong or the last cycle went wrong."),
    ("stuck", "gauge", "1 if the game makes /healthz fail."),
    ("usd_spent", "gauge", "Dollars ever spent on models of known price. It dips when a reservation is settled."),
    ("tokens_spent", "gauge", "Tokens ever used, in and out. It dips when a reservation is settled."),
    ("spent_today", "gauge", "Today's spending, reservations included."),
    ("daily_budget", "gauge", "The caps that are set."),
];

pub fn metrics(project: &Project) -> Result<String> {
    let (store, budget) = (&project.store, &project.settings.budget);
    let (today, ever) = (store.spent(&project.settings.day_of(project.now()))?, store.spent_ever()?);
    let mut samples = vec![
        ("build_info", format!("version=\"{}\"", env!("CARGO_PKG_VERSION")), 1.0),
        ("usd_spent", String::new(), ever.usd),
        ("tokens_spent", String::new(), ever.tokens as f64),
    ];
    for (unit, spent, cap) in today.beside(budget) {
        samples.push(("spent_today", format!("unit=\"{unit}\""), spent));
        samples.extend(cap.map(|cap| ("daily_budget", format!("unit=\"{unit}\""), cap)));
    }
    // A valid name needs no escaping.
    for name in game_names(project.repo.root()).iter().filter(|name| crate::config::check_game_name(name).is_ok()) {
        let (status, label, counts) = (status(project, name)?, format!("game=\"{name}\""), store.count_outcomes(name)?);
        let strength = status.strength.as_ref();
        let figures = [
            ("games_total", Some(status.games as f64)),
            ("queued_games", Some(status.queued.into())),
            ("last_attempt_timestamp_seconds", status.latest.map(|record| record.started_at.as_second() as f64)),
            ("strength", strength.map(|strength| strength.after.mean)),
            ("gain", strength.map(|strength| strength.gain)),
            ("problem", Some(status.problem.is_some().into())),
            ("stuck", Some(stuck(project, name)?.is_some().into())),
        ];
        samples.extend(figures.into_iter().filter_map(|(metric, value)| Some((metric, label.clone(), value?))));
        for outcome in Outcome::iter().map(|outcome| Some(outcome.name())).chain([None]) {
            let count = counts.iter().find(|(name, _)| name.as_deref() == outcome).map_or(0, |&(_, count)| count);
            let outcome = outcome.unwrap_or("in_progress");
            samples.push(("attempts", format!("{label},outcome=\"{outcome}\""), count as f64));
        }
    }
    let mut page = String::new();
    for (name, kind, meaning) in METRICS {
        page += &format!("# HELP policy_manager_{name} {meaning}\n# TYPE policy_manager_{name} {kind}\n");
        for (_, labels, value) in samples.iter().filter(|(metric, ..)| *metric == name) {
            page += &format!("policy_manager_{name}{{{labels}}} {value}\n").replace("{}", "");
        }
    }
    Ok(page)
}
