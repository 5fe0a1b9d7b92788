//! A dump that is read a piece at a time gives what it would give if it were parsed whole.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::abridge::WHOLE_BYTES;
use super::{Dump, digest};
use crate::text;

/// JSON as text, so that it has what a `Value` cannot: spaces, escapes, `NaN` and keys that are written twice.
fn small_json() -> impl Strategy<Value = String> {
    let scalar =
        r#"-?[1-9][0-9]{0,21}(\.50|e3)?|-0|null|true|NaN|-Infinity|"([aé😀,:\]{ ]|\\[n"\\/]|\\ud83d|\\uDE00){0,9}""#;
    scalar.prop_recursive(3, 12, 4, |inner| {
        let list = prop::collection::vec(inner.clone(), 0..4).prop_map(|items| format!("[ {}]", items.join(" ,\t")));
        prop_oneof![list, object_of(inner)]
    })
}

fn object_of(field: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    prop::collection::vec((r#"[a-c#é]|\\u0061|\\"|summary"#, field), 0..4).prop_map(|fields| {
        format!(
            "{{{} }}",
            fields.iter().map(|(key, field)| format!("\"{key}\" : {field}")).collect::<Vec<_>>().join(",")
        )
    })
}

/// A list, an object or a string that is longer than a piece, and at times longer than a whole dump may be.
fn large_json() -> impl Strategy<Value = String> {
    let string = r#"([aé😀]|\\[n"\\]|\\ud83d|\\uDE00){1,9}"#;
    (small_json(), string, 0..3, 17_000..160_000usize).prop_map(|(item, string, shape, length)| {
        let many = |part: &dyn Fn(usize) -> String| (0..length / part(0).len()).map(part).collect::<Vec<_>>().join(",");
        match shape {
            0 => format!("[{}]", many(&|index| format!("{item},{index:9}"))),
            1 => format!("{{{}}}", many(&|index| format!("\"{string}{:06}\":{item}", index * 7919 % 999_983))),
            _ => format!("\"{}\"", string.repeat(length / string.len())),
        }
    })
}

fn record() -> impl Strategy<Value = String> {
    let fact = r#""(score|game_id|commit)": ([1-9]|"[1-9]"|null)|"aborted": (null|false|"down")"#;
    (fact, any::<bool>(), object_of(prop_oneof![4 => small_json(), 1 => large_json()])).prop_map(
        |(fact, is_meta, rest)| {
            if is_meta {
                format!(r#"{{"meta": {{{fact}, "x": {rest}}}}}"#)
            } else {
                format!(r#"{{{fact}, "x": {rest}}}"#)
            }
        },
    )
}

fn facts(dump: &Dump) -> impl PartialEq + std::fmt::Debug + use<> {
    (dump.game_id.clone(), dump.score, dump.commit.clone(), dump.is_aborted, dump.fingerprint())
}

fn parsed_whole(json: &str) -> Dump {
    Dump::of(text::parse_loose_json(json).unwrap()).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, max_shrink_iters: 50, ..crate::seeded_cases() })]

    #[test]
    fn an_object_has_the_same_facts_and_fingerprint(record in record(), large in large_json(), more in large_json()) {
        let json = format!(r#"{{"z": {large}, "y": [{more}], {}"#, &record[1..]);
        prop_assert_eq!(facts(&Dump::parse(&json).unwrap()), facts(&parsed_whole(&json)));
    }

    #[test]
    fn records_have_the_same_facts_and_fingerprint(mut records in prop::collection::vec(record(), 1..6), at: prop::sample::Index) {
        records.insert(at.index(records.len() + 1), json!({"board": "#".repeat(WHOLE_BYTES)}).to_string());
        let list = format!("[{}]", records.join(",\n"));
        let whole = facts(&parsed_whole(&list));
        for text in [list, records.join("\r\n\n") + "\n{\"score\": 1"] {
            prop_assert_eq!(&facts(&Dump::parse(&text).unwrap()), &whole);
        }
    }

    #[test]
    fn damage_is_found_where_a_parser_finds_it(large in large_json(), at: prop::sample::Index, wrong in r#"[\]\[{}",:\\ 1]?"#) {
        let mut json = format!(r#"{{"a": "{}", "b": {large}}}"#, "#".repeat(WHOLE_BYTES));
        let at = json.floor_char_boundary(json.len() - 1 - at.index(large.len()));
        json.replace_range(at..json.ceil_char_boundary(at + 1), &wrong);
        let whole = text::parse_loose_json(&json).ok().map(|content| facts(&Dump::of(content).unwrap()));
        prop_assert_eq!(Dump::parse(&json).ok().as_ref().map(facts), whole);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 6, max_shrink_iters: 10, ..crate::seeded_cases() })]

    #[test]
    fn the_digest_is_the_same(count in 6000..9000usize, error in 1..4000usize, summary in 1..4000usize, budget in 500..12_000usize) {
        let turn = |turn| match turn {
            _ if turn == error => json!({"turn": turn, "error": "no such card"}),
            _ if turn == summary => json!({"summary": "lost to the boss"}),
            _ => json!({"turn": turn, "move": "up and to the left"}),
        };
        let line = |turn| match turn {
            _ if turn == error + 2000 => "ERROR no such card\n".to_owned(),
            _ if turn == summary + 2000 => "Summary: lost to the boss\n".to_owned(),
            _ => format!("turn {turn}: up, then up again, and to the left\n"),
        };
        let (turns, log): (Value, String) = ((0..count).map(turn).collect(), (0..count).map(line).collect());
        let by_name: Value = (0..count).map(|index| (format!("turn {index}"), turn(index))).collect();
        let object = json!({"score": 3, "log": log, "nested": {"turns": turns, "seed": 1}, "summary": "lost"});
        for content in [object, by_name, turns, log.trim().into()] {
            let read = Dump::parse(&content.as_str().map_or_else(|| content.to_string(), str::to_owned)).unwrap();
            let whole = Dump::of(content).unwrap();
            prop_assert!(read.content != whole.content);
            prop_assert_eq!((digest(&read, budget), facts(&read)), (digest(&whole, budget), facts(&whole)));
        }
    }
}

#[test]
fn a_gap_is_counted_even_where_the_budget_has_room_for_all_that_was_kept() {
    let digest = digest(&Dump::parse(&"{\"turn\": 1}\n".repeat(20_000)).unwrap(), 1 << 20);
    let left_out = 20_000 - digest.matches("turn").count();
    assert!(digest.contains(&format!("… {left_out} left out …")) && !digest.contains("gap"));
}

#[test]
fn nesting_has_the_parsers_limit() {
    let nested = |depth| format!("{}\"{}\"{}", "{\"a\":".repeat(depth), "#".repeat(WHOLE_BYTES), "}".repeat(depth));
    assert_eq!(facts(&Dump::parse(&nested(127)).unwrap()), facts(&parsed_whole(&nested(127))));
    assert!(Dump::parse(&nested(128)).is_err() && text::parse_loose_json(&nested(128)).is_err());
}
