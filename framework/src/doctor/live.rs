//! What matters to a game that is left alone for weeks: its gate, what a reset keeps, and its alerts.

use anyhow::Result;

use super::{Findings, Level};
use crate::config::{GameConfig, Gate, Graduate};
use crate::line::reset_drops;
use crate::live::harness_fault;
use crate::project::Project;
use crate::text;

pub(super) fn examine_weeks(project: &Project, game: &GameConfig, findings: &mut Findings) -> Result<()> {
    let file = format!("games/{}/game.toml", game.name);
    if game.gate == Gate::Probation {
        let advice = format!(
            "probation tries one edit at a time, and takes a change of opponents for an effect. `gate = \"experiment\"` in \
             {file} gains several times as much; each dump then needs a `score`, and the `commit` from `checkout --json`"
        );
        findings.add(Level::Warning, "gate", advice);
    }
    harness_fault(&project.store, game)?.into_iter().for_each(|fault| findings.add(Level::Warning, "gate", fault));
    if game.gate == Gate::Experiment && game.experiment.share == 0.0 {
        findings.add(
            Level::Warning,
            "gate",
            "`experiment.share` is 0, so no game carries an edit, and none is ever judged",
        );
    }
    let week = project.store.open_weeks(&game.name)?.pop();
    let drops = week.map(|week| reset_drops(project, game, &week)).transpose()?.unwrap_or_default();
    drops.iter().for_each(|loss| findings.add(Level::Warning, "week", format!("a reset drops {loss}")));
    if drops.is_empty() && !game.is_measurable() && !game.carry_over && game.graduate != Graduate::Auto {
        let advice = format!(
            "each week starts again from base, without the gains that you have not approved; set `carry_over = true` in {file}"
        );
        findings.add(Level::Warning, "week", advice);
    }
    Ok(())
}

pub(super) fn examine_alerts(Project { settings, store, .. }: &Project, findings: &mut Findings) -> Result<()> {
    if !settings.notify.is_on() {
        return Ok(());
    }
    let unsent = text::count(store.unsent_alerts()?.len(), "alert");
    match (settings.notify.address(), store.alert_trouble()?) {
        (Err(error), _) => findings.add(Level::Misconfigured, "alerts", format!("{error:#}")),
        (_, Some(trouble)) => {
            findings.add(Level::Warning, "alerts", format!("{unsent} not sent yet: {}", trouble.cause))
        }
        (_, None) => findings.add(Level::Ok, "alerts", "they are on; `policy-manager notify --test` sends one"),
    }
    Ok(())
}
