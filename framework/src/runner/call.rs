//! Runs the command of a game or of its referee, and reads its result.

use std::cell::RefCell;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use anyhow::Result;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::bot_model::add_metrics;
use super::result::{ResultReader, other_score_in, spoils_number};
use super::{GameOutput, GameRequest, HarnessConfig, Played, ScorePattern};
use crate::checkout::StepFailure;
use crate::config::Play;
use crate::gateway::Pass;
use crate::lessons::{MAX_SCORE, is_abort};
use crate::sandbox::{Deadline, Ending, Process, Role, SupervisorPool};
use crate::text;

/// How much of the end of a game's standard output its dump keeps.
const LOG_BYTES: usize = 128 << 10;

/// One command's part in a game.
pub(super) struct Call<'a> {
    pub supervisors: &'a SupervisorPool,
    pub config: &'a HarnessConfig,
    pub request: &'a GameRequest,
    pub port: u16,
    pub pass: Option<&'a Pass>,
    pub cancel: Option<&'a AtomicBool>,
    /// For the referee: what the game printed.
    pub game_output: Option<&'a str>,
    pub play: &'a Play,
    pub pattern: Option<&'a ScorePattern>,
    pub seen: &'a RefCell<Seen>,
}

/// What is noted of a game beside its result.
#[derive(Default)]
pub(super) struct Seen {
    pub output: GameOutput,
    pub cpu_seconds: Option<f64>,
    pub started_stream: bool,
}

/// A command's result, and its stdout if a referee will need that. The error is the game's ending without a score.
type Answer = Result<(Value, String), Played>;

