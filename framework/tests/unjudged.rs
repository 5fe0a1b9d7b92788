//! Only a verdict counts against an edit, or against the bot's chance of a better one.

use serde_json::Value;

use crate::support::*;

/// What a person does to the week's branch, once two edits have landed on it.
#[derive(Clone, Copy, Debug)]
enum Loss {
    Deleted,
    ForcedBackToBase,
    ForcedBackByOne,
}

const LOSSES: [Loss; 3] = [Loss::Deleted, Loss::ForcedBackToBase, Loss::ForcedBackByOne];

/// The ids of the edits that are still on the branch, and of those that are not, oldest first.
fn land_two_edits_and_suffer(lab: &Lab, loss: Loss) -> [Vec<Value>; 2] {
    let (first, second) = (lab.evolve(), lab.evolve());
    let mut week = lab.git.find_reference(&format!("refs/heads/{WEEK}")).unwrap();
    let mut force_to = |commit: &Value| week.set_target(words(commit).parse().unwrap(), "forced").map(drop);
    let (done, kept) = match loss {
        Loss::ForcedBackToBase => (force_to(&first["parent"]), 0),
        Loss::ForcedBackByOne => (force_to(&first["commit"]), 1),
        Loss::Deleted => (week.delete(), 0),
    };
    done.unwrap();
    let ids = [first["id"].clone(), second["id"].clone()];
    [ids[..kept].to_vec(), ids[kept..].to_vec()]
}

fn reported_as_landed(lab: &Lab) -> Vec<Value> {
    lab.json(&["report", "--stdout"])["landed"].as_array().unwrap().iter().map(|record| record["id"].clone()).collect()
}

/// The last of fifty rejected attempts on `reply`, once it is shown that the next candidate faces the usual bar.
fn after_fifty_replies_of(reply: Say) -> Value {
    let (lab, model) = Lab::that_improves("analysis_games = 1");
    model.improvise(move |_| reply.clone());
    lab.run(&["run", "--cycles", "50"]).exits(0);
    let history = lab.history();
    assert_eq!(history.iter().filter(|record| record["outcome"] == "rejected").count(), 50);
    model.will_say([Say::skill(5, 7)]);
    assert_eq!(lab.evolve()["trial"]["alpha"], 0.05);
    history[0].clone()
}

#[test]
fn unusable_replies_do_not_raise_the_bar() {
    assert_eq!(after_fifty_replies_of(Say::text("Sorry?"))["reason_code"], "unusable_reply");
}

#[test]
fn repeats_of_one_losing_edit_do_not_raise_the_bar() {
    assert_eq!(after_fifty_replies_of(Say::skill(5, 3))["reason_code"], "already_tried");
}

#[test]
fn a_winner_that_nobody_reviewed_in_its_week_may_come_again() {
    in_every_case([false, true], |has_forge| {
        let (mut lab, _model) = Lab::that_improves("merge = 'review'\n[trial]\nmax_pairs = 50");
        let _github = has_forge.then(|| FakeGithub::start(&mut lab, ""));
        let unreviewed = lab.evolve();
        lab.json(&["reset"]);
        let again = lab.evolve();
        assert_outcome(&again, "awaiting_review", &["better"]);
        assert_outcome(&lab.json(&["approve", words(&again["id"])]), "merged", &[]);
        assert_eq!(lab.file_at(words(&again["week_branch"]), "bot.sh"), BOT.replace('5', "7"));
        assert_eq!(lab.json(&["show", words(&unreviewed["id"])])["reason_code"], "week_ended");
    });
}

#[test]
fn a_winner_that_was_turned_down_stays_tried_whatever_the_reviewer_wrote() {
    let (lab, _model) = Lab::that_improves("merge = 'review'\n[trial]\nmax_pairs = 50");
    let winner = lab.evolve();
    let refused = lab.json(&["reject", words(&winner["id"]), "--reason", "its week ended before it could land"]);
    lab.json(&["reset"]);
    let again = lab.evolve();
    assert_outcome(&again, "rejected", &["already tried"]);
    assert_eq!([&refused["reason_code"], &again["reason_code"]], ["turned_down", "already_tried"]);
}

#[test]
fn edits_that_were_lost_with_their_branch_may_come_again() {
    in_every_case(LOSSES, |loss| {
        let (lab, _model) = Lab::that_improves("[trial]\nmax_pairs = 50");
        let [mut landed, lost] = land_two_edits_and_suffer(&lab, loss);
        for _ in &lost {
            let again = lab.evolve();
            assert_outcome(&again, "merged", &["better"]);
            landed.push(again["id"].clone());
        }
        assert_eq!((lab.file_at(WEEK, "bot.sh"), &reported_as_landed(&lab)), (BOT.replace('5', "9"), &landed));

        let show = |id: &Value| lab.json(&["show", words(id)]);
        landed.iter().for_each(|id| assert_outcome(&show(id), "merged", &[]));
        lost.iter().for_each(|id| assert_outcome(&show(id), "reverted", &[]));
        lost.iter().for_each(|id| assert_eq!(show(id)["reason_code"], "branch_lost"));
    });
}

#[test]
fn a_report_does_not_list_what_the_branch_has_lost_even_before_the_next_cycle() {
    in_every_case(LOSSES, |loss| {
        let (lab, _model) = Lab::that_improves("[trial]\nmax_pairs = 50");
        let [kept, _] = land_two_edits_and_suffer(&lab, loss);
        assert_eq!(reported_as_landed(&lab), kept);
    });
}
