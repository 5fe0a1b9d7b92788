//! One line of descent: a week's end, a graduation and the clock never cost the bot a gain.

use serde_json::{Value, json};

use crate::support::*;

/// The score is ten times the sum of the two, and a little luck.
const TWO_LINES: &str = "SKILL=5 # tune: 0..20\n\nGUILE=0\n";

fn two_lines(keys: &str) -> (Lab, FakeModel) {
    let play = stream_scoring("(SKILL + GUILE) * 10 + seed * (SKILL + 18) % 17");
    let lab = Lab::with_game(&format!("{GAME}mode = 'json'\n{keys}"), &[("bot.sh", TWO_LINES), ("play.sh", &play)]);
    let model = FakeModel::chat(&lab, [Say::skill(5, 8), Say::edit("bot.sh", "GUILE=0", "GUILE=2")]);
    lab.commit(&[]);
    (lab, model)
}

fn with(skill: u32, guile: u32) -> String {
    TWO_LINES.replace("=5", &format!("={skill}")).replace("GUILE=0", &format!("GUILE={guile}"))
}

fn show(lab: &Lab, record: &Value) -> Value {
    lab.json(&["show", words(&record["id"])])
}

fn approve_all(lab: &Lab) {
    for open in lab.json(&["status"])["open"].as_array().unwrap() {
        assert_outcome(&lab.json(&["approve", words(&open["id"])]), "merged", &[]);
    }
}

#[test]
fn two_weeks_gains_both_reach_base_in_one_offer() {
    let (lab, _model) = two_lines("");
    lab.evolve();
    let first = lab.graduation();
    assert_eq!(words(&lab.json(&["fork"])["commit"]), lab.tip(WEEK).unwrap().to_string());
    lab.evolve();
    let second = lab.graduation();
    assert_has(words(&second["summary"]), &["2 changes", "SKILL=8", "GUILE=2"]);
    assert_eq!(show(&lab, &first)["reason_code"], "replaced");
    approve_all(&lab);
    assert_eq!(lab.read("bot.sh"), with(8, 2));
    assert_eq!(words(&lab.json(&["fork"])["commit"]), lab.tip("main").unwrap().to_string(), "base holds all of it");
}

#[test]
fn a_persons_commit_on_the_weeks_branch_outlasts_the_week() {
    let (lab, _model) = two_lines("carry_over = true");
    lab.evolve();
    lab.graduation();
    lab.commit_on(words(&lab.json(&["fork"])["branch"]), &[("bot.sh", &with(8, 1))]);
    assert_outcome(&lab.graduation(), "awaiting_review", &["better"]);
    lab.json(&["fork"]);
    assert_eq!(lab.bot(), with(8, 1));
}

#[test]
fn a_gain_that_its_graduation_cannot_prove_again_stays_and_is_offered() {
    let (lab, _model) = two_lines("carry_over = true");
    lab.evolve();
    // Too short a trial to show anything.
    lab.configure(&format!("{}\n[trial]\nmax_pairs = 4", lab.read("games/g/game.toml")));
    let offer = lab.graduation();
    assert_outcome(&offer, "awaiting_review", &["passed its own gate", "inconclusive"]);
    lab.json(&["fork"]);
    assert_eq!(lab.bot(), with(8, 0));
    assert_eq!(lab.json(&["approve", words(&offer["id"])])["reason_code"], "not_shown_worse");
}

#[test]
fn a_graduation_that_is_worse_is_held_back_once_and_nothing_leaves_the_line() {
    let (lab, _model) = two_lines("graduate = 'auto'");
    lab.evolve();
    lab.commit_on(WEEK, &[("bot.sh", &with(1, 0))]);
    let held = lab.graduation();
    assert_outcome(&held, "rejected", &["worse"]);
    lab.json(&["fork"]);
    assert_eq!(lab.graduation()["id"], held["id"], "the same files get no second chance");
    assert_eq!((lab.bot(), lab.read("bot.sh")), (with(1, 0), with(5, 0)));
}

#[test]
fn a_week_that_passes_with_no_daemon_leaves_the_tuned_bot_current() {
    let mut lab = Lab::new("carry_over = true");
    let tuned = lab.json(&["tune", "--games", "100", "--seed", "1"]);
    assert_outcome(&tuned, "merged", &[]);
    lab.set_clock("2026-12-30T12:00:00Z");
    assert_eq!(lab.json(&["play", "--games", "5"])["commit"], tuned["commit"]);
    assert_eq!(lab.json(&["status"])["strength"]["to"], tuned["commit"]);
    let again = lab.json(&["tune", "--games", "24", "--seed", "1"]);
    assert_eq!((&again["parent"], &again["week_branch"]), (&tuned["commit"], &json!("policy/g/2026-W53")));
}

