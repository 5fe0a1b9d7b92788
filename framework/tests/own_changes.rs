//! `try`, and changes that pass by being no worse.

use serde_json::json;

use crate::support::*;

const CLUTTER: &str = "UNUSED='a table that the bot no longer reads, and that only makes it longer'\n";

#[test]
fn uncommitted_changes_are_tried_and_nothing_is_touched() {
    let lab = Lab::new("");
    lab.run(&["try"]).exits(2).says(&["no uncommitted changes", "try HEAD"]);
    lab.write("bot.sh", "SKILL=7\n");
    lab.write("scratch.txt", "mine");
    let state = || {
        (std::fs::read(lab.root.join(".git/index")).unwrap(), lab.read("bot.sh"), lab.git.references().unwrap().count())
    };
    let before = state();
    let trial = lab
        .run(&["try", "--seed", "1", "--json"])
        .exits(0)
        .says(&["left out until you `git add` them: scratch.txt"])
        .json();
    assert_eq!(trial["verdict"], "better");
    assert_eq!((state(), lab.history().len()), (before, 0));

    lab.commit(&[]);
    for arguments in [&["try", "HEAD"][..], &["compare", "HEAD~1", "HEAD"]] {
        let again = lab.json(&[arguments, &["--seed", "1"]].concat());
        assert_eq!([&again["gain"], &again["pairs"]], [&trial["gain"], &trial["pairs"]]);
    }
    lab.run(&["try", "HEAD~1"]).exits(2).says(&["first commit"]);
    lab.run(&["try", "nowhere"]).exits(2).says(&["nowhere"]);
}

#[test]
fn a_winner_lands_through_the_forge_and_a_loser_does_not() {
    let mut lab = Lab::new("");
    let github = FakeGithub::start(&mut lab, "");
    lab.write("bot.sh", BOT.replace('5', "3"));
    assert_outcome(&lab.json(&["try", "--land"]), "rejected", &["worse"]);
    assert!(github.hub().pulls.is_empty());

    lab.write("bot.sh", BOT.replace('5', "7"));
    let record = lab.json(&["try", "--land", "--message", "Think harder"]);
    assert_outcome(&record, "merged", &["better"]);
    assert_eq!((&record["mode"], &record["input_tokens"]), (&json!("manual"), &json!(0)));
    assert_has(&github.hub().pulls[0].title, &["Think harder"]);
    assert_eq!([lab.file_at(WEEK, "bot.sh"), lab.file_at("main", "bot.sh")], [BOT.replace('5', "7"), BOT.into()]);
    lab.run(&["try", "--land"]).exits(2).says(&["already has this change"]);

    lab.write("bot.sh", BOT.replace('5', "9"));
    lab.run(&["try", "--land"]).exits(2).says(&["cannot be put on", WEEK]);
    lab.write("play.sh", stream_scoring("1000"));
    lab.run(&["try", "--land"]).exits(2).says(&["only `editable_files` can land", "play.sh"]);
}

#[test]
fn no_worse_passes_a_loss_within_the_margin_and_none_beyond_it() {
    let lab = Lab::new("");
    lab.write("bot.sh", "SKILL=4\n");
    let verdict = |flags: &[&str]| lab.json(&[&["try", "--seed", "1"], flags].concat())["verdict"].clone();
    assert_eq!(
        [verdict(&[]), verdict(&["--no-worse", "7"]), verdict(&["--no-worse", "14"])],
        ["worse", "worse", "no_worse"]
    );
    lab.run(&["try", "--no-worse", "-1"]).exits(2).says(&["--no-worse must be above zero"]);

    let record = lab.json(&["try", "--land", "--no-worse", "14"]);
    assert_eq!((&record["outcome"], &record["reason_code"]), (&json!("merged"), &json!("no_worse")));
    lab.run(&["show", words(&record["id"])]).exits(0).says(&["--no-worse 14"]);
}

#[test]
fn a_models_edit_passes_as_no_worse_only_where_that_is_allowed_and_it_saves_something() {
    let outcome_of = |keys: &str, extra: &str, replacement: &str| {
        let config = format!(
            "editable_files = ['bot.sh']\nplay = 'sh play.sh {{seed}}'\nmode = 'json'\n[trial]\nmin_pairs = 12\nmax_pairs = 24\n{keys}"
        );
        let files = [("bot.sh", &*format!("{BOT}{extra}")), ("play.sh", ". ./bot.sh; echo $((SKILL + $1 % 7))")];
        let lab = Lab::with_game(&config, &files);
        let _model = FakeModel::chat(&lab, [Say::edit("bot.sh", extra, replacement)]);
        words(&lab.evolve()["reason_code"]).to_owned()
    };
    assert_eq!(outcome_of("", CLUTTER, ""), "identical");
    assert_eq!(outcome_of("no_worse = 1", CLUTTER, ""), "no_worse");
    assert_eq!(outcome_of("no_worse = 1", CLUTTER, "SKILL=3\n"), "worse");
    assert_eq!(outcome_of("no_worse = 1", &format!("# {CLUTTER}"), ""), "identical");
    assert_eq!(outcome_of("no_worse = 1", "sleep 0.3\n", ""), "no_worse");
}

#[test]
fn a_week_that_only_simplified_still_graduates() {
    let lab = Lab::with_game(&format!("{GAME}graduate = 'auto'"), &[("bot.sh", &format!("{BOT}{CLUTTER}"))]);
    lab.write("bot.sh", BOT);
    assert_outcome(&lab.json(&["try", "--land", "--no-worse", "1"]), "merged", &["no worse"]);
    lab.write("bot.sh", format!("{BOT}{CLUTTER}"));
    assert_outcome(&lab.json(&["reset"])["ended"][0]["graduation"], "merged", &["identical"]);
    assert_eq!(lab.file_at("main", "bot.sh"), BOT);
}

#[test]
fn a_change_that_is_handed_in_again_gets_no_new_luck() {
    let lab = Lab::new("");
    lab.write("bot.sh", BOT.replace('5', "4"));
    let [first, second] = [(); 2].map(|()| lab.json(&["try", "--land"])["trial"].clone());
    assert_eq!([&second["seed"], &second["gain"]], [&first["seed"], &first["gain"]]);
}
