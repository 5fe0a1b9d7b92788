//! `tune: LOW..HIGH`, `tune: any LOW..HIGH`, `tune: a | b`, `tune: on` and `tune: off` comments.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::choices::{ChoiceMarker, options_in};
use super::number::{Bounds, Number};
use super::site::Lines;
use crate::text;

pub const ADVICE: &str = "write `tune: LOW..HIGH` or `tune: any LOW..HIGH` with room between the two, `tune: a | b`, `tune: on` or `tune: off`";
pub const WHOLE_NUMBER_ADVICE: &str =
    "an integer: give it a type such as `double`, or write the range as in 0.0..1.0, to allow fractions";
/// Every cell of a table has a copy of its marker's comment.
const COMMENT_BYTES: usize = 200;

const BOUND: &str = r"[-+]?(?:[0-9](?:[0-9_]|'[0-9])*(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?";

static MARK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(
        r"(?i)(?-u:\b)tune:[ \t]*(?:(?:(?<on>on)|(?<off>off))(?-u:\b)|(?<any>any[ \t]+)?(?<low>{BOUND})[ \t]*\.\.[ \t]*(?<high>{BOUND})(?<any_after>[ \t]+any[ \t]*(?mR:$))?)?"
    ))
    .expect("a valid pattern")
});

/// `tune 0..5`, `tune = 0..5` and `tune : 0..5`.
static NEAR_MISS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(r"(?i)(?-u:\b)tune(?:[ \t]+:?|[ \t]*=)[ \t]*{BOUND}[ \t]*\.\.")).expect("a valid pattern")
});

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    Range(Bounds),
    /// A range in which neighbours say nothing of a value.
    Any(Bounds),
    /// Tuned, with no range.
    On,
    Off,
    Senseless,
}

impl Meaning {
    fn of(mark: &Captures) -> Self {
        let bound = |name| mark.name(name).and_then(|found| Number::starting(found.as_str()));
        match bound("low").zip(bound("high")).and_then(|(low, high)| Bounds::between(low, high)) {
            Some(bounds) if bounds.low < bounds.high && mark.name("any").or(mark.name("any_after")).is_some() => {
                Self::Any(bounds)
            }
            Some(bounds) if bounds.low < bounds.high => Self::Range(bounds),
            _ if mark.name("on").is_some() => Self::On,
            _ if mark.name("off").is_some() => Self::Off,
            _ => Self::Senseless,
        }
    }

    pub fn bounds(self) -> Option<Bounds> {
        if let Self::Range(bounds) | Self::Any(bounds) = self { Some(bounds) } else { None }
    }

    pub fn is_any(self) -> bool {
        matches!(self, Self::Any(_))
    }
}

pub fn meaning_in(comment: &str) -> Option<Meaning> {
    MARK.captures_iter(comment).find(|mark| options_of(mark, comment).is_none()).map(|mark| Meaning::of(&mark))
}

/// The options of a marker that is a choice. `words` end where its comment does.
fn options_of(mark: &Captures, words: &str) -> Option<Vec<String>> {
    options_in(&words[mark.get_match().start() + "tune:".len()..]).filter(|_| mark.name("low").is_none())
}

pub fn without_mark(comment: &str) -> String {
    MARK.replace(comment, "").trim_matches([' ', '\t', ';', ',']).to_owned()
}

/// For each line with what looks like a marker, the text before it and after it.
pub fn splits(content: &str) -> impl Iterator<Item = (&str, &str)> {
    content.lines().filter_map(|line| {
        let mark = MARK.find(line).or_else(|| NEAR_MISS.find(line))?;
        let start = line.ceil_char_boundary(mark.start().saturating_sub(COMMENT_BYTES));
        Some((&line[start..mark.start()], &line[mark.end()..]))
    })
}

pub struct Comment {
    /// Where its words are.
    pub words: Range<usize>,
    /// Whether no code comes before it on its line.
    pub starts_line: bool,
}

