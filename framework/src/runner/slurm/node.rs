//! What runs in a Slurm job: it plays the games that arrive on stdin, in the same sandbox as anywhere else.

use std::collections::HashMap;
use std::io::Write;
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::runner::{GameRequest, Local, Played, Runner, Worker, WorkerConfig};

pub const WORKER_ARGUMENT: &str = "--play-for-cluster";
/// Starts each line that is meant for the service.
pub const MARK: &str = "policy-manager says: ";

/// Slurm signals a job's processes one by one, so a game may die of a cancellation just before this program does.
const BENEFIT_OF_THE_DOUBT: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub worker: u64,
    /// Only for a new worker: `srun` holds up a line of more than 1 KiB for tens of milliseconds.
    pub config: Option<WorkerConfig>,
    /// The other workers whose streams are to be kept running.
    pub keep: Vec<u64>,
    pub request: GameRequest,
}

pub fn work() -> ExitCode {
    let (sender, orders) = mpsc::channel();
    // The end of input means that the service is gone, and no game is worth finishing then.
    std::thread::spawn(move || {
        std::io::stdin().lines().map_while(Result::ok).for_each(|order| drop(sender.send(order)));
        std::process::exit(0)
    });
    let Err(error) = serve(orders) else { return ExitCode::SUCCESS };
    let _ = writeln!(std::io::stderr(), "{error:#}");
    ExitCode::FAILURE
}

fn serve(orders: mpsc::Receiver<String>) -> Result<()> {
    let say = |line: &str| std::io::stdout().write_all(format!("{MARK}{line}\n").as_bytes());
    say("ready")?;
    let (supervisors, ports, queue) = Default::default();
    let local = Local { supervisors, ports, queue, jobs: 1 };
    let mut workers: HashMap<u64, Worker> = HashMap::new();
    for order in orders {
        let Order { worker: id, config, keep, request } = serde_json::from_str(&order)?;
        workers.retain(|other, _| *other == id || keep.contains(other));
        if let Some(mut config) = config {
            config.sandbox.fit_to_this_machine()?;
            workers.insert(id, Worker::new(config));
        }
        let worker = workers.get_mut(&id).context("a game was sent for a worker that was never configured")?;
        let result = local.play(worker, &request, None)?;
        if !matches!(result.played, Played::Scored { .. }) {
            std::thread::sleep(BENEFIT_OF_THE_DOUBT);
        }
        say(&serde_json::to_string(&result)?)?;
    }
    Ok(())
}
