//! The week's commands: report, promote, reset and fork; and import, status and difficulty.

use serde_json::{Value, json};

use crate::support::*;

const PATTERNS: &str = "wiki/strategy/promoted-patterns.md";

fn import_lessons(lab: &Lab) -> Value {
    let lessons = [
        json!({"score": 9, "actionable_rules": ["Keep an exit open", "Rush the boss", "Heal below 30"], "biggest_mistake": "Wasted a potion"}),
        json!({"score": "8", "actionable_rules": ["Always keep the exits open", "Rush the boss", "Heal below 50"], "what_failed": ["wasting potions"]}),
        json!({"score": 2, "actionable_rules": ["Heal below 30"], "biggest_mistake": "Rushed the boss"}),
    ];
    lessons
        .iter()
        .enumerate()
        .for_each(|(id, lesson)| drop(lab.write(lab.outside(&format!("old/{id}_learnings.json")), lesson.to_string())));
    // Games are ordered by their files' times, and the newest wording of a rule is the one that is kept.
    let newest = std::fs::File::open(lab.write(lab.outside("old/0_memory.json"), "{\"score\": 12}")).unwrap();
    newest.set_modified(std::time::SystemTime::now() + std::time::Duration::from_secs(60)).unwrap();
    lab.write(lab.outside("old/bad_memory.json"), "{\"score\": ");
    lab.json(&["import", lab.outside("old").to_str().unwrap()])
}

#[test]
fn imported_lessons_are_promoted_to_base_once_and_reach_the_prompt() {
    let (lab, model) = Lab::that_improves("");
    let totals = import_lessons(&lab);
    assert!(totals["imported"] == 3 && totals["skipped"].to_string().contains("bad_memory.json"), "{totals}");
    assert_eq!((&import_lessons(&lab)["already_known"], &lab.json(&["status"])["queued"]), (&json!(3), &json!(0)));
    let base = lab.tip("main");
    lab.run(&["promote", "--dry-run"]).exits(0).says(&["Keep an exit open", "dry run"]);
    assert_eq!(
        (lab.tip("main"), lab.json(&["promote", "--dry-run", "--min-score", "9"])["patterns"].clone()),
        (base, json!([]))
    );

    assert_outcome(&lab.json(&["promote", "--all"])["record"], "merged", &[]);
    assert_eq!(
        lab.read(PATTERNS),
        "# Promoted patterns\n\n- Keep an exit open\n  Evidence: 2 games rated 7 or more, such as g/0, g/1.\n"
    );
    assert_has(&lab.file_at("main", "wiki/strategy/common-mistakes.md"), &["- Wasted a potion"]);
    let promoted = lab.tip("main");
    lab.run(&["promote"]).exits(0).says(&["Nothing new"]);
    lab.run(&["promote", "--pattern", "Keep exits open"]).exits(0).says(&["Nothing new"]);
    assert_eq!(lab.tip("main"), promoted);
    lab.json(&["promote", "--pattern", "Count the cards", "--source", "a book"]);
    lab.evolve();
    assert_has(&model.told(0), &["Keep an exit open", "Count the cards\n  Evidence: a book", "Rushed the boss"]);
}

#[test]
fn a_pattern_that_was_turned_down_is_not_promoted_again_whatever_the_reviewer_wrote() {
    in_every_case([false, true], |has_forge| {
        let (mut lab, _model) = Lab::that_improves("merge = 'review'");
        let github = has_forge.then(|| FakeGithub::start(&mut lab, ""));
        import_lessons(&lab);
        lab.json(&["fork"]);
        let (promotion, reason) = (lab.json(&["promote"])["record"].clone(), "it is in conflict with our style");
        let refused = match &github {
            Some(github) => {
                github.hub().comment(1, "writer", &format!("/reject {reason}"));
                lab.json(&["sync"])[0].clone()
            }
            None => lab.json(&["reject", words(&promotion["id"]), "--reason", reason]),
        };
        assert_outcome(&refused, "rejected", &[reason]);
        lab.run(&["promote"]).exits(0).says(&["Nothing new"]);
        assert_eq!(lab.json(&["report"])["patterns_due"], json!([]));
        assert_eq!(refused["reason_code"], "turned_down");
    });
}

#[test]
fn a_pattern_that_only_met_a_conflict_on_base_is_promoted_again() {
    let (lab, _model) = Lab::that_improves("merge = 'review'");
    import_lessons(&lab);
    let first = lab.json(&["promote"]);
    lab.commit(&[(PATTERNS, "# Patterns\n\n- Count the cards\n")]);
    assert_outcome(&lab.json(&["approve", words(&first["record"]["id"])]), "rejected", &["conflict"]);
    let second = lab.json(&["promote"]);
    assert_eq!(second["patterns"], first["patterns"]);
    assert_outcome(&second["record"], "awaiting_review", &[]);
}

#[test]
fn with_a_forge_promotion_and_graduation_are_pull_requests_to_base() {
    let (mut lab, _model) = Lab::that_improves("");
    let github = FakeGithub::start(&mut lab, "");
    let local_base = lab.tip("main");
    lab.evolve();
    import_lessons(&lab);
    assert_outcome(&lab.json(&["promote"])["record"], "merged", &[]);
    assert_outcome(&lab.graduation(), "awaiting_review", &["better"]);
    assert_eq!(github.hub().pulls.iter().map(|pull| pull.base.as_str()).collect::<Vec<_>>(), [WEEK, "main", "main"]);
    github.hub().comment(3, "writer", "/approve");
    assert_outcome(&lab.json(&["sync"])[0], "merged", &[]);
    let next = lab.json(&["fork"]);
    assert_eq!((lab.file_at(words(&next["branch"]), "bot.sh"), lab.tip("main")), (BOT.replace('5', "7"), local_base));
    assert_has(&lab.file_at(words(&next["branch"]), PATTERNS), &["exit open"]);
}

