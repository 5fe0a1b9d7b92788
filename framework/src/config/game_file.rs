//! The keys of `game.toml` as they are written. Editors show each key's comment, through the schema.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use super::agent::AgentTable;
use super::game::{Analyse, Gate, Graduate, Merge};
use super::source::Span;
use super::tables::{ExperimentConfig, PromptConfig, RaceConfig, SandboxConfig, TrialTable, TuneConfig};
use super::toolbox::Tool;
use crate::domain::Mode;
use crate::stats::Scale;

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(extend("required" = ["editable_files"])))]
#[serde(default, deny_unknown_fields)]
pub struct GameFile {
    /// The files that may be changed: paths or globs, from the repository's root.
    #[cfg_attr(test, schemars(with = "Vec<String>"))]
    pub editable_files: Option<Vec<String>>,
    /// Files that the model is shown but may not change.
    pub context_files: Vec<String>,
    /// Files that the model may view and search.
    pub readable_files: Vec<String>,
    /// A folder that every editable file must lie in.
    pub policy_dir_glob: Option<String>,
    /// Who makes the edits, and how.
    pub mode: Option<Mode>,
    pub agent: AgentTable,
    /// The tools that the model may use.
    pub tools: Option<Vec<Tool>>,
    /// The most replies that a model may give for one edit.
    pub max_rounds: Option<u32>,
    /// How long a model may practise on each core, while it works on one edit.
    pub practice_time: Option<Span>,
    /// The most games that it may play meanwhile.
    pub max_practice_games: Option<usize>,
    pub system_prompt_template: Option<String>,
    pub analysis_prompt_template: Option<String>,
    /// A command that installs dependencies. It may use the network.
    pub setup: Option<String>,
    /// A command that compiles the bot.
    pub build: Option<String>,
    /// Paths that are kept from one build to the next.
    pub cache: Vec<PathBuf>,
    /// Commands that every edit must pass.
    pub checks: Vec<String>,
    /// A command that plays one game and prints its score. It may use {seed}, {input}, {opponent} and {params}.
    pub play: Option<String>,
    /// A command that stays running, and plays a game for each line that it reads.
    pub play_stream: Option<String>,
    /// A quicker form of `play` or `play_stream`, for practice and searches. Trials play the full one.
    pub cheap_play: Option<String>,
    /// A command that plays one game on a server and prints its score. `serve` and `run` repeat it.
    pub live: Option<String>,
    /// How many live games are played at once.
    pub live_games: Option<usize>,
    /// Lets the bot call a model while it plays, with no key and no network of its own.
    pub bot_model: bool,
    /// A command that scores a game, so that the bot cannot score itself.
    pub referee: Option<String>,
    pub referee_stream: Option<String>,
    /// The lowest and the highest score that is possible.
    pub score_range: Option<[f64; 2]>,
    /// A regular expression whose one group finds the score in the output.
    pub score_pattern: Option<String>,
    /// "log" compares scores as ratios.
    pub score_scale: Scale,
    /// A glob for a fixed set of test cases.
    pub inputs: Option<String>,
    /// A command that prints a fresh test case for {seed}.
    pub input_generator: Option<String>,
    /// Other numbers in a game's output to show before and after.
    pub metrics: Vec<String>,
    /// The most that each named number may be.
    pub limits: BTreeMap<String, f64>,
    /// The most time that an edit may take, as a ratio: 1.2 allows a fifth more.
    pub max_slowdown: Option<f64>,
    /// The number of seats in a game.
    pub players: Option<u8>,
    /// Whether one side's gain is the other's loss.
    pub zero_sum: bool,
    /// Who the bot plays against. An entry with `*` stands for the files that it matches.
    pub opponents: Vec<String>,
    /// Tunes the constants in place of a model's edit, once in this many cycles.
    pub tune_every: Option<u32>,
    /// How many edits race for each trial.
    pub candidates: Option<usize>,
    pub generations: Option<usize>,
    /// How many games a cycle plays for the model to learn from.
    pub analysis_games: Option<usize>,
    pub race: RaceConfig,
    pub steps: Option<u64>,
    pub steps_increase: u64,
    /// Whether the daemon plays games by itself.
    pub autoplay: bool,
    /// How often the daemon tries an edit: a number of games, or a time such as "2h".
    #[cfg_attr(test, schemars(with = "Option<super::schema::tests::TextOrNumber>"))]
    pub evolve_every: Option<toml::Value>,
    /// How a week's gains reach the base branch.
    pub graduate: Option<Graduate>,
    /// False starts each week from the base branch, and not where the last week ended.
    pub carry_over: Option<bool>,
    /// Whether a higher score is better, or a lower one.
    pub goal: Option<Goal>,
    /// The time limit for each game.
    pub timeout: Option<Span>,
    pub check_timeout: Option<Span>,
    pub build_timeout: Option<Span>,
    /// How an edit must prove itself.
    pub gate: Option<Gate>,
    /// Whether an edit that has proved itself waits for a person.
    pub merge: Merge,

    /// How much shorter one edit may make the files. An edit that has a trial needs no limit.
    pub max_deleted_lines: Option<usize>,
    pub trial: TrialTable,
    pub experiment: ExperimentConfig,
    /// Which of the games that arrive a model analyses.
    pub analyse: Option<Analyse>,
    pub tune: TuneConfig,
    pub prompt: PromptConfig,
    pub sandbox: SandboxConfig,
}

#[derive(PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Goal {
    Max,
    Min,
}
