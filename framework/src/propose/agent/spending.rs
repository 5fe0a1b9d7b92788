//! An agent and the daily budget. The gateway counts what passes through it. For an agent that signs in by itself there is only
//! its own report, so its run may overshoot a cap.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::login::Login;
use super::output::AgentOutput;
use crate::config::{AgentConfig, Price};
use crate::domain::{Fault, Spending};
use crate::gateway::{Pass, Tab, Trouble};
use crate::project::Project;
use crate::store::Cost;
use crate::text;

/// What each minute of a run counts for until the agent reports, which one that is stopped may never do.
const MINUTE: Cost = Cost { usd: 0.25, tokens: 25_000, games: 0 };

/// Counts one run towards today's spending. It does so as the run goes, so that a crash of ours does not make it free.
pub struct Meter<'a> {
    project: &'a Project,
    agent: &'a AgentConfig,
    /// Each of the agent's logins, with its pass for this run.
    pub passes: Vec<(Login, Pass)>,
    day: String,
    /// What the dollar cap had left when the run began.
    pub usd_left: Option<f64>,
    started: Option<Instant>,
    minutes: u64,
    counted: Cost,
}

impl<'a> Meter<'a> {
    /// Fails if the budget is spent.
    pub fn open(project: &'a Project, agent: &'a AgentConfig, logins: &[Login]) -> Result<Self> {
        let (budget, day) = (&project.settings.budget, project.settings.day_of(project.now()));
        let spent = project.store.spent(&day)?;
        let costs_dollars = logins.is_empty() || !logins.iter().all(|login| login.is_subscription());
        for (unit, spent, cap) in spent.beside(budget).into_iter().filter(|&(unit, ..)| costs_dollars || unit != "usd")
        {
            if let Some(cap) = cap.filter(|&cap| spent >= cap) {
                let [cap, spent] = [cap, spent].map(text::figure);
                bail!(Fault::Budget(format!("`{unit}_per_day` is {cap}, and {spent} is spent")));
            }
        }
        let usd_left = budget.usd_per_day.map(|cap| cap - spent.usd);
        let mut passes = Vec::new();
        for &login in logins {
            let route = project.host.gateway.route_for_agent(login.upstream(project, agent)?, project.account()?)?;
            passes.push((login, route.issue_pass().inspect(|pass| pass.open(u64::MAX))?));
        }
        Ok(Self { project, agent, passes, day, usd_left, started: None, minutes: 0, counted: Cost::default() })
    }

    /// Counts each minute as it begins. The first call starts the clock.
    pub fn tick(&mut self) {
        let minutes = self.started.get_or_insert_with(Instant::now).elapsed().as_secs() / 60 + 1;
        let budget = &self.project.settings.budget;
        let is_capped = budget.is_usd_set || budget.tokens_per_day.is_some();
        let may_cost = self.passes.is_empty() && (!self.agent.env.is_empty() || is_capped);
        if std::mem::replace(&mut self.minutes, minutes) < minutes && may_cost {
            self.count(Cost { usd: MINUTE.usd * minutes as f64, tokens: MINUTE.tokens * minutes as i64, games: 0 });
        }
    }

    pub fn elapsed(&self) -> Duration {
        self.started.map_or(Duration::ZERO, |started| started.elapsed())
    }

    pub fn is_over_budget(&self) -> bool {
        self.passes.iter().any(|(_, pass)| pass.is_over_budget())
    }

    /// What the run cost, for the record, which holds no assumed price. With the fault, if the budget cut it short.
    pub fn settle(self, said: &AgentOutput, was_paid: bool) -> (Spending, Option<Fault>) {
        let tabs: Vec<Tab> = self.passes.iter().map(|(_, pass)| pass.close()).collect();
        let fault = tabs.iter().find_map(|tab| match &tab.trouble {
            Some(Trouble::Budget(words)) => Some(Fault::Budget(words.clone())),
            _ => None,
        });
        if tabs.iter().all(|tab| tab.calls == 0) {
            return (self.settle_as_reported(said, was_paid), fault);
        }
        let sum = |count: fn(&Tab) -> u64| tabs.iter().map(count).sum();
        let usd = tabs.iter().map(|tab| (!tab.is_assumed).then_some(tab.usd)).sum();
        (
            Spending { input_tokens: sum(|tab| tab.input_tokens), output_tokens: sum(|tab| tab.output_tokens), usd },
            fault,
        )
    }

    /// Puts what the agent reported in place of the minutes.
    fn settle_as_reported(mut self, said: &AgentOutput, was_paid: bool) -> Spending {
        let (usage, unreported) = (said.usage, if was_paid { self.counted } else { Cost::default() });
        // The counts are sums over many requests, so they do not show whether any prompt was long.
        let price = self.price(said).map(|price| Price { long_prompt: None, ..price });
        let usd = usage.billed_usd.or(price.filter(|_| said.has_tokens()).map(|price| usage.cost_at(price)));
        let is_local = self.agent.preset.is_some() && self.agent.env.is_empty() && self.passes.is_empty();
        let (assumed_usd, tokens) = match (said.has_tokens(), (usage.input + usage.output) as i64) {
            (false, _) => (unreported.usd, unreported.tokens),
            (true, tokens) if is_local && !self.project.settings.budget.is_usd_set => (0.0, tokens),
            (true, tokens) => (usage.cost_at(Price::ASSUMED), tokens),
        };
        self.count(Cost { usd: usd.unwrap_or(assumed_usd), tokens, games: 0 });
        Spending { input_tokens: usage.input, output_tokens: usage.output, usd }
    }

    /// The price of the model that it was given, or else of the dearest that it used. None if any of those has none.
    fn price(&self, said: &AgentOutput) -> Option<Price> {
        let price_of = |name: &String| self.project.settings.price_of(name, self.project.now());
        let used: Option<Vec<Price>> = said.models.iter().map(price_of).collect();
        let dearest = used.into_iter().flatten().max_by(|a, b| a.output.total_cmp(&b.output));
        self.agent.model.as_ref().and_then(price_of).or(dearest)
    }

    /// Makes `total` the run's share of the day. A run that is paid for is worth more than the count of it, so this never fails.
    fn count(&mut self, total: Cost) {
        match self.project.store.settle(&self.day, self.counted, total) {
            Ok(()) => self.counted = total,
            Err(error) => tracing::warn!("spending was not counted: {error:#}"),
        }
    }
}