#[test]
fn a_report_covers_this_week_only() {
    let (lab, model) = Lab::that_improves("graduate = 'never'\ncarry_over = false");
    import_lessons(&lab);
    lab.evolve();
    lab.json(&["reset"]);
    let mut lab = lab;
    lab.environment.push(("POLICY_MANAGER_NOW".into(), "2026-12-24T00:00:00Z".into()));
    model.will_say([Say::skill(5, 3), Say::skill(5, 3), Say::skill(5, 8)]);
    lab.run(&["run", "--cycles", "3"]).exits(0);

    let report = lab.run(&["report", "--stdout", "--format", "json"]).exits(0).json();
    assert_eq!(
        (&report["branch"], &report["games"]["games"], &report["input_tokens"]),
        (&json!(format!("{WEEK}-2")), &json!(3), &json!(6000))
    );
    assert_eq!(
        (&report["rejections"], &report["files"]),
        (&json!({"already tried": 1, "worse": 1}), &json!({"code": ["bot.sh"]}))
    );
    assert!((report["end"]["mean"].as_f64().unwrap() - report["start"]["mean"].as_f64().unwrap() - 30.0).abs() < 3.0);
    let saved = lab.run(&["report", "--base", WEEK]).exits(0).stdout;
    assert_has(
        &lab.read(saved.trim()),
        &[
            "held-out",
            &lab.tip(WEEK).unwrap().to_string()[..10],
            "Write SKILL=8",
            "Too timid (3 games)",
            "Keep an exit open",
        ],
    );
}

#[test]
fn a_reset_settles_what_is_in_flight_keeps_the_branch_and_is_safe_to_repeat() {
    let (lab, _model) = Lab::that_improves("merge = 'review'");
    let waiting = lab.evolve();
    let old_trace = std::fs::File::create(lab.root.join("runs/g/old_trace.jsonl")).unwrap();
    old_trace.set_modified(std::time::SystemTime::UNIX_EPOCH).unwrap();

    lab.run(&["reset"]).exits(0).says(&["has ended", "nothing changed"]);
    assert_outcome(&lab.json(&["show", words(&waiting["id"])]), "rejected", &["its week ended"]);
    assert!(
        lab.tip(WEEK).is_some()
            && lab.root.join("runs/reports/g-2026-W52.md").exists()
            && lab.json(&["status"])["branch"].is_null()
    );
    assert!(!lab.root.join("runs/g/old_trace.jsonl").exists() && !lab.run_file(&waiting, "trace.jsonl").is_empty());

    lab.run(&["reset"]).exits(0).says(&["No week is open"]);
    assert_eq!(lab.json(&["fork"])["branch"], format!("{WEEK}-2"));
}

#[test]
fn the_difficulty_rises_once_for_each_streak() {
    let lab = Lab::with_game(
        "editable_files = ['bot.sh']\nmode = 'json'\nplay = 'echo {steps}'\nsteps = 10\nsteps_increase = 5",
        &[],
    );
    let model = FakeModel::chat(&lab, []);
    model.improvise(|_| Say::text("[]"));
    model.will_analyse(
        [8, 9, 8, 8, 10, 9, 9, 3, 8, 8, 8, 8, 8].map(|rating| Say::text(json!({"score": rating, "what_failed": []}))),
    );
    lab.run(&["run", "--cycles", "13"]).exits(0);
    let status = lab.json(&["status"]);
    assert_eq!((&status["scores"], &status["steps"]), (&json!([vec![10.0; 5], vec![15.0; 8]].concat()), &json!(20)));
    assert_eq!(status["rolling_means"][0], json!({"games": 10, "mean": 14.0}));
}

#[test]
fn without_carry_over_a_graduation_approved_in_mid_week_sets_aside_only_what_conflicts() {
    let (lab, model) = Lab::that_improves("carry_over = false");
    model.will_say([Say::skill(5, 12)]);
    lab.evolve();
    let (graduation, early) = (lab.graduation(), lab.evolve());
    lab.commit_on(words(&early["week_branch"]), &[("mine.txt", "kept")]);
    lab.run(&["approve", words(&graduation["id"])]).exits(0);
    assert_has(words(&lab.evolve()["summary"]), &["SKILL=14"]);
    assert_outcome(&lab.json(&["show", words(&early["id"])]), "reverted", &["set aside"]);
    assert_eq!(lab.file_at(words(&early["week_branch"]), "mine.txt"), "kept");
}

#[test]
fn where_the_first_bot_no_longer_fits_the_game_the_one_from_base_stands_in() {
    let (lab, _model) = Lab::that_improves("");
    lab.evolve();
    let play = lab.read("play.sh").replace(". ./bot.sh", ". ./bot.sh; : ${NAME:?}");
    let later = lab.commit(&[("play.sh", &play), ("bot.sh", &format!("NAME=x\n{BOT}"))]);
    lab.run(&["fork"]).exits(0);
    for strength in ["report", "status"].map(|view| lab.json(&[view])["strength"].clone()) {
        assert!(strength["from"] == later.to_string() && strength["gain_low"].as_f64().unwrap() > 15.0, "{strength:#}");
    }
}
