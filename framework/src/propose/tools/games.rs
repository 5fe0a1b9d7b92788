//! `show_game`: a page of a game's whole dump.

use anyhow::Result;
use serde_json::Value;

use super::arguments::Arguments;
use super::practice::Practice;
use super::{PAGE_BYTES, bad_call};
use crate::domain::{Fault, GameId};
use crate::propose::PlayContext;
use crate::text;

/// A larger dump is paged as it was written: parsed, it would take many times its size.
const MAX_LAID_OUT_BYTES: usize = 1 << 20;
/// A list or object that fits in this stays on one line.
const LINE_BYTES: usize = 400;
const BYTES_BEFORE_MATCH: usize = 500;

pub fn show(context: &PlayContext, practice: &mut Practice, arguments: &Arguments) -> Result<String> {
    let id = arguments.text("id")?;
    let (find, offset) = (arguments.optional_text("find")?, arguments.optional_number("offset")?);
    let record = match stored_game(context, &GameId::new(id.trim()))?.or_else(|| practice.list_games(&id)) {
        Some(record) => record,
        None => lay_out(&practice.game(id.trim())?),
    };
    let record = context.project.redactor.text(&record);
    page(&record, find.as_deref().filter(|find| !find.is_empty()), offset.unwrap_or(0))
}

fn stored_game(&PlayContext { project, game, .. }: &PlayContext, id: &GameId) -> Result<Option<String>> {
    if project.store.fingerprint(&game.name, id)?.is_none() {
        return Ok(None);
    }
    let written = project.store.dump_text(&game.name, id).map_err(|error| match Fault::of(&error) {
        Some(Fault::DeadEnd(_)) => bad_call("Error: that game's record is no longer kept. Choose a later one."),
        _ => error,
    })?;
    let parsed = Some(&written).filter(|written| written.len() <= MAX_LAID_OUT_BYTES);
    Ok(Some(parsed.and_then(|json| text::parse_loose_json(json).ok()).map_or(written, |dump| lay_out(&dump))))
}

/// A field or a turn on each line, with text unescaped. Indented JSON would take several times the tokens.
fn lay_out(dump: &Value) -> String {
    let mut lines = String::new();
    write_value(&mut lines, "", dump, 0);
    lines
}

fn write_value(lines: &mut String, label: &str, value: &Value, depth: usize) {
    *lines += &format!("{:1$}{label}", "", depth.saturating_sub(1));
    let compact = value.to_string();
    let parts: Vec<(String, &Value)> = match value {
        Value::Object(fields) if depth == 0 || compact.len() > LINE_BYTES => {
            fields.iter().map(|(name, field)| (format!("{name}: "), field)).collect()
        }
        Value::Array(items) if compact.len() > LINE_BYTES && !items.iter().all(Value::is_number) => {
            items.iter().map(|item| ("- ".to_owned(), item)).collect()
        }
        Value::String(words) if words.contains('\n') => return *lines += &format!("\n{}\n", words.trim_end()),
        Value::String(words) => return *lines += &format!("{words}\n"),
        _ => return *lines += &format!("{compact}\n"),
    };
    lines.extend((depth > 0).then_some('\n'));
    parts.iter().for_each(|(label, part)| write_value(lines, label, part, depth + 1));
}

fn page(record: &str, find: Option<&str>, offset: usize) -> Result<String> {
    let total = record.len();
    if offset >= total.max(1) {
        return Err(bad_call(format!("Error: the record has {total} bytes. Send an offset below that.")));
    }
    let (mut start, mut found) = (record.floor_char_boundary(offset), String::new());
    if let Some(find) = find {
        let mut places = record[start..].match_indices(find).map(|(at, _)| start + at);
        let Some(first) = places.next() else {
            return Ok(format!("That text is not in bytes {start} to {total}, the end of the record."));
        };
        found = format!(" The text is at byte {first}, and in {} more.", text::count(places.count(), "place"));
        start = record.floor_char_boundary(first.saturating_sub(BYTES_BEFORE_MATCH).max(start));
    }
    let end = record.floor_char_boundary(start + PAGE_BYTES);
    let more = if end < total { format!(" Go on with offset = {end}.") } else { String::new() };
    Ok(format!("Bytes {start} to {end} of {total}.{found}{more}\n{}", &record[start..end]))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_long_list_has_a_turn_on_each_line() {
        let turns = vec![json!({"board": "x".repeat(200), "move": [1, 2]}); 2];
        let dump = json!({"score": 3, "cards": [1, 2], "turns": turns, "stderr": "a\nb\n"});
        let turn = format!(" - {{\"board\":\"{}\",\"move\":[1,2]}}\n", "x".repeat(200));
        assert_eq!(lay_out(&dump), format!("score: 3\ncards: [1,2]\nturns: \n{turn}{turn}stderr: \na\nb\n"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 20, ..crate::seeded_cases() })]

        #[test]
        fn following_the_offsets_gives_the_whole_record(piece in "[aé😀\n]{1,9}", repeats in 1..9000usize) {
            let (record, mut read) = (piece.repeat(repeats), String::new());
            while read.len() < record.len() {
                let shown = page(&record, None, read.len()).unwrap();
                let (heading, part) = shown.split_once('\n').unwrap();
                read += part;
                let next = format!("offset = {}.", read.len());
                prop_assert_eq!(heading.ends_with(&next), read.len() < record.len());
            }
            prop_assert_eq!(read, record);
        }
    }
}
