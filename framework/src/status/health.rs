//! Whether a game is getting anywhere, whichever process is working on it.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use crate::config::{GameConfig, Settings, Tool};
use crate::project::Project;
use crate::store::Task;
use crate::text;

const MARGIN: Duration = Duration::from_secs(600);

/// Why the game counts as stuck, if it does. Waiting for games, reviews or tomorrow's budget is not stuck.
pub fn stuck(project: &Project, game: &str) -> Result<Option<String>> {
    let Project { store, settings, .. } = project;
    let config = match project.game(Some(game)) {
        Ok(config) => config,
        Err(error) => return Ok(Some(format!("{error:#}"))),
    };
    if let Some(activity) = store.activity(game)
        && let Ok(silence) = Duration::try_from(Timestamp::now().duration_since(activity.heard_at))
        && silence > longest_step(settings, &config)
    {
        let silence = text::duration(silence.as_secs());
        return Ok(Some(format!("there has been no sign of life for {silence}; the last was: {}", activity.words)));
    }
    let mut failures = 0;
    for task in [Task::Cycles, Task::Watching, Task::Playing] {
        failures = failures.max(store.problem(game, task)?.failures);
    }
    Ok((failures >= settings.run.max_failures.max(1)).then(|| format!("it has failed {failures} times in a row")))
}

/// The longest that work on a game may rightly be silent.
fn longest_step(settings: &Settings, game: &GameConfig) -> Duration {
    let building = (game.setup.is_some() || game.build.is_some()).then_some(game.build_timeout);
    let shell = game.offers(Tool::Shell).then_some(game.toolbox.practice_time);
    let own = [game.scoring.timeout.saturating_mul(2), game.check_timeout].into_iter().chain(building).chain(shell);
    let longest = own.chain(settings.models().map(|model| model.longest_request())).max().unwrap_or_default();
    settings.server.stuck_after.map_or(longest.saturating_add(MARGIN), |span| span.0)
}
