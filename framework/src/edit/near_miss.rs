//! Explains why a search missed. Similarity serves as a hint only: it never chooses what is replaced.

use regex::regex;

use super::splice::{line_number, starts};
use crate::text;

const QUOTE_LIMIT: usize = 1500;

/// What the model most likely got wrong, with the file's real lines.
pub fn explain(content: &str, old: &str, new: &str) -> String {
    let lines: Vec<&str> = content.lines().collect();
    let span = old.lines().count().max(1);
    let quote = |first: usize, count: usize| {
        let shown = lines.iter().skip(first).take(count).copied().collect::<Vec<_>>().join("\n");
        format!("From line {} the file reads:\n{}", first + 1, text::head(&shown, QUOTE_LIMIT))
    };
    let first_line_of = |haystack: &str, needle: &str| {
        let found = haystack.find(needle).filter(|_| !needle.trim().is_empty());
        found.map(|offset| line_number(haystack, offset) - 1)
    };

    if let [offset] = starts(content, new)[..]
        && !new.trim().is_empty()
        && !without_blanks(old).contains(&without_blanks(new))
    {
        let quoted = quote(line_number(content, offset) - 1, new.lines().count());
        return format!("new_str is already present, so this edit seems to be done. {quoted}");
    }
    if let Some(line) = first_line_of(&without_blanks(content), without_blanks(old).trim_matches('\n')) {
        return format!(
            "Only whitespace differs (tabs, spaces or indentation); copy it exactly. {}",
            quote(line, span)
        );
    }
    if let Some(line) = first_line_of(&with_plain_marks(content), &with_plain_marks(old)) {
        return format!("Only quote marks or dashes differ (curly against straight). {}", quote(line, span));
    }
    if old.lines().all(has_line_number) {
        return "old_str starts its lines with line numbers, which are not in the file. Leave them out.".to_owned();
    }
    match most_similar_line(&lines, old) {
        Some(line) => format!("Copy old_str exactly from the file. This is the closest place. {}", quote(line, span)),
        None => "Copy old_str exactly from the file.".to_owned(),
    }
}

/// Whether a line starts like the output of `cat -n` or `grep -n`.
pub fn has_line_number(line: &str) -> bool {
    regex!(r"^\s*[0-9]+(\t|\s*[|:→│])").is_match(line)
}

fn without_blanks(text: &str) -> String {
    text.chars().filter(|&c| c == '\n' || !c.is_whitespace()).collect()
}

fn with_plain_marks(text: &str) -> String {
    text.replace(['‘', '’'], "'").replace(['“', '”'], "\"").replace(['–', '—', '−'], "-")
}

fn most_similar_line(lines: &[&str], old: &str) -> Option<usize> {
    let wanted = text::head(old.lines().map(str::trim).find(|line| !line.is_empty())?, 200);
    let likeness = lines.iter().map(|line| strsim::sorensen_dice(&text::head(line.trim(), 200), &wanted));
    let (line, best) = likeness.enumerate().max_by(|a, b| a.1.total_cmp(&b.1).then(b.0.cmp(&a.0)))?;
    (best >= 0.5).then_some(line)
}
