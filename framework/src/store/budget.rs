//! Daily caps. The most that an action can cost is put down before it starts, so a crash can only overcount.

use anyhow::Result;

use super::Store;
use crate::config::Budget;
use crate::domain::{Fault, usage};
use crate::text;

#[derive(Clone, Copy, Debug, Default, sqlx::FromRow)]
pub struct Cost {
    pub usd: f64,
    pub tokens: i64,
    pub games: i64,
}

impl Cost {
    /// Each unit, with this much of it and its daily cap.
    pub fn beside(self, budget: &Budget) -> [(&'static str, f64, Option<f64>); 3] {
        [
            ("usd", self.usd, budget.usd_per_day),
            ("tokens", self.tokens as f64, budget.tokens_per_day.map(|cap| cap as f64)),
            ("games", self.games as f64, budget.games_per_day.map(|cap| cap as f64)),
        ]
    }
}

impl Store {
    /// Adds `cost` to the day's total, unless that would break a cap. One statement, so commands cannot race past it.
    pub fn reserve(&self, day: &str, cost: Cost, budget: &Budget) -> Result<()> {
        let limits = |spent: Cost| {
            let (spent, wanted) = (spent.beside(budget), cost.beside(budget));
            [0, 1, 2].map(|at| {
                (spent[at].0, spent[at].2.filter(|_| wanted[at].1 > 0.0).unwrap_or(f64::MAX), spent[at].1, wanted[at].1)
            })
        };
        let unspent = limits(Cost::default());
        let [usd, tokens, games] = unspent.map(|(_, cap, ..)| cap);
        // A cap of zero is a deliberate pause. Any other that one action exceeds would mean waiting for ever.
        if let Some((key, cap, _, wanted)) = unspent.into_iter().find(|&(_, cap, _, wanted)| cap > 0.0 && wanted > cap)
        {
            let (cap, wanted) = (text::figure(cap), text::figure(wanted));
            return Err(usage(format!(
                "one request may take {wanted} of `budget.{key}_per_day`, which is only {cap}; raise it, or lower the model's `max_tokens`"
            )));
        }
        self.write("INSERT OR IGNORE INTO spending (day) VALUES (?)", args![day])?;
        let query = "UPDATE spending SET usd = usd + ?2, tokens = tokens + ?3, games = games + ?4
             WHERE day = ?1 AND usd + ?2 <= ?5 AND tokens + ?3 <= ?6 AND games + ?4 <= ?7";
        if self.write(query, args![day, cost.usd, cost.tokens, cost.games, usd, tokens, games])? == 1 {
            return Ok(());
        }
        let broken = limits(self.spent(day)?).into_iter().filter(|&(_, cap, spent, wanted)| spent + wanted > cap);
        let describe = |(key, cap, spent, wanted): (&str, f64, f64, f64)| {
            let [cap, spent, wanted] = [cap, spent, wanted].map(text::figure);
            format!("`{key}_per_day` is {cap}, {spent} is spent, and the next step may take {wanted}")
        };
        Err(Fault::Budget(broken.map(describe).collect::<Vec<_>>().join("; ")).into())
    }

    /// Replaces what was reserved with what was really spent.
    pub fn settle(&self, day: &str, reserved: Cost, spent: Cost) -> Result<()> {
        let query = "INSERT INTO spending (day, usd, tokens) VALUES (?1, ?2, ?3)
             ON CONFLICT DO UPDATE SET usd = max(0.0, usd + ?2), tokens = tokens + ?3";
        self.execute(query, args![day, spent.usd - reserved.usd, spent.tokens - reserved.tokens])
    }

    pub fn spent_ever(&self) -> Result<Cost> {
        let query = "SELECT total(usd) AS usd, coalesce(sum(tokens), 0) AS tokens, coalesce(sum(games), 0) AS games FROM spending";
        self.one_row(query, args![])
    }

    pub fn spent(&self, day: &str) -> Result<Cost> {
        Ok(self.row("SELECT usd, tokens, games FROM spending WHERE day = ?", args![day])?.unwrap_or_default())
    }
}
