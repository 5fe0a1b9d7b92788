//! `status`, `report`, `promote` and `reset`.

use anyhow::Result;

use super::arguments::{Format, Promote, ReportArguments};
use super::commands::note_result;
use super::output::Output;
use super::records::{fact_sheet, outcome};
use crate::config::game_names;
use crate::domain::Record;
use crate::lessons::{Bar, Pattern};
use crate::project::Project;
use crate::repo::short;
use crate::status::Status;
use crate::store::Activity;
use crate::text;
use crate::week::{self, Promotion, report_page};

/// One game gives an object, and all of them a list.
pub fn status(project: &Project, game: Option<&str>, output: &Output) -> Result<()> {
    let names = game_names(project.repo.root());
    if game.is_some() || names.len() < 2 {
        let status = crate::status::status(project, &project.game_name(game)?)?;
        return output.result(&status, describe(&status));
    }
    let all = names.iter().map(|name| crate::status::status(project, name)).collect::<Result<Vec<_>>>()?;
    output.result(&all, all.iter().map(describe).collect::<Vec<_>>().join("\n\n"))
}

fn describe(status: &Status) -> String {
    let commit = status.commit.as_ref().map(|commit| format!(" at {}", short(commit))).unwrap_or_default();
    let ends = status.week_ends.map(|end| format!(", until {end:.0}")).unwrap_or_default();
    let strength = status.strength.iter().map(|strength| format!("{strength}\n{}", strength.method));
    let brief =
        |record: &Record| format!("{} {}: {}", record.id, record.outcome_name(), text::brief(&record.reason, 160));
    let open = status.open.iter().filter(|record| !record.is_in_play());
    let standing = |record: &Record| format!("{} {}\n{}", record.id, text::brief(&record.summary, 80), record.reason);
    let interrupted = status.is_interrupted.then(|| "interrupted; `policy-manager sync` goes on with it".to_owned());
    let now = status.activities.iter().map(Activity::describe).chain(interrupted);
    let searches = status.open.iter().filter_map(|open| open.search.as_ref()).filter(|search| search.constants > 0);
    let facts = [
        ("bot", format!("{}{commit}{ends}", status.branch.as_deref().unwrap_or("between two weeks,"))),
        ("strength", strength.chain(status.uncounted.iter().cloned()).collect::<Vec<_>>().join("\n")),
        ("games", format!("{}, of which {} wait for an attempt", status.games, status.queued)),
        ("steps", status.steps.map(|steps| steps.to_string()).unwrap_or_default()),
        ("now", now.collect::<Vec<_>>().join("\n")),
        ("workers", status.workers.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")),
        ("in play", status.in_play.iter().map(standing).collect::<Vec<_>>().join("\n")),
        ("open", open.map(brief).collect::<Vec<_>>().join("\n")),
        ("best", searches.map(|search| search.best_values(8)).collect::<Vec<_>>().join("\n")),
        ("latest", status.latest.as_ref().filter(|latest| !latest.is_open()).map(brief).unwrap_or_default()),
        ("at reset", status.reset_drops.iter().map(|loss| format!("drops {loss}")).collect::<Vec<_>>().join("\n")),
        ("PROBLEM", status.problem.clone().unwrap_or_default()),
    ];
    format!("{}\n{}", status.game, fact_sheet(&facts))
}

pub fn report(project: &Project, arguments: ReportArguments, output: &Output) -> Result<()> {
    let ReportArguments { game, base, format, stdout } = arguments;
    let game = project.game(game.name())?;
    let report = week::report(project, &game, base.map(|base| project.repo.resolve(&base)).transpose()?)?;
    let words = match (stdout, format) {
        (true, Format::Markdown) => report_page(&report),
        (true, Format::Json) => serde_json::to_string_pretty(&report)?,
        (false, _) => {
            week::save_report(&project.store, &report)?[usize::from(format == Format::Json)].display().to_string()
        }
    };
    output.result(&report, words)
}

pub fn promote(project: &Project, arguments: Promote, output: &Output) -> Result<()> {
    let Promote { game, all, min_score, min_frequency, dry_run, pattern, source } = arguments;
    // A pattern given by hand belongs to no game in particular.
    let is_any = all || (pattern.is_some() && game.name().is_none());
    let names = if is_any { game_names(project.repo.root()) } else { vec![project.game_name(game.name())?] };
    let games = names.iter().map(|name| project.game(Some(name))).collect::<Result<Vec<_>>>()?;
    let by_hand = pattern.map(|rule| Pattern::by_hand(&rule, source.as_deref()));
    let mut promotion =
        week::promote(project, &games, Bar { min_score, min_frequency: min_frequency as usize }, by_hand, dry_run)?;

    let Promotion { patterns, mistakes, record, .. } = &promotion;
    let lists = [("Patterns", patterns), ("Mistakes", mistakes)].into_iter().filter(|(_, items)| !items.is_empty());
    let lists: String = lists
        .map(|(title, items)| format!("{title}:\n{}\n", items.iter().map(Pattern::entry).collect::<String>()))
        .collect();
    let ending = match record {
        Some(record) => outcome(record),
        None if patterns.is_empty() && mistakes.is_empty() => "Nothing new to promote.".to_owned(),
        None => "This was a dry run, so nothing was written.".to_owned(),
    };
    output.result(&promotion, lists + &ending)?;
    promotion.error.take().map_or(Ok(()), Err)
}

pub fn reset(project: &Project, game: Option<&str>, fresh: bool, output: &Output) -> Result<()> {
    let game = project.game(game)?;
    let ended = week::reset(project, &game, fresh);
    // With no week to end, it has shown nothing about the game.
    if !ended.as_ref().is_ok_and(Vec::is_empty) {
        note_result(project, &game.name, ended.as_ref().map(|ended| ended.iter().find_map(|week| week.error.as_ref())));
    }
    let ended = ended?;
    let mut words: Vec<String> = ended.iter().map(|week| week.describe()).collect();
    words.extend(ended.is_empty().then(|| "No week is open.".to_owned()));
    words.extend(fresh.then(|| "The next week starts from the base branch.".to_owned()));
    output.result(&serde_json::json!({"ended": ended}), words.join("\n"))?;
    let waits =
        |error: anyhow::Error| error.context("the week has ended, and the next cycle or `sync` goes on with its offer");
    ended.into_iter().find_map(|week| week.error).map(waits).map_or(Ok(()), Err)
}
