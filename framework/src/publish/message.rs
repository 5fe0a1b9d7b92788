//! A candidate's commit message.

use crate::domain::{Kind, Record};
use crate::text;

pub fn subject(record: &Record) -> String {
    let first_sentence = record.summary.split(". ").next().unwrap_or_default().trim_end_matches('.');
    // A list of new values would be cut short, so only the first is named.
    let words = match first_sentence.split(", ").collect::<Vec<_>>()[..] {
        [""] => "Edit the bot".to_owned(),
        [first, _, ref rest @ ..] if !record.mode.writes_code() && record.kind == Kind::Edit => {
            format!("{first} and {} more", rest.len() + 1 + unnamed(first_sentence).unwrap_or(0))
        }
        _ => first_sentence.to_owned(),
    };
    text::one_line(&format!("{}: {}", record.game, text::inert(&words)), 72)
}

/// The 7 of a list that ends "and 7 more".
fn unnamed(list: &str) -> Option<usize> {
    list.strip_suffix(" more")?.rsplit_once(" and ")?.1.parse::<u32>().ok().map(|count| count as usize)
}

pub fn commit_message(record: &Record) -> String {
    let safe = |words: &str| text::inert(&text::one_line(words, 2000));
    let mut paragraphs = vec![subject(record), wrapped(&safe(&record.summary))];
    if record.reverts.is_none() {
        let caveat =
            if record.claims_a_gain() { " The gain is optimistic, since these games chose the edit." } else { "" };
        paragraphs.push(wrapped(&format!("Evidence: {}.{caveat}", safe(&record.grounds().to_string()))));
    }
    let score = record.game_score.map_or_else(|| "none".to_owned(), |score| score.to_string());
    paragraphs.push(format!(
        "Game-Id: {}\nScore: {score}\nMode: {}\nAttempt: {}",
        safe(&record.game_id),
        record.mode.name(),
        record.id
    ));
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    paragraphs.join("\n\n") + "\n"
}

fn wrapped(paragraph: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in paragraph.split(' ') {
        match lines.last_mut() {
            // Git would take a line that starts with `#` for a comment, and `---` for the start of a patch.
            Some(line) if line.len() + word.len() < 72 || word.starts_with(['#', '-']) => *line += &format!(" {word}"),
            _ => lines.push(word.to_owned()),
        }
    }
    lines.join("\n")
}
