//! Has each worker set up, build and play the game.

use std::sync::atomic::AtomicBool;

use anyhow::Result;

use super::{Findings, Level};
use crate::arena::{Arena, Player, Purpose};
use crate::checkout::Checkout;
use crate::config::THIS_MACHINE;
use crate::domain::WorkerStatus;
use crate::strength::fresh_seed;

/// The first may have to wait for a set-up and a build.
const GAMES: usize = 3;

pub(super) fn examine_workers(arena: &Arena, checkout: &Checkout, findings: &mut Findings) -> Result<()> {
    if !arena.fleet.config.has_workers() {
        return Ok(());
    } else if arena.game.bot_model.is_some() {
        findings
            .warn("workers", "they play none of this game, since a bot's model can be reached only from this machine");
        return Ok(());
    }
    tracing::info!("{}: playing on each worker, which may take two minutes to start", arena.game.name);
    let mut paces = Vec::new();
    for machine in arena.fleet.workers() {
        let (mut player, mut seconds) = (Player::new(arena, checkout), 0.0);
        for seed in arena.seeds(Purpose::Sample, fresh_seed()).take(GAMES) {
            player = player.on(machine);
            seconds = player.settle(seed, &AtomicBool::new(false))?.seconds;
        }
        paces.push(seconds);
    }
    let mut paces = paces.into_iter();
    for worker in arena.fleet.report().into_iter().filter(|worker| worker.name != THIS_MACHINE) {
        let pace = paces.next().filter(|_| worker.games > 0);
        let level = match (&worker.problem, worker.games) {
            (_, 0) => Level::Failure,
            (Some(_), _) => Level::Warning,
            (None, _) => Level::Ok,
        };
        // These few games kept only one of its slots busy.
        let games_per_hour = pace.map_or(worker.games_per_hour, |seconds| worker.slots as f64 * 3600.0 / seconds);
        findings.add(level, "workers", WorkerStatus { games_per_hour, ..worker }.to_string());
    }
    Ok(())
}
