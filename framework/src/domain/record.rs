//! The evolution record. Its field names are read by users' scripts, and stored: add to them, rename none.

use git2::Oid;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Attempt, AttemptId, Evidence, ExperimentReport, Explanation, GameId, Mode, Reason, ReasonCode, SearchReport,
    TrialReport, as_hex,
};
use crate::stats::Verdict;
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr, strum::EnumIter)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Merged,
    AwaitingReview,
    Rejected,
    NoChange,
    Reverted,
    /// Our fault or a service's, not the candidate's.
    Failed,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// What an attempt sets out to land.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    #[default]
    Edit,
    Revert,
    /// All of the line's changes that base lacks, into base.
    Graduation,
    /// Patterns, into base's wiki.
    Promotion,
}

impl Kind {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn is_for_base(self) -> bool {
        matches!(self, Self::Graduation | Self::Promotion)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Record {
    pub id: AttemptId,
    pub kind: Kind,
    pub game: String,
    pub game_id: GameId,
    pub game_ids: Vec<GameId>,
    pub mode: Mode,
    /// None while in progress.
    pub outcome: Option<Outcome>,
    pub reason: String,
    /// A stable name for the reason. None only in what the first release wrote outside the database, such as a saved report.
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub reason_code: Option<ReasonCode>,
    pub summary: String,
    pub files_changed: Vec<String>,
    /// The candidate, and once merged, the commit on the week's branch.
    #[serde(with = "as_hex::optional")]
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub commit: Option<Oid>,
    #[serde(with = "as_hex::optional")]
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub parent: Option<Oid>,
    /// The candidate's own branch, once it is published.
    pub branch: Option<String>,
    /// The branch that it is meant for. For a graduation or a promotion, that is base.
    pub week_branch: String,
    pub pr_url: Option<String>,
    pub model: Option<String>,
    pub rounds: u32,
    /// The games that a model had played before it submitted.
    #[serde(default)]
    pub practice_games: usize,
    /// The commit of each version that ran in practice, whether or not it was submitted. A race's variants are the commits
    /// beneath one.
    #[serde(default)]
    pub practised: Vec<String>,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// None where no price is known.
    pub cost_usd: Option<f64>,
    #[cfg_attr(test, schemars(with = "String", extend("format" = "date-time")))]
    pub started_at: Timestamp,
    /// None unless it has landed, and in what earlier releases stored.
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub landed_at: Option<Timestamp>,
    pub elapsed_s: f64,
    pub trial: Option<TrialReport>,
    /// The score of the game that prompted the attempt.
    pub game_score: Option<f64>,
    pub biggest_mistake: String,
    /// How much the changed files grew, so that bloat is visible.
    pub bytes_added: i64,
    /// Only Markdown changed, and the bot played identically.
    pub notes_only: bool,
    /// The attempt that this one undoes.
    pub reverts: Option<AttemptId>,
    pub dry_run: bool,
    pub warnings: Vec<String>,
    /// How the candidate was found, where it was one of many.
    pub search: Option<SearchReport>,
    /// The earlier attempts whose changes it tries together.
    #[serde(default)]
    pub combines: Vec<AttemptId>,
    pub experiment: Option<ExperimentReport>,
}

impl Attempt {
    pub fn record(&self) -> Record {
        let Self { plan, notes, stage, publication, .. } = self;
        let (Explanation { code, words }, candidate) = (self.explanation(), stage.candidate());
        let replies = || notes.spending.values();
        let mut record = Record {
            id: plan.id.clone(),
            kind: plan.kind,
            game: plan.game.clone(),
            game_id: plan.game_id.clone(),
            game_ids: plan.game_ids.clone(),
            mode: notes.mode,
            outcome: code.outcome(),
            reason: words,
            reason_code: Some(code),
            summary: notes.summary.clone(),
            files_changed: candidate.map(|candidate| candidate.files.clone()).unwrap_or_default(),
            commit: candidate.map(|candidate| candidate.commit),
            parent: stage.parent(),
            branch: publication.as_ref().map(|publication| publication.branch.clone()),
            week_branch: plan.target.clone(),
            pr_url: publication.as_ref().and_then(|publication| publication.url.clone()),
            model: notes.model.clone(),
            rounds: notes.spending.keys().filter(|reply| !reply.starts_with("analysis")).count() as u32,
            practice_games: notes.practice_games.values().sum(),
            practised: notes.practised.clone(),
            input_tokens: replies().map(|spent| spent.input_tokens).sum(),
            output_tokens: replies().map(|spent| spent.output_tokens).sum(),
            cost_usd: replies().map(|spent| spent.usd).sum::<Option<f64>>().filter(|_| replies().len() > 0),
            started_at: plan.started_at,
            landed_at: publication.as_ref().and_then(|publication| publication.pull.landed_at),
            elapsed_s: notes.elapsed_s,
            trial: None,
            game_score: notes.game_score,
            biggest_mistake: notes.biggest_mistake.clone(),
            bytes_added: candidate.map_or(0, |candidate| candidate.bytes_added),
            notes_only: false,
            reverts: plan.reverts.clone(),
            dry_run: plan.dry_run,
            warnings: notes.warnings.clone(),
            search: notes.search.clone(),
            combines: notes.combines.clone(),
            experiment: notes.experiment.clone(),
        };
        stage.evidence().into_iter().for_each(|evidence| record.add_evidence(evidence));
        record
    }
}

impl Record {
    pub fn add_evidence(&mut self, evidence: &Evidence) {
        if let Evidence::Trial { report, notes_only, .. } = evidence {
            (self.trial, self.notes_only) = (Some((**report).clone()), *notes_only);
        }
    }

