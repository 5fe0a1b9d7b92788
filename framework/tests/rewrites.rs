//! Base's history can be rewritten. The week's edits follow it, and what was dropped never comes back.

use git2::{Oid, ResetType};

use crate::support::*;

/// What every dropped commit holds.
const LEAK: &str = "KEY=leaked\n";

/// When base got the commit that it later drops.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Committed {
    BeforeTheFork,
    BeforeTheEdit,
    AfterTheEdit,
}

/// The first command to see the rewritten base.
#[derive(Clone, Copy, Debug)]
enum Next {
    Fork,
    Evolve,
    Reset,
}

const TIMES: [Committed; 3] = [Committed::BeforeTheFork, Committed::BeforeTheEdit, Committed::AfterTheEdit];
/// Each command, and whether `carry_over` is set.
const SEQUELS: [(Next, bool); 4] =
    [(Next::Fork, true), (Next::Evolve, false), (Next::Reset, false), (Next::Reset, true)];

fn new_lab(graduate: &str, carry_over: bool) -> (Lab, FakeModel) {
    Lab::that_improves(&format!("graduate = '{graduate}'\ncarry_over = {carry_over}\n[trial]\nmax_pairs = 50"))
}

/// Lands one edit, in a week that also takes in what `commit` puts on base.
fn land_an_edit(lab: &Lab, when: Committed, commit: impl Fn()) {
    for (time, command) in TIMES.into_iter().zip(["fork", "evolve", "fork"]) {
        if time == when {
            commit();
        }
        lab.json(&[command]);
    }
    assert_has(&lab.file_at(WEEK, "bot.sh"), &["SKILL=7"]);
}

fn reset_hard(lab: &Lab, revision: &str) {
    lab.git.reset(&lab.git.revparse_single(revision).unwrap(), ResetType::Hard, None).unwrap();
}

/// Like `git commit --amend`, with `notes.txt` as the only change.
fn amend_notes(lab: &Lab, notes: &str) {
    let head = lab.git.head().unwrap().peel_to_commit().unwrap();
    let mut files = lab.git.treebuilder(Some(&head.tree().unwrap())).unwrap();
    files.insert("notes.txt", lab.git.blob(notes.as_bytes()).unwrap(), 0o100_644).unwrap();
    let tree = lab.git.find_tree(files.write().unwrap()).unwrap();
    reset_hard(lab, &head.amend(None, None, None, None, None, Some(&tree)).unwrap().to_string());
}

/// That `revision` has the files of `base`, but for a bot of this skill.
#[track_caller]
fn assert_is_base_with_skill(lab: &Lab, revision: &str, base: Oid, skill: u32) {
    let [old, new] = [&base.to_string(), revision].map(|name| lab.git.revparse_single(name).unwrap().peel_to_tree());
    let changes = lab.git.diff_tree_to_tree(Some(&old.unwrap()), Some(&new.unwrap()), None).unwrap();
    let paths: Vec<&str> = changes.deltas().map(|change| change.new_file().path().unwrap().to_str().unwrap()).collect();
    assert_eq!(paths, ["bot.sh"], "how {revision} differs from base");
    assert_eq!(lab.file_at(revision, "bot.sh"), BOT.replace('5', &skill.to_string()), "the bot of {revision}");
}

/// The week has one edit, and base was just rewritten.
#[track_caller]
fn assert_only_the_edits_go_on(lab: &Lab, next: Next) {
    let (base, mut skill) = (lab.tip("main").unwrap(), 7);
    match next {
        Next::Fork => {
            lab.json(&["fork"]);
            assert_is_base_with_skill(lab, WEEK, base, skill);
        }
        Next::Evolve => {
            assert_outcome(&lab.evolve(), "merged", &[]);
            skill += 2;
            assert_is_base_with_skill(lab, WEEK, base, skill);
        }
        Next::Reset => {}
    }
    let ended = lab.json(&["reset"])["ended"][0].clone();
    assert_eq!(ended["graduation"]["outcome"], "merged", "{ended:#}");
    assert_is_base_with_skill(lab, "main", base, skill);
    // A second parent would bring the dropped commits back into base's history.
    assert_eq!(lab.git.find_commit(lab.tip("main").unwrap()).unwrap().parent_ids().collect::<Vec<_>>(), [base]);
    assert!(lab.history().iter().all(|record| record["outcome"] == "merged"), "{:#?}", lab.history());
    assert_is_base_with_skill(lab, words(&lab.json(&["fork"])["branch"]), base, skill);
}

