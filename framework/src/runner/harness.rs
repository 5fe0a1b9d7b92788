//! The processes that play and referee one bot's games, one game at a time.

use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use anyhow::Result;
use serde_json::Value;

use super::call::{Call, Seen};
use super::generator::{Generated, Generator};
use super::port::Port;
use super::{BotModel, GameRequest, GameResult, Local, Played, ScorePattern, metric_in};
use crate::config::{Play, Scoring};
use crate::gateway::Pass;
use crate::sandbox::{Process, Sandbox};
use crate::text;

/// What is the same for all of a harness's games.
pub struct HarnessConfig {
    pub sandbox: Sandbox,
    pub play: Play,
    pub scoring: Scoring,
    pub checkout: PathBuf,
    /// Where the referee runs.
    pub parent: PathBuf,
    /// The checkouts of the opponents, and the inputs that a stream may be asked to play.
    pub readable: Vec<PathBuf>,
    /// Adds what else a game printed to its dump, as `stderr` and, but for a stream, `stdout`.
    pub keeps_log: bool,
    pub bot_model: Option<BotModel>,
}

/// Plays one bot's games, and keeps its streams alive between games.
pub struct Harness {
    config: HarnessConfig,
    /// The game's and the referee's.
    streams: [Option<Process>; 2],
    port: Option<Port>,
    /// A stream keeps its token for as long as it runs, though that works only during a game.
    pass: Option<Pass>,
    pattern: Option<ScorePattern>,
    generator: Option<Generator>,
}

impl Harness {
    pub fn new(config: HarnessConfig) -> Self {
        let pattern = config.scoring.pattern.as_deref().and_then(ScorePattern::new);
        Self { config, streams: [None, None], port: None, pass: None, pattern, generator: None }
    }

    pub fn play(&mut self, local: &Local, request: &GameRequest, cancel: Option<&AtomicBool>) -> Result<GameResult> {
        let (mut request, seen) = (request.clone(), RefCell::default());
        let case = self.generate_case(local, request.seed, cancel)?;
        let started = Instant::now();
        let played = match &case {
            // The bot has no part in that.
            Some(Generated::Failed(failure)) => Played::Aborted(failure.to_string()),
            Some(Generated::Case(file)) => {
                request.input = Some(file.path().to_owned());
                self.play_and_referee(local, &request, &seen, cancel)?
            }
            None => self.play_and_referee(local, &request, &seen, cancel)?,
        };
        // Journals and the results table store what a game has said.
        let played = match (played, &self.config.sandbox.redactor) {
            (Played::Scored { score, dump }, Some(redactor)) => Played::Scored { score, dump: redactor.json(dump) },
            (Played::Aborted(why), Some(redactor)) => Played::Aborted(redactor.text(&why)),
            (played, _) => played,
        };
        let (seconds, Seen { output, cpu_seconds, started_stream }) = (started.elapsed().as_secs_f64(), seen.take());
        Ok(GameResult { played, seconds, cpu_seconds, build_seconds: 0.0, started_stream, output })
    }

    fn generate_case(&mut self, local: &Local, seed: u32, cancel: Option<&AtomicBool>) -> Result<Option<Generated>> {
        if let (None, Some(command)) = (&self.generator, &self.config.scoring.input_generator) {
            let generator = self.generator.insert(Generator::open(command, self.config.sandbox.scratch())?);
            self.config.readable.push(generator.folder().to_owned());
        }
        self.generator
            .as_ref()
            .map(|generator| generator.generate(seed, &self.config, &local.supervisors, cancel))
            .transpose()
    }

    fn play_and_referee(
        &mut self,
        Local { supervisors, ports }: &Local,
        request: &GameRequest,
        seen: &RefCell<Seen>,
        cancel: Option<&AtomicBool>,
    ) -> Result<Played> {
        let Self { config, streams: [stream, referees_stream], port, pass, pattern, .. } = self;
        if port.is_none() && config.play.command().contains("{port}") {
            *port = Some(ports.reserve()?);
        }
        if let Some(model) = config.bot_model.as_ref().filter(|_| stream.is_none()) {
            *pass = Some(model.route.issue_pass()?);
        }
        let game = Call {
            pass: pass.as_ref(),
            supervisors,
            config,
            request,
            port: port.as_ref().map_or(0, |port| port.number),
            cancel,
            game_output: None,
            play: &config.play,
            pattern: pattern.as_ref().filter(|_| config.scoring.referee.is_none()),
            seen,
        };
        let (mut dump, printed) = match game.run_with_model(stream)? {
            Ok(answer) => answer,
            Err(ending) => return Ok(ending),
        };
        if let Some(referee) = &config.scoring.referee {
            let call =
                Call { game_output: Some(&printed), play: referee, pass: None, pattern: pattern.as_ref(), ..game };
            match call.run(referees_stream)? {
                Ok((Value::Object(ruling), _)) => ruling.into_iter().for_each(|(key, value)| dump[key] = value),
                Ok(_) => {}
                Err(ending) => {
                    // The replay gets a fresh process.
                    *stream = None;
                    return Ok(ending);
                }
            }
        }
        for (name, &limit) in &config.scoring.limits {
            let problem = match metric_in(&dump, name) {
                Some(value) if value <= limit => continue,
                Some(value) => format!("went over its limit: `{name}` was {value}, and `limits` allows {limit}"),
                None => format!("gave no number `{name}` beside its score, which `limits` needs"),
            };
            *stream = None;
            return Ok(game.failed(&problem, ""));
        }
        Ok(Played::Scored { score: text::number_in(&dump["score"]).unwrap_or(f64::NAN), dump })
    }
}
