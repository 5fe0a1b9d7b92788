//! `policy-manager worker`: plays the games that a coordinator sends on stdin, and answers on stdout.

mod files;
mod session;

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

use anyhow::{Context, Result};

use self::files::ReceivedFiles;
use super::Local;
use super::remote::protocol::{BUILD, HEARTBEAT, MARK, Order, Reply};
use crate::checkout::private_folder;
use crate::domain::usage;
use crate::sandbox::Queue;

/// What all of a worker's sessions share.
struct Station {
    local: Local,
    slots: usize,
    /// Games and builds take turns in it, so that each has a core.
    cores: Queue,
    files: ReceivedFiles,
    /// No game may be granted anything in this folder.
    private: PathBuf,
    /// Holds what stands in for each session's working tree.
    working_trees: PathBuf,
}

/// Serves until its input ends. That means that the coordinator is gone, and no game is worth finishing then.
pub fn work(slots: usize, work_dir: Option<&Path>) -> Result<()> {
    let folder = private_folder(work_dir, "--work-dir")?.join("worker");
    let (private, working_trees) = (folder.join("private"), folder.join("working-trees"));
    let files = ReceivedFiles::open(private.join("files"))?;
    let station =
        Arc::new(Station { local: Local::default(), slots, cores: Queue::default(), files, private, working_trees });
    say(&Reply::Hello { build: BUILD.to_owned(), slots });
    std::thread::spawn(|| {
        loop {
            std::thread::sleep(HEARTBEAT);
            say(&Reply::Alive);
        }
    });
    let mut sessions = HashMap::new();
    for line in std::io::stdin().lines() {
        let advice = || {
            usage(
                "that is no order from policy-manager. List this command under `runner.workers`, and it is started for you",
            )
        };
        match serde_json::from_str(&line?).map_err(|_| advice())? {
            Order::Open { session, terms } => {
                let (station, (sender, orders)) = (station.clone(), mpsc::channel());
                std::thread::Builder::new().spawn(move || {
                    if let Err(error) = session::serve(&station, session, &terms, orders) {
                        // The coordinator shows a lost worker's last words.
                        eprintln!("{error:#}");
                        std::process::exit(1);
                    }
                })?;
                sessions.insert(session, sender);
            }
            Order::In { session, order } => drop(sessions.get(&session).map(|sender| sender.send(order))),
            Order::Close { session } => drop(sessions.remove(&session)),
            Order::File { id, piece } => station.files.receive(id, &piece.decode()?).context("cannot keep a file")?,
        }
    }
    Ok(())
}

fn say(reply: &Reply) {
    let line = format!("{MARK}{}\n", serde_json::to_string(reply).unwrap_or_default());
    if std::io::stdout().write_all(line.as_bytes()).is_err() {
        std::process::exit(0);
    }
}
