//! The one way from the sandbox to a model. It listens on loopback and holds the keys. A game or an agent gets a token of its own,
//! and whatever that spends is booked in the daily budget.

mod account;
mod endpoint;
mod pass;
mod relay;
mod reply;
mod request;

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::serve::ListenerExt;
use parking_lot::Mutex;
use reqwest::header::HeaderMap;
use reqwest::{Client, Url};
use tokio::runtime::Handle;

pub use self::account::Account;
use self::pass::Holder;
pub use self::pass::{Pass, Tab, Trouble};
use crate::config::{ModelConfig, Vendor};
use crate::model::{self, http_client};
use crate::text::Redactor;

/// Make one for each process. It starts to listen when it is first needed. Clones share everything.
#[derive(Clone)]
pub struct Gateway {
    runtime: Handle,
    address: Arc<Mutex<Option<SocketAddr>>>,
    /// By their tokens.
    holders: Arc<Mutex<HashMap<String, Arc<Holder>>>>,
}

/// A provider's server, and how to sign in to it.
pub struct Upstream {
    pub vendor: Vendor,
    pub base_url: Url,
    /// They take the place of the caller's.
    pub headers: HeaderMap,
    /// The calls are part of a subscription, and so cost no dollars.
    pub is_subscription: bool,
}

/// Where some calls go, and who pays for them.
pub struct Route {
    gateway: Gateway,
    upstream: Upstream,
    /// The only one that a bot may call. None for an agent, which chooses for itself.
    model: Option<ModelConfig>,
    account: Account,
    client: Client,
    /// A provider's error may quote the key.
    redactor: Redactor,
}

impl Gateway {
    pub fn new(runtime: Handle) -> Self {
        Self { runtime, address: Arc::default(), holders: Arc::default() }
    }

    pub fn route_for_bot(&self, model: &ModelConfig, account: Account) -> Result<Arc<Route>> {
        let (vendor, mut headers) = (model.vendor().context("no SDK can call it")?, model::headers(model, false)?);
        // The bot's SDK knows which version it speaks.
        headers.remove("anthropic-version");
        let upstream = Upstream { vendor, base_url: model.base_url.clone(), headers, is_subscription: false };
        self.route(upstream, Some(model.clone()), account)
    }

    pub fn route_for_agent(&self, upstream: Upstream, account: Account) -> Result<Arc<Route>> {
        self.route(upstream, None, account)
    }

    fn route(&self, upstream: Upstream, model: Option<ModelConfig>, account: Account) -> Result<Arc<Route>> {
        const USUAL_SILENCE: std::time::Duration = std::time::Duration::from_mins(10);
        // Following a redirect would carry the key to wherever it points.
        let client = http_client(&[upstream.base_url.as_str()]).redirect(reqwest::redirect::Policy::none());
        let client = client.read_timeout(model.as_ref().map_or(USUAL_SILENCE, |model| model.timeout));
        let secrets = upstream.headers.values().filter(|value| value.is_sensitive()).flat_map(|value| value.to_str());
        let redactor = Redactor::default().with(secrets.map(|secret| secret.trim_start_matches("Bearer ")));
        let client = client.build().context("cannot set up HTTPS")?;
        Ok(Arc::new(Route { gateway: self.clone(), upstream, model, account, client, redactor }))
    }

    fn address(&self) -> Result<SocketAddr> {
        let mut address = self.address.lock();
        if let Some(address) = *address {
            return Ok(address);
        }
        let listener = self.runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0"));
        let listener = listener.context("the gateway for models cannot listen on 127.0.0.1")?;
        let (found, router) = (listener.local_addr()?, axum::Router::new().fallback(relay::answer));
        // Small writes, as of a stream's events, must not wait for one another.
        let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
        self.runtime.spawn(axum::serve(listener, router.with_state(self.clone())).into_future());
        Ok(*address.insert(found))
    }
}
