//! Works out how a file writes comments, where its name does not say.

use crate::edit::constants::marker;

/// How a comment opens and closes.
pub type Style = (&'static str, &'static str);

/// An opener comes before any other that it starts with.
#[rustfmt::skip]
const STYLES: [Style; 27] = [
    ("<!--", "-->"), ("(*", "*)"), ("/*", "*/"), ("{-", "-}"), ("{", "}"), ("( ", ")"), ("//", "\n"), ("#", "\n"),
    (";", "\n"), ("--", "\n"), ("%", "\n"), ("!", "\n"), ("'", "\n"), ("\"", "\n"), ("\\", "\n"), ("@", "\n"), ("::", "\n"),
    ("*>", "\n"), ("*", "\n"), ("REM ", "\n"), ("rem ", "\n"), ("Rem ", "\n"), ("dnl ", "\n"), ("NB.", "\n"), ("⍝", "\n"),
    ("&&", "\n"), ("|", "\n"),
];
/// These are operators far more often, and so open a comment only if the marker comes straight after.
const WEAK: [&str; 7] = ["{", "( ", "*", "@", "&&", "|", "::"];

/// The styles of the comments that hold the file's markers. `known` are the openers that it has anyway.
pub fn styles_in(content: &str, known: &[&str]) -> Vec<Style> {
    let mut styles: Vec<Style> =
        marker::splits(content).filter_map(|(before, after)| style_of(before, after, known)).collect();
    styles.sort_unstable();
    styles.dedup();
    styles
}

/// Whether the text starts as an assembler's operand does, such as `#4`.
pub fn is_immediate(text: &str) -> bool {
    text.strip_prefix('#').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit() || "-$(".contains(c)))
}

/// The last opener before a marker that follows a space. Failing that, one that touches the code and the marker follows.
fn style_of(before: &str, after: &str, known: &[&str]) -> Option<Style> {
    if known.iter().flat_map(|opener| before.match_indices(opener)).any(|(at, _)| !is_immediate(&before[at..])) {
        return None;
    }
    let fits = |rest: &str, &(opener, closer): &Style| {
        let Some(words) = rest.strip_prefix(opener) else { return false };
        let is_string = ["'", "\""].contains(&opener) && (words.contains(opener) || after.contains(opener));
        !is_string && (closer == "\n" || after.contains(closer)) && (words.trim().is_empty() || !WEAK.contains(&opener))
    };
    let style_at = |at: usize| STYLES.into_iter().find(|style| fits(&before[at..], style));
    let starts = before.char_indices().map(|(at, _)| at);
    let mut spaced = starts.clone().filter(|&at| at == 0 || before[..at].ends_with(char::is_whitespace));
    let touching = |&at: &usize| !before[at..].contains(char::is_alphanumeric);
    spaced.rfind(|&at| style_at(at).is_some()).and_then(style_at).or_else(|| starts.filter(touching).find_map(style_at))
}
