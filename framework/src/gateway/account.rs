//! Prices calls, and books them in the daily budget.

use std::sync::Arc;

use anyhow::Result;
use jiff::Timestamp;

use super::Route;
use crate::config::{Price, Settings};
use crate::model::Usage;
use crate::store::{Cost, Store};

#[derive(Clone)]
pub struct Account {
    store: Store,
    settings: Arc<Settings>,
    clock: fn() -> Timestamp,
}

#[derive(Default)]
pub(super) struct Charge {
    pub usage: Usage,
    pub usd: f64,
    /// The model has no known price.
    pub is_assumed: bool,
}

/// What was put down for a call before it was sent.
pub(super) struct Reservation {
    day: String,
    cost: Cost,
}

impl Account {
    pub fn open(store: &Store, settings: &Settings, clock: fn() -> Timestamp) -> Result<Self> {
        Ok(Self { store: store.without_flushing()?, settings: Arc::new(settings.clone()), clock })
    }

    pub(super) async fn reserve(&self, most: &Charge) -> Result<Reservation> {
        let (Self { store, settings, clock }, cost) = (self.clone(), most.cost());
        let day = settings.day_of(clock());
        let reserve = move || store.reserve(&day, cost, &settings.budget).map(|()| Reservation { day, cost });
        tokio::task::spawn_blocking(reserve).await?
    }

    /// A reply that was paid for is worth more than the count of it. If this fails, the reservation stands.
    pub(super) async fn settle(&self, Reservation { day, cost }: Reservation, spent: &Charge) {
        let (store, spent) = (self.store.clone(), spent.cost());
        if let Ok(Err(error)) = tokio::task::spawn_blocking(move || store.settle(&day, cost, spent)).await {
            tracing::warn!("spending was not counted: {error:#}");
        }
    }
}

impl Charge {
    fn cost(&self) -> Cost {
        Cost { usd: self.usd, tokens: (self.usage.input + self.usage.output) as i64, games: 0 }
    }
}

impl Route {
    pub(super) fn charge(&self, model_name: &str, usage: Usage) -> Charge {
        let (settings, now) = (&self.account.settings, (self.account.clock)());
        let usd = match &self.model {
            _ if self.upstream.is_subscription => Some(0.0),
            Some(model) => usage.budget_usd(model, now).or(Some(0.0)),
            None => usage.billed_usd.or_else(|| Some(usage.cost_at(settings.price_of(model_name, now)?))),
        };
        Charge { usage, usd: usd.unwrap_or_else(|| usage.cost_at(Price::ASSUMED)), is_assumed: usd.is_none() }
    }
}
