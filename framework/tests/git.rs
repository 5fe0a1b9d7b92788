//! The author's repository is safe, whatever state it is in.

use std::fs;

use git2::Repository;
use serde_json::Value;

use crate::support::*;

#[test]
fn a_dirty_working_tree_and_index_stay_byte_for_byte() {
    let (lab, _model) = Lab::that_improves("");
    lab.write("bot.sh", "SKILL=1 # staged\n");
    let mut index = lab.git.index().unwrap();
    index.add_path("bot.sh".as_ref()).unwrap();
    index.write().unwrap();
    lab.write("bot.sh", "SKILL=2 # unstaged\n");
    lab.write("draft.txt", "untracked");
    let state =
        || [".git/index", ".git/HEAD", "bot.sh", "draft.txt"].map(|path| fs::read(lab.root.join(path)).unwrap());
    let (before, base) = (state(), lab.tip("main"));

    lab.run(&["doctor"]).exits(0).says(&["uncommitted changes to bot.sh"]);
    let record = lab.evolve();
    assert_eq!(lab.file_at(WEEK, "bot.sh"), BOT.replace('5', "7"));
    lab.json(&["revert", words(&record["id"])]);
    assert_eq!((state(), lab.tip("main")), (before, base));
    let mut options = git2::StatusOptions::new();
    assert_eq!(lab.git.statuses(Some(options.include_untracked(true))).unwrap().len(), 2, "runs/ ignores itself");
}

#[test]
fn a_detached_head_works_and_stays() {
    let (lab, _model) = Lab::that_improves("");
    lab.git.set_head_detached(lab.tip("main").unwrap()).unwrap();
    assert_outcome(&lab.evolve(), "merged", &[]);
    assert!(lab.git.head_detached().unwrap());
}

#[test]
fn the_base_is_remembered_when_the_author_switches_branches() {
    let (lab, _model) = Lab::that_improves("");
    lab.json(&["fork"]);
    lab.git.branch("feature", &lab.git.head().unwrap().peel_to_commit().unwrap(), false).unwrap();
    lab.switch("feature");
    lab.commit(&[("unfinished.txt", "")]);
    let fork = lab.json(&["fork"]);
    assert_eq!((words(&fork["base"]), words(&fork["branch"]), lab.tip(WEEK)), ("main", WEEK, lab.tip("main")));
}

#[test]
fn games_see_submodules_at_their_recorded_commit() {
    let (lab, _model) = Lab::that_improves("");
    let engine = Repository::init(lab.outside("engine")).unwrap();
    fs::copy(lab.root.join("play.sh"), lab.outside("engine/play.sh")).unwrap();
    commit_all(&engine);
    let mut submodule = lab.git.submodule(lab.outside("engine").to_str().unwrap(), "engine".as_ref(), true).unwrap();
    submodule.clone(None).unwrap();
    submodule.add_finalize().unwrap();
    lab.commit(&[("play.sh", ". engine/play.sh")]);
    lab.write("engine/play.sh", "exit 1");

    assert_outcome(&lab.evolve(), "merged", &[]);
    let tree = lab.git.find_commit(lab.tip(WEEK).unwrap()).unwrap().tree().unwrap();
    assert_eq!(tree.get_name("engine").unwrap().id(), engine.head().unwrap().target().unwrap());
}

#[test]
fn a_checked_out_week_moves_as_a_fast_forward_or_waits() {
    let (lab, model) = Lab::that_improves("");
    lab.json(&["fork"]);
    lab.switch(WEEK);
    lab.write("draft.txt", "mine");
    assert_outcome(&lab.evolve(), "merged", &[]);
    assert_eq!((lab.read("bot.sh"), lab.read("draft.txt")), (BOT.replace('5', "7"), "mine".into()));
    assert!(Repository::open(&lab.root).unwrap().status_file("bot.sh".as_ref()).unwrap().is_empty());

    lab.write("bot.sh", "mine too");
    let waiting =
        lab.run(&["evolve", "--json"]).exits(1).says(&["is checked out", "uncommitted changes to bot.sh"]).json();
    assert_eq!((&waiting["outcome"], lab.read("bot.sh").as_str()), (&Value::Null, "mine too"));
    lab.write("bot.sh", BOT.replace('5', "7"));
    let landed = lab.evolve();
    assert_eq!((&landed["id"], words(&landed["outcome"]), model.proposals().len()), (&waiting["id"], "merged", 2));
    assert_eq!(lab.read("bot.sh"), BOT.replace('5', "9"));
}

