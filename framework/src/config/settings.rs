//! `policy-manager.toml`: what holds for the whole repository. The file and every key in it are optional.

use std::net::SocketAddr;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use croner::Cron;
use jiff::tz::TimeZone;
use serde::Deserialize;

use super::agent::AgentTable;
use super::budget::{Budget, BudgetTable};
use super::forge::ForgeTable;
use super::model::ModelTable;
use super::runner::{RunnerConfig, RunnerTable};
use super::source::{Source, Span, inside_repository, is_variable_name};
use super::{AWS_VARIABLES, ForgeConfig, Login, ModelConfig, NotifyConfig, Price, Provider, list_price};

const FILE_NAME: &str = "policy-manager.toml";

#[derive(Clone, Debug)]
pub struct Settings {
    /// The file as it was read, to tell when it has changed.
    pub text: String,
    pub server: ServerConfig,
    pub week_ends: Cron,
    pub base: Option<String>,
    pub model: Option<ModelConfig>,
    /// They take turns with `model` where a cycle has several candidates.
    pub more_models: Vec<ModelConfig>,
    pub analysis_model: Option<ModelConfig>,
    /// Whether that has a table of its own, and is not just `model`.
    pub names_analysis_model: bool,
    /// The one that bots may call while they play, where that is not `model`.
    pub bot_model: Option<ModelConfig>,
    /// As written: each game completes it.
    pub agent: AgentTable,
    pub budget: Budget,
    /// None for the local forge.
    pub forge: Option<ForgeConfig>,
    pub max_open_prs: usize,
    pub run: RunConfig,
    pub timezone: TimeZone,
    pub runner: RunnerConfig,
    pub notify: NotifyConfig,
    /// From the repository's root.
    pub wiki_dir: Option<String>,
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub(super) struct SettingsFile {
    /// The branch that each week starts from.
    base: Option<String>,
    /// The model that makes edits.
    model: Option<ModelTable>,
    /// More models, which take turns in a race.
    models: Vec<ModelTable>,
    /// The model that reads games, if it is not the one that edits.
    analysis_model: Option<ModelTable>,
    /// The model that bots call while they play, if it is not the one that edits.
    bot_model: Option<ModelTable>,
    agent: AgentTable,
    budget: BudgetTable,
    forge: ForgeTable,
    run: RunTable,
    server: ServerConfig,
    schedule: ScheduleTable,
    runner: RunnerTable,
    notify: NotifyConfig,
    /// The folder of the notes that all games share.
    wiki_dir: Option<String>,
}

#[derive(Clone, Debug)]
pub struct RunConfig {
    /// How often `run` looks again at what it is waiting for.
    pub poll: Duration,
    pub max_failures: u32,
}

impl RunConfig {
    /// How long to rest after this many failures in a row.
    pub fn pause_after(&self, failures: u32) -> Duration {
        (self.poll / 30 * (1 << failures.min(10))).min(self.poll * 20)
    }
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct ServerConfig {
    pub listen: SocketAddr,
    pub token_env: String,
    pub webhook_secret_env: String,
    pub max_queue: u32,
    pub stuck_after: Option<Span>,
}

impl Default for ServerConfig {
    fn default() -> Self {
        Self {
            listen: SocketAddr::from(([127, 0, 0, 1], 8420)),
            token_env: "POLICY_MANAGER_TOKEN".to_owned(),
            webhook_secret_env: "POLICY_MANAGER_WEBHOOK_SECRET".to_owned(),
            max_queue: 20_000,
            stuck_after: None,
        }
    }
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
struct RunTable {
    poll: Option<Span>,
    max_failures: Option<u32>,
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
struct ScheduleTable {
    week_ends: Option<String>,
    timezone: Option<String>,
}

impl Settings {
    /// Reads the file. `origin` is the address of that remote, from which the forge's repository is taken.
    pub fn load(root: &Path, origin: Option<&str>) -> Result<Self> {
        let exists = root.join(FILE_NAME).symlink_metadata().is_ok();
        if !exists && root.join(FILE_NAME.replace('-', "_")).exists() {
            return Err(crate::domain::usage(format!("rename policy_manager.toml to {FILE_NAME}")));
        }
        let source = if exists { Source::read(root, FILE_NAME)? } else { Source::new(FILE_NAME, String::new()) };
        Self::parse(&source, origin)
    }

