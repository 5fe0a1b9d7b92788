//! The two TOML files, validated once into types. `docs/configuration.md` lists every key.

mod agent;
mod budget;
mod family;
mod forge;
mod game;
mod game_file;
mod live;
mod look_alikes;
mod model;
mod notify;
mod play;
mod presets;
mod prices;
mod recipe;
mod request;
mod runner;
mod schema;
mod settings;
mod source;
mod tables;
mod toolbox;
mod vendor;

pub use agent::AgentConfig;
pub use budget::Budget;
pub use family::Family;
pub use forge::{ForgeConfig, ForgeKind, Login};
pub use game::{Analyse, GameConfig, Gate, Graduate, MOST_EXTRA_PAIRS, Merge, Pace, check_game_name, game_names};
pub use model::{AWS_VARIABLES, ModelConfig, Provider, web_address};
pub use notify::NotifyConfig;
pub use play::{CHAMPIONS, PARENT, Play, Scoring, is_glob, objection_to_margin};
pub use presets::Preset;
pub use prices::{Price, list_price};
pub use recipe::PlayRecipe;
pub use request::Header;
pub use runner::{MOST_JOBS, RunnerConfig, SLURM, THIS_MACHINE, cores};
#[cfg(test)]
pub use schema::tests::check_schema;
pub use schema::{GAME_SCHEMA, SETTINGS_SCHEMA};
pub use settings::{ServerConfig, Settings};
pub use tables::{SandboxConfig, passed_variables};
pub use toolbox::{MOST_PRACTICE_GAMES, Tool};
pub use vendor::{ANTHROPIC_BEARER, CLAUDE_SUBSCRIPTION, CODEX_SUBSCRIPTION, Vendor};