#[test]
fn a_file_dropped_by_a_reset_stays_dropped() {
    in_every_case(crossed(&TIMES, &SEQUELS), |(when, (next, carry_over))| {
        let (lab, _model) = new_lab("auto", carry_over);
        land_an_edit(&lab, when, || _ = lab.commit(&[("oops.txt", LEAK)]));
        reset_hard(&lab, "main~1");
        assert_only_the_edits_go_on(&lab, next);
    });
}

#[test]
fn a_file_dropped_by_a_rebase_stays_dropped() {
    in_every_case(TIMES.into_iter().zip(SEQUELS), |(when, (next, carry_over))| {
        let (lab, _model) = new_lab("auto", carry_over);
        land_an_edit(&lab, when, || _ = [("oops.txt", LEAK), ("kept.txt", "kept")].map(|file| lab.commit(&[file])));
        reset_hard(&lab, "main~2");
        lab.commit(&[("kept.txt", "kept")]);
        assert_only_the_edits_go_on(&lab, next);
    });
}

#[test]
fn a_line_dropped_from_an_editable_file_stays_dropped() {
    in_every_case(TIMES.into_iter().zip(SEQUELS), |(when, (next, carry_over))| {
        let (lab, _model) = new_lab("auto", carry_over);
        land_an_edit(&lab, when, || _ = lab.commit(&[("bot.sh", &format!("{LEAK}{BOT}"))]));
        reset_hard(&lab, "main~1");
        assert_only_the_edits_go_on(&lab, next);
    });
}

#[test]
fn a_line_dropped_from_beside_an_edit_is_no_conflict() {
    in_every_case(SEQUELS, |(next, carry_over)| {
        let (lab, _model) = new_lab("auto", carry_over);
        land_an_edit(&lab, Committed::BeforeTheEdit, || _ = lab.commit(&[("bot.sh", &format!("{BOT}{LEAK}"))]));
        reset_hard(&lab, "main~1");
        assert_only_the_edits_go_on(&lab, next);
    });
}

#[test]
fn where_an_edit_changed_a_dropped_line_the_advice_keeps_the_edit_alone() {
    if !has_git_program() {
        return;
    }
    let (lab, _model) = new_lab("auto", false);
    let leaky = BOT.replace("0..20", "0..20 KEY=leaked");
    land_an_edit(&lab, Committed::BeforeTheEdit, || _ = lab.commit(&[("bot.sh", &leaky), ("oops.txt", LEAK)]));
    reset_hard(&lab, "main~1");
    let paused = lab.run(&["evolve"]).exits(1).says(&["is paused", "conflict in bot.sh"]).stderr;
    let cure: Vec<&str> = paused.split("`git ").nth(1).unwrap().split('`').next().unwrap().split(' ').collect();

    let person = ["-c", "user.name=author", "-c", "user.email=author@localhost", "-c", "core.editor=true"];
    let stopped = std::process::Command::new("git").args(person).args(cure).current_dir(&lab.root).output();
    Ran::of(stopped.unwrap()).exits(1).says(&["CONFLICT"]);
    lab.write("bot.sh", BOT.replace('5', "7"));
    lab.run_git(&["add", "bot.sh"]);
    lab.run_git(&[&person[..], &["rebase", "--continue"]].concat());
    lab.run_git(&["switch", "main"]);
    assert_only_the_edits_go_on(&lab, Next::Evolve);
}

#[test]
fn an_amended_commit_is_no_conflict() {
    in_every_case(TIMES.into_iter().cycle().zip(SEQUELS), |(when, (next, carry_over))| {
        let (lab, _model) = new_lab("auto", carry_over);
        land_an_edit(&lab, when, || _ = lab.commit(&[("notes.txt", LEAK)]));
        amend_notes(&lab, "No key here.\n");
        assert_only_the_edits_go_on(&lab, next);
    });
}

#[test]
fn an_amended_first_commit_leaves_no_common_history_and_is_no_conflict() {
    in_every_case([Next::Fork, Next::Reset], |next| {
        let lab = Lab::empty();
        let _model = FakeModel::chat(&lab, [Say::skill(5, 7)]);
        lab.commit(&[
            ("bot.sh", BOT),
            ("play.sh", &stream_scoring("SKILL + seed % 3")),
            ("games/g/game.toml", &format!("{GAME}mode = 'json'\ngraduate = 'auto'")),
            ("notes.txt", LEAK),
        ]);
        assert_outcome(&lab.evolve(), "merged", &[]);
        amend_notes(&lab, "No key here.\n");
        assert_only_the_edits_go_on(&lab, next);
    });
}