    pub fn defaults() -> Result<Self> {
        Self::from_text("")
    }

    pub fn from_text(text: &str) -> Result<Self> {
        Self::parse(&Source::new(FILE_NAME, text.to_owned()), None)
    }

    fn parse(source: &Source, origin: Option<&str>) -> Result<Self> {
        let file: SettingsFile = source.parse()?;
        let is_branch = file.base.as_ref().is_none_or(|base| git2::Branch::name_is_valid(base).unwrap_or(false));
        source.require(is_branch, "base", "must be the name of a branch, such as \"main\"")?;

        let timezone = match file.schedule.timezone.as_deref() {
            None | Some("UTC") => TimeZone::UTC,
            Some(name) => TimeZone::get(name)
                .or_else(|_| TimeZone::posix(name))
                .map_err(|_| source.invalid("schedule.timezone", "must be a name such as \"Europe/Paris\""))?,
        };
        let week_ends = file.schedule.week_ends.as_deref().unwrap_or("0 0 * * MON").parse::<Cron>();
        let week_ends = week_ends.map_err(|error| {
            source.invalid("schedule.week_ends", format!("must be a cron line such as \"0 0 * * MON\": {error}"))
        })?;
        let problem = "must be the name of an environment variable, not the secret itself";
        source.require(is_variable_name(&file.server.token_env), "server.token_env", problem)?;
        source.require(is_variable_name(&file.server.webhook_secret_env), "server.webhook_secret_env", problem)?;

        let model = file.model.clone().map(|table| table.validate("model", 0, source)).transpose()?;
        let complete = |(entry, table)| file.model.iter().fold(table, ModelTable::or).validate("models", entry, source);
        let more_models = file.models.into_iter().enumerate().map(complete).collect::<Result<Vec<_>>>()?;
        let has_first = model.is_some() || more_models.is_empty();
        source.require(has_first, "models", "adds to [model], so write the first one as that")?;
        let names_analysis_model = file.analysis_model.is_some();
        let beside_main = |table: Option<ModelTable>, name| {
            table.map(|table| file.model.iter().fold(table, ModelTable::or).validate(name, 0, source)).transpose()
        };
        let analysis_model = beside_main(file.analysis_model, "analysis_model")?.or_else(|| model.clone());
        let bot_model = beside_main(file.bot_model, "bot_model")?;
        let budget =
            file.budget.validate(model.iter().chain(&more_models).chain(&analysis_model).chain(&bot_model), source)?;
        let max_open_prs = file.forge.max_open_prs.unwrap_or(3);
        source.require(max_open_prs > 0, "forge.max_open_prs", "must be at least 1")?;
        let run = RunConfig {
            poll: file.run.poll.map_or(Duration::from_secs(30), |span| span.0),
            max_failures: file.run.max_failures.unwrap_or(5),
        };
        file.notify.check(source)?;
        let wiki_dir = file.wiki_dir.map(|folder| {
            let inside = inside_repository(folder.as_ref()).filter(|_| !folder.contains(['*', '?', '[', '{', '\\']));
            let rule = "must be a folder inside the repository, written from its root, such as \"bots/wiki\"";
            inside.map(|path| path.to_string_lossy().into_owned()).ok_or_else(|| source.invalid("wiki_dir", rule))
        });
        let forge = file.forge.validate(origin, source)?;
        let settings = Self {
            text: source.text().to_owned(),
            server: file.server,
            week_ends,
            base: file.base,
            model,
            more_models,
            analysis_model,
            names_analysis_model,
            bot_model,
            agent: file.agent,
            budget,
            forge,
            max_open_prs,
            run,
            timezone,
            runner: file.runner.validate(source)?,
            notify: file.notify,
            wiki_dir: wiki_dir.transpose()?,
        };
        settings.agent.check(&settings, source)?;
        Ok(settings)
    }

