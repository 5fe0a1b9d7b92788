//! What one week did for one game.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use git2::Oid;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::promote::LESSON_GAMES;
use super::report_page;
use crate::arena::Strength;
use crate::config::GameConfig;
use crate::domain::{Kind, Outcome, Record, usage};
use crate::evolution::{Project, fresh_seed};
use crate::lessons::{Bar, Lessons, Page, Pattern};
use crate::store::{GameCount, Week, write_atomically};

const HELD_OUT_GAMES: usize = 200;

#[derive(Serialize, Deserialize)]
pub struct Report {
    pub game: String,
    pub branch: String,
    pub started_at: Timestamp,
    pub made_at: Timestamp,
    pub start_commit: String,
    pub end_commit: String,
    /// On the same held-out seeds. None for a live game, or with a `note` on why not.
    pub start: Option<Strength>,
    pub end: Option<Strength>,
    pub note: Option<String>,
    pub games: GameCount,
    pub attempts: usize,
    /// Oldest first, those reverted since included.
    pub landed: Vec<Record>,
    pub rejections: BTreeMap<String, usize>,
    pub files: BTreeMap<String, Vec<String>>,
    pub recurring_mistakes: Vec<Pattern>,
    pub patterns_due: Vec<Pattern>,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// None where any tokens had no known price.
    pub cost_usd: Option<f64>,
}

impl Project {
    /// The report of the latest week. `base` replaces the commit that it started from.
    pub fn report(&self, game: &GameConfig, base: Option<Oid>) -> Result<Report> {
        let none = || usage(format!("{} has had no week yet; `policy-manager fork` or `evolve` starts one", game.name));
        self.report_on(game, &self.store.latest_week(&game.name)?.ok_or_else(none)?, base)
    }

    pub(super) fn report_on(&self, game: &GameConfig, week: &Week, base: Option<Oid>) -> Result<Report> {
        let start = base.or(self.repo.resolve(&week.start_commit).ok()).map_or_else(|| self.base_tip(), Ok)?;
        let end = self.repo.tip(&week.branch)?.unwrap_or(start);

        let during = (week.started_at, week.closed_at.unwrap_or(i64::MAX).min(self.week_end(week).as_second()));
        let mut records = self.store.records_for(&week.branch)?;
        let spent: Vec<&Record> =
            records.iter().filter(|record| record.input_tokens + record.output_tokens > 0).collect();
        let (input_tokens, output_tokens) =
            spent.iter().fold((0, 0), |sum, record| (sum.0 + record.input_tokens, sum.1 + record.output_tokens));
        let cost_usd = spent.iter().map(|record| record.cost_usd).sum::<Option<f64>>().filter(|_| !spent.is_empty());
        records.retain(|record| record.kind == Kind::Edit && !record.dry_run);

        let (mut rejections, mut files) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
        records
            .iter()
            .filter_map(rejection_reason)
            .for_each(|reason| *rejections.entry(reason.to_owned()).or_default() += 1);
        self.repo
            .changes(start, end)?
            .into_iter()
            .for_each(|change| files.entry(file_kind(&change.path).to_owned()).or_default().push(change.path));
        let analysed = self.store.analysed_games(&game.name, Some(during), LESSON_GAMES)?;
        let mut measured = (start, game.play.as_ref().map(|_| self.start_and_end(game, start, end)).transpose());
        // The author may have changed the game since, so that only a later state of base can still play it.
        let taken_in = self.base_tip().and_then(|tip| self.repo.common_ancestor(tip, end));
        if let (Err(_), None, None, Ok(later)) = (&measured.1, base, &week.carried, taken_in)
            && later != start
            && let Ok(both) = self.start_and_end(game, later, end)
        {
            measured = (later, Ok(Some(both)));
        }
        let (strength, note) = match measured.1 {
            Ok(strength) => (strength, None),
            // The rest of the report is worth having, and the week must be able to end.
            Err(error) => (None, Some(self.redactor.text(&format!("{error:#}")))),
        };
        let (start_strength, end_strength) = strength.unzip();
        Ok(Report {
            game: game.name.clone(),
            branch: week.branch.clone(),
            started_at: week.started(),
            made_at: self.now(),
            start_commit: measured.0.to_string(),
            end_commit: end.to_string(),
            start: start_strength,
            end: end_strength,
            note,
            games: self.store.games_during(&game.name, during)?,
            attempts: records.len(),
            landed: records
                .into_iter()
                .filter(|record| matches!(record.outcome, Some(Outcome::Merged | Outcome::Reverted)))
                .collect(),
            rejections,
            files,
            recurring_mistakes: Lessons::of(&analysed).mistakes(Bar::default(), &Page::of("")),
            patterns_due: self.patterns_due(game)?,
            input_tokens,
            output_tokens,
            cost_usd,
        })
    }

    /// Saves both forms, and returns the paths of the Markdown and the JSON.
    pub fn save_report(&self, report: &Report) -> Result<[PathBuf; 2]> {
        let name = report_name(&report.branch);
        let paths = ["md", "json"].map(|ending| self.store.game_dir("reports").join(format!("{name}.{ending}")));
        write_atomically(&paths[0], report_page(report).as_bytes())?;
        write_atomically(&paths[1], &serde_json::to_vec_pretty(report)?)?;
        Ok(paths)
    }

    /// None if there is no report of that name.
    pub fn saved_report(&self, name: &str) -> Result<Option<Report>> {
        let file = self.store.game_dir("reports").join(format!("{name}.json"));
        let is_saved = !name.contains('/') && file.is_file();
        is_saved.then(|| Ok(serde_json::from_slice(&std::fs::read(file)?)?)).transpose()
    }

    fn start_and_end(&self, game: &GameConfig, start: Oid, end: Oid) -> Result<(Strength, Strength)> {
        let (games, seed) = (HELD_OUT_GAMES.min(game.max_pairs), Some(fresh_seed()));
        let before = self.play(game, start, games, seed)?;
        let after = if start == end { before.clone() } else { self.play(game, end, games, seed)? };
        Ok((before, after))
    }
}

pub fn report_name(branch: &str) -> String {
    branch.trim_start_matches("policy/").replace('/', "-")
}

fn rejection_reason(record: &Record) -> Option<&'static str> {
    let says = |words: &str| record.reason.contains(words);
    Some(match (record.outcome?, &record.trial) {
        (Outcome::Failed, _) => "a fault outside the candidate",
        (Outcome::NoChange, _) => "nothing proposed",
        (Outcome::Rejected, _) if record.reason.starts_with("a reviewer") => "turned down in review",
        (Outcome::Rejected, _) if says("already tried") => "already tried",
        (Outcome::Rejected, Some(trial)) if trial.verdict != crate::stats::Verdict::Better => trial.verdict.name(),
        (Outcome::Rejected, _) if says("no usable edit") || says("no candidate could be raced") => "no usable edit",
        (Outcome::Rejected, _) if says("the check `") || says("the build `") => "failed a check or the build",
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