#[test]
fn a_week_checked_out_in_another_worktree_is_kept_in_step_too() {
    let (lab, _model) = Lab::that_improves("");
    lab.json(&["fork"]);
    let week = lab.git.find_reference(&format!("refs/heads/{WEEK}")).unwrap();
    lab.git
        .worktree("other", &lab.outside("other"), Some(git2::WorktreeAddOptions::new().reference(Some(&week))))
        .unwrap();
    lab.evolve();
    assert_eq!((lab.read(lab.outside("other/bot.sh")), lab.read("bot.sh")), (BOT.replace('5', "7"), BOT.into()));
}

#[test]
fn new_base_commits_come_in_and_a_conflict_pauses_the_game() {
    let (lab, _model) = Lab::that_improves("");
    lab.evolve();
    lab.commit(&[("new.txt", "from base")]);
    lab.evolve();
    assert_eq!(
        (lab.file_at(WEEK, "new.txt"), lab.file_at(WEEK, "bot.sh")),
        ("from base".into(), BOT.replace('5', "9"))
    );

    let tip = lab.tip(WEEK);
    lab.commit(&[("bot.sh", &BOT.replace('5', "6"))]);
    lab.run(&["evolve"]).exits(1).says(&["g is paused", "conflict in bot.sh"]);
    assert_eq!(lab.tip(WEEK), tip);
}

#[test]
fn commands_run_at_once_take_turns() {
    let (lab, _model) = Lab::that_improves("");
    let commands: [&[&str]; 8] =
        [&["evolve"], &["fork"], &["evolve"], &["history"], &["play"], &["evolve"], &["doctor"], &["evolve"]];
    let children = commands.map(|arguments| lab.command(arguments).spawn().unwrap());
    children.into_iter().for_each(|child| drop(Ran::of(child.wait_with_output().unwrap()).exits(0)));
    assert_eq!(lab.file_at(WEEK, "bot.sh"), BOT.replace('5', "13"));
    assert_eq!(lab.history().iter().filter(|record| record["outcome"] == "merged").count(), 4);
    assert_eq!(lab.git.revparse_single(&format!("{WEEK}~4")).unwrap().id(), lab.tip("main").unwrap());
}

#[test]
fn a_revert_of_what_a_person_has_merged_names_the_commit_to_revert_there() {
    let (lab, _model) = Lab::that_improves("");
    let edit = lab.evolve();
    let advice = format!("`git revert {}` on main", &words(&edit["commit"])[..10]);
    lab.git.reference("refs/heads/main", words(&edit["commit"]).parse().unwrap(), true, "fast-forward").unwrap();
    lab.run(&["revert", words(&edit["id"])]).exits(0).says(&["reverted", &advice]);
}

#[test]
fn a_revert_is_a_new_commit_that_is_made_once_and_remembered() {
    let (lab, model) = Lab::that_improves("");
    let (first, second) = (lab.evolve(), lab.evolve());
    lab.run(&["revert", words(&first["id"])]).exits(1).says(&["later changes build on"]);
    lab.json(&["revert", &words(&second["id"])[..6], "--reason", "too slow"]);
    let tip = lab.tip(WEEK);
    assert_outcome(&lab.json(&["revert", words(&second["id"])]), "reverted", &["too slow"]);
    assert_eq!((lab.tip(WEEK), lab.file_at(WEEK, "bot.sh")), (tip, BOT.replace('5', "7")));
    assert_eq!(lab.git.find_commit(tip.unwrap()).unwrap().parent_id(0).unwrap().to_string(), second["commit"]);
    assert_outcome(&lab.evolve(), "rejected", &["already tried"]);
    assert_has(&model.told(2), &["too slow"]);
}

