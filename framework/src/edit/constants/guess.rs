//! Top-level `UPPER_CASE = number` lines in Python, Rust, JavaScript, C and TOML, which need no marker.

use regex::regex;

use super::Constant;
use super::marker::{self, ADVICE, Meaning, WHOLE_NUMBER_ADVICE};
use super::number::{self, Declared, Number};
use crate::edit::guards;

/// Every such line, marked or not. The error names one whose `tune:` comment makes no sense.
pub fn declarations(path: &str, content: &str) -> Result<Vec<Constant>, String> {
    let (mut found, mut offset, mut closer) = (Vec::new(), 0, None);
    for (index, (line, in_scope)) in guards::lines_in_scope(content).enumerate() {
        if in_scope && closer.is_none() {
            let at_line = |problem| format!("{path}, line {}: {problem}", index + 1);
            found.extend(declared(path, line, index + 1, offset).map_err(at_line)?);
        }
        closer = open_block_after(path, line, closer);
        offset += line.len();
    }
    Ok(found)
}

fn declared(path: &str, line: &str, line_number: usize, line_offset: usize) -> Result<Option<Constant>, String> {
    let declaration = regex!(
        r"(?x) ^
        (?: \#define \s+ (?<macro>[A-Z][A-Z0-9_]*) \s+
          | (?<prefix>(?:[a-z][a-z0-9_:]*(?:\([a-z]+\))?\s+)*) (?<name>[A-Z][A-Z0-9_]*) \s* (?::\s*(?<type>[\w\[\].]+)\s*)? = \s* )
        \(?
        (?<number> [-+]? (?:[0-9][0-9_]*(?:\.[0-9_]*)?|\.[0-9]+) (?:[eE][-+]?[0-9]+)? )
        (?<suffix> [fiu](?:8|16|32|64|128|size) | [fFuUlL]{0,3} ) \)? \s* ;? \s*
        (?: (?:\#|//|/\*) (?<comment>.*?) (?:\*/)? )? \s* $"
    );
    let Some(parts) = declaration.captures(line) else { return Ok(None) };
    let part = |name: &str| parts.name(name).map_or("", |found| found.as_str());
    let (Some(digits), Some(value)) = (parts.name("number"), number::parse(part("number"))) else { return Ok(None) };
    let number = Number { digits: digits.as_str(), suffix: part("suffix") };
    // In Python `//` divides, and in C a leading zero means octal.
    let is_division = path.ends_with(".py") && line[digits.end()..].trim_start().starts_with("//");
    let unsigned = number.digits.trim_start_matches(['-', '+']);
    if is_division || (number.is_whole() && unsigned.len() > 1 && unsigned.starts_with('0')) {
        return Ok(None);
    }

    let types = format!("{} {}", part("prefix"), part("type"));
    let meaning = marker::meaning_in(part("comment"));
    let declared = Declared::default().and(types.split(|c: char| !c.is_alphanumeric() && c != '_'));
    let (is_integer, type_range) = match meaning {
        Some(_) => declared.kind_of(number, meaning.and_then(Meaning::bounds)),
        None => guessed_kind(&format!("{types} {}", number.suffix), number),
    };
    let constant = Constant {
        key: format!("{}{}", part("macro"), part("name")),
        path: path.to_owned(),
        line: line_number,
        value,
        is_integer,
        bounds: meaning.and_then(Meaning::bounds).map(|bounds| (bounds.low, bounds.high)),
        is_unordered: meaning.is_some_and(Meaning::is_any),
        options: Vec::new(),
        is_marked: meaning.is_some(),
        is_guess: meaning.is_none(),
        comment: marker::without_mark(part("comment")),
        type_range,
        literal: number.digits.to_owned(),
        offset: line_offset + digits.start(),
        notation: declared.notation(path, number),
        column: None,
    };
    match meaning {
        _ if constant.is_sentinel() => Ok(None),
        Some(Meaning::Off) => Ok(None),
        Some(Meaning::Senseless) => Err(ADVICE.to_owned()),
        Some(Meaning::Range(bounds) | Meaning::Any(bounds)) if !constant.has_room_in(Some(bounds)) => {
            Err(if is_integer { format!("{ADVICE} (this one is {WHOLE_NUMBER_ADVICE})") } else { ADVICE.to_owned() })
        }
        _ => Ok(Some(constant)),
    }
}

/// Whether an unmarked number is whole, and its range. Any word that might mean unsigned keeps it above zero.
fn guessed_kind(types: &str, number: Number) -> (bool, (f64, f64)) {
    let is_float_type = types.split([' ', '[', ']']).any(|word| ["float", "double", "f32", "f64"].contains(&word));
    let is_integer = number.is_whole() && !is_float_type;
    let has = |test: &dyn Fn(&str) -> bool| types.split_whitespace().any(test);
    let is_unsigned = has(&|word| word.starts_with(['u', 'U']) || word.ends_with("size_t"));
    let bits =
        [8, 16, 32].into_iter().find(|bits| has(&|word| word.trim_end_matches("_t").ends_with(&bits.to_string())));
    (is_integer, number::type_range(is_integer, is_unsigned, bits))
}

/// Follows strings and comments that span lines, where a declaration is only prose. Returns the mark that ends one.
fn open_block_after(path: &str, mut line: &str, mut closer: Option<&'static str>) -> Option<&'static str> {
    let uses_hash_comments = path.ends_with(".py") || path.ends_with(".toml");
    let (blocks, line_comment): (&[(&str, &str)], _) =
        if uses_hash_comments { (&[("\"\"\"", "\"\"\""), ("'''", "'''")], "#") } else { (&[("/*", "*/")], "//") };
    loop {
        if let Some(mark) = closer {
            let Some((_, rest)) = line.split_once(mark) else { return closer };
            line = rest;
        }
        let (at, opener, mark) =
            blocks.iter().filter_map(|&(open, close)| Some((line.find(open)?, open, close))).min()?;
        if line[..at].contains(line_comment) || line[..at].matches('"').count() % 2 == 1 {
            return None;
        }
        line = &line[at + opener.len()..];
        closer = Some(mark);
    }
}
