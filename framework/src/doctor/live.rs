//! What matters to a game that is left alone for weeks: its gate, what a reset keeps, and its alerts.

use anyhow::Result;

use super::{Findings, Level};
use crate::config::{GameConfig, Gate};
use crate::live::harness_fault;
use crate::project::Project;
use crate::text;
use crate::week::reset_drops;

pub(super) fn examine_weeks(project: &Project, game: &GameConfig, findings: &mut Findings) -> Result<()> {
    harness_fault(&project.store, game)?.into_iter().for_each(|fault| findings.warn("gate", fault));
    if game.gate == Gate::Experiment && game.experiment.share == 0.0 {
        findings.warn("gate", "`experiment.share` is 0, so no game carries an edit, and none is ever judged");
    }
    let week = project.store.open_weeks(&game.name)?.pop();
    let drops = week.map(|week| reset_drops(project, game, &week)).transpose()?.unwrap_or_default();
    drops.iter().for_each(|loss| findings.warn("week", format!("a reset drops {loss}")));
    Ok(())
}

pub(super) fn examine_alerts(Project { settings, store, .. }: &Project, findings: &mut Findings) -> Result<()> {
    if !settings.notify.is_on() {
        return Ok(());
    }
    let unsent = text::count(store.unsent_alerts()?.len(), "alert");
    match (settings.notify.address(), store.alert_trouble()?) {
        (Err(error), _) => findings.add(Level::Misconfigured, "alerts", format!("{error:#}")),
        (_, Some(trouble)) => findings.warn("alerts", format!("{unsent} not sent yet: {}", trouble.cause)),
        (_, None) => findings.ok("alerts", "they are on; `policy-manager notify --test` sends one"),
    }
    Ok(())
}
