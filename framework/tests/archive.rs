//! What passes from one attempt to the next: earlier edits, designs and notes.

use serde_json::{Value, json};

use crate::support::*;

const TWO_LINES: &str = "SKILL=5\n# Between them.\nBONUS=0\n";

fn lab(keys: &str) -> (Lab, FakeModel) {
    let files = [("bot.sh", TWO_LINES), ("play.sh", &stream_scoring("SKILL * 10 + BONUS + seed % 7"))];
    let lab = Lab::with_game(&format!("{GAME}{keys}"), &files);
    let model = FakeModel::chat(&lab, []);
    (lab, model)
}

fn restore(name: &str) -> Say {
    Say::tool("restore", json!({"version": name}))
}

fn keep(name: &str) -> Say {
    Say::tool("keep", json!({"name": name, "why": format!("The idea of {name}.")}))
}

#[test]
fn an_earlier_attempts_edit_is_made_again_on_todays_bot() {
    let (lab, model) = lab("");
    let (lost, _) = attempt(&lab, &model, [Say::call("BONUS=0", "BONUS=-9")]);
    let (clashing, _) = attempt(&lab, &model, [Say::call("SKILL=5", "SKILL=4")]);
    assert_outcome(&attempt(&lab, &model, [Say::call("SKILL=5", "SKILL=7")]).0, "merged", &[]);
    lab.collect_garbage();

    let calls =
        [restore(words(&clashing["id"])), restore("nothing"), restore(words(&lost["id"])), Say::call("-9", "19")];
    let (record, told) = attempt(&lab, &model, calls);
    assert_has(&told[1], &["has since changed the same lines of bot.sh"]);
    assert_has(&told[2], &["is no design", "version (parent, v1)"]);
    assert_outcome(&record, "merged", &[]);
    assert_eq!(lab.bot(), "SKILL=7\n# Between them.\nBONUS=19\n");
}

#[test]
fn an_edit_that_the_bot_has_already_is_not_made_twice() {
    let (lab, model) = lab("");
    let (added, _) = attempt(&lab, &model, [Say::call("BONUS=0", "BONUS=0\nBONUS=$((BONUS + 20))")]);
    assert_outcome(&attempt(&lab, &model, [Say::call("BONUS=0", "BONUS=30")]).0, "merged", &[]);
    assert_has(&attempt(&lab, &model, [restore(words(&added["id"]))]).1[1], &["The files are now parent"]);
}

#[test]
fn an_undecided_edit_is_shown_with_its_figure_and_attempts_with_no_edit_do_not_crowd_it_out() {
    let (lab, model) = lab("[trial]\nmax_pairs = 3");
    let (undecided, _) = attempt(&lab, &model, [Say::call("BONUS=0", "BONUS=$((1 + seed % 2))")]);
    assert_eq!(undecided["reason_code"], "inconclusive");
    let prompts: Vec<_> = (0..14).map(|_| attempt(&lab, &model, []).1.remove(0)).collect();
    assert_has(&prompts[13], &[&format!("{}: Done. => undecided", words(&undecided["id"])), "gain +"]);
    assert_eq!(prompts[13].matches("no change was proposed").count(), 2);
}

#[test]
fn a_design_outlives_its_week_is_measured_beside_each_bot_and_lands_only_by_a_trial() {
    let (lab, model) = lab("");
    let (kept, told) = attempt(
        &lab,
        &model,
        [keep("empty"), Say::call("BONUS=0", "BONUS=15"), keep("v1"), keep("Bonus"), restore("parent")],
    );
    assert_has(&told[1], &["Edit them first"]);
    assert_has(&told[3], &["a design's name is a word"]);
    assert_eq!((words(&kept["reason_code"]), lab.bot().as_str()), ("nothing_proposed", TWO_LINES));
    lab.run(&["designs"]).exits(0).says(&["bonus", "not measured yet", "The idea of Bonus."]);
    lab.json(&["reset"]);
    lab.collect_garbage();

    let (_, told) = attempt(&lab, &model, [Say::call("SKILL=5", "SKILL=7")]);
    assert_has(&told[0], &["- bonus: +15 a game", "on 40 seeds"]);
    lab.run(&["designs"]).says(&["+15 a game", ", beside "]);
    let (record, _) = attempt(&lab, &model, [restore("bonus")]);
    assert_eq!((&record["outcome"], &record["trial"]["gain"]), (&json!("merged"), &json!(15.0)));
    assert_eq!(lab.json(&["designs"]), json!([]));
}

