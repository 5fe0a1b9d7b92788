//! `games/<game>/game.toml`: one bot, and how to build, check and play it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;

use super::agent::AgentConfig;
use super::game_file::{GameFile, Goal};
use super::live::{LiveConfig, bot_model};
use super::play::{CHAMPIONS, PARENT, Play, Scoring, Seating, check_inputs, objection_to_margin};
use super::source::{Source, Span, inside_repository};
use super::tables::{ExperimentConfig, PromptConfig, RaceConfig, SandboxConfig, TuneConfig, check_sandbox};
use super::toolbox::{Tool, ToolboxConfig};
use super::{ModelConfig, Provider, Settings};
use crate::domain::{Mode, ModelUse, usage};
use crate::edit::{Allowlist, PathPatterns};
use crate::stats::ScoreTransform;

/// Twice what the smallest gain that a trial aims at needs.
pub const MOST_EXTRA_PAIRS: usize = 12_800;

#[derive(Clone, Debug)]
pub struct GameConfig {
    pub name: String,
    pub allowlist: Allowlist,
    pub context_files: PathPatterns,
    pub readable_files: PathPatterns,
    pub mode: Mode,
    /// Set in `agent` mode, and only then.
    pub agent: Option<AgentConfig>,
    pub toolbox: ToolboxConfig,
    pub system_prompt_template: Option<String>,
    pub analysis_prompt_template: Option<String>,
    pub setup: Option<String>,
    pub build: Option<String>,
    pub cache: Vec<PathBuf>,
    pub checks: Vec<String>,
    pub play: Option<Play>,
    /// A quicker form of `play`, for practice and searches.
    pub cheap_play: Option<Play>,
    pub live: LiveConfig,
    /// The model that the bot may call while it plays.
    pub bot_model: Option<ModelConfig>,
    pub scoring: Scoring,
    /// The files of a fixed set of cases, in the working tree.
    pub inputs: Option<PathPatterns>,
    /// The numbers in a dump that are shown before and after.
    pub metrics: Vec<String>,
    /// The most that a candidate's time may be, over its parent's.
    pub max_slowdown: Option<f64>,
    /// As written. `arena::Pool` has the files that a glob stands for.
    pub opponents: Vec<String>,
    pub seating: Seating,
    pub steps: Option<u64>,
    pub steps_increase: u64,
    pub autoplay: bool,
    pub evolve_every: Pace,
    pub graduate: Graduate,
    pub carry_over: bool,
    pub lower_is_better: bool,
    pub check_timeout: Duration,
    pub build_timeout: Duration,
    pub gate: Gate,
    pub merge: Merge,

