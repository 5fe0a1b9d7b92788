//! `[model]`, `[[models]]`, `[analysis_model]` and `[bot_model]`.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use reqwest::Url;
use reqwest::header::HeaderName;
use serde::Deserialize;
use serde_json::Value;

use super::family::{Family, MODEST_MAX_TOKENS};
use super::prices::{Price, list_price};
use super::request::{self, Effort, Header};
use super::source::{Source, Span, is_variable_name};
use super::vendor::Vendor;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Provider {
    OpenaiCompatible,
    Openrouter,
    Anthropic,
    Openai,
    Bedrock,
    Command,
}

/// What signs a request to Bedrock where there is no API key. The last is optional.
pub const AWS_VARIABLES: [&str; 3] = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];

#[derive(Clone, Debug, PartialEq)]
pub struct ModelConfig {
    pub provider: Provider,
    pub name: String,
    pub base_url: Url,
    pub region: String,
    pub command: Option<String>,
    pub api_key_env: Option<String>,
    /// The user's, which counts even where the provider reports a cost.
    pub own_price: Option<Price>,
    pub max_tokens: u32,
    /// How far `max_tokens` may be lowered to fit the day's budget. The user's own figure is not lowered.
    pub least_max_tokens: u32,
    pub max_tokens_field: String,
    pub structured_output: bool,
    pub anthropic_version: String,
    pub temperature: Option<f64>,
    pub reasoning_effort: Option<Effort>,
    pub extra_body: Option<Value>,
    pub headers: Vec<(HeaderName, Header)>,
    pub stream: bool,
    /// The longest that the model may be silent.
    pub timeout: Duration,
    pub retries: u32,
}

impl ModelConfig {
    /// A stream may go on past `timeout`, but a server that only ever pings must not hold a game for ever.
    pub fn longest_request(&self) -> Duration {
        if self.stream { self.timeout * 6 } else { self.timeout }
    }

    /// Anthropic's models cache only what is marked, at a price for writing, whoever serves them.
    pub fn is_claude(&self) -> bool {
        match self.provider {
            Provider::Anthropic => true,
            Provider::Bedrock | Provider::Openrouter => self.name.contains("anthropic"),
            _ => false,
        }
    }

    /// From GPT-5.6, a shared prefix is found in the cache only if it ends at a breakpoint. Earlier models refuse one.
    pub fn takes_cache_breakpoint(&self) -> bool {
        matches!(self.provider, Provider::Openai | Provider::Openrouter) && self.family().is_gpt_from((5, 6))
    }

    /// Whether it is one of OpenAI's models that reason. A deployment's name says nothing, but its effort does.
    pub fn is_reasoning_model(&self) -> bool {
        let is_o_series = self.name.strip_prefix('o').is_some_and(|rest| rest.starts_with(char::is_numeric));
        let is_reasoning_gpt = self.family().is_gpt_from((5, 0)) && !self.name.contains("-chat");
        is_o_series || is_reasoning_gpt || self.reasoning_effort.is_some()
    }

    /// Whose SDK can talk to it, if anyone's.
    pub fn vendor(&self) -> Option<Vendor> {
        match self.provider {
            Provider::Anthropic => Some(Vendor::Anthropic),
            Provider::Openai | Provider::OpenaiCompatible | Provider::Openrouter => Some(Vendor::Openai),
            Provider::Bedrock | Provider::Command => None,
        }
    }

    pub fn family(&self) -> Family {
        Family::of(&self.name)
    }

    pub fn price(&self, time: Timestamp) -> Option<Price> {
        self.own_price.or_else(|| list_price(&self.name, time))
    }

    /// Its price, or else what the budget assumes until OpenRouter has said what a reply cost.
    pub fn price_for_budget(&self, time: Timestamp) -> Option<Price> {
        self.price(time).or((self.provider == Provider::Openrouter).then_some(Price::ASSUMED))
    }

    /// Whether a dollar cap can count its replies.
    pub fn is_priced(&self) -> bool {
        self.price_for_budget(Timestamp::MAX).is_some()
    }

    /// The variables that hold its key and its secret headers.
    pub fn key_variables(&self) -> impl Iterator<Item = &str> {
        let in_headers = self.headers.iter().filter_map(|(_, header)| match header {
            Header::Secret(variable) => Some(variable.as_str()),
            Header::Fixed(_) => None,
        });
        self.api_key_env.as_deref().into_iter().chain(in_headers)
    }
}

