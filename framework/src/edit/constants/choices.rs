//! `tune: min | max | sum`: a choice among pieces of text, one of which is on the marker's line.

use std::ops::Range;

use regex::regex;

use super::Constant;
use super::marker::Comment;
use super::number::Notation;
use super::site::Lines;

const MOST_OPTIONS: usize = 100;
/// Keeps the search of a line short, whatever a file holds.
const LONGEST_LINE: usize = 2000;

pub struct ChoiceMarker {
    pub offset: usize,
    /// The line that it covers.
    pub line: usize,
    pub options: Vec<String>,
    /// Words come before it, as in "things to tune: a | b".
    pub may_be_prose: bool,
}

/// The options in what follows `tune:`, if there are two or more. A double bar is part of an option.
pub fn options_in(words: &str) -> Option<Vec<String>> {
    let words = &words[..words.floor_char_boundary(LONGEST_LINE)];
    let words = words.lines().next()?;
    let words = match regex!(r"(?i)(?-u:\b)tune:").find(words) {
        Some(next) => words[..next.start()].trim_end().trim_end_matches([';', ',']),
        None => words,
    };
    let (mut options, mut start) = (Vec::<String>::new(), 0);
    let bars = regex!(r"\|+").find_iter(words).filter(|bars| bars.len() == 1).map(|bar| bar.start());
    for end in bars.chain([words.len()]) {
        let option = words[start..end].trim();
        if !option.is_empty() && !options.iter().any(|known| known == option) {
            options.push(option.to_owned());
        }
        start = end + 1;
    }
    (options.len() > 1).then_some(options)
}

impl ChoiceMarker {
    /// The constant that it marks, or why there is none.
    pub fn constant(&self, path: &str, content: &str, lines: &Lines, comments: &[Comment]) -> Result<Constant, String> {
        let start = lines.start(self.line);
        let line = &content[start..content.floor_char_boundary(start + LONGEST_LINE)];
        let line = line.lines().next().unwrap_or_default();
        if self.options.len() > MOST_OPTIONS {
            return Err(format!("it has over {MOST_OPTIONS} options"));
        }
        let mut found: Vec<(Range<usize>, usize)> = Vec::new();
        for (index, option) in self.options.iter().enumerate() {
            let places = line.match_indices(option.as_str()).map(|(at, _)| at..at + option.len());
            let is_code = |place: &Range<usize>| {
                let opens_comment =
                    Comment::at(comments, start + place.end).is_some_and(|it| it.words.start == start + place.end);
                Comment::at(comments, start + place.start).is_none() && !opens_comment && stands_alone(line, place)
            };
            found.extend(places.filter(is_code).map(|place| (place, index)));
        }
        // The `<` of a `<=` is no option of its own.
        let is_within = |inner: &Range<usize>, outer: &Range<usize>| {
            inner != outer && outer.start <= inner.start && inner.end <= outer.end
        };
        let mut outermost = found.iter().filter(|(place, _)| !found.iter().any(|(other, _)| is_within(place, other)));
        let (place, index) = match (outermost.next(), outermost.next()) {
            (Some(only), None) => only,
            (None, _) => return Err("none of its options is on its line; list the one that is there too".to_owned()),
            _ => {
                return Err(
                    "its options are on its line more than once; make them longer, or split the line".to_owned()
                );
            }
        };
        let assigned =
            regex!(r"([A-Za-z_]\w*)[\x22\x27]?\s*(?::[^=]*)?(?:=[^=]|=$|:\s)").captures(&line[..place.start]);
        let name = assigned.or_else(|| regex!(r"^([A-Za-z_]\w*):?\s+[A-Za-z]").captures(&line[..place.start]));
        let range = (0.0, self.options.len() as f64 - 1.0);
        Ok(Constant {
            key: super::keys::member("", name.as_ref().map_or("choice", |name| &name[1])),
            path: path.to_owned(),
            line: self.line,
            value: *index as f64,
            is_integer: true,
            bounds: Some(range),
            is_unordered: true,
            options: self.options.clone(),
            is_marked: true,
            is_guess: false,
            comment: String::new(),
            type_range: range,
            literal: self.options[*index].clone(),
            offset: start + place.start,
            notation: Notation::Plain,
            column: None,
        })
    }
}

/// Whether the text at `place` is no part of a longer word or number.
fn stands_alone(line: &str, place: &Range<usize>) -> bool {
    let (text, is_word) = (&line[place.clone()], |c: char| c.is_alphanumeric() || c == '_');
    let joins = |c: char| is_word(c) || (c == '.' && text.parse::<f64>().is_ok());
    let continues_one = text.starts_with(is_word) && line[..place.start].ends_with(joins);
    let goes_on = text.ends_with(is_word) && line[place.end..].starts_with(joins);
    !continues_one && !goes_on
}