#[test]
fn a_reviewed_candidate_is_measured_again_if_the_branch_has_moved() {
    let (lab, model) = Lab::that_improves("merge = 'review'");
    let waiting = lab.evolve();
    assert_outcome(&waiting, "awaiting_review", &["policy-manager approve"]);
    assert_eq!(
        (lab.tip(WEEK), lab.file_at(words(&waiting["branch"]), "bot.sh")),
        (lab.tip("main"), BOT.replace('5', "7"))
    );
    model.will_say([Say::skill(5, 8)]);
    let other = lab.evolve();
    assert_outcome(&lab.json(&["reject", words(&other["id"]), "--reason", "too bold"]), "rejected", &["too bold"]);

    lab.commit(&[("new.txt", "")]);
    lab.json(&["fork"]);
    let landed = lab.json(&["approve", words(&waiting["id"])]);
    assert_outcome(&landed, "merged", &["better"]);
    assert_ne!(landed["trial"]["seed"], waiting["trial"]["seed"]);
    assert_eq!(landed["parent"], lab.tip("main").unwrap().to_string());
    assert_eq!([&waiting, &other].map(|record| lab.tip(words(&record["branch"]))), [None, None]);
}

#[test]
fn a_dry_run_moves_nothing_and_spoils_nothing() {
    let (lab, _model) = Lab::that_improves("");
    assert_outcome(&lab.json(&["evolve", "--dry-run"]), "no_change", &["dry run", "better"]);
    assert_eq!(lab.git.branches(None).unwrap().count(), 1);
    assert_outcome(&lab.evolve(), "merged", &[]);
}

#[test]
fn a_branch_in_the_way_of_ours_is_named_with_the_cure_before_a_model_is_asked() {
    let obstacles = [("policy", ""), ("policy/g", ""), ("evolution", "merge = 'review'"), ("evolution", "")];
    in_every_case(crossed(&obstacles, &["doctor", "evolve"]), |((name, keys), command)| {
        let (lab, model) = Lab::that_improves(keys);
        let mut branch = lab.git.branch(name, &lab.git.head().unwrap().peel_to_commit().unwrap(), false).unwrap();
        let ran = lab.run(&[command]).exits(2).says(&["git branch -m"]);
        // The program's own name, and the week's branch, begin with the same letters.
        let whole_name = regex::Regex::new(&format!(r"[^\w/-]{name}[^\w/-]")).unwrap();
        assert!(whole_name.is_match(&format!("{}{}", ran.stdout, ran.stderr)), "{}{}", ran.stdout, ran.stderr);
        assert_eq!((model.analyses().len(), model.proposals().len(), lab.tip(name)), (0, 0, lab.tip("main")));

        branch.rename("mine", false).unwrap();
        lab.run(&[command]).exits(0);
    });
}

#[test]
fn a_sparse_index_works_and_stays_byte_for_byte() {
    if !has_git_program() {
        return;
    }
    in_every_case(["doctor", "evolve"], |command| {
        let (lab, _model) = Lab::that_improves("");
        lab.commit(&[("engine/play.sh", &lab.read("play.sh")), ("play.sh", ". engine/play.sh")]);
        lab.run_git(&["sparse-checkout", "set", "--cone", "--sparse-index", "games"]);
        let index = || fs::read(lab.root.join(".git/index")).unwrap();
        let before = index();

        let ran = lab.run(&[command]).exits(0);
        assert!(!format!("{}{}", ran.stdout, ran.stderr).contains("sdir"), "{}{}", ran.stdout, ran.stderr);
        if command == "evolve" {
            assert_eq!(lab.file_at(WEEK, "bot.sh"), BOT.replace('5', "7"));
            assert_eq!(lab.file_at(WEEK, "engine/play.sh"), lab.file_at("main", "engine/play.sh"));
        }
        assert!(index() == before && !lab.root.join("engine").exists());
    });
}
