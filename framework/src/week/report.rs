//! What one week did for one game.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use git2::Oid;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::promote::{LESSON_GAMES, patterns_due};
use super::{report_page, reset_drops};
use crate::arena::ScoreSummary;
use crate::config::GameConfig;
use crate::domain::{AttemptId, Fault, Kind, Outcome, ReasonCode, Record, usage};
use crate::lessons::{Bar, Lessons, Page, Pattern};
use crate::line::{base_tip, dropped_edits, tip_of, week_tip};
use crate::project::Project;
use crate::store::{GameCount, Reporter, Store, Week, write_atomically};
use crate::strength::{self, Strength, uncounted_base};

#[derive(Serialize, Deserialize)]
pub struct Report {
    pub game: String,
    pub branch: String,
    pub started_at: Timestamp,
    pub made_at: Timestamp,
    pub start_commit: String,
    pub end_commit: String,
    /// The end against the start. None with a `note` on why not.
    pub strength: Option<Strength>,
    /// A sentence on each thing that `strength` leaves out.
    #[serde(default)]
    pub uncounted: Vec<String>,
    /// The two sides of `strength`. A report that an earlier release saved has only these.
    pub start: Option<ScoreSummary>,
    pub end: Option<ScoreSummary>,
    pub note: Option<String>,
    /// How `start` and `end` were got.
    pub method: Option<String>,
    #[serde(default)]
    pub reset_drops: Vec<String>,
    pub games: GameCount,
    pub attempts: usize,
    /// Oldest first, those reverted since included.
    pub landed: Vec<Record>,
    /// The edits that experiments dropped.
    #[serde(default)]
    pub dropped: Vec<Record>,
    pub rejections: BTreeMap<String, usize>,
    pub files: BTreeMap<String, Vec<String>>,
    pub recurring_mistakes: Vec<Pattern>,
    pub patterns_due: Vec<Pattern>,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// None where any tokens had no known price.
    pub cost_usd: Option<f64>,
}

impl Report {
    /// How many edits landed and were not reverted.
    pub fn count_kept(&self) -> usize {
        self.landed.iter().filter(|record| record.outcome == Some(Outcome::Merged)).count()
    }
}

/// The report of the latest week. `base` replaces the commit that it started from.
pub fn report(project: &Project, game: &GameConfig, base: Option<Oid>) -> Result<Report> {
    let none = || usage(format!("{} has had no week yet; `policy-manager fork` or `evolve` starts one", game.name));
    let week = project.store.latest_week(&game.name)?.ok_or_else(none)?;
    report_on(project, game, &week, Occasion::Asked { base }, &project.store.announce(&game.name, "making a report"))
}

#[derive(Clone, Copy)]
pub(super) enum Occasion {
    /// It can be asked for again, so an outage only leaves a note in it.
    Asked { base: Option<Oid> },
    /// This is the week's last report, so it waits for an outage to pass.
    WeekEnd,
}

pub(super) fn report_on(
    project: &Project,
    game: &GameConfig,
    week: &Week,
    occasion: Occasion,
    reporter: &Reporter,
) -> Result<Report> {
    let base = if let Occasion::Asked { base } = occasion { base } else { None };
    let start = base.or(project.repo.resolve(&week.start_commit).ok()).map_or_else(|| base_tip(project), Ok)?;
    let (end, lost) = tip_and_dropped(project, game, week)?;
    let during = (week.started_at, week.closed_at.unwrap_or(i64::MAX));
    let is_last = matches!(occasion, Occasion::WeekEnd);
    let mut records = project.store.records_for(&week.branch)?;
    // An edit that is still in play counts in the week that decides it.
    records.retain(|record| !(is_last && record.is_open()));
    let spent: Vec<&Record> = records.iter().filter(|record| record.input_tokens + record.output_tokens > 0).collect();
    let (input_tokens, output_tokens) =
        spent.iter().fold((0, 0), |sum, record| (sum.0 + record.input_tokens, sum.1 + record.output_tokens));
    let cost_usd = spent.iter().map(|record| record.cost_usd).sum::<Option<f64>>().filter(|_| !spent.is_empty());
    records.retain(|record| record.kind == Kind::Edit && !record.dry_run && !record.is_idle());

    let (mut rejections, mut files) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
    for reason in records.iter().filter_map(rejection_reason) {
        *rejections.entry(reason.to_owned()).or_default() += 1;
    }
    for change in project.repo.changes(start, end)? {
        files.entry(file_kind(&change.path).to_owned()).or_default().push(change.path);
    }
    let analysed = project.store.analysed_games(&game.name, Some(during), LESSON_GAMES)?;
    // The author may have changed the game since, so that only a later state of base can still play it.
    let later = project.repo.common_ancestor(base_tip(project)?, end)?.filter(|_| base.is_none());
    let earlier: Vec<Oid> = [start].into_iter().chain(later).collect();
    let (strength, note) = match strength::between(project, game, &earlier, end, reporter) {
        Ok(Some(strength)) => (Some(strength), None),
        Ok(None) => (None, Some("no scored game was played with all edits switched off".to_owned())),
        Err(error) if is_last && matches!(Fault::of(&error), None | Some(Fault::Transient(_))) => {
            return Err(error.context(format!(
                "{} stays open until its report can be measured, so run `reset` again later",
                week.branch
            )));
        }
        // The rest of the report is worth having, and the week must be able to end.
        Err(error) => (None, Some(project.redactor.text(&format!("{error:#}")))),
    };
    let has_landed = |record: &Record| {
        matches!(record.outcome, Some(Outcome::Merged | Outcome::Reverted))
            && record.reason_code != Some(ReasonCode::BranchLost)
            && !lost.contains(&record.id)
    };
    Ok(Report {
        game: game.name.clone(),
        branch: week.branch.clone(),
        started_at: week.started(),
        made_at: project.now(),
        start_commit: strength.as_ref().map_or(start, |strength| strength.from).to_string(),
        end_commit: end.to_string(),
        start: strength.as_ref().map(|strength| strength.before.clone()),
        end: strength.as_ref().map(|strength| strength.after.clone()),
        method: strength.as_ref().map(|strength| strength.method.clone()),
        strength,
        note,
        uncounted: uncounted_base(project, game, end)?.into_iter().collect(),
        reset_drops: reset_drops(project, game, week)?,
        games: project.store.games_during(&game.name, during)?,
        attempts: records.len(),
        dropped: records.iter().filter(|record| record.reason_code == Some(ReasonCode::Dropped)).cloned().collect(),
        landed: records.into_iter().filter(has_landed).collect(),
        rejections,
        files,
        recurring_mistakes: Lessons::of(&analysed).mistakes(Bar::default(), &Page::of("")),
        patterns_due: patterns_due(project, game)?,
        input_tokens,
        output_tokens,
        cost_usd,
    })
}

