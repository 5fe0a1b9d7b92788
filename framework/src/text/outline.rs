//! Finds the parts of JSON that is too large to parse whole: parsed, it takes up to ninety times its length.

use std::collections::HashMap;

use serde::de::{Error as _, IgnoredAny};
use serde_json::{Error, Result, Value};

use super::json::{outside_strings, parse_loose_json, quote_non_numbers};

/// So much JSON may be parsed at once.
pub const PIECE_BYTES: usize = 16 << 10;
/// The limit of `serde_json`.
const MAX_DEPTH: usize = 127;

/// Its methods take slices of the texts that it has checked.
#[derive(Default)]
pub struct Outline {
    /// The length of each large list and object, by address, so that none is searched again for each one around it.
    lengths: HashMap<usize, usize>,
}

impl Outline {
    /// Makes sure that this is one value, as [`parse_loose_json`] takes it.
    pub fn check(&mut self, json: &str) -> Result<()> {
        let skim = |json: &str| serde_json::from_str(json).map(|IgnoredAny| ());
        // A full parse words its errors better.
        let look_closer = |_| match json.len() {
            ..=PIECE_BYTES => parse_loose_json(json).map(drop),
            _ => skim(&quote_non_numbers(json)),
        };
        skim(json).or_else(look_closer)?;
        let mut open = Vec::new();
        for (at, byte) in outside_strings(json) {
            match byte {
                b'[' | b'{' if open.len() == MAX_DEPTH => return Err(Error::custom("it is nested too deeply")),
                b'[' | b'{' => open.push(at),
                b']' | b'}' => {
                    let large = open.pop().filter(|start| at - start >= PIECE_BYTES);
                    self.lengths.extend(large.map(|start| (json.as_ptr().addr() + start, at + 1 - start)));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The value that `json` starts with.
    pub fn first<'a>(&self, json: &'a str) -> &'a str {
        if json.starts_with(['[', '{'])
            && let Some(&length) = self.lengths.get(&json.as_ptr().addr())
        {
            return &json[..length];
        }
        let mut depth = 0;
        for (at, byte) in outside_strings(json) {
            match byte {
                b',' | b':' | b']' | b'}' if depth == 0 => return json[..at].trim_ascii_end(),
                b'[' | b'{' => depth += 1,
                b']' | b'}' => depth -= 1,
                _ => {}
            }
        }
        json
    }

    /// A list's items, or an object's keys and values in turn.
    pub fn parts<'a>(&self, json: &'a str) -> impl Iterator<Item = &'a str> + Clone {
        let mut rest = json;
        std::iter::from_fn(move || {
            rest = rest.get(1..)?.trim_ascii_start();
            let part = self.first(rest);
            rest = rest[part.len()..].trim_ascii_start();
            (!part.is_empty()).then_some(part)
        })
    }

    pub fn fields<'a>(&self, object: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        let mut parts = self.parts(object);
        std::iter::from_fn(move || parts.next().zip(parts.next()))
    }
}

/// Where a slice of `whole` begins.
pub fn offset_in(whole: &str, part: &str) -> usize {
    part.as_ptr().addr() - whole.as_ptr().addr()
}

/// Parses a part that was checked, so only a number out of range can fail. The error's position is within the part.
pub fn parse_part(json: &str) -> Result<Value> {
    parse_loose_json(json).map_err(|error| Error::custom(format!("{error} of `{}`", super::one_line(json, 60))))
}

/// What a JSON string says. It is parsed a piece at a time, as `serde_json` would hold three copies of it.
pub fn parse_string(json: &str) -> Result<String> {
    let mut rest = json.strip_prefix('"').and_then(|inside| inside.strip_suffix('"')).unwrap_or(json);
    if !rest.contains('\\') {
        return Ok(rest.to_owned());
    }
    let mut string = String::with_capacity(rest.len());
    while !rest.is_empty() {
        let mut end = 0;
        while end < PIECE_BYTES.min(rest.len()) {
            end += match rest.as_bytes()[end..] {
                // The second half of a surrogate pair stays with the first.
                [b'\\', b'u', _, _, _, _, b'\\', b'u', b'd' | b'D', b'c'..=b'f' | b'C'..=b'F', ..] => 12,
                [b'\\', b'u', ..] => 6,
                [b'\\', ..] => 2,
                _ => 1,
            };
        }
        let piece;
        (piece, rest) = rest.split_at(rest.ceil_char_boundary(end));
        string += parse_part(&format!("\"{piece}\""))?.as_str().unwrap_or_default();
    }
    Ok(string)
}
