//! Whether the service is getting anywhere.

use std::time::Duration;

use super::pulse::pulse_of;
use crate::config::{GameConfig, Settings};

const MARGIN: Duration = Duration::from_secs(600);

/// Why the game's worker counts as stuck, if it does. Waiting for games, reviews or tomorrow's budget is not stuck.
pub fn stuck(settings: &Settings, game: &str) -> Option<String> {
    let pulse = pulse_of(game)?;
    if pulse.silence() > pulse.longest_step {
        let silence = humantime::format_duration(Duration::from_secs(pulse.silence().as_secs()));
        Some(format!(
            "there has been no sign of life for {silence}; the last was: {}",
            pulse.activity.as_deref().unwrap_or("the start of a cycle")
        ))
    } else {
        (pulse.failures >= settings.run.max_failures.max(1))
            .then(|| format!("it has failed {} times in a row", pulse.failures))
    }
}

/// The longest that a worker may rightly be silent.
pub fn longest_step(settings: &Settings, game: Option<&GameConfig>) -> Duration {
    let own = game.into_iter().flat_map(|game| {
        let building = (game.setup.is_some() || game.build.is_some()).then_some(game.build_timeout);
        [game.scoring.timeout.saturating_mul(2), game.check_timeout].into_iter().chain(building)
    });
    let longest = own.chain(settings.models().map(|model| model.timeout)).max().unwrap_or_default();
    settings.server.stuck_after.map_or(longest.saturating_add(MARGIN), |span| span.0)
}
