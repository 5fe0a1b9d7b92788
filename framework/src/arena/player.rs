//! Plays games on one checkout, through `play` or `play_stream`.

use std::collections::BTreeSet;
use std::net::TcpListener;
use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::parallel::Turn;
use super::result::{ResultReader, is_abort};
use super::sandbox::{Deadline, Ending, Process, Role};
use super::{Arena, Checkout, StepFailure};
use crate::config::{Play, usage};
use crate::knowledge::MAX_SCORE;
use crate::stats::{Observation, Tally};
use crate::text;

pub enum Played {
    /// The dump is a JSON object.
    Scored {
        score: f64,
        dump: Value,
    },
    Failed(StepFailure),
    Aborted(String),
}

/// One seed's result after its replays.
#[derive(Clone, Serialize, Deserialize)]
pub struct Settled {
    pub tally: Tally,
    pub seconds: f64,
    /// Why the first run gave no score.
    pub trouble: Option<String>,
}

/// Plays one game at a time. It keeps a `play_stream` worker alive between games.
pub struct Player<'a> {
    arena: &'a Arena<'a>,
    checkout: &'a Checkout,
    worker: Option<Process>,
    port: Option<Port>,
}

impl<'a> Player<'a> {
    pub fn new(arena: &'a Arena<'a>, checkout: &'a Checkout) -> Self {
        Self { arena, checkout, worker: None, port: None }
    }

    /// Plays `seed`, replaying failures and aborts.
    pub fn settle(&mut self, seed: u32, cancel: &AtomicBool) -> Result<Settled> {
        let (mut seconds, mut trouble) = (0.0, None);
        let tally = Tally::settle(|| {
            let started = Instant::now();
            let played = self.play(seed, Some(cancel))?;
            seconds = started.elapsed().as_secs_f64();
            let (observation, why) = match played {
                Played::Scored { score, dump } => {
                    return anyhow::Ok(Observation::Scored { score, detail: detail(dump) });
                }
                Played::Failed(failure) => (Observation::Failed, failure.to_string()),
                Played::Aborted(reason) => (Observation::Aborted, format!("the game was aborted: {reason}")),
            };
            trouble.get_or_insert(format!("on seed {seed} {why}"));
            Ok(observation)
        })?;
        Ok(Settled { tally, seconds, trouble })
    }

    pub fn play(&mut self, seed: u32, cancel: Option<&AtomicBool>) -> Result<Played> {
        let game = self.arena.game;
        let play = game
            .play
            .as_ref()
            .ok_or_else(|| usage(format!("set `play` or `play_stream` in games/{}/game.toml first", game.name)))?;
        (self.arena.charge_game)()?;
        let _turn = Turn::wait(self.arena.jobs);
        let deadline = Deadline { started: Instant::now(), allowed: game.timeout, cancel };
        match play {
            Play::Once(command) => self.play_once(command, seed, &deadline),
            Play::Stream(command) => self.ask_worker(command, seed, &deadline),
        }
    }

    fn play_once(&mut self, command: &str, seed: u32, deadline: &Deadline) -> Result<Played> {
        let mut process = self.start(command, seed)?;
        process.close_input();
        let (mut results, mut last) = (ResultReader::default(), None);
        while let Some(line) = process.next_line(deadline)? {
            last = results.read(&line).or(last);
        }
        let (ending, output) = (process.finish()?, process.recent_output());
        let problem = match (last, &ending) {
            (Some(result), _) if is_abort(&result) => return Ok(self.judge(command, result, &output)),
            (Some(Value::Object(dump)), Ending::Exited(0)) => {
                return Ok(self.judge(command, Value::Object(dump), &output));
            }
            // A bare number says nothing about how the game went, but what was printed before it may.
            (Some(score), Ending::Exited(0)) => {
                return Ok(self.judge(command, json!({"score": score, "output": output}), &output));
            }
            (None, Ending::Exited(0)) => {
                "printed no score (end its output with a number, or a JSON object with `score`)".to_owned()
            }
            (_, Ending::TimedOut(_)) => format!("{ending} (`timeout`)"),
            _ => ending.to_string(),
        };
        Ok(self.failed(command, &problem, &output))
    }

