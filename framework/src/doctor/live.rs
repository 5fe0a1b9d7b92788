//! What matters to a game that is left alone for weeks: its live games, its gate, what a reset keeps, and its alerts.

use std::net::ToSocketAddrs;

use anyhow::Result;

use super::{Findings, Level};
use crate::config::{GameConfig, Gate};
use crate::live::harness_fault;
use crate::project::Project;
use crate::store::Task;
use crate::text;
use crate::week::reset_drops;

pub(super) fn examine_weeks(project: &Project, game: &GameConfig, findings: &mut Findings) -> Result<()> {
    harness_fault(&project.store, game)?.into_iter().for_each(|fault| findings.warn("gate", fault));
    project.store.problem(&game.name, Task::Playing)?.cause.into_iter().for_each(|cause| findings.warn("live", cause));
    if game.gate == Gate::Experiment && game.experiment.share == 0.0 {
        findings.warn("gate", "`experiment.share` is 0, so no game carries an edit, and none is ever judged");
    }
    let week = project.store.open_weeks(&game.name)?.pop();
    let drops = week.map(|week| reset_drops(project, game, &week)).transpose()?.unwrap_or_default();
    drops.iter().for_each(|loss| findings.warn("week", format!("a reset drops {loss}")));
    Ok(())
}

/// It plays none, since a game on a ladder counts.
pub(super) fn examine_live_games(game: &GameConfig, findings: &mut Findings) {
    match (&game.live.command, &game.play) {
        (Some(command), _) => {
            let (time, at_once) = (humantime::format_duration(game.live.timeout), game.live.at_once);
            let plan = format!("`serve` and `run` play `{command}`, {at_once} at a time, for up to {time} each");
            findings.ok("live", format!("{plan}. It was not tried: `policy-manager exec` plays one now"));
        }
        (None, None) => findings.warn(
            "sandbox",
            "a loop that plays from `checkout` runs edits outside the sandbox, with your rights and your keys; set `live` \
             in game.toml, or play with `policy-manager exec -- COMMAND`",
        ),
        (None, Some(_)) => {}
    }
    for host in game.sandbox.hosts.iter().filter(|host| host.to_socket_addrs().is_err()) {
        findings.warn("sandbox", format!("{host} cannot be looked up just now; check its spelling in `sandbox.hosts`"));
    }
    for name in game.sandbox.env.iter().filter(|name| std::env::var_os(name).is_none()) {
        findings.warn("sandbox", format!("`sandbox.env` lists {name}, which is not set"));
    }
    if let Some(model) = &game.bot_model {
        findings.ok("model", format!("the bot may call {} through the gateway, within the daily budget", model.name));
    }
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
