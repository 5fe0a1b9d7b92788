//! An agent and the daily budget. Nobody knows beforehand what a run will cost, so one may overshoot a cap.

use anyhow::{Result, bail};

use crate::domain::{Fault, Spending};
use crate::project::Project;
use crate::store::Cost;
use crate::text;

pub fn require_budget(project: &Project) -> Result<()> {
    let spent = project.store.spent(&project.settings.day_of(project.now()))?;
    for (unit, spent, cap) in spent.beside(&project.settings.budget) {
        if let Some(cap) = cap.filter(|&cap| spent >= cap) {
            let [cap, spent] = [cap, spent].map(text::figure);
            bail!(Fault::Budget(format!("`{unit}_per_day` is {cap}, and {spent} is spent")));
        }
    }
    Ok(())
}

/// Adds a run to today's spending. Gives a warning if a cap could not count it.
pub fn count(project: &Project, spending: Spending) -> Option<String> {
    let (budget, day) = (&project.settings.budget, project.settings.day_of(project.now()));
    let tokens = (spending.input_tokens + spending.output_tokens) as i64;
    let cost = Cost { usd: spending.usd.unwrap_or(0.0), tokens, games: 0 };
    // A run that was paid for is worth more than the count of it.
    if let Err(error) = project.store.settle(&day, Cost::default(), cost) {
        return Some(format!("the agent's spending was not counted: {error:#}"));
    }
    let uncounted = [
        (budget.usd_per_day.is_some() && spending.usd.is_none(), "dollars", "usd"),
        (budget.tokens_per_day.is_some() && tokens == 0, "tokens", "tokens"),
    ];
    let (_, what, unit) = uncounted.into_iter().find(|(applies, ..)| *applies)?;
    Some(format!("the agent reported no {what}, so `budget.{unit}_per_day` does not count its run"))
}