#[test]
fn a_second_shallow_fetch_is_no_conflict() {
    if !has_git_program() {
        return;
    }
    in_every_case(SEQUELS, |(next, carry_over)| {
        let ((upstream, _model), lab) = (new_lab("auto", carry_over), Lab::empty());
        let pull = || {
            lab.run_git(&["fetch", "--depth", "1", &format!("file://{}", upstream.root.display()), "main"]);
            lab.run_git(&["reset", "--hard", "FETCH_HEAD"]);
        };
        upstream.commit(&[("notes.txt", "first\n"), ("old.txt", "")]);
        pull();
        assert_outcome(&lab.evolve(), "merged", &[]);
        upstream.commit(&[("notes.txt", "second\n")]);
        upstream.run_git(&["rm", "old.txt"]);
        upstream.commit(&[("notes.txt", "third\n")]);
        pull();
        assert_only_the_edits_go_on(&lab, next);
    });
}

#[test]
fn base_can_be_rewritten_again_and_again_in_one_week() {
    let (lab, _model) = new_lab("auto", false);
    land_an_edit(&lab, Committed::BeforeTheFork, || _ = lab.commit(&[("oops.txt", LEAK)]));
    reset_hard(&lab, "main~1");
    lab.commit(&[("again.txt", LEAK)]);
    lab.json(&["fork"]);
    reset_hard(&lab, "main~1");
    assert_only_the_edits_go_on(&lab, Next::Evolve);
}

#[test]
fn a_week_without_edits_follows_base_back() {
    let (lab, _model) = new_lab("auto", false);
    lab.commit(&[("oops.txt", LEAK)]);
    lab.json(&["fork"]);
    reset_hard(&lab, "main~1");
    assert_outcome(&lab.evolve(), "merged", &[]);
    assert_is_base_with_skill(&lab, WEEK, lab.tip("main").unwrap(), 7);
}

#[test]
fn changes_that_were_carried_over_survive_a_rewrite_and_bring_nothing_back() {
    in_every_case([false, true], |has_forked| {
        let (lab, _model) = new_lab("review", true);
        land_an_edit(&lab, Committed::BeforeTheFork, || _ = lab.commit(&[("oops.txt", LEAK)]));
        lab.json(&["reset"]);
        if has_forked {
            lab.json(&["fork"]);
        }
        reset_hard(&lab, "main~1");
        let (base, edit) = (lab.tip("main").unwrap(), lab.evolve());
        assert_is_base_with_skill(&lab, words(&edit["week_branch"]), base, 9);

        let graduation = lab.json(&["reset"])["ended"][0]["graduation"].clone();
        assert_outcome(&lab.json(&["approve", words(&graduation["id"])]), "merged", &[]);
        assert_is_base_with_skill(&lab, "main", base, 9);
    });
}

#[test]
fn a_file_dropped_by_a_forced_push_to_the_forge_stays_dropped() {
    let (mut lab, _model) = new_lab("auto", false);
    let (base, github) = (lab.tip("main").unwrap(), FakeGithub::start(&mut lab, ""));
    github.hub().commit("main", "oops.txt", LEAK);
    assert_outcome(&lab.evolve(), "merged", &[]);
    github.hub().git.reference("refs/heads/main", base, true, "forced").unwrap();
    lab.json(&["fork"]);
    assert_is_base_with_skill(&lab, WEEK, base, 7);
    assert_eq!(github.hub().tip(WEEK), lab.tip(WEEK));

    assert_outcome(&lab.json(&["reset"])["ended"][0]["graduation"], "merged", &[]);
    assert_is_base_with_skill(&lab, &github.hub().tip("main").unwrap().to_string(), base, 7);
}

#[test]
fn what_a_person_committed_to_the_week_graduates_with_it() {
    in_every_case([None, Some("fork"), Some("reset")], |after_rewrite| {
        let (lab, _model) = new_lab("auto", false);
        land_an_edit(&lab, Committed::BeforeTheFork, || _ = lab.commit(&[("oops.txt", LEAK)]));
        lab.switch(WEEK);
        lab.commit(&[("mine.txt", "by hand")]);
        lab.switch("main");
        if let Some(command) = after_rewrite {
            reset_hard(&lab, "main~1");
            lab.json(&[command]);
        }
        lab.json(&["reset"]);
        assert_eq!(lab.file_at("main", "mine.txt"), "by hand");
        assert_eq!(lab.file_at("main", "bot.sh"), BOT.replace('5', "7"));
        assert_eq!(lab.git.revparse_single("main:oops.txt").is_ok(), after_rewrite.is_none(), "base has oops.txt");
    });
}
