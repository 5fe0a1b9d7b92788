//! Sends a conversation, backing off where that can help.

use std::time::Duration;

use anyhow::{Context, Result};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::{Client, Url};
use serde_json::Value;
use tokio::runtime::Handle;

use super::failure::error_in;
use super::{Conversation, ModelError, Reply, anthropic, chat};
use crate::config::{ModelConfig, Provider, usage};
use crate::edit::LONE_SURROGATE;
use crate::text;

const MAX_RESPONSE_BYTES: usize = 16 << 20;
/// A longer wait is an outage, and is not sat out while holding the game's lock.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

pub struct Model {
    pub config: ModelConfig,
    client: Client,
    endpoint: Url,
    runtime: Handle,
}

impl Model {
    pub fn new(config: &ModelConfig, runtime: Handle) -> Result<Self> {
        let mut endpoint = config.base_url.clone();
        let base = endpoint.path().trim_end_matches('/');
        endpoint.set_path(&match config.provider {
            Provider::Anthropic => {
                format!("{}/v1/messages", base.trim_end_matches("/messages").trim_end_matches("/v1"))
            }
            _ => format!("{}/chat/completions", base.trim_end_matches("/chat/completions")),
        });
        // Following a redirect would carry the key to wherever it points.
        let mut client = Client::builder()
            .default_headers(headers(config)?)
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(Duration::from_secs(20))
            .timeout(config.timeout);
        if matches!(endpoint.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
            client = client.no_proxy();
        }
        if endpoint.scheme() == "http" {
            // Loading the system's certificates is slow, and fails on a machine that has none.
            client = client.tls_certs_only([]);
        }
        Ok(Self { config: config.clone(), client: client.build().context("cannot set up HTTPS")?, endpoint, runtime })
    }

    pub fn send(&self, conversation: &Conversation) -> Result<Reply, ModelError> {
        let mut retries = 0;
        loop {
            match self.runtime.block_on(self.send_once(conversation)) {
                Err(ModelError::Passing { message, wait })
                    if retries < self.config.retries && wait <= Some(LONGEST_WAIT) =>
                {
                    // The jitter keeps games that were refused together from coming back together.
                    let backoff = Duration::from_millis(500 << retries.min(7)).mul_f64(rand::random_range(1.0..1.5));
                    let wait = wait.unwrap_or(backoff);
                    tracing::warn!("{message}; trying again in {:.1} s", wait.as_secs_f64());
                    std::thread::sleep(wait);
                    retries += 1;
                }
                result => return result,
            }
        }
    }

    /// Asks the server for its models, which costs nothing, to see that it is there and takes the key.
    pub fn probe(&self) -> Result<(), ModelError> {
        let list = if self.config.provider == Provider::Anthropic { "models" } else { "../models" };
        let request = self.client.get(self.endpoint.join(list).unwrap_or_else(|_| self.endpoint.clone()));
        let answer = self.runtime.block_on(async { request.timeout(Duration::from_secs(10)).send().await });
        let status = answer.map_err(|error| self.unreachable(error))?.status().as_u16();
        let refusal = error_in(&self.config, status, &HeaderMap::new(), &Value::Null, "the key was not accepted");
        refusal.filter(|_| matches!(status, 401 | 403)).map_or(Ok(()), Err)
    }

    async fn send_once(&self, conversation: &Conversation) -> Result<Reply, ModelError> {
        let is_anthropic = self.config.provider == Provider::Anthropic;
        let request = if is_anthropic { anthropic::request } else { chat::request }(&self.config, conversation);
        let sent = self.client.post(self.endpoint.clone()).json(&request).send().await;
        let mut response = sent.map_err(|error| self.unreachable(error))?;
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.unreachable(error))? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > MAX_RESPONSE_BYTES {
                return Err(ModelError::Lasting(
                    "the model's response is larger than 16 MiB; check `base_url`".to_owned(),
                ));
            }
        }
        let raw = String::from_utf8_lossy(&bytes);
        let body = serde_json::from_str(&text::replace_lone_surrogates(&raw, LONE_SURROGATE)).unwrap_or(Value::Null);
        if let Some(error) = error_in(&self.config, response.status().as_u16(), response.headers(), &body, &raw) {
            return Err(error);
        }
        let reply = if is_anthropic {
            anthropic::reply(&body)
        } else {
            chat::reply(&self.config, &body, conversation.messages.len())
        };
        let mut reply = reply.ok_or_else(|| ModelError::Passing {
            message: format!("the model's server sent no reply that fits `provider`: {}", text::one_line(&raw, 200)),
            wait: None,
        })?;
        if reply.usage.input == 0 && reply.usage.output == 0 {
            let guess = |value: &Value| value.to_string().len() as u64 / 4;
            (reply.usage.input, reply.usage.output, reply.usage.estimated) =
                (guess(&request), guess(&reply.echo), true);
        }
        Ok(reply)
    }

    fn unreachable(&self, error: reqwest::Error) -> ModelError {
        let server = self.endpoint.origin().ascii_serialization();
        let message = if error.is_timeout() && !error.is_connect() {
            format!("the model at {server} did not answer in time; raise `timeout` in [model] if it is only slow")
        } else {
            let cause = anyhow::Error::new(error).root_cause().to_string();
            format!("cannot reach the model at {server} ({cause}); check that it is running, and `base_url`")
        };
        ModelError::Passing { message, wait: None }
    }
}

fn headers(config: &ModelConfig) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    let is_anthropic = config.provider == Provider::Anthropic;
    if is_anthropic {
        let version = HeaderValue::from_str(&config.anthropic_version);
        headers.insert(
            "anthropic-version",
            version.map_err(|_| usage("`anthropic_version` must be a date such as 2023-06-01"))?,
        );
    }
    if let Some(variable) = &config.api_key_env {
        let key = std::env::var(variable).ok().filter(|key| !key.trim().is_empty());
        let key =
            key.ok_or_else(|| usage(format!("{variable} is not set; export the key for {} in it", config.name)))?;
        let value = HeaderValue::from_str(&format!("{}{}", if is_anthropic { "" } else { "Bearer " }, key.trim()));
        let mut value =
            value.map_err(|_| usage(format!("{variable} holds characters that no key has; set it again")))?;
        value.set_sensitive(true);
        headers.insert(if is_anthropic { "x-api-key".parse()? } else { AUTHORIZATION }, value);
    }
    Ok(headers)
}
