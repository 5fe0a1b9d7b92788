//! A game's coding agent: whether it starts, and what it is given.

use super::Findings;
use crate::arena::Arena;
use crate::checkout::Checkout;
use crate::propose::{agent_access, probe_agent};

pub(super) fn examine_agent(arena: &Arena, parent: &Checkout, findings: &mut Findings) {
    let Some(agent) = &arena.game.agent else { return };
    if let Some(found) = findings.unless_failed("agent", probe_agent(&arena.builder, agent, parent)) {
        findings.ok("agent", found);
    }
    // One that is missing has been reported with the config.
    if let Ok(access) = agent_access(arena.game, agent) {
        let logins: Vec<String> = access.logins.iter().map(ToString::to_string).collect();
        if !logins.is_empty() {
            findings.ok("agent", format!("the gateway signs in for it with {}", logins.join(" and ")));
        }
        let names = access.variables.into_keys().reduce(|names, name| format!("{names}, {name}"));
        let names = names.unwrap_or_else(|| "none of your variables".to_owned());
        let network = if agent.network { "the whole network" } else { "no network of its own" };
        findings.ok("agent", format!("it gets {network} and {names}, as does any code that it runs"));
    }
}
