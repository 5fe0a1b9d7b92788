//! What runs in a Slurm job: it plays the games that arrive on stdin, in the same sandbox as anywhere else.

use std::collections::HashMap;
use std::io::Write;
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::arena::table::{Fixture, Played, Setting, Table};

pub const WORKER_ARGUMENT: &str = "--play-for-cluster";
/// Starts each line that is meant for the service.
pub const MARK: &str = "policy-manager says: ";

/// Slurm signals a job's processes one by one, so a game may die of a cancellation just before this program does.
const BENEFIT_OF_THE_DOUBT: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub table: u64,
    /// Only for a new table: `srun` holds up a line of more than 1 KiB for tens of milliseconds.
    pub setting: Option<Setting>,
    /// The other tables whose streams are to be kept running.
    pub keep: Vec<u64>,
    pub fixture: Fixture,
}

#[derive(Serialize, Deserialize)]
pub struct Outcome {
    pub played: Played,
    pub seconds: f64,
}

pub fn work() -> ExitCode {
    let (sender, orders) = mpsc::channel();
    // The end of input means that the service is gone, and no game is worth finishing then.
    std::thread::spawn(move || {
        std::io::stdin().lines().map_while(Result::ok).for_each(|order| drop(sender.send(order)));
        std::process::exit(0)
    });
    serve(orders).map_or_else(
        |error| {
            let _ = writeln!(std::io::stderr(), "{error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn serve(orders: mpsc::Receiver<String>) -> Result<()> {
    let say = |line: &str| std::io::stdout().write_all(format!("{MARK}{line}\n").as_bytes());
    say("ready")?;
    let mut tables: HashMap<u64, Table> = HashMap::new();
    for order in orders {
        let Order { table: id, setting, keep, fixture } = serde_json::from_str(&order)?;
        tables.retain(|other, _| *other == id || keep.contains(other));
        if let Some(mut setting) = setting {
            setting.sandbox.fit_to_this_machine()?;
            tables.insert(id, Table::new(setting));
        }
        let table = tables.get_mut(&id).context("a game was sent for a table that was never set")?;
        let started = Instant::now();
        let outcome = Outcome { played: table.play(&fixture, None)?, seconds: started.elapsed().as_secs_f64() };
        if !matches!(outcome.played, Played::Scored { .. }) {
            std::thread::sleep(BENEFIT_OF_THE_DOUBT);
        }
        say(&serde_json::to_string(&outcome)?)?;
    }
    Ok(())
}
