//! A dump costs less than five times its size in memory, whatever its shape and however it arrives.

use std::process::Command;

use serde_json::json;

use crate::inputs::lab_that_only_reads;
use crate::support::*;

const SIZE: usize = 8 << 20;

fn filled(size: usize, opening: &str, part: impl Fn(usize) -> String, closing: &str) -> String {
    opening.to_owned() + &(0..size / part(0).len()).map(part).collect::<String>() + closing
}

fn records(size: usize) -> String {
    filled(size, "", |turn| format!("{{\"turn\": {turn:7}, \"move\": \"up\", \"hp\": 17}}\n"), "{\"score\": 8}\n")
}

fn list_of(item: &str, size: usize) -> String {
    filled(size, r#"{"score": 8, "all": ["#, |_| format!("{item},"), "0]}")
}

fn keys(size: usize) -> String {
    filled(size, r#"{"score": 8"#, |key| format!(",\"{:06x}\":0", key * 7919 % 0xFF_FFFF), "}")
}

fn string(size: usize) -> String {
    filled(size, r#"{"score": 8, "log": ""#, |_| r"up and to the left, \ud83d\ude00\n".to_owned(), r#"\ud83d"}"#)
}

fn log(size: usize) -> String {
    filled(size, "", |_| "went up\r\n".to_owned(), "the end")
}

fn nested(size: usize) -> String {
    r#"{"b":0,"a":["#.repeat(60) + &list_of("1234567", size) + &"]}".repeat(60)
}

/// A process starts with the peak of the one that spawned it, so a small one stands between it and the tests.
fn peak_of(lab: &Lab, arguments: &[&str]) -> usize {
    const MEASURE: &str = "import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)";
    let command = lab.command(arguments);
    let mut measured = Command::new("python3");
    measured.args(["-c", MEASURE]).arg(command.get_program()).args(arguments).current_dir(&lab.root);
    measured.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    Ran::of(measured.output().unwrap()).exits(0).stdout.trim().parse().unwrap()
}

#[track_caller]
fn assert_frugal(peak_with_size: impl Fn(usize) -> usize) {
    let cost = peak_with_size(SIZE).saturating_sub(peak_with_size(100));
    assert!(cost < 5 * SIZE, "it took {} MiB", cost >> 20);
}

#[track_caller]
fn assert_frugal_to_submit(shape: impl Fn(usize) -> String) {
    assert_frugal(|size| {
        let lab = Lab::new("");
        lab.write("dump.json", shape(size));
        peak_of(&lab, &["submit", "dump.json"])
    });
}

#[test]
fn small_numbers() {
    assert_frugal_to_submit(|size| list_of("123", size));
}

#[test]
fn tiny_objects() {
    assert_frugal_to_submit(|size| list_of(r#"{"hp": 17}"#, size));
}

#[test]
fn not_a_number() {
    assert_frugal_to_submit(|size| list_of("NaN,-Infinity", size));
}

#[test]
fn many_keys() {
    assert_frugal_to_submit(keys);
}

#[test]
fn deep_nesting() {
    assert_frugal_to_submit(nested);
}

#[test]
fn records_through_analysis() {
    assert_frugal(|size| {
        let (lab, model) = lab_that_only_reads();
        lab.write("dump.jsonl", records(size / 2) + "{\"error\": \"no such card\"}\n" + &records(size / 2));
        let peak = peak_of(&lab, &["evolve", "--dump", "dump.jsonl"]);
        assert_has(&model.analyses()[0].to_string(), &["no such card"]);
        assert_eq!(lab.history()[0]["game_score"], 8.0);
        peak
    });
}

#[test]
fn a_batch_of_long_strings_in_one_digest() {
    assert_frugal(|size| {
        let (lab, model) = lab_that_only_reads();
        for score in ["1", "2", "3"] {
            lab.write(format!("{score}.json"), string(size).replacen('8', score, 1));
            lab.json(&["submit", &format!("{score}.json")]);
        }
        let peak = peak_of(&lab, &["evolve"]);
        assert_has(&model.analyses()[0].to_string(), &["The worst of 3 games", "The most typical"]);
        peak
    });
}

#[test]
fn an_import_of_several_logs() {
    assert_frugal(|size| {
        let lab = Lab::new("");
        (0..3).for_each(|game| drop(lab.write(format!("old/{game}_memory.json"), log(size))));
        peak_of(&lab, &["import", "old"])
    });
}

#[test]
fn the_daemons_post_and_watched_folder() {
    assert_frugal(|size| {
        let (lab, _model) = lab_that_only_reads();
        let daemon = Daemon::start(&lab);
        assert_eq!(daemon.request("POST /api/games/g/runs", &[], &string(size)).0, 202);
        daemon.wait_until_idle(1);
        lab.write("runs/g/watched_memory.json", log(size));
        daemon.wait_until_idle(2);
        daemon.peak_memory()
    });
}

#[test]
fn a_large_dump_is_a_repeat_or_a_conflict_like_any_other() {
    let lab = Lab::new("");
    let dump = |board: &str| json!({"game_id": "large", "board": board.repeat(2 << 20)});
    lab.write("first.json", dump("#").to_string());
    lab.write("again.json", format!("{:#}", dump("#")));
    lab.write("other.json", dump(".").to_string());
    assert_eq!(lab.json(&["submit", "first.json"])["new"], true);
    assert_eq!(lab.json(&["submit", "again.json"])["new"], false);
    lab.run(&["submit", "other.json"]).exits(2).says(&["other content"]);
    assert!(lab.read("runs/g/large_memory.json") == lab.read("first.json"));
    assert_eq!(walk(&lab.root.join("runs/g")).len(), 1);
}