    fn ask_worker(&mut self, command: &str, seed: u32, deadline: &Deadline) -> Result<Played> {
        let is_fresh = self.worker.is_none();
        let mut worker = self.worker.take().map_or_else(|| self.start(command, seed), Ok)?;
        let mut request = json!({"seed": seed});
        if let Some(steps) = self.arena.steps {
            request["steps"] = steps.into();
        }
        worker.send(&request.to_string());
        let mut results = ResultReader::default();
        while let Some(line) = worker.next_line(deadline)? {
            if let Some(result) =
                results.read(&line).filter(|result| text::number_in(&result["seed"]) == Some(seed.into()))
            {
                let played = self.judge(command, result, &worker.recent_output());
                // After any trouble the replay gets a fresh worker.
                self.worker = matches!(played, Played::Scored { .. }).then_some(worker);
                return Ok(played);
            }
        }
        let problem = match worker.finish()? {
            // It left in good order after an earlier game, which is no failure of this one.
            Ending::Exited(0) if !is_fresh => return self.ask_worker(command, seed, deadline),
            ending @ Ending::TimedOut(_) => {
                format!("{ending} (`timeout`; each answer must be one line with its `seed` and a `score`, flushed)")
            }
            ending => format!("{ending} before answering with the `seed` and a `score`"),
        };
        Ok(self.failed(command, &problem, &worker.recent_output()))
    }

    fn start(&mut self, command: &str, seed: u32) -> Result<Process> {
        if self.port.is_none() && command.contains("{port}") {
            self.port = Some(Port::reserve()?);
        }
        let numbers = [Some(seed.into()), self.arena.steps, self.port.as_ref().map(|port| port.0.into())];
        let [seed, steps, port] =
            numbers.map(|number: Option<u64>| text::shell_quote(&number.unwrap_or(0).to_string()));
        let command = text::fill(command, &[("seed", &seed), ("steps", &steps), ("port", &port)]);
        self.arena.sandbox.start(&command, &self.checkout.path, Role::Game)
    }

    fn judge(&self, command: &str, result: Value, output: &str) -> Played {
        if is_abort(&result) {
            return Played::Aborted(text::one_line(result["aborted"].as_str().unwrap_or("no reason given"), 200));
        }
        match text::number_in(&result["score"]).filter(|score| score.abs() <= MAX_SCORE) {
            Some(score) => Played::Scored { score, dump: result },
            None => self.failed(
                command,
                &format!(
                    "gave the score {}, which is not a finite number",
                    text::head(&result["score"].to_string(), 40)
                ),
                output,
            ),
        }
    }

    fn failed(&self, command: &str, problem: &str, output: &str) -> Played {
        Played::Failed(self.arena.failure(format!("the game {problem}"), command, output, self.checkout))
    }
}

/// Fingerprints how a game went, leaving out what differs between two runs of the very same game.
fn detail(mut dump: Value) -> Option<String> {
    /// A shorter dump, such as `{"result": "win"}`, is shared by games that have nothing else in common.
    const TELLING_BYTES: usize = 40;
    const INCIDENTAL: [&str; 9] = ["seed", "id", "time", "timestamp", "elapsed", "duration", "seconds", "ms", "score"];
    dump.as_object_mut()?.retain(|key, _| !key.split('_').any(|word| INCIDENTAL.contains(&word)));
    Some(dump.to_string()).filter(|rest| rest.len() > TELLING_BYTES).map(|rest| text::fingerprint(rest.as_bytes()))
}

/// A free TCP port that no other player of this process has been given.
struct Port(u16);

static PORTS_IN_USE: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());

impl Port {
    fn reserve() -> Result<Self> {
        let mut in_use = PORTS_IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
        let offers = (0..100).filter_map(|_| Some(TcpListener::bind("127.0.0.1:0").ok()?.local_addr().ok()?.port()));
        offers
            .into_iter()
            .find(|&port| in_use.insert(port))
            .map(Self)
            .ok_or_else(|| anyhow!("cannot find a free port for {{port}}"))
    }
}

impl Drop for Port {
    fn drop(&mut self) {
        PORTS_IN_USE.lock().unwrap_or_else(PoisonError::into_inner).remove(&self.0);
    }
}