impl Comment {
    /// The one that holds `offset`, of comments that are in order.
    pub fn at(all: &[Self], offset: usize) -> Option<&Self> {
        all.get(all.partition_point(|it| it.words.end <= offset)).filter(|it| it.words.contains(&offset))
    }
}

#[derive(Debug)]
pub struct Marker {
    pub offset: usize,
    /// The line that it covers.
    pub line: usize,
    /// Whether it has the line above that one to itself.
    pub is_above: bool,
    pub meaning: Meaning,
    /// The rest of its comment.
    pub comment: String,
}

/// A file's markers, in order.
pub struct Markers {
    /// Those of numbers.
    pub all: Vec<Marker>,
    pub choices: Vec<ChoiceMarker>,
    /// The lines that have a range outside any comment.
    pub stray_lines: Vec<usize>,
}

impl Markers {
    /// Finds the markers. `comments` are in order.
    pub fn read(content: &str, lines: &Lines, comments: &[Comment]) -> Self {
        let comment_at = |offset: usize| Comment::at(comments, offset);
        let (mut all, mut choices, mut stray_lines) = (Vec::new(), Vec::new(), Vec::new());
        for mark in MARK.captures_iter(content) {
            let (whole, meaning) = (mark.get_match(), Meaning::of(&mark));
            let (offset, line) = (whole.start(), lines.of(whole.start()));
            let Some(Comment { words: place, starts_line }) =
                comment_at(offset).filter(|it| whole.end() <= it.words.end)
            else {
                stray_lines.extend(meaning.bounds().map(|_| line));
                continue;
            };
            let (before, after) = (&content[place.start..offset], &content[whole.end()..place.end]);
            if let Some(options) = options_of(&mark, &content[..place.end]) {
                let may_be_prose = before.contains(char::is_alphabetic) && !MARK.is_match(before);
                choices.push(ChoiceMarker { offset, line: line + usize::from(*starts_line), options, may_be_prose });
                continue;
            }
            // "Things to tune: the weights" is prose.
            let is_meant = mark.name("low").is_some()
                || before.trim_end().is_empty()
                || after.starts_with(|c: char| c.is_ascii_digit() || "-+.[(".contains(c));
            let is_prose = match meaning {
                Meaning::Senseless => !is_meant,
                Meaning::On => after.trim_start().starts_with(char::is_alphanumeric),
                _ => false,
            };
            if !is_prose {
                let words = text::tail(before, COMMENT_BYTES) + &text::head(after, COMMENT_BYTES);
                let comment = text::one_line(words.trim_matches([' ', '\t', ';', ',']), COMMENT_BYTES);
                // Some languages have no comment after code. One with more words may be a line that was commented out.
                let next =
                    content[offset..].lines().nth(1).filter(|next| !next.trim().is_empty() && !MARK.is_match(next));
                let is_above = *starts_line && next.is_some() && !comment.contains(char::is_alphanumeric);
                let comment = if is_above { String::new() } else { comment };
                all.push(Marker { offset, line: line + usize::from(is_above), is_above, meaning, comment });
            }
        }
        for offset in NEAR_MISS.find_iter(content).map(|miss| miss.start()).filter(|&at| comment_at(at).is_some()) {
            let (line, meaning) = (lines.of(offset), Meaning::Senseless);
            all.push(Marker { offset, line, is_above: false, meaning, comment: String::new() });
        }
        all.sort_by_key(|marker| marker.offset);
        Self { all, choices, stray_lines }
    }

    /// The marker for what stands at `offset` of `line`: the next one on that line, or else the last.
    pub fn on(&self, line: usize, offset: usize) -> Option<&Marker> {
        let (before, after) = self.all.split_at(self.all.partition_point(|marker| marker.offset < offset));
        after.first().into_iter().chain(before.last()).find(|marker| marker.line == line)
    }
}
