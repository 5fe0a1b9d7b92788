//! What a model may do before it submits an edit, and how much of it.

use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;
use strum::IntoEnumIterator;

use super::game_file::GameFile;
use super::source::Source;

/// For one call, and the most that can be set. Every game of a version needs a seed of its own, and there are twice as many.
pub const MOST_PRACTICE_GAMES: usize = 50_000;
/// Where the bot calls a model, time alone would let practice spend the budget that its trial needs.
const PAID_PRACTICE_GAMES: usize = 100;
const PRACTICE_TIME: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, strum::EnumIter, strum::IntoStaticStr)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Tool {
    StrReplace,
    Create,
    View,
    Search,
    Check,
    Play,
    ShowGame,
    ShowAttempt,
    Tune,
    Race,
    Restore,
    Keep,
    Note,
    Shell,
}

impl Tool {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Debug)]
pub struct ToolboxConfig {
    /// In a fixed order, whatever the file's, so that a provider's cache holds.
    pub tools: Vec<Tool>,
    pub max_rounds: u32,
    pub max_practice_games: Option<usize>,
    /// On each core.
    pub practice_time: Duration,
}

impl ToolboxConfig {
    pub(super) fn of(file: &GameFile, can_play: bool, source: &Source) -> Result<Self> {
        let (max_practice_games, practice_time) = (
            file.max_practice_games.or(file.bot_model.then_some(PAID_PRACTICE_GAMES)),
            file.practice_time.map_or(PRACTICE_TIME, |span| span.0),
        );
        source.require(
            max_practice_games <= Some(MOST_PRACTICE_GAMES),
            "max_practice_games",
            "must be at most 50,000",
        )?;
        let lacks = |tool: Tool| match tool {
            Tool::Check if file.build.is_none() && file.checks.is_empty() => Some("`build` or `checks`"),
            Tool::Play | Tool::Tune | Tool::Race if !can_play => Some("`play` or `play_stream`"),
            Tool::Play | Tool::Tune | Tool::Race if max_practice_games == Some(0) => {
                Some("`max_practice_games` above 0")
            }
            Tool::Shell if !file.sandbox.enabled => {
                Some("the sandbox, which keeps it from the network and from what judges")
            }
            _ => None,
        };
        let is_offered = |tool: &Tool| match &file.tools {
            Some(listed) => listed.contains(tool),
            None => *tool != Tool::Create && lacks(*tool).is_none(),
        };
        let tools: Vec<Tool> = Tool::iter().filter(is_offered).collect();
        if let Some((name, need)) = tools.iter().find_map(|&tool| Some((tool.name(), lacks(tool)?))) {
            return Err(source.invalid("tools", format!("lists `{name}`, which needs {need}")));
        }
        source.require(tools.contains(&Tool::StrReplace), "tools", "must list `str_replace`, which makes the edits")?;
        let max_rounds = file.max_rounds.unwrap_or(if tools.len() == 1 { 10 } else { 40 });
        source.require((1..=500).contains(&max_rounds), "max_rounds", "must be from 1 to 500")?;
        for (tool, problem) in [
            (Tool::Keep, "lists `keep`, which needs `restore` to take a design up again"),
            (Tool::Race, "lists `race`, which needs `restore` to take up its winner"),
        ] {
            source.require(tools.contains(&Tool::Restore) || !tools.contains(&tool), "tools", problem)?;
        }
        Ok(Self { tools, max_rounds, max_practice_games, practice_time })
    }
}
