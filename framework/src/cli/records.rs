//! Attempts, worded for people.

use std::path::Path;

use crate::domain::{
    Attempt, ExperimentReport, OpponentReport, Outcome, ReasonCode, Record, SearchReport, SideReport, TrialReport,
};
use crate::repo::short;
use crate::text;

const OPTIMISM: &str =
    "A trial's gain is optimistic, because its games chose the edit. `policy-manager status` has the bot's strength.";

pub fn outcome(record: &Record) -> String {
    let mut lines = vec![format!("{} {}: {}", record.id, record.outcome_name(), record.reason)];
    if !record.summary.is_empty() && record.reverts.is_none() {
        lines.push(format!("  {}", text::head(&record.summary, 400)));
    }
    let mattered = record.search.as_ref().and_then(SearchReport::what_mattered);
    lines.extend(mattered.map(|words| format!("  mattered: {words}")));
    if let (Some(Outcome::Merged | Outcome::Reverted), Some(commit)) = (record.outcome, &record.commit) {
        let caveat = if record.claims_a_gain() { " (the gain is optimistic: these games chose the edit)" } else { "" };
        lines.push(format!("  {} on {}{caveat}", short(commit), record.week_branch));
    }
    lines.extend(record.pr_url.iter().map(|url| format!("  {url}")));
    lines.join("\n")
}

/// For a game whose latest record is one that the table leaves out.
pub fn table_after(idle: &Record, history: &[Record]) -> String {
    let table = if history.is_empty() { "No attempts yet.".to_owned() } else { table(history) };
    format!("{}\nThe latest game: {}. `--all` lists such games too.", table.trim_end(), idle.reason)
}

pub fn table(history: &[Record]) -> String {
    if history.is_empty() {
        return "No attempts yet. `policy-manager evolve` makes one.".to_owned();
    }
    let row = |record: &Record| {
        let in_trial =
            record.trial.as_ref().filter(|trial| trial.cause.is_none()).map(|trial| (trial.scale, trial.gain));
        let in_play = record.experiment.as_ref().and_then(|report| Some((report.scale, report.gain?)));
        let gain = in_trial.or(in_play).map(|(scale, gain)| scale.show(gain)).unwrap_or_default();
        let has_summary = !record.summary.is_empty() && record.outcome != Some(Outcome::Failed);
        let about = text::one_line(if has_summary { &record.summary } else { &record.reason }, 60);
        let time = record.started_at.strftime("%Y-%m-%d %H:%M").to_string();
        let outcome = match record.reason_code {
            Some(ReasonCode::InPlay) => "in play",
            Some(ReasonCode::MadeRoom) => "undecided",
            _ => record.outcome_name(),
        };
        [record.id.to_string(), time, record.game.clone(), outcome.to_owned(), gain, about]
    };
    let note = if history.iter().any(|record| record.trial.is_some()) { OPTIMISM } else { "" };
    let heading = ["ID", "STARTED (UTC)", "GAME", "OUTCOME", "GAIN", "SUMMARY"];
    format!("{}\n\n{note}", columns(heading, history.iter().map(row)))
}

pub fn columns<const N: usize>(heading: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows: Vec<[String; N]> = [heading.map(str::to_owned)].into_iter().chain(rows).collect();
    let widths: [usize; N] = std::array::from_fn(|column| rows.iter().map(|row| row[column].len()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        cells.trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

pub fn sides(trial: &TrialReport, names: [&str; 2]) -> String {
    let side = |name: &str, side: &SideReport| {
        let (mean, seconds) = (text::figure_or_none(side.mean), text::figure(side.seconds_per_game));
        let cpu = side.cpu_seconds_per_game.map(|cpu| format!(" ({} s of CPU)", text::figure(cpu))).unwrap_or_default();
        format!("{name}: mean {mean}, {seconds} s a game{cpu}, {}", text::count(side.failures as usize, "failure"))
    };
    let against = |opponent: &OpponentReport| {
        let [old, new] = opponent.figures();
        format!("\nagainst {}: {} {old}, {} {new}", opponent.opponent, names[0], names[1])
    };
    let (shown, cut) = trial.opponents_shown();
    let opponents: String = shown.into_iter().map(against).chain(cut.map(|words| format!("\n{words}"))).collect();
    let other = |(name, [old, new]): (&str, [String; 2])| format!("\n{name}: {} {old}, {} {new}", names[0], names[1]);
    let others: String = trial.other_figures().into_iter().map(other).collect();
    format!("{}\n{}{opponents}{others}", side(names[0], &trial.parent), side(names[1], &trial.candidate))
}

pub fn details(attempt: &Attempt, trace: &Path) -> String {
    let record = attempt.record();
    let score = record.game_score.map(|score| format!(", scored {}", text::figure(score))).unwrap_or_default();
    let commit = record.commit.as_ref().map(|commit| format!("{}, for {}", short(commit), record.week_branch));
    let files = format!("{} ({:+} bytes)", record.files_changed.join(", "), record.bytes_added);
    let trial = record.trial.as_ref().map(|trial| format!("{}\n{OPTIMISM}", sides(trial, ["parent", "candidate"])));
    let search = record.search.as_ref();
    let seconds = text::figure(record.elapsed_s);
    let values_label = if record.summary.is_empty() { "so far" } else { "values" };
    let facts = [
        ("attempt", format!("{}, started {:.0}, took {seconds} s", record.id, record.started_at)),
        ("outcome", format!("{}: {}", record.outcome_name(), record.reason)),
        ("game", format!("{} {}{score}", record.game, record.game_id)),
        ("mistake", record.biggest_mistake.clone()),
        ("summary", record.summary.clone()),
        (values_label, search.map(SearchReport::moves).unwrap_or_default()),
        ("mattered", search.and_then(SearchReport::what_mattered).unwrap_or_default()),
        ("mode", record.spending()),
        ("commit", commit.unwrap_or_default()),
        ("pull", record.pr_url.clone().unwrap_or_default()),
        ("files", if record.files_changed.is_empty() { String::new() } else { files }),
        ("trial", trial.unwrap_or_default()),
        ("caveat", record.experiment.as_ref().map(|_| ExperimentReport::CAVEAT.to_owned()).unwrap_or_default()),
        ("lost on", record.trial.iter().flat_map(TrialReport::describe_losses).collect::<Vec<_>>().join("\n")),
        ("outraced", search.map(|search| search.dropped.join("\n")).unwrap_or_default()),
        ("combines", record.combines.iter().map(|id| &**id).collect::<Vec<_>>().join(", ")),
        ("practised", record.practised.iter().map(short).collect::<Vec<_>>().join(", ")),
        ("repeat", record.compare_command().unwrap_or_default()),
        ("warnings", record.all_warnings().cloned().collect::<Vec<_>>().join("\n")),
        ("trace", trace.display().to_string()),
    ];
    format!("{}\n\n{}", fact_sheet(&facts), attempt.stage.diff())
}

/// Each fact that is not empty, [`labelled`].
pub fn fact_sheet(facts: &[(&str, String)]) -> String {
    let lines = facts.iter().filter(|(_, fact)| !fact.is_empty()).map(|(label, fact)| labelled(label, fact));
    lines.collect::<Vec<_>>().join("\n")
}

/// A label in a column of its own, beside text of any number of lines.
pub fn labelled(label: &str, words: &str) -> String {
    format!("{label:10}{}", words.trim_end().replace('\n', "\n          "))
}