#[test]
fn an_edit_of_last_week_can_be_reverted_and_then_never_reaches_base() {
    in_every_case(["", "carry_over = false"], |keys| {
        let (lab, _model) = two_lines(keys);
        let (regretted, _) = (lab.evolve(), lab.evolve());
        lab.graduation();
        lab.json(&["fork"]);
        assert_outcome(&lab.json(&["revert", words(&regretted["id"])]), "reverted", &[]);
        assert_eq!(show(&lab, &regretted)["reason_code"], "undone");
        approve_all(&lab);
        lab.json(&["fork"]);
        assert_eq!((lab.bot(), lab.read("bot.sh")), (with(5, 2), with(5, 2)));
    });
}

#[test]
fn to_revert_all_that_an_offer_has_withdraws_it_and_what_base_has_is_said() {
    let (lab, _model) = two_lines("");
    let (first, offer) = (lab.evolve(), lab.graduation());
    lab.json(&["revert", words(&first["id"])]);
    assert_outcome(&show(&lab, &offer), "rejected", &["nothing left"]);

    let second = lab.evolve();
    lab.graduation();
    approve_all(&lab);
    lab.run(&["revert", words(&second["id"])]).exits(0).says(&["main has this edit too", "git revert"]);
    assert_eq!((lab.bot(), lab.read("bot.sh")), (with(5, 0), with(5, 2)));
}

#[test]
fn weeks_end_again_after_a_clock_that_was_ten_years_ahead() {
    let (mut lab, _model) = two_lines("");
    lab.set_clock("2036-12-23T12:00:00Z");
    lab.evolve();
    lab.set_clock(NOW);
    lab.run(&["run", "--cycles", "1"]).exits(0);
    assert_eq!(lab.json(&["status"])["week_ends"], "2026-12-28T00:00:00Z");
    assert_eq!(lab.file_at(WEEK, "bot.sh"), with(8, 2));
}

#[test]
fn only_a_rejection_a_fresh_reset_or_carry_over_sends_the_line_back_to_base() {
    in_every_case(["reject", "fresh", "fresh between weeks", "carry_over"], |way| {
        let (lab, _model) = two_lines("");
        lab.evolve();
        let offer = lab.graduation();
        let last = lab.evolve();
        match way {
            "reject" => drop(lab.json(&["reject", words(&offer["id"]), "--reason", "no"])),
            "fresh" => assert!(lab.json(&["reset", "--fresh"])["ended"][0]["graduation"].is_null()),
            "fresh between weeks" => drop((lab.graduation(), lab.json(&["reset", "--fresh"]))),
            _ => {
                lab.configure(&format!("carry_over = false\n{}", lab.read("games/g/game.toml")));
                lab.run(&["status"]).says(&["drops this week's 1 change"]);
                lab.graduation();
            }
        }
        assert_eq!((lab.bot(), &lab.json(&["status"])["strength"]["gain"]), (with(5, 0), &json!(0.0)));
        assert_eq!(lab.file_at(words(&lab.json(&["fork"])["branch"]), "bot.sh"), with(5, 0));
        assert_eq!(lab.file_at(words(&last["week_branch"]), "bot.sh"), with(8, 2));
    });
}

#[test]
fn an_offer_merged_on_the_forge_or_by_hand_is_no_conflict_with_the_edits_made_since() {
    in_every_case(["forge", "reviewer's touch", "squash"], |way| {
        let (mut lab, _model) = Lab::that_improves("");
        let github = (way != "squash").then(|| FakeGithub::start(&mut lab, ""));
        lab.evolve();
        let offer = lab.graduation();
        lab.evolve();
        match &github {
            Some(github) => {
                if way != "forge" {
                    let (hub, branch) = (github.hub(), words(&offer["branch"]));
                    let touched = hub.commit(branch, "touch.txt", "mine");
                    let [touched, offered] =
                        [touched, words(&offer["commit"]).parse().unwrap()].map(|id| hub.git.find_commit(id).unwrap());
                    let amended = offered.amend(None, None, None, None, None, Some(&touched.tree().unwrap())).unwrap();
                    hub.git.reference(&format!("refs/heads/{branch}"), amended, true, "amended").unwrap();
                }
                github.hub().merge(2).unwrap();
            }
            None => drop(lab.commit(&[("bot.sh", &BOT.replace('5', "7"))])),
        }
        if way == "reviewer's touch" {
            lab.json(&["sync"]);
        }
        let fork = lab.json(&["fork"]);
        assert_eq!((lab.bot(), &fork["has_base"]), (BOT.replace('5', "9"), &json!(true)));
        let has_touch = lab.git.revparse_single(&format!("{}:touch.txt", words(&fork["commit"]))).is_ok();
        assert_eq!(has_touch, way == "reviewer's touch");
    });
}

#[test]
fn closing_the_pull_request_of_an_offer_sends_the_line_back_to_base() {
    let (mut lab, _model) = Lab::that_improves("");
    let github = FakeGithub::start(&mut lab, "");
    lab.evolve();
    lab.graduation();
    lab.evolve();
    assert_has(&github.hub().pulls[1].body, &["sends the bot back to base"]);
    github.hub().pulls[1].is_closed = true;
    assert_eq!(words(&lab.evolve()["parent"]), lab.tip("main").unwrap().to_string());
}

