//! Exact search and replacement that sees CRLF as LF and leaves every other byte alone.

use std::ops::Range;

/// The text as the model and the matcher see it.
pub fn normalise(text: &str) -> String {
    text.replace("\r\n", "\n")
}

/// Every offset at which `needle` starts. Overlapping matches count, which `str::match_indices` would skip.
pub fn starts(haystack: &str, needle: &str) -> Vec<usize> {
    let mut found = Vec::new();
    let mut from = 0;
    while let Some(offset) = haystack.get(from..).and_then(|rest| rest.find(needle)) {
        let start = from + offset;
        found.push(start);
        from = start + haystack[start..].chars().next().map_or(1, char::len_utf8);
    }
    found
}

pub fn line_number(text: &str, offset: usize) -> usize {
    text[..offset].matches('\n').count() + 1
}

/// Replaces `old`, found at `start` in the normalised form of `raw`, with `new`.
pub fn splice(raw: &str, start: usize, old: &str, new: &str) -> String {
    // Comparing the lines of a large file that was written anew is slow.
    if !raw.contains('\r') {
        return [&raw[..start], new, &raw[start + old.len()..]].concat();
    }
    let from = raw_offset(raw, start);
    let to = raw_offset(raw, start + old.len());
    let local_ending = ending_near(raw, from);

    // Lines that the edit merely quotes keep their own bytes, which matters where endings are already mixed.
    let raw_lines: Vec<&str> = raw[from..to].split_inclusive('\n').collect();
    let old_lines: Vec<&str> = old.split_inclusive('\n').collect();
    let new_lines: Vec<&str> = new.split_inclusive('\n').collect();
    let mut result = raw[..from].to_owned();
    for step in similar::capture_diff_slices(similar::Algorithm::Myers, &old_lines, &new_lines) {
        match step.as_tag_tuple() {
            (similar::DiffTag::Equal, kept, _) => result.extend(raw_lines[kept].iter().copied()),
            (_, _, written) => result.extend(new_lines[written].iter().map(|line| line.replace('\n', local_ending))),
        }
    }
    result + &raw[to..]
}

/// Replaces many places of the normalised form of `raw` in one pass. They are in order, and hold no line break.
pub fn splice_each(raw: &str, replacements: &[(Range<usize>, String)]) -> String {
    let (mut result, mut rest, mut done) = (String::with_capacity(raw.len()), raw, 0);
    for (place, new) in replacements {
        let kept = raw_offset(rest, place.start - done);
        result.extend([&rest[..kept], new]);
        (rest, done) = (&rest[kept + place.len()..], place.end);
    }
    result + rest
}

fn raw_offset(raw: &str, normalised: usize) -> usize {
    let bytes = raw.as_bytes();
    (0..normalised).fold(0, |at, _| at + if bytes[at..].starts_with(b"\r\n") { 2 } else { 1 })
}

fn ending_near(raw: &str, offset: usize) -> &'static str {
    let line_end = raw[offset..].find('\n').map(|found| offset + found).or_else(|| raw.rfind('\n'));
    if line_end.is_some_and(|end| raw[..end].ends_with('\r')) { "\r\n" } else { "\n" }
}
