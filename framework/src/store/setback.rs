//! Where a fault last held an attempt up, so that the game's problem ends there and not with the whole next cycle.

use anyhow::Result;

use super::{Problem, Store, Task};
use crate::domain::{Attempt, ReasonCode};

impl Store {
    /// Notes the stage at which a fault pauses the attempt, and clears the game's problem once it is past that stage.
    pub(super) fn follow_setback(&self, attempt: &Attempt) -> Result<()> {
        let (game, id, stage): (_, _, &str) = (&attempt.plan.game, &attempt.plan.id, (&attempt.stage).into());
        let key = format!("setback.{game}");
        if let ReasonCode::Outage | ReasonCode::OverBudget | ReasonCode::NeedsPerson = attempt.explanation().code {
            return self.set_setting(&key, &serde_json::to_string(&(id, stage))?);
        }
        let (held_up, at): (String, String) = self.json_setting(&key)?;
        if held_up == *id && at != stage {
            self.save_problem(game, Task::Cycles, &Problem::default())?;
            self.set_setting(&key, "")?;
        }
        Ok(())
    }
}