impl Call<'_> {
    pub fn run_with_model(&self, stream: &mut Option<Process>) -> Result<Answer> {
        let Some((model, pass)) = self.config.bot_model.as_ref().zip(self.pass) else { return self.run(stream) };
        model.begin_game(pass);
        let (answer, used) = (self.run(stream), model.end_game(pass));
        let mut answer = answer?;
        match (used?, &mut answer) {
            (Ok(used), Ok((dump, _))) => add_metrics(dump, used),
            (Ok(_), Err(_)) => {}
            (Err(ending), _) => (answer, *stream) = (Err(ending), None),
        }
        Ok(answer)
    }

    pub fn run(&self, stream: &mut Option<Process>) -> Result<Answer> {
        match self.play {
            Play::Once(_) => {
                let params = self.write_params()?;
                let mut process = self.start(params.as_ref().map(NamedTempFile::path))?;
                let answer = self.run_once(&mut process, &self.deadline())?;
                self.wind_up(answer, &mut process)
            }
            Play::Stream(_) => self.ask_stream(stream),
        }
    }

    /// Take it once the command has started, since on a busy machine the sandbox is slow to do that.
    fn deadline(&self) -> Deadline<'_> {
        Deadline { started: Instant::now(), allowed: self.config.scoring.timeout, cancel: self.cancel }
    }

    /// The file for `{params}`.
    fn write_params(&self) -> Result<Option<NamedTempFile>> {
        let Some(params) = self.request.params.as_ref().filter(|_| self.game_output.is_none()) else { return Ok(None) };
        std::fs::create_dir_all(self.config.sandbox.scratch())?;
        let mut file = NamedTempFile::with_suffix_in(".json", self.config.sandbox.scratch())?;
        file.write_all(&serde_json::to_vec(params)?)?;
        Ok(Some(file))
    }

    /// Notes the game's CPU time, and adds its standard error to its dump where that is wanted.
    fn wind_up(&self, mut answer: Answer, process: &mut Process) -> Result<Answer> {
        if self.game_output.is_none() {
            self.seen.borrow_mut().cpu_seconds = process.take_cpu_seconds();
        }
        if let (Ok((dump, _)), true, None) = (&mut answer, self.config.keeps_log, self.game_output) {
            let errors = process.recent_errors()?;
            if !errors.is_empty() {
                dump["stderr"] = json!(errors);
            }
        }
        Ok(answer)
    }

    /// Whether a referee comes after this command, so that its own score counts for nothing.
    fn is_refereed(&self) -> bool {
        self.game_output.is_none() && self.config.scoring.referee.is_some()
    }

    fn run_once(&self, process: &mut Process, deadline: &Deadline) -> Result<Answer> {
        process.close_input();
        let mut results = ResultReader::new(self.is_refereed() || self.pattern.is_some());
        // Beside a pattern, the last JSON object gives the game's other numbers.
        let (mut last, mut dump, mut stderr, mut printed) = (None, json!({}), None, String::new());
        let mut log = String::new();
        while let Some(line) = process.next_line(deadline)? {
            let found = match (results.read(&line), self.pattern) {
                // A harness passes on a bot's words in this form, so that they cannot be taken for the score.
                (Some(Value::Object(log)), Some(_)) if log.keys().eq(["stderr"]) => {
                    stderr = Some(log["stderr"].clone());
                    None
                }
                (result, Some(pattern)) => {
                    dump = result.clone().filter(Value::is_object).unwrap_or(dump);
                    result.filter(|result| is_abort(&result["aborted"])).or(pattern.last_match(&line))
                }
                // A bot may have printed that number, as its move, before the harness failed to print a score.
                (None, _) if matches!(last, Some(Value::Number(_))) && results.is_between() && spoils_number(&line) => {
                    Some(line.trim().into())
                }
                (result, _) => result,
            };
            found.iter().for_each(|result| self.seen.borrow_mut().output.push(result));
            if self.config.keeps_log && !found.as_ref().is_some_and(Value::is_object) && results.is_between() {
                log += &line;
                if log.len() > 2 * LOG_BYTES {
                    log = text::tail(&log, LOG_BYTES);
                }
            }
            last = found.or(last);
            printed.extend(self.is_refereed().then_some(line));
        }
        stderr.into_iter().for_each(|stderr| dump["stderr"] = stderr);
        let (ending, output) = (process.finish()?, process.recent_output());
        if let Ending::Exited(code) = ending {
            self.seen.borrow_mut().output.exit_code = Some(code);
        }
        let bare_number =
            last.as_ref().and_then(Value::as_f64).filter(|_| self.pattern.is_none() && !self.is_refereed());
        if let Some((number, line)) = bare_number.and_then(|number| Some((number, other_score_in(&output, number)?))) {
            let problem = format!(
                r"printed both `{line}` and the bare number {number}; say which is the score, as with `score_pattern = 'Score = (\d+)'`"
            );
            return Ok(Err(self.failed(&problem, "")));
        }
        let problem = match (last, &ending) {
            (Some(mut result @ Value::Object(_)), _) if ending == Ending::Exited(0) || is_abort(&result["aborted"]) => {
                if !log.trim().is_empty() && self.config.scoring.referee.is_none() && result.get("stdout").is_none() {
                    result["stdout"] = json!(text::tail(&log, LOG_BYTES));
                }
                return Ok(self.judge(result, printed, &output));
            }
            (Some(score), Ending::Exited(0)) if self.game_output.is_some() => {
                dump["score"] = score;
                return Ok(self.judge(dump, printed, &output));
            }
            // A bare number says nothing about how the game went, but what was printed before it may.
            (score, Ending::Exited(0)) if score.is_some() || self.is_refereed() => {
                (dump["score"], dump["output"]) = (json!(score), json!(output));
                return Ok(self.judge(dump, printed, &output));
            }
            (_, Ending::Exited(0)) if self.pattern.is_some() => {
                "printed nothing that `score_pattern` matches".to_owned()
            }
            (_, Ending::Exited(0)) => {
                "printed no score (end its output with a number or a JSON object with `score`, or set `score_pattern`)"
                    .to_owned()
            }
            (_, Ending::Starved) => return Ok(Err(Played::Aborted(format!("it {ending}")))),
            (_, Ending::TimedOut(_)) => format!("{ending} (`timeout`)"),
            _ => ending.to_string(),
        };
        Ok(Err(self.failed(&problem, &output)))
    }

    fn ask_stream(&self, kept: &mut Option<Process>) -> Result<Answer> {
        let is_fresh = kept.is_none();
        self.seen.borrow_mut().started_stream |= is_fresh;
        let mut stream = kept.take().map_or_else(|| self.start(None), Ok)?;
        let deadline = &self.deadline();
        let mut question = json!(self.request);
        self.game_output.inspect(|output| question["output"] = json!(output));
        stream.send(&question.to_string());
        let (mut results, mut printed) = (ResultReader::new(self.is_refereed()), String::new());
        while let Some(line) = stream.next_line(deadline)? {
            let result = results.read(&line).filter(|result| !result["seed"].is_null());
            // A second answer to the game before is read here too.
            result.iter().for_each(|result| self.seen.borrow_mut().output.push(result));
            let result = result.filter(|result| text::number_in(&result["seed"]) == Some(self.request.seed.into()));
            printed.extend(self.is_refereed().then_some(line));
            if let Some(result) = result {
                let answer = self.judge(result, printed, &stream.recent_output());
                let answer = self.wind_up(answer, &mut stream)?;
                // After any trouble the replay gets a fresh process.
                *kept = answer.is_ok().then_some(stream);
                return Ok(answer);
            }
        }
        let problem = match stream.finish()? {
            // It left in good order after an earlier game, which is no failure of this one.
            Ending::Exited(0) if !is_fresh => return self.ask_stream(kept),
            ending @ Ending::Starved => return Ok(Err(Played::Aborted(format!("it {ending}")))),
            ending @ Ending::TimedOut(_) => {
                format!("{ending} (`timeout`; each answer must be one line with its `seed` and a `score`, flushed)")
            }
            ending => format!("{ending} before answering with the `seed` and a `score`"),
        };
        Ok(Err(self.failed(&problem, &stream.recent_output())))
    }

    fn folder(&self) -> &Path {
        if self.game_output.is_some() { &self.config.parent } else { &self.config.checkout }
    }

    fn start(&self, params: Option<&Path>) -> Result<Process> {
        let GameRequest { seed, steps, opponent, seat, opponents, input: case, .. } = self.request;
        let quoted: Vec<String> = opponents.iter().map(|name| text::shell_quote(name)).collect();
        // Where one has no value, it is ordinary braces.
        let values = [
            ("seed", Some(seed.to_string())),
            ("steps", Some(steps.unwrap_or(0).to_string())),
            ("port", Some(self.port.to_string())),
            ("opponent", opponent.as_deref().map(text::shell_quote)),
            ("opponents", seat.map(|_| quoted.join(" "))),
            ("seat", seat.map(|seat| seat.to_string())),
            ("input", case.as_ref().map(|path| text::shell_quote(&path.to_string_lossy()))),
            ("params", params.map(|path| text::shell_quote(&path.to_string_lossy()))),
        ];
        let values: Vec<_> = values.iter().filter_map(|(name, value)| Some((*name, value.as_deref()?))).collect();
        // Only in one pipe is it certain which of two matches came last.
        let joined = if self.pattern.is_some() { "exec 2>&1; " } else { "" };
        let command = joined.to_owned() + &text::fill(self.play.command(), &values);
        let readable: Vec<PathBuf> =
            self.config.readable.iter().chain(case).cloned().chain(params.map(Path::to_owned)).collect();
        let mut input = None;
        if let (Some(game_output), Play::Once(_)) = (self.game_output, self.play) {
            let file = input.insert(tempfile::tempfile()?);
            file.write_all(game_output.as_bytes())?;
            file.rewind()?;
        }
        let with_model = self.pass.map(|pass| self.config.sandbox.with_gateway(pass.address, pass.variables()));
        with_model.as_ref().unwrap_or(&self.config.sandbox).start(
            self.supervisors,
            &command,
            self.folder(),
            Role::Game(&readable),
            input,
        )
    }

    fn judge(&self, result: Value, printed: String, output: &str) -> Answer {
        if is_abort(&result["aborted"]) {
            return Err(Played::Aborted(text::one_line(result["aborted"].as_str().unwrap_or("no reason given"), 200)));
        }
        let objection = match text::number_in(&result["score"]).filter(|score| score.abs() <= MAX_SCORE) {
            _ if self.is_refereed() => None,
            Some(score) => self.config.scoring.objection_to(score),
            None => Some("is not a finite number"),
        };
        let Some(fault) = objection else { return Ok((result, printed)) };
        Err(self
            .failed(&format!("gave the score {}, which {fault}", text::head(&result["score"].to_string(), 40)), output))
    }

    pub fn failed(&self, problem: &str, output: &str) -> Played {
        let what = format!("the {} {problem}", if self.game_output.is_some() { "referee" } else { "game" });
        Played::Failed(StepFailure::new(what, self.play.command(), output, self.folder(), &self.config.sandbox))
    }
}
