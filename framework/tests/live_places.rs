//! Experiments with few, dear edits: none is lost for a slow start, a long game or another's crash.

use serde_json::{Value, json};

use crate::support::ladder::*;
use crate::support::*;

/// Plays a game whose score is `luck`, and `lead` more with A.
fn play_with(lab: &Lab, lead: i32, luck: i32) -> Value {
    let checkout = lab.json(&["checkout"]);
    let mut dump = dump_of(&checkout);
    dump["score"] = json!(luck + lead * i32::from(bot_in(&checkout).contains("A=1")));
    hand_in(lab, &dump)
}

/// Ends the model's rest with a note, and hands in a game that says nothing of the edits in play.
fn suggest(lab: &Lab, model: &FakeModel, switch: &str) -> Value {
    lab.json(&["notes", "--add", &format!("Try {switch}")]);
    model.will_say([turn_on(switch)]);
    hand_in(lab, &json!({"score": 5, "commit": WEEK}))
}

fn games_of(record: &Value) -> u64 {
    ["games_with", "games_without"].map(|side| record["experiment"][side].as_u64().unwrap()).iter().sum()
}

#[test]
fn an_edit_that_starts_badly_leaves_only_for_room_and_returns_with_its_games() {
    let (lab, model) = lab("[experiment]\nat_once = 1", [turn_on("A")]);
    let [edit] = propose(&lab);
    [0, 0, 10, 10, 3, 3].into_iter().for_each(|luck| drop(play_with(&lab, -4, luck)));
    let behind = now(&lab, &edit);
    assert_eq!((&behind["reason_code"], &behind["experiment"]["yields"]), (&json!("in_play"), &json!(true)));

    let crasher = suggest(&lab, &model, "D");
    let waiting = now(&lab, &edit);
    assert_outcome(&waiting, "no_change", &["undecided", "returns with its games"]);
    lab.run(&["history"]).says(&["undecided"]);
    assert_outcome(&decide(&lab, &crasher), "rejected", &["crashes"]);
    assert_has(&json!(model.proposals()).to_string(), &["Write A=1 => undecided"]);
    let back = now(&lab, &edit);
    assert_eq!((&back["reason_code"], games_of(&back)), (&json!("in_play"), 6));
    assert_outcome(&decide(&lab, &edit), "merged", &["kept"]);
}

#[test]
fn one_that_waits_for_room_can_be_turned_down_for_good() {
    let (lab, model) = lab("[experiment]\nat_once = 1", [turn_on("A")]);
    let [edit] = propose(&lab);
    [0, 0, 10, 10].into_iter().for_each(|luck| drop(play_with(&lab, -6, luck)));
    let other = suggest(&lab, &model, "C");
    assert_eq!(now(&lab, &edit)["reason_code"], "made_room");
    assert_outcome(&lab.json(&["reject", words(&edit["id"]), "--reason", "No"]), "rejected", &["No"]);
    decide(&lab, &other);
    assert_eq!(now(&lab, &edit)["outcome"], "rejected");
}

#[test]
fn an_edit_whose_games_are_long_is_not_taken_for_one_that_hangs() {
    let (lab, _model) = lab("", [turn_on("A")]);
    let [edit] = propose(&lab);
    let (long, short): (Vec<_>, Vec<_>) =
        (0..24).map(|_| lab.json(&["checkout"])).partition(|checkout| bot_in(checkout).contains("A=1"));
    short.iter().for_each(|checkout| drop(hand_in(&lab, &dump_of(checkout))));
    assert_eq!(now(&lab, &edit)["reason_code"], "in_play");
    long[..6].iter().for_each(|checkout| drop(hand_in(&lab, &dump_of(checkout))));
    assert_outcome(&decide(&lab, &edit), "merged", &["kept"]);
}

#[test]
fn a_copy_that_two_games_share_stays_until_both_have_reported() {
    let (lab, _model) = lab("", []);
    let [first, second] = [(); 2].map(|()| lab.json(&["checkout"]));
    assert_eq!(first["path"], second["path"]);
    let submit = |checkout: &Value| {
        lab.json(&["submit", lab.write(lab.outside("dump.json"), dump_of(checkout).to_string()).to_str().unwrap()]);
    };
    submit(&first);
    lab.commit(&[("news.txt", "")]);
    (0..18).for_each(|_| submit(&lab.json(&["checkout"])));
    submit(&second);
    lab.json(&["checkout"]);
    assert!(!std::path::Path::new(words(&second["path"])).exists());
}

#[test]
fn an_edit_that_shares_a_crashers_games_is_not_blamed_for_them() {
    let (lab, _model) = lab("", ["D", "A"].map(turn_on));
    let [crasher, good] = propose(&lab);
    let has_both = |checkout: &Value| bot_in(checkout).contains("A=1") && bot_in(checkout).contains("D=1");
    let checkouts = std::iter::repeat_with(|| lab.json(&["checkout"]));
    let shared: Vec<Value> = checkouts.filter(has_both).take(2).collect();
    shared.iter().for_each(|checkout| drop(hand_in(&lab, &dump_of(checkout))));
    assert_outcome(&decide(&lab, &crasher), "rejected", &["crashes"]);
    let kept = decide(&lab, &good);
    assert_outcome(&kept, "merged", &["kept"]);
    assert_eq!(kept["experiment"]["crashes_with"], 0);
}

#[test]
fn the_analysis_sees_the_code_that_played_and_the_author_how_that_differs() {
    let (lab, model) = lab("", [turn_on("A")]);
    propose::<1>(&lab);
    let with = std::iter::repeat_with(|| lab.json(&["checkout"])).find(|checkout| bot_in(checkout).contains("A=1"));
    hand_in(&lab, &dump_of(&with.unwrap()));
    let analysed = model.analyses()[1].to_string();
    assert!(analysed.contains("A=1\\nB=0") && !analysed.contains("A=0"), "{analysed}");
    assert_has(&model.told(1), &["A=0\nB=0", "The bot that played this game differed"]);
}
