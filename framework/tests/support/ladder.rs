//! A live game. Its bot is a few switches on neighbouring lines, and an edit turns one on.

use std::path::Path;

use serde_json::{Value, json};

use super::{FakeModel, Lab, Say, words};

pub const SWITCHES: &str = "A=0\nB=0\nC=0\nD=0\nE=0\n";
pub const LIVE: &str = "editable_files = ['bot.sh']\nmode = 'json'\n";

pub fn turn_on(switch: &str) -> Say {
    Say::edit("bot.sh", &format!("{switch}=0"), &format!("{switch}=1"))
}

/// The model says `edits`, and then nothing more.
pub fn lab(keys: &str, edits: impl IntoIterator<Item = Say>) -> (Lab, FakeModel) {
    let lab = Lab::with_game(&format!("{LIVE}{keys}"), &[("bot.sh", SWITCHES)]);
    let model = FakeModel::chat(&lab, edits);
    model.improvise(|_| Say::no_edits());
    (lab, model)
}

pub fn bot_in(checkout: &Value) -> String {
    std::fs::read_to_string(Path::new(words(&checkout["path"])).join("bot.sh")).unwrap()
}

/// A, C and E are worth ten points each, B loses ten, and D crashes.
pub fn dump_of(checkout: &Value) -> Value {
    let has = |switch: &str| i32::from(bot_in(checkout).contains(&format!("{switch}=1")));
    let score = 50 + 10 * (has("A") - has("B") + has("C") + has("E"));
    let id = format!("{:x}", rand::random::<u64>());
    json!({"game_id": id, "commit": checkout["commit"], "score": (has("D") == 0).then_some(score)})
}

#[track_caller]
pub fn hand_in(lab: &Lab, dump: &Value) -> Value {
    let file = lab.write(lab.outside("dump.json"), dump.to_string());
    lab.json(&["evolve", "--dump", file.to_str().unwrap()])
}

#[track_caller]
pub fn play(lab: &Lab) -> Value {
    hand_in(lab, &dump_of(&lab.json(&["checkout"])))
}

/// Hands in games of the plain bot, each of which prompts one edit.
pub fn propose<const N: usize>(lab: &Lab) -> [Value; N] {
    let plain = lab.json(&["checkout"]);
    std::array::from_fn(|_| hand_in(lab, &dump_of(&plain)))
}

pub fn now(lab: &Lab, record: &Value) -> Value {
    lab.json(&["show", words(&record["id"])])
}

/// Plays until the edit has an outcome.
#[track_caller]
pub fn decide(lab: &Lab, edit: &Value) -> Value {
    for _ in 0..60 {
        let record = now(lab, edit);
        if record["outcome"].is_string() {
            return record;
        }
        play(lab);
    }
    panic!("it was never decided: {:#}", now(lab, edit))
}
