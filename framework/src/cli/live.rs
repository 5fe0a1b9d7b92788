//! `exec`, and stopping a command that plays live games.

use anyhow::{Result, ensure};

use super::output::Output;
use crate::domain::usage;
use crate::project::{Project, StopSignals};
use crate::{engine, text};

/// As a shell reports Ctrl-C, so that a loop around this program ends too.
const INTERRUPTED: i32 = 130;

pub fn exec(project: &Project, game: Option<&str>, command: &[String], output: &Output) -> Result<()> {
    let mut game = project.game(game)?;
    if !command.is_empty() {
        game.live.command = Some(command.iter().map(|word| text::shell_quote(word)).collect::<Vec<_>>().join(" "));
    }
    let advice =
        format!("give the command that plays one game after `--`, or set `live` in games/{}/game.toml", game.name);
    ensure!(game.live.command.is_some(), usage(advice));
    finish_games_when_stopped(project)?;
    if let Some(played) = engine::play_when_due(project, &game)? {
        output.result(&played, played.to_string())?;
    }
    if project.host.live_games.is_stopping() {
        std::process::exit(INTERRUPTED);
    }
    Ok(())
}

pub fn finish_games_when_stopped(project: &Project) -> Result<()> {
    let mut signals = StopSignals::listen(&project.host)?;
    std::thread::spawn(move || {
        signals.wait();
        signals.let_live_games_finish();
        std::process::exit(INTERRUPTED)
    });
    Ok(())
}
