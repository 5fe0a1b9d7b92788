//! SIGTERM and Ctrl-C, for a command that has something to finish first.

use std::time::Duration;

use anyhow::Result;
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::Host;
use crate::text;

const TICK: Duration = Duration::from_millis(50);

/// From when this is made, neither signal ends the process.
pub struct StopSignals {
    host: Host,
    signals: [Signal; 2],
}

impl StopSignals {
    pub fn listen(host: &Host) -> Result<Self> {
        let _entered = host.runtime.enter();
        Ok(Self { host: host.clone(), signals: [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?] })
    }

    /// Sets no timer, which would panic if the command ended, and its runtime with it, meanwhile.
    pub fn wait(&mut self) {
        self.host.runtime.block_on(either(&mut self.signals));
    }

    pub fn arrives_within(&mut self, patience: Duration) -> bool {
        self.host.runtime.block_on(async { tokio::time::timeout(patience, either(&mut self.signals)).await.is_ok() })
    }

    /// Lets no live game begin, and returns once none is running, or at the next signal.
    pub fn let_live_games_finish(&mut self) {
        if let running @ 1.. = self.host.live_games.stop() {
            tracing::info!("letting {} finish; a second signal leaves at once", text::count(running, "live game"));
        }
        while self.host.live_games.stop() > 0 && !self.arrives_within(TICK) {}
    }
}

async fn either([terminate, interrupt]: &mut [Signal; 2]) {
    tokio::select! {
        Some(()) = terminate.recv() => {}
        Some(()) = interrupt.recv() => {}
        else => std::future::pending().await,
    }
}