    /// The day that spending at this time counts towards.
    pub fn day_of(&self, time: jiff::Timestamp) -> String {
        self.timezone.to_datetime(time).date().to_string()
    }

    /// The price of a model that an agent names: the user's own for that name, or else the list price.
    pub fn price_of(&self, name: &str, time: jiff::Timestamp) -> Option<Price> {
        let is_same = |model: &&ModelConfig| model.name.rsplit('/').next() == name.rsplit('/').next();
        self.models().filter(is_same).find_map(|model| model.own_price).or_else(|| list_price(name, time))
    }

    /// The variables that hold this repository's credentials.
    pub fn secret_variables(&self) -> Vec<&str> {
        let signs = self.models().any(|model| model.provider == Provider::Bedrock);
        let keys =
            self.models().flat_map(ModelConfig::key_variables).chain(AWS_VARIABLES.into_iter().filter(|_| signs));
        keys.chain(self.service_variables()).collect()
    }

    /// Those of them that are no model's business.
    pub fn service_variables(&self) -> Vec<&str> {
        let token = self.forge.iter().filter_map(|forge| match &forge.login {
            Login::Token { variable } => Some(variable.as_str()),
            Login::App { .. } => None,
        });
        let own = [self.server.token_env.as_str(), &self.server.webhook_secret_env];
        token.chain(own).chain(self.notify.webhook_env.as_deref()).collect()
    }

    pub fn proposers(&self) -> impl Iterator<Item = &ModelConfig> + Clone {
        self.model.iter().chain(&self.more_models)
    }

