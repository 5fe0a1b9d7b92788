//! `[notify]`: where alerts go.

use anyhow::Result;
use reqwest::Url;
use serde::Deserialize;

use super::source::{Source, Span, is_variable_name};
use crate::domain::usage;

#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct NotifyConfig {
    pub webhook: Option<String>,
    /// The variable that holds the webhook's address, which for most chat services is a secret.
    pub webhook_env: Option<String>,
    pub command: Option<String>,
    pub silence: Option<Span>,
}

impl NotifyConfig {
    pub fn is_on(&self) -> bool {
        self.webhook.is_some() || self.webhook_env.is_some() || self.command.is_some()
    }

    /// The webhook's, or None where a command is run.
    pub fn address(&self) -> Result<Option<Url>> {
        let Some(name) = &self.webhook_env else { return Ok(self.webhook.as_deref().and_then(web_address)) };
        let missing = || usage(format!("set {name} to the webhook's address, as `notify.webhook_env` says"));
        std::env::var(name).ok().as_deref().and_then(web_address).map(Some).ok_or_else(missing)
    }

    pub(super) fn check(&self, source: &Source) -> Result<()> {
        let ways = [&self.webhook, &self.webhook_env, &self.command].into_iter().flatten().count();
        let is_address = self.webhook.as_deref().is_none_or(|text| web_address(text).is_some());
        source.require(is_address, "notify.webhook", "must be an address that starts with https://")?;
        let problem = "must be the name of an environment variable, not the address itself";
        source.require(self.webhook_env.as_deref().is_none_or(is_variable_name), "notify.webhook_env", problem)?;
        source.require(ways <= 1, "notify", "takes only one of `webhook`, `webhook_env` and `command`")?;
        let problem = "needs `webhook`, `webhook_env` or `command`";
        source.require(ways > 0 || self.silence.is_none(), "notify.silence", problem)
    }
}

fn web_address(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}
