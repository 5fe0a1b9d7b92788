//! Reads a dump of any size into a value of bounded size, which has all that its facts and its digest are made from.
//!
//! `room` is how many bytes of the dump's text a value may keep. What is left out is replaced by a [`Gap`].

use serde_json::{Map, Result, Value, json};

use super::digest::{GAP, SUMMARY_KEYS, collect_errors, note_errors_in_log, summary_of_log};
use super::dump::{FACT_KEYS, field};
use crate::text::{self, Outline, PIECE_BYTES};

/// A dump up to this long is kept whole. It is ten times the usual digest.
pub const WHOLE_BYTES: usize = 128 << 10;
/// What a gap costs. A list or an object with less room is nothing but a gap.
const GAP_BYTES: usize = 64;
const BYTES_PER_FIELD: usize = 256;
/// Any string gets this much room, so that an id or a score is never cut.
const STRING_BYTES: usize = 2 << 10;

#[derive(Default)]
struct Gap {
    count: usize,
    errors: Vec<String>,
}

impl Gap {
    fn add(&mut self, left_out: &Value) {
        self.count += 1;
        collect_errors(left_out, &mut self.errors);
    }

    fn of(self, unit: &str) -> Option<Map<String, Value>> {
        (self.count > 0).then(|| Map::from_iter([(GAP.to_owned(), json!({unit: self.count, "errors": self.errors}))]))
    }
}

/// What a game printed as its result. It is stored as it is read, so much more of it is kept than of a dump.
pub fn read_result(json: &str) -> Result<Value> {
    const WHOLE_RESULT_BYTES: usize = 1 << 20;
    if json.len() <= WHOLE_RESULT_BYTES {
        return text::parse_loose_json(json);
    }
    let mut outline = Outline::default();
    outline.check(json).and_then(|()| value(&outline, json, WHOLE_RESULT_BYTES))
}

pub fn value(outline: &Outline, json: &str, room: usize) -> Result<Value> {
    match json.as_bytes().first().filter(|_| json.len() > room) {
        Some(b'"') => Ok(log(&text::parse_string(json)?, room.max(STRING_BYTES))),
        Some(b'[') if room < GAP_BYTES => {
            let mut gap = Gap::default();
            for item in outline.parts(json) {
                gap.add(&value(outline, item, PIECE_BYTES)?);
            }
            Ok(gap.of("fields").into())
        }
        Some(b'[') => list(outline, json, &mut outline.parts(json), room - GAP_BYTES, &mut |_| ()).map(Value::Array),
        Some(b'{') => object(outline, json, room.saturating_sub(GAP_BYTES)),
        _ => text::parse_part(json),
    }
}

/// Both ends, and between them the errors and the summary.
pub fn log(log: &str, room: usize) -> Value {
    if log.len() <= room {
        return log.into();
    }
    let mut errors = Vec::new();
    note_errors_in_log(log, &mut errors);
    let (head, tail) = (text::head(log, room / 3), text::tail(log, room - room / 3));
    format!("{head}\n{}\n{}\n{tail}", errors.join("\n"), summary_of_log(log)).into()
}

/// A [`list`] whose gap also stands in for the records that it replaces, with their latest facts and summary.
pub fn records<'a>(outline: &Outline, text: &str, mut records: impl Iterator<Item = &'a str>) -> Result<Value> {
    let mut latest = Map::new();
    let mut remember = |record: &Value| {
        if record.as_object().is_some_and(|fields| fields.keys().any(|key| is_notable(key))) {
            let facts = FACT_KEYS.map(|key| (key, field(record, key)));
            let summary = SUMMARY_KEYS.map(|key| (key, record.get(key).filter(|_| !FACT_KEYS.contains(&key))));
            latest.extend(facts.into_iter().chain(summary).filter_map(|(key, new)| Some((key.into(), new?.clone()))));
        }
    };
    let mut kept = list(outline, text, &mut records, WHOLE_BYTES, &mut remember)?;
    if let Some(Value::Object(gap)) = kept.get_mut(1) {
        gap.extend(latest);
    }
    Ok(kept.into())
}

/// The first item, a gap, and as many as fit from the end. The items are slices of `text`.
fn list(
    outline: &Outline,
    text: &str,
    items: &mut dyn Iterator<Item = &str>,
    room: usize,
    on_left_out: &mut dyn FnMut(&Value),
) -> Result<Vec<Value>> {
    let mut items = items.peekable();
    let Some(first) = items.next() else { return Ok(Vec::new()) };
    let first_room = room.saturating_sub(text.len() - first.len()).max(room / 5).min(first.len());
    let room = room - first_room;
    let (mut gap, mut ending) = (Gap::default(), Vec::new());
    while let Some(item) = items.next() {
        if text.len() - text::offset_in(text, item) <= room || items.peek().is_none() {
            ending.push(value(outline, item, room)?);
        } else {
            let left_out = value(outline, item, PIECE_BYTES)?;
            gap.add(&left_out);
            on_left_out(&left_out);
        }
    }
    ending.splice(..0, [value(outline, first, first_room)?].into_iter().chain(gap.of("items").map(Value::Object)));
    Ok(ending)
}

/// A gap, the notable fields, and the last of the others.
fn object(outline: &Outline, json: &str, mut room: usize) -> Result<Value> {
    let first_kept = outline.fields(json).count().saturating_sub(room.div_ceil(BYTES_PER_FIELD));
    let (mut gap, mut kept) = (Gap::default(), Vec::<(String, &str)>::new());
    for (index, (key, field)) in outline.fields(json).enumerate() {
        let key = text::head(&text::parse_string(key)?, STRING_BYTES);
        if let Some((_, earlier)) = kept.iter_mut().find(|(earlier, _)| *earlier == key) {
            *earlier = field;
        } else if index >= first_kept || (room > 0 && is_notable(&key)) {
            kept.push((key, field));
        } else {
            gap.add(&Value::from_iter([(key, value(outline, field, PIECE_BYTES)?)]));
        }
    }
    let mut fields = gap.of("fields").unwrap_or_default();
    fields.extend(kept.iter().map(|(key, _)| (key.clone(), Value::Null)));
    // Notable fields are served first. Small ones stay whole, and the large ones share what is left.
    kept.sort_by_key(|(key, field)| (!is_notable(key), field.len()));
    for (done, (key, field)) in kept.iter().enumerate() {
        let share = room / if is_notable(key) { 4 } else { kept.len() - done };
        fields[key] = value(outline, field, share)?;
        room = room.saturating_sub(key.len() + share.min(field.len()));
    }
    Ok(fields.into())
}

fn is_notable(key: &str) -> bool {
    FACT_KEYS.contains(&key) || SUMMARY_KEYS.contains(&key) || ["level", "seed"].contains(&key)
}