    /// Why a candidate that has passed its gate may land.
    pub fn grounds(&self) -> Reason {
        match &self.experiment {
            Some(report) if report.kept => return Reason::Kept(report.describe()),
            Some(_) => return Reason::Unmeasured("the checks passed, and live games have not shown it to be better"),
            None => {}
        }
        match (self.kind, &self.trial) {
            (Kind::Revert, _) => Reason::Revert(self.summary.clone()),
            (Kind::Promotion, _) => Reason::Unmeasured("only the wiki changes"),
            (Kind::Graduation, None) => {
                Reason::Unmeasured("each of its changes passed its gate; there was no trial against base")
            }
            (_, Some(trial)) if self.notes_only => Reason::NotesOnly { pairs: trial.pairs },
            (_, Some(trial)) if trial.verdict == Verdict::NoWorse => Reason::NoWorse(trial.describe()),
            (_, Some(trial)) if trial.verdict == Verdict::Better => Reason::Better(trial.describe()),
            (_, Some(trial)) => Reason::NotShownWorse(trial.describe()),
            _ => Reason::Unmeasured("not measured (`gate = \"none\"`): the checks passed"),
        }
    }

    /// Its own, and then its trial's.
    pub fn all_warnings(&self) -> impl Iterator<Item = &String> {
        self.warnings.iter().chain(self.trial.iter().flat_map(|trial| &trial.warnings))
    }

    /// Whether it was found wanting, as opposed to never having had its chance.
    pub fn was_judged(&self) -> bool {
        self.reason_code.is_some_and(ReasonCode::is_judgement)
    }

    /// Whether its trial ended with the edit ahead, but not by enough to be sure.
    pub fn is_undecided(&self) -> bool {
        let is_ahead = self.trial.as_ref().is_some_and(|trial| trial.gain > 0.0 && trial.cause.is_none());
        is_ahead && self.reason_code == Some(ReasonCode::Inconclusive)
    }

    /// The mode, the model and the size of the search, in words.
    pub fn method(&self) -> String {
        let mut words = self.mode.name().to_owned();
        if let Some(model) = &self.model {
            words += &format!(" with {model}, {}", text::count(self.rounds as usize, "round"));
        }
        if self.practice_games > 0 {
            words += &format!(", {}", text::count(self.practice_games, "practice game"));
        }
        if let Some(SearchReport { candidates, games, .. }) = self.search {
            words +=
                &format!("; chosen from {} over {}", text::count(candidates, "candidate"), text::count(games, "game"));
        }
        words
    }

    /// The method and what it used, in words.
    pub fn spending(&self) -> String {
        let cost = self.cost_usd.map_or_else(|| "price unknown".to_owned(), |usd| format!("${usd:.4}"));
        match self.input_tokens + self.output_tokens {
            0 => self.method(),
            _ => format!("{}; {} tokens in, {} out; {cost}", self.method(), self.input_tokens, self.output_tokens),
        }
    }

    /// The command that plays this attempt's trial again, on the same seeds.
    pub fn compare_command(&self) -> Option<String> {
        let (trial, parent, commit) = (self.trial.as_ref()?, self.parent?.to_string(), self.commit?.to_string());
        let margin = trial.no_worse.map(|margin| format!(" --no-worse {margin}")).unwrap_or_default();
        let limits: Vec<String> = trial.extended_to.iter().map(usize::to_string).collect();
        let limits = if limits.is_empty() { String::new() } else { format!(" --extend-to {}", limits.join(",")) };
        Some(format!(
            "policy-manager compare --game {} --seed {}{margin}{limits} {parent:.12} {commit:.12}",
            self.game, trial.seed
        ))
    }

    pub fn describe_held_back(&self) -> String {
        let (id, reason) = (&self.id, text::head(&self.reason, 600));
        format!(
            "graduation {id} is held back: {reason}. The bot keeps its changes; `revert` undoes one, and `reset --fresh` all"
        )
    }

    /// When it landed, or failing that, when it started.
    pub fn date(&self) -> Timestamp {
        self.landed_at.unwrap_or(self.started_at)
    }

    pub fn claims_a_gain(&self) -> bool {
        self.trial.as_ref().is_some_and(|trial| trial.verdict == Verdict::Better)
            || self.experiment.as_ref().is_some_and(|report| report.kept)
    }

    /// It belongs to an experiment, and may not land until live games have kept it.
    pub fn needs_games(&self) -> bool {
        self.experiment.as_ref().is_some_and(|report| !report.kept)
    }

    /// It waits only for live games, and holds nothing else up.
    pub fn is_in_play(&self) -> bool {
        self.reason_code == Some(ReasonCode::InPlay)
    }

    /// It has not ended, and waits for neither a review nor games.
    pub fn is_held_up(&self) -> bool {
        self.outcome.is_none() && !self.is_in_play()
    }

    pub fn is_idle(&self) -> bool {
        self.reason_code.is_some_and(|code| ReasonCode::IDLE.contains(&code))
    }

    /// In progress, or awaiting review.
    pub fn is_open(&self) -> bool {
        matches!(self.outcome, None | Some(Outcome::AwaitingReview))
    }

    pub fn outcome_name(&self) -> &'static str {
        self.outcome.map_or("in_progress", Outcome::name)
    }
}
