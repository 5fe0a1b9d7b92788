//! A dump's fingerprint: the hash of its compact JSON, with every object's keys in order and with the score as a number
//! in the outermost field of that name. Stored ones decide whether a game is a repeat, so this may never change.

use std::cmp::Reverse;

use serde_json::{Result, Value};

use crate::text::{self, Fingerprint, Outline, PIECE_BYTES};

pub fn add_value(print: &mut Fingerprint, value: &Value, score: Option<&Value>) -> Result<()> {
    match value {
        Value::Object(fields) => {
            let mut fields: Vec<_> = fields.iter().map(|(key, field)| (key.as_str(), field)).collect();
            fields.sort_unstable_by_key(|(key, _)| *key);
            add_object(print, fields.into_iter(), score, |print, field| add_value(print, field, None))
        }
        Value::Array(items) => add_each(print, b"[]", items.iter(), |print, item| add_value(print, item, None)),
        plain => serde_json::to_writer(print, plain),
    }
}

/// Does what [`add_value`] would, without parsing more than a piece at a time.
pub fn add_json(print: &mut Fingerprint, outline: &Outline, json: &str, score: Option<&Value>) -> Result<()> {
    match json.as_bytes().first().filter(|_| json.len() > PIECE_BYTES) {
        Some(b'"') => serde_json::to_writer(print, &text::parse_string(json)?),
        Some(b'[') => add_list(print, outline, outline.parts(json)),
        Some(b'{') => {
            // There may be millions of fields, so each gets three small numbers and no allocation of its own.
            let mut keys = String::with_capacity(outline.fields(json).map(|(key, _)| key.len()).sum());
            let mut fields = Vec::with_capacity(outline.fields(json).count());
            for (key, field) in outline.fields(json) {
                let key_start = keys.len();
                keys += &text::parse_string(key)?;
                fields.push([key_start, keys.len(), text::offset_in(json, field)].map(|offset| offset as u32));
            }
            let key = |field: &[u32; 3]| &keys[field[0] as usize..field[1] as usize];
            // Of a key that is written twice, the later value counts.
            fields.sort_unstable_by_key(|field| (key(field), Reverse(field[2])));
            fields.dedup_by_key(|field| key(field));
            let fields = fields.iter().map(|field| (key(field), outline.first(&json[field[2] as usize..])));
            add_object(print, fields, score, |print, field| add_json(print, outline, field, None))
        }
        _ => add_value(print, &text::parse_part(json)?, score),
    }
}

pub fn add_list<'a>(print: &mut Fingerprint, outline: &Outline, items: impl Iterator<Item = &'a str>) -> Result<()> {
    add_each(print, b"[]", items, |print, item| add_json(print, outline, item, None))
}

fn add_object<'a, T>(
    print: &mut Fingerprint,
    sorted_fields: impl Iterator<Item = (&'a str, T)>,
    score: Option<&Value>,
    add: impl Fn(&mut Fingerprint, T) -> Result<()>,
) -> Result<()> {
    add_each(print, b"{}", sorted_fields, |print, (key, field)| {
        serde_json::to_writer(&mut *print, key)?;
        print.add(b":");
        match score.filter(|_| key == "score") {
            Some(score) => serde_json::to_writer(print, score),
            None => add(print, field),
        }
    })
}

fn add_each<T>(
    print: &mut Fingerprint,
    brackets: &[u8; 2],
    parts: impl Iterator<Item = T>,
    add: impl Fn(&mut Fingerprint, T) -> Result<()>,
) -> Result<()> {
    print.add(&brackets[..1]);
    for (index, part) in parts.enumerate() {
        print.add(if index > 0 { b"," } else { b"" });
        add(print, part)?;
    }
    print.add(&brackets[1..]);
    Ok(())
}
