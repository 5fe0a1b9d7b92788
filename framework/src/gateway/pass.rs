//! One command's right to call a model, and the tab of what it has spent.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use parking_lot::{Condvar, Mutex};
use tokio::sync::Semaphore;

use super::Route;
use super::account::Charge;
use crate::config::Vendor;
use crate::domain::ModelUse;
use crate::model::Usage;

/// Further calls wait their turn.
const CALLS_AT_ONCE: usize = 16;
/// How long the end of a game waits for the counts of its last calls.
const PATIENCE: Duration = Duration::from_secs(10);

/// Its token works between [`Self::open`] and [`Self::close`], and never again once this is dropped.
pub struct Pass {
    token: String,
    pub address: SocketAddr,
    holder: Arc<Holder>,
}

pub(super) struct Holder {
    pub route: Arc<Route>,
    pub turns: Semaphore,
    visit: Mutex<Option<Arc<Visit>>>,
}

/// The time for which a pass is open: one game, or one run of an agent.
pub(super) struct Visit {
    most_tokens: u64,
    state: Mutex<VisitState>,
    has_ended_a_call: Condvar,
}

#[derive(Default)]
struct VisitState {
    tab: Tab,
    under_way: usize,
}

/// A call that is still under way counts with an estimate of its input.
#[derive(Clone, Default)]
pub struct Tab {
    pub calls: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// What the budget has counted.
    pub usd: f64,
    /// Some of that rests on an assumed price.
    pub is_assumed: bool,
    pub trouble: Option<Trouble>,
}

#[derive(Clone)]
pub enum Trouble {
    /// Today's budget had no room for a call, as these words say.
    Budget(String),
    /// The latest call to end failed, through no fault of its caller.
    Outage(String),
    /// It has used up this many tokens, which is all that it was allowed.
    Runaway(u64),
}

impl Tab {
    pub fn model_use(&self) -> ModelUse {
        ModelUse { calls: self.calls as f64, tokens: (self.input_tokens + self.output_tokens) as f64, usd: self.usd }
    }
}

impl Route {
    pub fn issue_pass(self: &Arc<Self>) -> Result<Pass> {
        let (token, address) = (format!("pm-{:032x}", rand::random::<u128>()), self.gateway.address()?);
        let holder = Holder { route: self.clone(), turns: Semaphore::new(CALLS_AT_ONCE), visit: Mutex::default() };
        let holder = Arc::new(holder);
        self.gateway.holders.lock().insert(token.clone(), holder.clone());
        Ok(Pass { token, address, holder })
    }
}

impl Pass {
    /// What points the vendor's SDK at the gateway.
    pub fn variables(&self) -> BTreeMap<String, String> {
        let Route { upstream, model, .. } = &*self.holder.route;
        let (vendor, is_anthropic) = (upstream.vendor, upstream.vendor == Vendor::Anthropic);
        let version = if is_anthropic || vendor == Vendor::Google { "" } else { "/v1" };
        let servers = vendor.server_variables().map(|name| (name, format!("http://{}{version}", self.address)));
        let model = model
            .iter()
            .map(|model| (if is_anthropic { "ANTHROPIC_MODEL" } else { "OPENAI_MODEL" }, model.name.clone()));
        let all = servers.into_iter().chain(model).chain([(vendor.key_variable(), self.token.clone())]);
        all.map(|(name, value)| (name.to_owned(), value)).collect()
    }

    /// Begins a new tab.
    pub fn open(&self, most_tokens: u64) {
        let (state, has_ended_a_call) = Default::default();
        *self.holder.visit.lock() = Some(Arc::new(Visit { most_tokens, state, has_ended_a_call }));
    }

    pub fn is_over_budget(&self) -> bool {
        self.holder.visit().is_some_and(|visit| matches!(visit.state.lock().tab.trouble, Some(Trouble::Budget(_))))
    }

    /// A call that outlasts this is still read to its end, so that the budget gets its true cost.
    pub fn close(&self) -> Tab {
        let Some(visit) = self.holder.visit.lock().take() else { return Tab::default() };
        let mut state = visit.state.lock();
        visit.has_ended_a_call.wait_while_for(&mut state, |state| state.under_way > 0, PATIENCE);
        state.tab.clone()
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        self.holder.visit.lock().take();
        self.holder.route.gateway.holders.lock().remove(&self.token);
    }
}

impl Holder {
    pub fn visit(&self) -> Option<Arc<Visit>> {
        self.visit.lock().clone()
    }
}

impl Visit {
    /// Puts a call on the tab, unless the caller has been cut off.
    pub fn begin_call(&self, estimate: &Charge) -> Result<(), Trouble> {
        let VisitState { tab, under_way } = &mut *self.state.lock();
        if tab.input_tokens + tab.output_tokens >= self.most_tokens {
            tab.trouble = Some(Trouble::Runaway(self.most_tokens));
        }
        if let Some(trouble @ (Trouble::Budget(_) | Trouble::Runaway(_))) = &tab.trouble {
            return Err(trouble.clone());
        }
        (tab.input_tokens, tab.usd, *under_way) =
            (tab.input_tokens + estimate.usage.input, tab.usd + estimate.usd, *under_way + 1);
        tab.calls += 1;
        Ok(())
    }

    /// Puts what a call cost in place of its estimate. A call that succeeds ends an outage, since SDKs try again.
    pub fn end_call(&self, estimate: &Charge, spent: &Charge, trouble: Option<Trouble>) {
        let VisitState { tab, under_way } = &mut *self.state.lock();
        let Usage { input, output, .. } = spent.usage;
        tab.calls -= u64::from(input + output == 0);
        tab.input_tokens = tab.input_tokens - estimate.usage.input + input;
        tab.output_tokens += output;
        tab.usd = (tab.usd - estimate.usd + spent.usd).max(0.0);
        tab.is_assumed |= spent.is_assumed;
        if matches!(tab.trouble, None | Some(Trouble::Outage(_))) {
            tab.trouble = trouble;
        }
        *under_way -= 1;
        self.has_ended_a_call.notify_all();
    }
}
