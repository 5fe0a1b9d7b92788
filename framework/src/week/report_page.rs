//! A week's report as Markdown.

use super::report::Report;
use crate::domain::Record;
use crate::lessons::Pattern;
use crate::publish::plain;
use crate::repo::short;
use crate::strength::Strength;
use crate::text;

pub fn report_page(report: &Report) -> String {
    let pattern = |pattern: &Pattern| format!("{} ({})", plain(&pattern.text), text::count(pattern.games, "game"));
    let rejections = report.rejections.iter().map(|(reason, count)| format!("{reason}: {count}"));
    let files = report.files.iter().map(|(kind, paths)| format!("{kind}: {}", plain(&paths.join(", "))));
    let crashes = Some(report.games.crashes).filter(|&games| games > 0 && report.games.mean.is_some());
    let crashes = crashes.map(|games| format!(", of which {games} crashed")).unwrap_or_default();
    let cost = report.cost_usd.map_or_else(|| "at no known price".to_owned(), |usd| format!("for ${usd:.2}"));
    let spend = Some(format!("{} tokens in and {} out, {cost}", report.input_tokens, report.output_tokens))
        .filter(|_| report.input_tokens > 0);
    let caveat = if report.landed.iter().any(|record| record.trial.is_some() || record.experiment.is_some()) {
        "Each gain is optimistic, because its games chose the edit. They do not add up.\n\n"
    } else {
        ""
    };
    let drops = match report.reset_drops.is_empty() {
        true => String::new(),
        false => format!("\n{}", section("What a reset drops", "", report.reset_drops.clone())),
    };
    [
        format!("# {}\n", report.branch),
        format!(
            "From {:.0} to {:.0}: {}{crashes}, and {}.\n",
            report.started_at,
            report.made_at,
            text::count(report.games.games as usize, "game"),
            text::count(report.attempts, "attempt")
        ),
        format!("## Strength\n\n{}\n{drops}", strength(report)),
        section("What landed", caveat, report.landed.iter().map(landed).collect()),
        section("What did not", "", rejections.chain(report.dropped.iter().map(landed)).collect()),
        section("Files changed", "", files.collect()),
        section("Recurring mistakes", "", report.recurring_mistakes.iter().map(pattern).collect()),
        section("Patterns due for promotion", "", report.patterns_due.iter().map(pattern).collect()),
        section("Spend", "", spend.into_iter().collect()),
    ]
    .join("\n")
}

fn strength(report: &Report) -> String {
    let figure = match &report.strength {
        Some(strength @ Strength { from, to, before, after, method, .. }) => {
            let (from, to) = (short(from), short(to));
            let span = if strength.is_stand_in { "Against a stand-in" } else { "This week" };
            format!("{span}: {strength}.\n\n{method}:\n\n- Start, {from}: {before}\n- End, {to}: {after}")
        }
        None => format!("Not measured: {}", plain(report.note.as_deref().unwrap_or_default())),
    };
    report.uncounted.iter().fold(figure, |words, sentence| format!("{words}\n\n{sentence}."))
}

fn landed(record: &Record) -> String {
    let summary = plain(&text::head(&record.summary, 300));
    format!("{} {summary}\n  {}: {}", record.id, record.outcome_name(), plain(&record.reason))
}

fn section(title: &str, preface: &str, items: Vec<String>) -> String {
    let list: String = items.iter().map(|item| format!("- {item}\n")).collect();
    format!("## {title}\n\n{preface}{}", if list.is_empty() { "Nothing.\n" } else { &list })
}
