//! What earlier games and attempts have to say to the next prompt.

use super::Learnings;
use super::phrases::{Phrase, Phrasebook};
use crate::domain::{GameId, Outcome, ReasonCode, Record, TrialReport};
use crate::text;

/// How many of the latest games the memory is drawn from.
pub const REMEMBERED_GAMES: u32 = 50;
/// The rating from which a game's `what_worked` counts as a successful strategy.
const GOOD_RATING: f64 = 6.0;
/// The attempt in progress comes first, so this tells more about the three before it.
const DETAILED_ATTEMPTS: usize = 4;

#[derive(Clone, Debug)]
pub struct PastGame {
    pub game_id: GameId,
    pub score: Option<f64>,
    pub learnings: Learnings,
}

/// The memory in at most `budget` bytes. Both lists come newest first.
pub fn recall(games: &[PastGame], attempts: &[Record], budget: usize) -> String {
    let counted = |pick: &dyn Fn(&Learnings) -> Vec<&String>| -> Vec<String> {
        let book = Phrasebook::of(games.iter().map(|game| pick(&game.learnings)));
        let describe = |phrase: &Phrase| format!("{} ({})", phrase.text, text::count(phrase.games.len(), "game"));
        book.by_frequency().into_iter().map(describe).collect()
    };
    let past = attempts.iter().enumerate().filter_map(|(age, attempt)| attempt_line(attempt, age < DETAILED_ATTEMPTS));
    let sections = [
        ("Past attempts, newest first (do not repeat one that failed)", past.collect()),
        ("Recurring failures", counted(&|game| game.failures().collect())),
        ("Rules learned", counted(&|game| game.actionable_rules.iter().collect())),
        (
            "Successful strategies",
            counted(&|game| game.what_worked.iter().filter(|_| game.score.is_none_or(|s| s >= GOOD_RATING)).collect()),
        ),
    ];

    // The sections take turns, so that a long one cannot starve the others.
    let mut written = sections.each_ref().map(|_| String::new());
    let mut room = budget;
    for rank in 0..sections.iter().map(|(_, lines)| lines.len()).max().unwrap_or(0) {
        for ((title, lines), section) in sections.iter().zip(&mut written) {
            let Some(line) = lines.get(rank) else { continue };
            let heading = if section.is_empty() { format!("{title}:\n") } else { String::new() };
            let addition = format!("{heading}- {line}\n");
            if let Some(left) = room.checked_sub(addition.len()) {
                room = left;
                section.push_str(&addition);
            }
        }
    }
    written.concat()
}

fn attempt_line(attempt: &Record, is_recent: bool) -> Option<String> {
    // An outage says nothing about the edit.
    let outcome = attempt.outcome.filter(|&outcome| outcome != Outcome::Failed)?;
    let summary = if attempt.summary.is_empty() { "(no edit)" } else { &attempt.summary };
    let (summary, reason) = (text::one_line(summary, 260), text::one_line(&attempt.reason, 220));
    let result = match attempt.trial.as_ref().filter(|_| attempt.is_undecided()) {
        Some(trial) => format!("undecided, and worth building on: {}", trial.describe_gain()),
        None if attempt.reason_code == Some(ReasonCode::MadeRoom) => reason,
        None => format!("{}: {reason}", outcome.name()),
    };
    let mut line = format!("{}: {summary} => {result}", attempt.id);
    if !is_recent {
        return Some(line);
    }
    let losses =
        attempt.trial.iter().filter(|_| outcome == Outcome::Rejected).flat_map(TrialReport::describe_losses_to_model);
    let rivals = attempt.search.iter().flat_map(|search| search.dropped.clone());
    for (title, items) in [("Its worst games", losses.collect::<Vec<_>>()), ("Raced against it", rivals.collect())] {
        if !items.is_empty() {
            line += &format!(". {title}: {}", text::one_line(&items.join("; "), 500));
        }
    }
    Some(line)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::{Attempt, AttemptId, Mode, Plan, Stage};

    fn history() -> (Vec<PastGame>, Vec<Record>) {
        let game = |score: f64, rating: f64, mistake: &str, worked: &str| PastGame {
            game_id: GameId::default(),
            score: Some(score),
            learnings: Learnings {
                score: Some(rating),
                biggest_mistake: mistake.into(),
                what_failed: vec![mistake.into()],
                what_worked: vec![worked.into()],
                actionable_rules: vec!["Keep an exit".into()],
                ..Learnings::default()
            },
        };
        let plan = Plan { id: AttemptId::new("a1b2"), ..Plan::default() };
        let attempt = |summary: &str, outcome, reason: &str| Record {
            summary: summary.into(),
            outcome: Some(outcome),
            reason: reason.into(),
            ..Attempt::new(plan.clone(), Mode::Json, Stage::Queued).record()
        };
        let games = vec![
            game(30.0, 8.0, "Starved", "Followed the tail"),
            game(9.0, 2.0, "Moved into a dead end", "Rushed"),
            game(7.0, 2.0, "moves into dead ends", "Rushed"),
        ];
        (games, vec![attempt("More greed", Outcome::Rejected, "worse: -3"), attempt("", Outcome::Failed, "timeout")])
    }

    #[test]
    fn memory_counts_games_and_reports_attempts() {
        let (games, attempts) = history();
        insta::assert_snapshot!(recall(&games, &attempts, 4000), @r"
        Past attempts, newest first (do not repeat one that failed):
        - a1b2: More greed => rejected: worse: -3
        Recurring failures:
        - Moved into a dead end (2 games)
        - Starved (1 game)
        Rules learned:
        - Keep an exit (3 games)
        Successful strategies:
        - Followed the tail (1 game)
        ");
    }

    #[test]
    fn a_tight_budget_drops_the_rarest_lines_first() {
        let (games, attempts) = history();
        assert!((0..400).all(|budget| recall(&games, &attempts, budget).len() <= budget));
        let tight = recall(&games, &attempts, recall(&games, &attempts, 4000).len() - 1);
        assert!(!tight.contains("Starved") && tight.contains("dead end") && tight.contains("Followed the tail"));
    }
}