    pub max_deleted_lines: usize,
    pub alpha: f64,
    pub min_pairs: usize,
    pub max_pairs: usize,
    /// How many more a promising trial may play, where games are cheap.
    pub extra_pairs: usize,
    pub is_exact: bool,
    pub no_worse: Option<f64>,
    pub experiment: ExperimentConfig,
    pub analyse: Analyse,
    /// False where whoever edits can read the games for itself, and nothing else asks for an analysis.
    pub has_analysis: bool,
    /// The repository's setting.
    pub wiki_dir: Option<String>,
    pub tune: TuneConfig,
    pub tune_every: Option<u32>,
    pub candidates: usize,
    pub generations: usize,
    pub race: RaceConfig,
    pub analysis_games: usize,
    pub prompt: PromptConfig,
    pub sandbox: SandboxConfig,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Gate {
    Trial,
    Experiment,
    None,
}

/// Which of the games that arrive a model is paid to analyse.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Analyse {
    EveryGame,
    AsNeeded,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Merge {
    #[default]
    Auto,
    Review,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Graduate {
    Review,
    Auto,
    Never,
}

/// How often the daemon evolves a game.
#[derive(Clone, Copy, Debug)]
pub enum Pace {
    Games(u32),
    Time(Duration),
}

/// The games that have a `game.toml` in the working tree, in order.
pub fn game_names(root: &Path) -> Vec<String> {
    let folders = root.join("games").read_dir().into_iter().flatten().flatten();
    let configured = folders.filter(|folder| folder.path().join("game.toml").is_file());
    let mut names: Vec<String> = configured.filter_map(|folder| folder.file_name().into_string().ok()).collect();
    names.sort();
    names
}

/// A game's name goes into paths, branches and commands, so it is kept plain.
pub fn check_game_name(name: &str) -> Result<()> {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    if is_plain && (1..=64).contains(&name.len()) && !name.starts_with('-') && name != "reports" {
        return Ok(());
    }
    Err(usage(format!(
        "{name:?} cannot name a game; use up to 64 letters, digits, `_` and `-` (`reports` is reserved)"
    )))
}

impl GameConfig {
    pub fn load(root: &Path, name: &str, settings: &Settings) -> Result<Self> {
        check_game_name(name)?;
        Self::parse(name, &Source::read(root, &format!("games/{name}/game.toml"))?, settings)
    }

    pub(super) fn parse(name: &str, source: &Source, settings: &Settings) -> Result<Self> {
        let file: GameFile = source.parse()?;
        let require = |holds, key, problem| source.require(holds, key, problem);
        let bad_pattern =
            |key: &'static str| move |problem: String| source.invalid(key, format!("is wrong: {problem}"));

        // Serde fills in every key that is left out, so this one is asked for here.
        let editable_files =
            file.editable_files.as_ref().ok_or_else(|| source.invalid("editable_files", "is required"))?;
        require(!editable_files.is_empty(), "editable_files", "must list at least one file")?;
        let allowlist =
            Allowlist::new(editable_files, file.policy_dir_glob.as_deref()).map_err(bad_pattern("editable_files"))?;
        let play = Play::of("play", file.play.clone(), file.play_stream.clone(), source)?;
        let cheap_play = Play::cheap_form(play.as_ref(), file.cheap_play.clone(), source)?;
        let command = play.as_ref().map(Play::command);
        let timeout = file.timeout.map_or(Duration::from_secs(60), |span| span.0);
        let scoring = Scoring {
            referee: Play::of("referee", file.referee.clone(), file.referee_stream.clone(), source)?,
            input_generator: file.input_generator.clone(),
            range: file.score_range,
            scale: file.score_scale,
            pattern: file.score_pattern.clone(),
            limits: file.limits.clone(),
            timeout,
        };
        scoring.check(play.as_ref(), source)?;
        let (live, bot_model) = (LiveConfig::of(&file, source)?, bot_model(&file, settings, source)?);
        let seating = Seating::of(&file, play.as_ref(), &scoring, source)?;
        check_inputs(&file, play.as_ref(), source)?;
        let inputs = file.inputs.as_ref().map(|pattern| PathPatterns::new(std::slice::from_ref(pattern))).transpose();
        let mut metrics = file.metrics.clone();
        metrics.extend(scoring.limits.keys().cloned());
        metrics.extend(ModelUse::METRICS.map(str::to_owned).into_iter().filter(|_| file.bot_model));
        metrics.sort();
        metrics.dedup();
        require(metrics.len() <= 50, "metrics", "may name up to 50 numbers, with `limits`")?;
        let problem = "must be above zero: 1.2 allows a fifth more time";
        require(file.max_slowdown.is_none_or(|most| most > 0.0), "max_slowdown", problem)?;
        let (candidates, generations) = (file.candidates.unwrap_or(1), file.generations.unwrap_or(1));
        let needing_play = [
            ("referee", scoring.referee.is_some()),
            ("max_slowdown", file.max_slowdown.is_some()),
            ("candidates", candidates > 1),
            ("generations", generations > 1),
            ("tune_every", file.tune_every.is_some()),
            ("autoplay", file.autoplay),
        ];
        for (key, is_set) in needing_play {
            require(!is_set || play.is_some(), key, "needs `play` or `play_stream`")?;
        }
        require((1..=64).contains(&candidates), "candidates", "must be from 1 to 64")?;
        let problem = "must be from 2 to 1,000; to tune in every cycle, set `mode = \"tune\"`";
        require(file.tune_every.is_none_or(|every| (2..=1000).contains(&every)), "tune_every", problem)?;
        let uses = |placeholder: &str| {
            command.into_iter().chain(file.live.as_deref()).any(|command| command.contains(placeholder))
        };
        let has_network = file.sandbox.network || !file.sandbox.enabled;
        require(has_network || !uses("{port}"), "sandbox.network", "must be true for a game that uses {port}")?;

        let gate = file.gate.unwrap_or(if play.is_some() { Gate::Trial } else { Gate::Experiment });
        require(gate != Gate::Trial || play.is_some(), "gate", "= \"trial\" needs `play` or `play_stream`")?;
        file.experiment.check(source)?;
        let has_tools = settings.proposers().all(|model| model.provider != Provider::Command);
        let mode = file.mode.unwrap_or(match settings.model {
            _ if file.agent.names_a_program() => Mode::Agent,
            None if settings.agent.names_a_program() => Mode::Agent,
            None => Mode::Tune,
            Some(_) if has_tools => Mode::ToolUse,
            Some(_) => Mode::Json,
        });
        let problem = "cannot be \"tool_use\" with the `command` provider, which has no tools; use \"json\"";
        require(has_tools || mode != Mode::ToolUse, "mode", problem)?;
        let problem = "cannot be \"manual\"; hand in your own change with `policy-manager try`";
        require(mode != Mode::Manual, "mode", problem)?;
        file.agent.check(settings, source)?;
        let agent = (mode == Mode::Agent).then(|| file.agent.clone().complete(settings, source)).transpose()?;
        for (key, count) in [("candidates", candidates), ("generations", generations)] {
            let problem = "cannot be set in `agent` mode, which holds no races; take it out";
            require(agent.is_none() || count == 1, key, problem)?;
        }
        let agent_keys = agent.as_ref().map(AgentConfig::login_variables).unwrap_or_default();
        let problem = "would hand the agent's key to every game; to let the bot call a model, set `bot_model = true`";
        require(file.sandbox.env.iter().all(|name| !agent_keys.contains(&name.as_str())), "sandbox.env", problem)?;

        let alpha = file.trial.alpha.unwrap_or(0.05);
        let max_pairs = file.trial.max_pairs.unwrap_or(400.max(file.trial.min_pairs.unwrap_or(0)));
        let min_pairs = file.trial.min_pairs.unwrap_or(40.min(max_pairs));
        require(alpha > 0.0 && alpha < 0.5, "trial.alpha", "must lie between 0 and 0.5")?;
        require((2..=1_000_000).contains(&max_pairs), "trial.max_pairs", "must be from 2 to 1,000,000")?;
        require((1..=max_pairs).contains(&min_pairs), "trial.min_pairs", "must be from 1 to `max_pairs`")?;
        let is_bounded = |[low, high]: [f64; 2]| (high - low).is_finite() && scoring.allows(low);
        let problem = "needs a finite `score_range` (above zero, on a log scale), which bounds the largest loss";
        require(!file.trial.exact || scoring.range.is_some_and(is_bounded), "trial.exact", problem)?;
        if let Some(problem) = file.trial.no_worse.and_then(|margin| objection_to_margin(margin, &scoring)) {
            return Err(source.invalid("trial.no_worse", problem));
        }
        // One trial should not take all of a day's games.
        let within_budget = settings
            .budget
            .games_per_day
            .map(|games| games as usize / 8 / seating.games_per_seed(file.opponents.len()));
        let extra_pairs = if file.trial.max_pairs.is_some() || file.bot_model {
            0
        } else {
            within_budget.unwrap_or(usize::MAX).min(MOST_EXTRA_PAIRS)
        };
        let analysis_games = file.analysis_games.unwrap_or((min_pairs / 8).clamp(1, 5));
        let counts = [
            ("generations", generations),
            ("analysis_games", analysis_games),
            ("race.games_per_candidate", file.race.games_per_candidate),
            ("tune.generations", file.tune.generations),
            ("tune.games_per_candidate", file.tune.games_per_candidate.unwrap_or(1)),
        ];
        for (key, count) in counts {
            require((1..=100_000).contains(&count), key, "must be from 1 to 100,000")?;
        }
        let cache = file.cache.iter().map(|path| inside_repository(path)).collect::<Option<Vec<_>>>();
        let cache = cache
            .ok_or_else(|| source.invalid("cache", "must list paths inside the repository, written from its root"))?;
        check_sandbox(&file.sandbox, settings, source)?;

        let evolve_every = match file.evolve_every.clone() {
            None => Some(Pace::Games(1)),
            Some(toml::Value::Integer(games)) => u32::try_from(games).ok().filter(|&games| games > 0).map(Pace::Games),
            Some(time) => Span::deserialize(time).ok().map(|span| Pace::Time(span.0)),
        };
        let evolve_every = evolve_every
            .ok_or_else(|| source.invalid("evolve_every", "must be a number of games, or a time such as \"2h\""))?;

        let toolbox = ToolboxConfig::of(&file, play.is_some(), source)?;
        let reads_games = agent.is_some() || (mode.has_tools() && toolbox.tools.contains(&Tool::ShowGame));
        let wants_analysis = settings.names_analysis_model
            || file.analyse == Some(Analyse::EveryGame)
            || file.analysis_prompt_template.is_some()
            || file.steps_increase > 0;
        Ok(Self {
            name: name.to_owned(),
            allowlist,
            context_files: PathPatterns::new(&file.context_files).map_err(bad_pattern("context_files"))?,
            readable_files: PathPatterns::new(&file.readable_files).map_err(bad_pattern("readable_files"))?,
            mode,
            agent,
            toolbox,
            has_analysis: wants_analysis || !reads_games,
            system_prompt_template: file.system_prompt_template,
            analysis_prompt_template: file.analysis_prompt_template,
            setup: file.setup,
            build: file.build,
            cache,
            checks: file.checks,
            steps: file.steps.or((uses("{steps}") || file.steps_increase > 0).then_some(100)),
            steps_increase: file.steps_increase,
            autoplay: file.autoplay,
            evolve_every,
            graduate: file.graduate.unwrap_or(Graduate::Review),
            carry_over: file.carry_over.unwrap_or(true),
            analyse: file.analyse.unwrap_or(if play.is_some() { Analyse::EveryGame } else { Analyse::AsNeeded }),
            play,
            cheap_play,
            live,
            bot_model,
            lower_is_better: file.goal == Some(Goal::Min),
            scoring,
            inputs: inputs.map_err(bad_pattern("inputs"))?,
            metrics,
            // As a ratio, a value below one would demand a speed-up, so it can only mean the share that is added.
            max_slowdown: file.max_slowdown.map(|most| if most < 1.0 { 1.0 + most } else { most }),
            seating,
            opponents: file.opponents,
            check_timeout: file.check_timeout.map_or((timeout * 5).max(Duration::from_secs(10)), |span| span.0),
            build_timeout: file.build_timeout.map_or(Duration::from_secs(1800), |span| span.0),
            gate,
            merge: file.merge,

            max_deleted_lines: file.max_deleted_lines.unwrap_or(if gate == Gate::Trial { usize::MAX } else { 30 }),
            alpha,
            min_pairs,
            max_pairs,
            extra_pairs,
            is_exact: file.trial.exact,
            no_worse: file.trial.no_worse,
            experiment: file.experiment,
            wiki_dir: settings.wiki_dir.clone(),
            tune: file.tune,
            tune_every: file.tune_every,
            candidates,
            generations,
            race: file.race,
            analysis_games,
            prompt: file.prompt,
            sandbox: file.sandbox,
        })
    }

    /// Every command that the game runs.
    pub fn commands(&self) -> impl Iterator<Item = &str> {
        let steps = self.setup.iter().chain(&self.build).chain(&self.checks).chain(&self.scoring.input_generator);
        steps
            .chain(&self.live.command)
            .map(String::as_str)
            .chain(self.play.iter().chain(&self.cheap_play).chain(&self.scoring.referee).map(Play::command))
    }

    pub fn play_command(&self, is_cheap: bool) -> Result<&Play> {
        let play = self.cheap_play.as_ref().filter(|_| is_cheap).or(self.play.as_ref());
        play.ok_or_else(|| usage(format!("set `play` or `play_stream` in games/{}/game.toml first", self.name)))
    }

    /// A hash of every key that a score depends on, at the difficulty `steps`.
    pub fn scoring_hash(&self, steps: Option<u64>) -> String {
        let files = (self.allowlist.patterns().written(), self.inputs.as_ref().map(PathPatterns::written));
        let commands = (&self.setup, &self.build, &self.play, &self.sandbox, steps);
        let opponents = (&self.opponents, self.seating.players, self.seating.even_score);
        let mut keys = serde_json::json!([files, commands, opponents, self.scoring, self.lower_is_better]);
        if let Some(model) = &self.bot_model {
            keys = serde_json::json!([keys, model.name]);
        }
        crate::text::fingerprint(keys.to_string().as_bytes())
    }

    /// A score or a gain, signed so that higher is better.
    pub fn merit(&self, score: f64) -> f64 {
        if self.lower_is_better { -score } else { score }
    }

    pub fn transform(&self) -> ScoreTransform {
        ScoreTransform { scale: self.scoring.scale, lower_is_better: self.lower_is_better }
    }

    pub fn games_per_seed(&self) -> usize {
        self.seating.games_per_seed(self.opponents.len())
    }

    /// Whether versions of the bot are among its opponents, so that a score is only relative to them.
    pub fn plays_itself(&self) -> bool {
        self.opponents.iter().any(|name| name == PARENT || name == CHAMPIONS)
    }

    /// Whether its games use more than this machine's time.
    pub fn reaches_out(&self) -> bool {
        self.sandbox.network || !self.sandbox.hosts.is_empty() || self.bot_model.is_some()
    }

    /// Whether trials can judge its weeks.
    pub fn is_measurable(&self) -> bool {
        self.play.is_some() && matches!(self.gate, Gate::Trial | Gate::None)
    }

    pub fn offers(&self, tool: Tool) -> bool {
        self.mode.has_tools() && self.toolbox.tools.contains(&tool)
    }

    /// Whether an edit may add files that match `editable_files`.
    pub fn allows_new_files(&self) -> bool {
        self.agent.is_some() || self.offers(Tool::Create)
    }

    pub fn races(&self) -> bool {
        self.candidates > 1 || self.generations > 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(keys: &str) -> Result<GameConfig> {
        let source = Source::new("game.toml", format!("editable_files = ['a.py']\nplay = 'x'\n{keys}"));
        GameConfig::parse("g", &source, &Settings::defaults()?)
    }

    #[test]
    fn defaults_give_way_to_what_is_set() {
        let game = parse("timeout = 1.5\n[trial]\nmax_pairs = 12").unwrap();
        assert_eq!(
            (game.mode, game.gate, game.min_pairs, game.scoring.timeout.as_millis()),
            (Mode::Tune, Gate::Trial, 12, 1500)
        );
    }

    #[test]
    fn editable_files_is_the_one_required_key() {
        let source = Source::new("game.toml", "play = 'x'".to_owned());
        let error = GameConfig::parse("g", &source, &Settings::defaults().unwrap()).unwrap_err();
        assert_eq!(error.to_string(), "game.toml: `editable_files` is required");
    }

    #[test]
    fn mistakes_are_named_with_their_line() {
        for (keys, expected) in [
            ("gate = 'Probation'", "line 3: probation is gone. Delete"),
            ("[probation]\ngames = 3", "line 3: probation is gone. Delete"),
            ("check = []", "line 3: unknown key `check`; the nearest is `checks`"),
            ("[model]", "line 3: `model` belongs in policy-manager.toml"),
            ("[tune]\ntimeout = 1", "above the first [table]"),
            ("play_stream = 'y'", "line 3: `play_stream` cannot be set together"),
            ("cache = ['../x']", "line 3: `cache` must list paths inside"),
            ("[trial]\nalpha = nan", "line 4: `trial.alpha`"),
            ("[trial]\nmin_pairs = 9\nmax_pairs = 5", "line 4: `trial.min_pairs`"),
            ("score_pattern = 'Score = \\d+'", "line 3: `score_pattern` needs one group"),
            ("score_pattern = '(\\d+'", "is not a regular expression: unclosed group"),
            ("inputs = 'in/*.txt'", "line 3: `inputs` needs {input} in `play`"),
            ("input_generator = './gen'", "line 3: `input_generator` needs {seed}"),
            ("input_generator = './gen {seed}'", "line 3: `input_generator` needs {input} in `play`"),
            ("input_generator = './gen {seed}'\ninputs = 'in/*'", "cannot be set together with `inputs`"),
            ("markdown_is_code = true", "line 3: markdown_is_code is gone. Delete"),
            ("players = 4", "line 3: `players` needs `opponents`"),
            ("max_slowdown = 0", "line 3: `max_slowdown` must be above zero"),
            ("[trial]\nexact = true", "line 4: `trial.exact` needs a finite `score_range`"),
            ("[trial]\nno_worse = -1", "line 4: `trial.no_worse` must be above zero"),
            ("[trial]\nzero_sum = true", "above the first [table]"),
            ("[experiment]\nshare = 50", "line 4: `experiment.share` must be from 0 to 1"),
            ("[experiment]\nat_once = 0", "line 4: `experiment.at_once` must be from 1"),
            ("[experiment]\nanalyse = 'as_needed'", "above the first [table]"),
            ("wiki_dir = 'notes'", "`wiki_dir` belongs in policy-manager.toml"),
            ("tools = ['view']", "line 3: `tools` must list `str_replace`"),
            ("tools = ['str_replace', 'check']", "line 3: `tools` lists `check`, which needs `build` or `checks`"),
            ("tools = ['str_replace', 'serch']", "`search`"),
            ("[trial]\nmax_rounds = 5", "above the first [table]"),
            ("max_rounds = -1", "expected a whole number"),
            ("max_rounds = 0", "line 3: `max_rounds` must be from 1"),
            ("hosts = ['a:1']", "line 3: unknown key `hosts` here; it belongs under [sandbox]"),
            ("sandbox.hosts = 'a:1'", "expected a list in square brackets"),
            ("sandbox.hosts = ['bob:pw@a:1']", "lists `...@a:1`"),
            ("[bot_model]\nname = 'a'", "line 3: [bot_model] belongs in policy-manager.toml"),
            ("live_games = 2", "line 3: `live_games` needs `live`"),
            ("live = 'x'\nlive_games = 0", "line 4: `live_games` must be from 1"),
            ("bot_model = true", "line 3: `bot_model` needs a [model] or a [bot_model]"),
            (
                "[sandbox]\nhosts = ['wss://a.example/x']",
                "line 4: `sandbox.hosts` lists `wss://a.example/x`; write each",
            ),
            ("[sandbox]\nhosts = ['a.example']", "and its port"),
            ("[sandbox]\nhosts = ['a.example:1']\nnetwork = true", "would limit nothing"),
            ("[sandbox]\nenv = ['A=1']", "line 4: `sandbox.env` must list names"),
        ] {
            let error = parse(keys).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