#[test]
fn a_conflict_with_base_pauses_the_week_and_at_its_end_costs_only_the_edit_that_conflicts() {
    let (lab, _model) = two_lines("");
    let (conflicting, _) = (lab.evolve(), lab.evolve());
    lab.graduation();
    lab.json(&["fork"]);
    lab.commit(&[("bot.sh", &with(6, 0))]);
    lab.run(&["status"]).says(&["drops each change that conflicts with base", "bot.sh"]);
    lab.run(&["fork"]).exits(1).says(&["is paused"]);
    lab.run(&["reset"]).exits(0).says(&[&format!("attempt {}: set aside", words(&conflicting["id"]))]);
    assert_eq!((lab.bot(), &show(&lab, &conflicting)["reason_code"]), (with(6, 2), &json!("set_aside")));
    approve_all(&lab);
    assert_eq!(lab.read("bot.sh"), with(6, 2));
}

#[test]
fn deleting_an_ended_weeks_branch_and_collecting_garbage_changes_nothing() {
    if !has_git_program() {
        return;
    }
    let (lab, model) = two_lines("graduate = 'never'");
    model.will_say([Say::skill(8, 1)]);
    let records = [lab.evolve(), lab.evolve(), lab.evolve()];
    lab.json(&["reset"]);
    lab.run_git(&["branch", "-D", WEEK]);
    lab.collect_garbage();
    records.iter().for_each(|record| lab.run_git(&["cat-file", "-e", words(&record["commit"])]));
    assert_eq!(lab.json(&["fork"])["commit"], records[1]["commit"]);
}

#[test]
fn what_a_person_copied_to_base_and_then_removed_never_comes_back() {
    in_every_case(["", "graduate = 'never'"], |keys| {
        let (lab, _model) = two_lines(keys);
        lab.evolve();
        lab.evolve();
        lab.json(&["reset"]);
        lab.commit(&[("bot.sh", &with(8, 2))]);
        lab.commit(&[("bot.sh", &with(5, 2))]);
        lab.json(&["fork"]);
        assert_eq!(lab.bot(), with(5, 2));
        assert!(lab.graduation().is_null());
    });
}

#[test]
fn an_offer_that_was_copied_to_base_by_hand_ends_and_closing_it_costs_no_later_edit() {
    in_every_case(["sync", "reject"], |command| {
        let (lab, _model) = two_lines("");
        lab.evolve();
        let offer = lab.graduation();
        lab.evolve();
        lab.commit(&[("bot.sh", &with(8, 0))]);
        match command {
            "sync" => lab.json(&["sync"]),
            _ => lab.json(&["reject", words(&offer["id"]), "--reason", "merged by hand"]),
        };
        assert_eq!(show(&lab, &offer)["reason_code"], "already_there");
        lab.json(&["fork"]);
        assert_eq!(lab.bot(), with(8, 2));
    });
}

#[test]
fn a_branch_forced_back_into_last_week_says_which_edits_it_lost() {
    let (lab, _model) = two_lines("graduate = 'never'");
    let (kept, lost) = (lab.evolve(), lab.evolve());
    lab.json(&["reset"]);
    let branch = format!("refs/heads/{}", words(&lab.json(&["fork"])["branch"]));
    lab.git.reference(&branch, words(&kept["commit"]).parse().unwrap(), true, "forced back").unwrap();
    lab.json(&["fork"]);
    assert_eq!([&show(&lab, &kept)["reason_code"], &show(&lab, &lost)["reason_code"]], ["better", "branch_lost"]);
}

#[test]
fn a_return_to_base_marks_the_edits_that_base_lacks_and_leaves_no_offer_of_them() {
    in_every_case(["reject", "fresh"], |way| {
        let (lab, _model) = two_lines("");
        let in_base = lab.evolve();
        lab.graduation();
        approve_all(&lab);
        let (given_up, offer) = (lab.evolve(), lab.graduation());
        match way {
            "reject" => lab.json(&["reject", words(&offer["id"]), "--reason", "no"]),
            _ => lab.json(&["reset", "--fresh"]),
        };
        assert_eq!([&in_base, &given_up].map(|edit| show(&lab, edit)["reason_code"].clone()), ["better", "abandoned"]);
        assert_eq!(lab.json(&["status"])["open"], json!([]));
    });
}

#[test]
fn an_offer_names_what_it_takes_out_of_base_and_a_file_that_is_not_editable() {
    let (lab, _model) = two_lines("");
    let edit = lab.evolve();
    lab.graduation();
    approve_all(&lab);
    let branch = lab.json(&["revert", words(&edit["id"])])["week_branch"].clone();
    lab.commit_on(words(&branch), &[("rules.txt", "new")]);
    let named = ["2 changes", &format!("Revert attempt {}", words(&edit["id"])), "rules.txt, which is not editable"];
    assert_has(words(&lab.graduation()["summary"]), &named);
}
