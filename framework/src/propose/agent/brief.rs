//! What an agent is told beyond the brief that every author gets. It reads the files for itself.

use std::path::Path;

use super::requests;
use crate::config::{AgentConfig, GameConfig, Tool};
use crate::propose::prompt::section;
use crate::text;
use crate::workbench::Bot;

const PATHS_BYTES: usize = 4000;

/// The agent's rules and means. `games` is how many practice games are left, where any can be played.
pub fn surroundings(game: &GameConfig, agent: &AgentConfig, bot: &Bot, mailbox: &Path, games: Option<usize>) -> String {
    let list = |files: &[(String, String)]| {
        text::head(&files.iter().map(|(path, _)| path.as_str()).collect::<Vec<_>>().join(", "), PATHS_BYTES)
    };
    let time = humantime::format_duration(agent.timeout);
    let rules = format!(
        "The current folder is a private copy of the repository, without git. Nobody will answer questions. Only the editable \
         files, as you leave them, are submitted: other changes, deletions and links are dropped. Where a file has \
         EVOLVE-BLOCK marks, change only what lies between them. An edit that holds a key is refused. You are stopped after \
         {time}, practice included, so finish well before.\n"
    );
    let games = games.filter(|_| game.offers(Tool::Play)).map(|games| {
        format!(
            "You have {}. Play the bot, read the games that it lost, and measure each idea before you keep it. Practice decides \
             nothing, and its seeds never judge you, so fit nothing to a seed.\n",
            text::count(games, "practice game")
        )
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