#[derive(Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct ModelTable {
    provider: Option<Provider>,
    /// The model's id.
    name: Option<String>,
    base_url: Option<String>,
    region: Option<String>,
    command: Option<String>,
    /// The name of the variable that holds the key.
    api_key_env: Option<String>,
    /// The price of a million tokens.
    usd_per_million: Option<Price>,
    max_tokens: Option<u32>,
    max_tokens_field: Option<String>,
    structured_output: Option<bool>,
    anthropic_version: Option<String>,
    temperature: Option<f64>,
    reasoning_effort: Option<Effort>,
    #[cfg_attr(test, schemars(with = "Option<serde_json::Map<String, Value>>"))]
    extra_body: Option<toml::Table>,
    #[cfg_attr(test, schemars(with = "Option<serde_json::Map<String, Value>>"))]
    headers: Option<toml::Table>,
    stream: Option<bool>,
    timeout: Option<Span>,
    retries: Option<u32>,
}

impl ModelTable {
    /// Fills the gaps from `main`. What belongs to a server, such as a key, never follows to another, nor what belongs
    /// to a model, such as a price.
    pub fn or(self, main: &Self) -> Self {
        let provider = |table: &Self| table.provider.unwrap_or(Provider::OpenaiCompatible);
        if self.provider.is_some() && provider(&self) != provider(main) {
            return self;
        }
        let main = main.clone();
        let same_server = (self.base_url.is_none() || self.base_url == main.base_url)
            && (self.command.is_none() || self.command == main.command);
        let same_model = same_server && (self.name.is_none() || self.name == main.name);
        Self {
            provider: main.provider,
            name: self.name.or(main.name.filter(|_| self.command.is_none())),
            region: self.region.or(main.region),
            command: self.command.or(main.command),
            base_url: self.base_url.or(main.base_url),
            api_key_env: self.api_key_env.or(main.api_key_env.filter(|_| same_server)),
            usd_per_million: self.usd_per_million.or(main.usd_per_million.filter(|_| same_model)),
            max_tokens: self.max_tokens.or(main.max_tokens),
            max_tokens_field: self.max_tokens_field.or(main.max_tokens_field),
            structured_output: self.structured_output.or(main.structured_output),
            anthropic_version: self.anthropic_version.or(main.anthropic_version),
            temperature: self.temperature.or(main.temperature.filter(|_| same_model)),
            reasoning_effort: self.reasoning_effort.or(main.reasoning_effort.filter(|_| same_model)),
            extra_body: self.extra_body.or(main.extra_body.filter(|_| same_server)),
            headers: self.headers.or(main.headers.filter(|_| same_server)),
            stream: self.stream.or(main.stream),
            timeout: self.timeout.or(main.timeout),
            retries: self.retries.or(main.retries),
        }
    }

