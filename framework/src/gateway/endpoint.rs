//! The few routes of each API that are passed on. The rest would reach the account's files, batches and earlier replies.

use regex::regex;
use reqwest::Url;
use serde_json::Value;

use super::Upstream;
use crate::config::Vendor;
use crate::model::{Usage, anthropic_usage, chat_usage, responses_usage, tokens};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Api {
    Messages,
    Chat,
    Responses,
    Gemini,
}

pub(super) struct Endpoint {
    pub api: Api,
    /// On the provider's server.
    pub url: Url,
    /// It only counts tokens, which is free.
    pub is_free: bool,
    /// Gemini names it in the path.
    pub model: Option<String>,
}

impl Endpoint {
    /// Only the end of the caller's path counts, since SDKs disagree on whether a base address holds the version.
    pub fn of(upstream: &Upstream, path: &str, query: &str) -> Option<Self> {
        let mut url = upstream.base_url.clone();
        let base = regex!(r"(/messages|/responses|/chat/completions)?/*$").replace(url.path(), "").into_owned();
        let root = base.trim_end_matches("/v1").trim_end_matches("/v1beta");
        let (routes, start) = match upstream.vendor {
            Vendor::Anthropic => (regex!(r"/messages(/count_tokens)?$"), format!("{root}/v1")),
            Vendor::Google => (
                regex!(r"/models/(?<model>[\w.-]+):(generateContent|streamGenerateContent|countTokens)$"),
                format!("{root}/v1beta"),
            ),
            Vendor::Openai | Vendor::Openrouter => (regex!(r"/(chat/completions|responses(/compact)?)$"), base.clone()),
        };
        let found = routes.captures(path)?;
        let route = &found[0];
        url.set_path(&(start + route));
        for (name, value) in [("alt", "sse"), ("beta", "true")] {
            if query.split('&').any(|pair| pair.split_once('=') == Some((name, value))) {
                url.query_pairs_mut().append_pair(name, value);
            }
        }
        let api = match upstream.vendor {
            Vendor::Anthropic => Api::Messages,
            Vendor::Google => Api::Gemini,
            _ if route.starts_with("/chat") => Api::Chat,
            _ => Api::Responses,
        };
        let is_free = route.ends_with("count_tokens") || route.ends_with("countTokens");
        Some(Self { api, url, is_free, model: found.name("model").map(|name| name.as_str().to_owned()) })
    }

    pub fn usage(&self, counts: &Value) -> Usage {
        match self.api {
            Api::Messages => anthropic_usage(counts),
            Api::Chat => chat_usage(counts, self.url.domain() == Some("openrouter.ai")),
            Api::Responses => responses_usage(counts),
            Api::Gemini => Usage {
                input: tokens(&counts["promptTokenCount"]),
                cache_read: tokens(&counts["cachedContentTokenCount"]),
                output: tokens(&counts["candidatesTokenCount"]) + tokens(&counts["thoughtsTokenCount"]),
                ..Usage::default()
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_known_routes_are_passed_on_and_always_to_the_same_server() {
        for (vendor, base, path, expected) in [
            (Vendor::Anthropic, "https://a.example", "/v1/messages?beta=true&x=1", Some("/v1/messages?beta=true")),
            (Vendor::Anthropic, "https://a.example/v1/", "/messages", Some("/v1/messages")),
            (Vendor::Anthropic, "https://a.example", "/v1/messages/batches", None),
            (Vendor::Anthropic, "https://a.example", "/v1/chat/completions", None),
            (Vendor::Openai, "https://a.example/x?api-version=1", "/v1/responses", Some("/x/responses?api-version=1")),
            (Vendor::Openai, "https://a.example/v1", "//b.example/../chat/completions", Some("/v1/chat/completions")),
            (Vendor::Openai, "https://a.example/v1", "/v1/files", None),
            (
                Vendor::Google,
                "https://a.example",
                "/models/m-1.0:countTokens?key=k",
                Some("/v1beta/models/m-1.0:countTokens"),
            ),
        ] {
            let upstream = Upstream {
                vendor,
                base_url: base.parse().unwrap(),
                headers: Default::default(),
                is_subscription: false,
            };
            let (path, query) = path.split_once('?').unwrap_or((path, ""));
            let url = Endpoint::of(&upstream, path, query).map(|endpoint| endpoint.url.to_string());
            assert_eq!(url, expected.map(|rest| format!("https://a.example{rest}")), "{path}");
        }
    }
}
