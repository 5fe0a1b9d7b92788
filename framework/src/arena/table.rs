//! Where one game at a time is played and refereed, on this machine.

use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::StepFailure;
use super::port::Port;
use super::result::ResultReader;
use super::sandbox::{Deadline, Ending, Process, Role, Sandbox};
use super::standby::Age;
use crate::config::{Play, Scoring};
use crate::lessons::{MAX_SCORE, is_abort};
use crate::text;

#[derive(Serialize, Deserialize)]
pub enum Played {
    /// The dump is a JSON object.
    Scored {
        score: f64,
        dump: Value,
    },
    Failed(StepFailure),
    Aborted(String),
}

/// What is the same for all the games at a table.
#[derive(Clone, Serialize, Deserialize)]
pub struct Setting {
    pub sandbox: Sandbox,
    pub play: Play,
    pub scoring: Scoring,
    pub checkout: PathBuf,
    /// Where the referee runs.
    pub parent: PathBuf,
    /// The checkouts of the opponents.
    pub readable: Vec<PathBuf>,
}

/// One game, in the form in which a stream is asked for it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Fixture {
    pub seed: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub opponent: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seat: Option<u8>,
}

/// It keeps its streams alive between games.
pub struct Table {
    setting: Setting,
    /// The game's and the referee's.
    workers: [Option<Process>; 2],
    port: Option<Port>,
    pub age: Age,
}

/// One command's part in a game.
struct Call<'a> {
    setting: &'a Setting,
    fixture: &'a Fixture,
    port: u16,
    cancel: Option<&'a AtomicBool>,
    /// For the referee: what the game printed.
    heard: Option<&'a str>,
    play: &'a Play,
}

/// A command's result, and its stdout if a referee will need that. The error is the game's ending without a score.
type Answer = Result<(Value, String), Played>;

impl Table {
    pub fn new(setting: Setting) -> Self {
        Self { setting, workers: [None, None], port: None, age: Age::default() }
    }

    pub fn play(&mut self, fixture: &Fixture, cancel: Option<&AtomicBool>) -> Result<Played> {
        let Self { setting, workers: [worker, referees_worker], port, .. } = self;
        if port.is_none() && setting.play.command().contains("{port}") {
            *port = Some(Port::reserve()?);
        }
        let game = Call {
            setting,
            fixture,
            port: port.as_ref().map_or(0, |port| port.0),
            cancel,
            heard: None,
            play: &setting.play,
        };
        let (mut dump, printed) = match game.run(worker)? {
            Ok(answer) => answer,
            Err(ending) => return Ok(ending),
        };
        if let Some(referee) = &setting.scoring.referee {
            match (Call { heard: Some(&printed), play: referee, ..game }).run(referees_worker)? {
                Ok((Value::Object(ruling), _)) => ruling.into_iter().for_each(|(key, value)| dump[key] = value),
                Ok(_) => {}
                Err(ending) => {
                    // The replay gets a fresh worker.
                    *worker = None;
                    return Ok(ending);
                }
            }
        }
        Ok(Played::Scored { score: text::number_in(&dump["score"]).unwrap_or(f64::NAN), dump })
    }
}