    /// Checks the keys and fills in defaults. `entry` counts from zero among the tables that share a name.
    pub fn validate(self, table: &str, entry: usize, source: &Source) -> Result<ModelConfig> {
        let invalid = |key: &str, problem: &str| source.invalid_in(entry, &format!("{table}.{key}"), problem);
        let require = |holds: bool, key, problem| if holds { Ok(()) } else { Err(invalid(key, problem)) };
        let provider = self.provider.unwrap_or(Provider::OpenaiCompatible);
        let read = |name| std::env::var(name).ok().filter(|region| !region.is_empty());
        let region = self.region.or_else(|| read("AWS_REGION")).or_else(|| read("AWS_DEFAULT_REGION"));
        let region = region.unwrap_or_else(|| "us-east-1".to_owned());
        let is_sound = provider != Provider::Bedrock || region.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        require(is_sound, "region", "(or AWS_REGION) must be a name such as \"us-east-1\"")?;
        let program = self.command.as_deref().and_then(|command| {
            // In `python3 /opt/ask.py`, the script says more than the interpreter.
            let script = command.split_whitespace().take(2).filter(|word| word.starts_with('/')).last();
            script.or(command.split_whitespace().next())?.rsplit('/').next()
        });
        let is_paired = program.is_some() == (provider == Provider::Command);
        require(is_paired, "command", "and `provider = \"command\"` go together; set both or neither")?;
        let bedrock_url = format!("https://bedrock-runtime.{region}.amazonaws.com");
        let usual = |vendor: Vendor| (vendor.usual_server(), Some(vendor.key_variable()));
        let (usual_url, usual_key) = match provider {
            Provider::Openai => usual(Vendor::Openai),
            Provider::Bedrock => (bedrock_url.as_str(), Some("AWS_BEARER_TOKEN_BEDROCK")),
            Provider::OpenaiCompatible | Provider::Command => ("http://127.0.0.1:11434/v1", None),
            Provider::Openrouter => usual(Vendor::Openrouter),
            Provider::Anthropic => usual(Vendor::Anthropic),
        };
        let name = self.name.or(program.map(str::to_owned)).filter(|name| !name.trim().is_empty());
        let name = name.ok_or_else(|| invalid("name", "is required"))?;
        let base_url = web_address(self.base_url.as_deref().unwrap_or(usual_url))
            .map_err(|problem| invalid("base_url", problem))?;
        let is_variable = self.api_key_env.as_deref().is_none_or(is_variable_name);
        require(is_variable, "api_key_env", "must be the name of an environment variable, not the key itself")?;
        let is_price = self.usd_per_million.is_none_or(|price| price.is_valid());
        require(is_price, "usd_per_million", "must hold prices of zero or more")?;
        let max_tokens_field = self.max_tokens_field.unwrap_or_else(|| "max_tokens".to_owned());
        let is_known = ["max_tokens", "max_completion_tokens"].contains(&max_tokens_field.as_str());
        require(is_known, "max_tokens_field", "must be \"max_tokens\" or \"max_completion_tokens\"")?;
        require(self.max_tokens != Some(0), "max_tokens", "must be at least 1")?;
        let request_keys = [
            ("temperature", self.temperature.is_some()),
            ("reasoning_effort", self.reasoning_effort.is_some()),
            ("extra_body", self.extra_body.is_some()),
            ("headers", self.headers.is_some()),
        ];
        if let Some((key, _)) = request_keys.iter().find(|&&(_, is_set)| is_set && provider == Provider::Command) {
            return Err(invalid(key, "cannot reach a `command`; remove it, and give the program an option instead"));
        }
        // Bedrock streams in a binary format, and only under a permission of its own.
        let can_stream = !matches!(provider, Provider::Bedrock | Provider::Command);
        require(can_stream || self.stream != Some(true), "stream", "cannot be true for this provider; remove it")?;
        let (stream, family) = (self.stream.unwrap_or(can_stream), Family::of(&name));
        let max_tokens = self.max_tokens.unwrap_or(family.max_tokens(stream));
        // The current version of the API takes no temperature, whatever the model.
        let usual_version = if self.temperature.is_some() { "2023-06-01" } else { "2026-10-21" };
        let temperature = self.temperature.map(|value| request::temperature(value, provider, family));
        let effort = self.reasoning_effort.map(|effort| request::effort(effort, provider));
        let extra_body = self.extra_body.map(request::extra_body);
        let headers = request::headers(self.headers.unwrap_or_default()).map_err(|why| invalid("headers", &why))?;
        let has_key_header =
            headers.iter().any(|(name, _)| ["authorization", "api-key", "x-api-key"].contains(&name.as_str()));
        Ok(ModelConfig {
            provider,
            base_url,
            region,
            command: self.command,
            api_key_env: self.api_key_env.or(usual_key.filter(|_| !has_key_header).map(str::to_owned)),
            own_price: self.usd_per_million,
            max_tokens,
            least_max_tokens: self.max_tokens.unwrap_or(max_tokens.min(MODEST_MAX_TOKENS)),
            name,
            max_tokens_field,
            // Many of Bedrock's models refuse a schema, and an id does not tell which.
            structured_output: self.structured_output.unwrap_or(provider != Provider::Bedrock),
            anthropic_version: self.anthropic_version.unwrap_or_else(|| usual_version.to_owned()),
            temperature: temperature.transpose().map_err(|why| invalid("temperature", &why))?,
            reasoning_effort: effort.transpose().map_err(|why| invalid("reasoning_effort", &why))?,
            extra_body: extra_body.transpose().map_err(|why| invalid("extra_body", &why))?,
            headers,
            stream,
            timeout: self.timeout.map_or(Duration::from_secs(600), |span| span.0),
            retries: self.retries.unwrap_or(5),
        })
    }
}

/// An HTTP or HTTPS address that is safe to show, because it carries no credentials.
pub fn web_address(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text.trim()).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let url = url.ok_or("must be an address that starts with http:// or https://")?;
    if url.password().is_some() || !url.username().is_empty() {
        return Err("must not hold credentials; keep them in an environment variable");
    }
    Ok(url)
}