/// Saves both forms, and returns the paths of the Markdown and the JSON.
pub fn save_report(store: &Store, report: &Report) -> Result<[PathBuf; 2]> {
    let name = report_name(&report.branch);
    let paths = ["md", "json"].map(|ending| store.game_dir("reports").join(format!("{name}.{ending}")));
    write_atomically(&paths[0], report_page(report).as_bytes())?;
    write_atomically(&paths[1], &serde_json::to_vec_pretty(report)?)?;
    Ok(paths)
}

/// None if there is no report of that name.
pub fn saved_report(store: &Store, name: &str) -> Result<Option<Report>> {
    let file = store.game_dir("reports").join(format!("{name}.json"));
    let is_saved = !name.contains('/') && file.is_file();
    is_saved.then(|| Ok(serde_json::from_slice(&std::fs::read(file)?)?)).transpose()
}

/// The week's tip, and the ids of the merged edits that it no longer holds.
fn tip_and_dropped(project: &Project, game: &GameConfig, week: &Week) -> Result<(Oid, Vec<AttemptId>)> {
    let mut tip = tip_of(project, week)?;
    if dropped_edits(project, game, &week.branch, tip)?.is_empty() {
        return Ok((tip, Vec::new()));
    }
    // The local branch may only lag behind the forge's.
    tip = week_tip(project, &week.branch)?.unwrap_or(tip);
    Ok((tip, dropped_edits(project, game, &week.branch, tip)?.into_iter().map(|edit| edit.plan.id).collect()))
}

pub fn report_name(branch: &str) -> String {
    branch.trim_start_matches("policy/").replace('/', "-")
}

fn rejection_reason(record: &Record) -> Option<&'static str> {
    Some(match (record.outcome?, record.reason_code) {
        (Outcome::Failed, _) => "a fault outside the candidate",
        (Outcome::NoChange, _) => "nothing proposed",
        (_, Some(ReasonCode::TurnedDown)) => "turned down in review",
        (_, Some(ReasonCode::WeekEnded)) => "still waiting when the week ended",
        (_, Some(ReasonCode::AlreadyTried)) => "already tried",
        (_, Some(code)) if code.is_lost_trial() => record.trial.as_ref()?.verdict.name(),
        (_, Some(ReasonCode::Dropped)) => "dropped after an experiment",
        (_, Some(ReasonCode::UnusableReply)) => "no usable edit",
        (_, Some(ReasonCode::CheckFailed)) => "failed a check or the build",
        (_, Some(ReasonCode::SetAside)) => "set aside, as it conflicts with base",
        (Outcome::Rejected, _) => "could not be merged",
        _ => return None,
    })
}

fn file_kind(path: &str) -> &'static str {
    match path.rsplit('.').next().unwrap_or_default().to_lowercase().as_str() {
        "md" | "txt" => "notes",
        "toml" | "json" | "yaml" | "yml" | "ini" | "cfg" => "settings",
        _ => "code",
    }
}