#[test]
fn the_design_furthest_behind_gives_way_and_the_best_is_named_when_attempts_stop_gaining() {
    let (lab, model) = lab("");
    let design = |bonus: u32| {
        [Say::call("BONUS=0", &format!("BONUS=-{bonus}")), keep(&format!("less-{bonus}")), restore("parent")]
    };
    attempt(&lab, &model, [3, 9, 1, 4, 5].into_iter().flat_map(design));
    assert_has(&attempt(&lab, &model, design(6)).1[2], &["less-9, which promised least"]);
    let prompts =
        [1, 2, 3, 4].map(|skill| attempt(&lab, &model, [Say::call("SKILL=5", &format!("SKILL={skill}"))]).1.remove(0));
    assert_eq!(
        prompts.each_ref().map(|prompt| prompt.contains("Restore the design less-1")),
        [false, false, false, true]
    );
    assert_eq!(lab.json(&["designs"]).as_array().unwrap().len(), 5);
}

#[test]
fn what_a_design_showed_in_practice_counts_when_one_must_give_way() {
    let (lab, model) = lab("");
    let design = |bonus: i32| {
        let play = Say::tool("play", json!({"games": 10}));
        [Say::call("BONUS=0", &format!("BONUS={bonus}")), play, keep(&format!("bonus{bonus}")), restore("parent")]
    };
    attempt(&lab, &model, [30, -1, -9, -2, -3, -4].into_iter().flat_map(design));
    let listed = lab.run(&["designs"]).says(&["bonus30", "+30 a game"]).stdout;
    assert!(!listed.contains("bonus-9"), "{listed}");
}

#[test]
fn a_model_withdraws_a_wrong_note_and_a_persons_stays_and_ends_a_rest() {
    let (lab, model) = lab("");
    let note = |fields: Value| Say::tool("note", fields);
    attempt(&lab, &model, [note(json!({"text": "Skill is harmful."}))]);
    (0..2).for_each(|_| drop(attempt(&lab, &model, [])));
    assert!(lab.json(&["status"])["problem"].is_string());
    lab.run(&["notes", "--add", " "]).exits(2).says(&["1 to 600 bytes"]);
    let notes = lab.json(&["notes", "--add", "Try a bonus."]);
    assert!(lab.json(&["status"])["problem"].is_null());

    let [wrong, persons] = [0, 1].map(|index| note(json!({"text": "", "withdraw": notes[index]["number"]})));
    let many = Say::Tools(
        (0..25).map(|number| ("note".into(), json!({"text": format!("Fact {number}.")}).to_string())).collect(),
    );
    let (_, told) = attempt(&lab, &model, [wrong, persons, note(json!({"text": "Try a bonus."}))]);
    assert_has(&told[0], &["- [1] Skill is harmful.", "owner, whose wishes you follow\n- Try a bonus."]);
    assert_has(&told[2], &["no note has that number"]);
    assert!(!attempt(&lab, &model, [many]).1[0].contains("harmful"));
    lab.run(&["notes"]).says(&["person      Try a bonus.", "Fact 24."]);
}

#[test]
fn a_design_that_was_only_timed_is_measured_later_and_a_person_can_land_it_over_a_conflict() {
    let (lab, model) = lab("");
    let race = Say::tool("race", json!({"variants": ["parent"], "games": 1}));
    attempt(&lab, &model, [Say::call("BONUS=0", "BONUS=50"), race, keep("best"), restore("parent")]);
    lab.run(&["designs"]).says(&["not measured yet"]);
    let (record, told) = attempt(&lab, &model, [Say::call("BONUS=0", "BONUS=9")]);
    assert_has(&told[0], &["best: +50 a game"]);
    assert_outcome(&record, "merged", &[]);

    let landed = lab.run(&["try", "best", "--land", "--json"]).says(&["taken whole: bot.sh"]).json();
    assert_outcome(&landed, "merged", &["gain +41 "]);
}

#[test]
fn a_correction_gets_a_number_of_its_own_and_a_persons_note_links_to_no_attempt() {
    let (lab, model) = lab("");
    let correct = || Say::tool("note", json!({"text": "Right.", "withdraw": 1}));
    let (_, told) = attempt(&lab, &model, [Say::tool("note", json!({"text": "Wrong."})), correct(), correct()]);
    assert_has(&told[2], &["Withdrawn [1]. Saved. It is note [2]."]);
    assert_has(&told[3], &["no note has that number"]);
    lab.run(&["notes", "--add", "Mine."]).says(&["Right.", "Mine."]);
    let (_, page) = Daemon::start(&lab).text("GET /games/g", &[]);
    assert!(page.contains("Mine.") && !page.contains("/attempts/person"), "{page}");
}
