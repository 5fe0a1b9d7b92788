//! `tune: LOW..HIGH` and `tune: off` comments.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::number;
use super::site::Lines;
use crate::text;

pub const ADVICE: &str = "write `tune: off`, or `tune: LOW..HIGH` with room between the two";
pub const WHOLE_NUMBER_ADVICE: &str = "an integer: write it as 1.0 to allow fractions";
/// Every cell of a table has a copy of its marker's comment.
const COMMENT_BYTES: usize = 200;

const BOUND: &str = r"[-+]?(?:[0-9](?:[0-9_]|'[0-9])*(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?";

static MARK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(
        r"(?i)(?-u:\b)tune:[ \t]*(?:(?<off>off)(?-u:\b)|(?<low>{BOUND})[ \t]*\.\.[ \t]*(?<high>{BOUND}))?"
    ))
    .expect("a valid pattern")
});

/// `tune 0..5`, `tune = 0..5` and `tune : 0..5`.
static NEAR_MISS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(&format!(r"(?i)(?-u:\b)tune(?:[ \t]+:?|[ \t]*=)[ \t]*{BOUND}[ \t]*\.\.")).expect("a valid pattern")
});

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    Range(f64, f64),
    Off,
    Senseless,
}

impl Meaning {
    fn of(mark: &Captures) -> Self {
        let bound = |name| mark.name(name).and_then(|found| number::parse(found.as_str()));
        match bound("low").zip(bound("high")) {
            Some((low, high)) if low < high => Self::Range(low, high),
            _ if mark.name("off").is_some() => Self::Off,
            _ => Self::Senseless,
        }
    }

    pub fn bounds(self) -> Option<(f64, f64)> {
        if let Self::Range(low, high) = self { Some((low, high)) } else { None }
    }
}

pub fn meaning_in(comment: &str) -> Option<Meaning> {
    MARK.captures(comment).map(|mark| Meaning::of(&mark))
}

pub fn without_mark(comment: &str) -> String {
    MARK.replace(comment, "").trim_matches([' ', '\t', ';', ',']).to_owned()
}

pub fn may_be_in(content: &str) -> bool {
    MARK.is_match(content) || NEAR_MISS.is_match(content)
}

#[derive(Debug)]
pub struct Marker {
    pub offset: usize,
    pub line: usize,
    pub meaning: Meaning,
    /// The rest of its comment.
    pub comment: String,
}

/// A file's markers, in order.
pub struct Markers {
    pub all: Vec<Marker>,
    /// The lines that have a range outside any comment.
    pub stray_lines: Vec<usize>,
}

impl Markers {
    /// Finds the markers. `comments` are the places of the comments' words, in order.
    pub fn read(content: &str, lines: &Lines, comments: &[Range<usize>]) -> Self {
        let comment_at = |offset: usize| {
            comments.get(comments.partition_point(|it| it.end <= offset)).filter(|it| it.contains(&offset))
        };
        let (mut all, mut stray_lines) = (Vec::new(), Vec::new());
        for mark in MARK.captures_iter(content) {
            let (whole, meaning) = (mark.get_match(), Meaning::of(&mark));
            let (offset, line) = (whole.start(), lines.of(whole.start()));
            let Some(place) = comment_at(offset).filter(|place| whole.end() <= place.end) else {
                stray_lines.extend(meaning.bounds().map(|_| line));
                continue;
            };
            let (before, after) = (&content[place.start..offset], &content[whole.end()..place.end]);
            // "Things to tune: the weights" is prose.
            let is_meant = mark.name("low").is_some()
                || before.trim_end().is_empty()
                || after.starts_with(|c: char| c.is_ascii_digit() || "-+.[(".contains(c));
            if meaning != Meaning::Senseless || is_meant {
                let words = text::tail(before, COMMENT_BYTES) + &text::head(after, COMMENT_BYTES);
                let comment = text::one_line(words.trim_matches([' ', '\t', ';', ',']), COMMENT_BYTES);
                all.push(Marker { offset, line, meaning, comment });
            }
        }
        for offset in NEAR_MISS.find_iter(content).map(|miss| miss.start()).filter(|&at| comment_at(at).is_some()) {
            all.push(Marker { offset, line: lines.of(offset), meaning: Meaning::Senseless, comment: String::new() });
        }
        all.sort_by_key(|marker| marker.offset);
        Self { all, stray_lines }
    }

    /// The marker for what stands at `offset` of `line`: the next one on that line, or else the last.
    pub fn on(&self, line: usize, offset: usize) -> Option<&Marker> {
        let (before, after) = self.all.split_at(self.all.partition_point(|marker| marker.offset < offset));
        after.first().into_iter().chain(before.last()).find(|marker| marker.line == line)
    }
}