impl Call<'_> {
    fn run(&self, worker: &mut Option<Process>) -> Result<Answer> {
        let deadline = Deadline { started: Instant::now(), allowed: self.setting.scoring.timeout, cancel: self.cancel };
        match self.play {
            Play::Once(_) => self.run_once(&deadline),
            Play::Stream(_) => self.ask_worker(worker, &deadline),
        }
    }

    /// Whether a referee comes after this command, so that its own score counts for nothing.
    fn is_refereed(&self) -> bool {
        self.heard.is_none() && self.setting.scoring.referee.is_some()
    }

    fn run_once(&self, deadline: &Deadline) -> Result<Answer> {
        let mut process = self.start()?;
        process.close_input();
        let (mut results, mut last, mut printed) = (ResultReader::new(self.is_refereed()), None, String::new());
        while let Some(line) = process.next_line(deadline)? {
            last = results.read(&line).or(last);
            printed.extend(self.is_refereed().then_some(line));
        }
        let (ending, output) = (process.finish()?, process.recent_output());
        let problem = match (last, &ending) {
            (Some(result @ Value::Object(_)), _) if ending == Ending::Exited(0) || is_abort(&result["aborted"]) => {
                return Ok(self.judge(result, printed, &output));
            }
            (Some(score), Ending::Exited(0)) if self.heard.is_some() => {
                return Ok(self.judge(json!({"score": score}), printed, &output));
            }
            // A bare number says nothing about how the game went, but what was printed before it may.
            (score, Ending::Exited(0)) if score.is_some() || self.is_refereed() => {
                return Ok(self.judge(json!({"score": score, "output": output}), printed, &output));
            }
            (_, Ending::Exited(0)) => {
                "printed no score (end its output with a number, or a JSON object with `score`)".to_owned()
            }
            (_, Ending::TimedOut(_)) => format!("{ending} (`timeout`)"),
            _ => ending.to_string(),
        };
        Ok(Err(self.failed(&problem, &output)))
    }

    fn ask_worker(&self, kept: &mut Option<Process>, deadline: &Deadline) -> Result<Answer> {
        let is_fresh = kept.is_none();
        let mut worker = kept.take().map_or_else(|| self.start(), Ok)?;
        let mut request = json!(self.fixture);
        self.heard.inspect(|output| request["output"] = json!(output));
        worker.send(&request.to_string());
        let (mut results, mut printed) = (ResultReader::new(self.is_refereed()), String::new());
        while let Some(line) = worker.next_line(deadline)? {
            let result =
                results.read(&line).filter(|result| text::number_in(&result["seed"]) == Some(self.fixture.seed.into()));
            printed.extend(self.is_refereed().then_some(line));
            if let Some(result) = result {
                let answer = self.judge(result, printed, &worker.recent_output());
                // After any trouble the replay gets a fresh worker.
                *kept = answer.is_ok().then_some(worker);
                return Ok(answer);
            }
        }
        let problem = match worker.finish()? {
            // It left in good order after an earlier game, which is no failure of this one.
            Ending::Exited(0) if !is_fresh => return self.ask_worker(kept, deadline),
            ending @ Ending::TimedOut(_) => {
                format!("{ending} (`timeout`; each answer must be one line with its `seed` and a `score`, flushed)")
            }
            ending => format!("{ending} before answering with the `seed` and a `score`"),
        };
        Ok(Err(self.failed(&problem, &worker.recent_output())))
    }

    fn folder(&self) -> &Path {
        if self.heard.is_some() { &self.setting.parent } else { &self.setting.checkout }
    }

    fn start(&self) -> Result<Process> {
        let Fixture { seed, steps, opponent, seat } = self.fixture;
        let numbers = [(*seed).into(), steps.unwrap_or(0), self.port.into(), seat.unwrap_or(0).into()];
        let [seed, steps, port, seat] = numbers.map(|number: u64| number.to_string());
        let opponent = text::shell_quote(opponent.as_deref().unwrap_or_default());
        let values = [("seed", &*seed), ("steps", &steps), ("port", &port), ("opponent", &opponent), ("seat", &seat)];
        // Without `opponents`, those two are ordinary braces.
        let command = text::fill(self.play.command(), &values[..if self.fixture.seat.is_some() { 5 } else { 3 }]);
        let mut input = None;
        if let (Some(heard), Play::Once(_)) = (self.heard, self.play) {
            let file = input.insert(tempfile::tempfile()?);
            file.write_all(heard.as_bytes())?;
            file.rewind()?;
        }
        self.setting.sandbox.start(&command, self.folder(), Role::Game(&self.setting.readable), input)
    }

    fn judge(&self, result: Value, printed: String, output: &str) -> Answer {
        if is_abort(&result["aborted"]) {
            return Err(Played::Aborted(text::one_line(result["aborted"].as_str().unwrap_or("no reason given"), 200)));
        }
        let fault = match text::number_in(&result["score"]).filter(|score| score.abs() <= MAX_SCORE) {
            _ if self.is_refereed() => return Ok((result, printed)),
            Some(score) if self.setting.scoring.allows(score) => return Ok((result, printed)),
            Some(_) => "lies outside `score_range`",
            None => "is not a finite number",
        };
        Err(self
            .failed(&format!("gave the score {}, which {fault}", text::head(&result["score"].to_string(), 40)), output))
    }

    fn failed(&self, problem: &str, output: &str) -> Played {
        let what = format!("the {} {problem}", if self.heard.is_some() { "referee" } else { "game" });
        Played::Failed(StepFailure::new(what, self.play.command(), output, self.folder(), &self.setting.sandbox))
    }
}
