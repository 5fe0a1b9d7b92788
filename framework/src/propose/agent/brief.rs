//! What an agent is told beyond the brief that every author gets. It reads the files for itself.

use std::path::Path;

use super::requests;
use crate::config::{AgentConfig, GameConfig, Tool};
use crate::propose::prompt::section;
use crate::text;
use crate::workbench::Bot;

const PATHS_BYTES: usize = 4000;

/// The agent's rules and means. `left` says how much practice there is.
pub fn surroundings(game: &GameConfig, agent: &AgentConfig, bot: &Bot, mailbox: &Path, left: Option<String>) -> String {
    let list = |files: &[(String, String)]| {
        text::head(&files.iter().map(|(path, _)| path.as_str()).collect::<Vec<_>>().join(", "), PATHS_BYTES)
    };
    let time = humantime::format_duration(agent.timeout);
    let network = if agent.network { "" } else { "There is no network. " };
    let rules = format!(
        "The current folder is a private copy of the repository, without git. {network}Nobody will answer questions. Only the editable \
         files, as you leave them, are submitted: other changes, deletions and links are dropped. Where a file has \
         EVOLVE-BLOCK marks, change only what lies between them. An edit that holds a key is refused. The folder $SCRATCH \
         is yours, and lasts for later attempts. You are stopped after \
         {time}, practice included, so finish well before.\n"
    );
    let games = left.filter(|_| game.offers(Tool::Play)).map(|left| {
        format!(
            "You have {left}. Play the bot, read the games that it lost, and measure each idea before you keep it. Practice decides \
             nothing, and its seeds never judge you, so fit nothing to a seed.\n")
    });
    let practice = Some(requests::usage(game)).filter(|usage| !usage.is_empty()).map(|usage| {
        format!("This shell command is on your PATH, in {}:\n{usage}{}", mailbox.display(), games.unwrap_or_default())
    });
    [
        section("Where you are", &rules),
        section("Read these first (not editable)", &list(&bot.context)),
        section("Strategy that holds across games", &list(&bot.wiki)),
        section("Practice", &practice.unwrap_or_default()),
    ]
    .concat()
}