    pub fn models(&self) -> impl Iterator<Item = &ModelConfig> {
        self.proposers().chain(&self.analysis_model).chain(&self.bot_model)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_analysis_model_inherits_only_what_still_applies() {
        let main = "[model]\nname = 'big'\napi_key_env = 'K'\nusd_per_million = { input = 2, output = 10 }\n[analysis_model]\n";
        let analysis = |keys: &str| Settings::from_text(&format!("{main}{keys}")).unwrap().analysis_model.unwrap();
        assert!(analysis("max_tokens = 9").own_price.is_some());
        let smaller = analysis("name = 'small'");
        assert_eq!((smaller.api_key_env.as_deref(), smaller.own_price), (Some("K"), None));
        assert_eq!(analysis("base_url = 'http://127.0.0.1:1/v1'").api_key_env, None);
        assert_eq!(analysis("provider = 'anthropic'\nname = 'x'").api_key_env.as_deref(), Some("ANTHROPIC_API_KEY"));
    }

    #[test]
    fn request_settings_stay_with_their_server_or_their_model() {
        let main = "[model]\nname = 'big'\ntemperature = 1\nreasoning_effort = 'high'\nextra_body.seed = 1\n\
                    headers.api-key.env = 'K'\n[[models]]\n";
        let inherited = |keys: &str| {
            let model = Settings::from_text(&format!("{main}{keys}")).unwrap().more_models.remove(0);
            let has_headers = !model.headers.is_empty();
            [model.temperature.is_some(), model.reasoning_effort.is_some(), model.extra_body.is_some(), has_headers]
        };
        assert_eq!(inherited("max_tokens = 9"), [true; 4]);
        assert_eq!(inherited("name = 'small'"), [false, false, true, true]);
        assert_eq!(inherited("base_url = 'http://127.0.0.1:1/v1'"), [false; 4]);
    }

    #[test]
    fn a_bad_request_setting_names_its_line_and_repeats_no_key() {
        for (keys, expected) in [
            ("temperature = 2.5", "line 7: `models.temperature` must be from 0 to 2"),
            ("temperature = nan", "line 7: `models.temperature` must be from 0 to 2"),
            ("provider = 'bedrock'\ntemperature = 1.5", "line 8: `models.temperature` must be from 0 to 1"),
            ("reasoning_effort = 'hihg'", "line 7: unknown value `hihg`; the nearest is `high`"),
            ("provider = 'anthropic'\nreasoning_effort = 'none'", "line 8: `models.reasoning_effort` must be \"low\""),
            ("provider = 'bedrock'\nstream = true", "line 8: `models.stream` cannot be true"),
            ("extra_body = 3", "line 7: invalid type"),
            ("extra_body.inferenceConfig.maxTokens = 9", "line 7: `models.extra_body` may not hold `inferenceConfig."),
            ("[models.extra_body]\nstream = false", "line 7: `models.extra_body` may not hold `stream`; set `stream`"),
            ("extra_body = { a = [2026-12-01] }", "put it in quotes"),
            ("headers = { Authorization = 'Bearer abc123' }", "write `authorization = { env = "),
            ("headers = { x = { env = 'sk-abc123' } }", "line 7: `models.headers` must give `x` text in quotes"),
            ("[models.headers]\nAuthorization = Bearer abc123", "line 8: "),
            ("headers = { 'a b' = 'c' }", "has a name that HTTP forbids"),
            ("headers = { a = \"b\\nc\" }", "must give `a` one line of text"),
            ("headers = { Host = 'c' }", "may not set `host`"),
            ("provider = 'command'\ncommand = 'ask'\ntemperature = 1", "line 9: `models.temperature` cannot reach"),
        ] {
            let text = format!("[model]\nname = 'a'\n[[models]]\ntemperature = 1\n[[models]]\nname = 'c'\n{keys}");
            let error = Settings::from_text(&text).unwrap_err().to_string();
            assert!(error.contains(expected) && !error.contains("abc123"), "{keys}: {error}");
        }
    }

    #[test]
    fn errors_name_the_line_and_the_way_out() {
        for (text, expected) in [
            ("\n[model]\nnmae = 'x'", "line 3: unknown key `nmae`; the nearest is `name`"),
            ("[model]\nprovider = 'antropic'", "line 2: unknown value `antropic`; the nearest is `anthropic`"),
            ("[model]\nname = 'x'\nbase_url = 'localhost:1'", "line 3: `model.base_url` must be an address"),
            ("[model]\nname = 'x'\ntimeout = 'soon'", "line 3: expected a length of time"),
            ("[runner]\njobs = 0", "line 2: `runner.jobs` must be"),
            ("wiki_dir = '../wiki'", "line 1: `wiki_dir` must be a folder inside"),
            ("[notify]\nwebhook = 'chat.example/x'", "line 2: `notify.webhook` must be an address"),
            ("[notify]\nsilence = '2h'", "line 2: `notify.silence` needs `webhook`"),
            ("[model]", "line 1: `model.name` is required"),
        ] {
            let error = Settings::from_text(text).unwrap_err().to_string();
            assert!(error.starts_with("policy-manager.toml") && error.contains(expected), "{error}");
        }
    }

    #[test]
    fn letter_case_is_kept_in_what_goes_to_the_server() {
        let text = "[model]\nprovider = 'OpenRouter'\nname = 'M'\nextra_body.provider = 'Azure'";
        let ModelConfig { provider, name, extra_body, .. } = Settings::from_text(text).unwrap().model.unwrap();
        assert_eq!((provider, name.as_str()), (Provider::Openrouter, "M"));
        assert_eq!(extra_body.unwrap()["provider"], "Azure");
    }

    #[test]
    fn a_pasted_key_is_refused_and_not_repeated() {
        for key in ["api_key", "api_key_env"] {
            let error =
                Settings::from_text(&format!("[model]\nname = 'x'\n{key} = 'sk-abc123'")).unwrap_err().to_string();
            assert!(error.contains("api_key_env") && !error.contains("abc123"), "{error}");
        }
    }
}
