//! What the second release (d9bbe25) left on disk: weeks that were replayed from a graduation, and both of its live gates.

use serde_json::{Value, json};

use super::assert_keeps;
use super::fixture::{PROVIDER, Release, printed, unpack};
use crate::support::ladder::SWITCHES;
use crate::support::*;

/// The game's attempts, oldest first, as the release printed them.
fn released(game: &str) -> Vec<Value> {
    let history = printed(2)["history"].as_array().unwrap().clone();
    history.into_iter().rev().filter(|record| record["game"] == game && record["commit"].is_string()).collect()
}

fn bot_of(lab: &Lab, game: &str, file: &str) -> String {
    lab.file_at(words(&lab.json(&["status", "--game", game])["commit"]), file)
}

/// One live game. A is worth ten points, and B loses ten.
fn dump_of(checkout: &Value) -> Value {
    let bot = std::fs::read_to_string(format!("{}/live.sh", words(&checkout["path"]))).unwrap();
    let score = 50 + 10 * (i32::from(bot.contains("A=1")) - i32::from(bot.contains("B=1")));
    json!({"game_id": format!("{:x}", rand::random::<u64>()), "commit": checkout["commit"], "score": score})
}

fn play(lab: &Lab, game: &str, games: usize) {
    for _ in 0..games {
        lab.write(lab.outside("dump.json"), dump_of(&lab.json(&["checkout", "--game", game])).to_string());
        lab.json(&["evolve", "--game", game, "--dump", "../dump.json"]);
    }
}

#[test]
fn history_show_status_and_the_dashboard_have_all_that_it_printed() {
    let (lab, _model) = unpack(2);
    for (command, released) in &printed(2) {
        assert_keeps(&lab.json(&command.split(' ').collect::<Vec<_>>()), released, command);
    }
    let daemon = Daemon::with_flags(&lab, "daemon.log", &["--read-only"]);
    let attempts = lab.history().into_iter().map(|record| format!("/attempts/{}", words(&record["id"])));
    let games = ["carried", "restarted", "probation", "in_play", "reviewed"].map(|game| format!("/games/{game}"));
    for path in
        attempts.chain(games).chain(["/", "/metrics", "/reports", "/reports/carried-2026-W52"].map(str::to_owned))
    {
        assert_eq!(daemon.text(&format!("GET {path}"), &[]).0, 200, "{path}");
    }
}

#[test]
fn a_carried_graduation_lands_under_the_edits_made_since_and_a_dropped_commit_stays_dropped() {
    let (lab, _model) = unpack(2);
    lab.git.reset(&lab.git.revparse_single("main~1").unwrap(), git2::ResetType::Mixed, None).unwrap();
    assert_outcome(&lab.json(&["approve", words(&released("carried")[1]["id"])]), "merged", &[]);
    lab.json(&["fork", "--game", "carried"]);
    assert_eq!((lab.read("bot.sh"), bot_of(&lab, "carried", "bot.sh")), (BOT.replace('5', "7"), BOT.replace('5', "9")));
    let strength = &lab.json(&["status", "--game", "carried"])["strength"];
    assert!((strength["gain"].as_f64().unwrap() - 40.0).abs() < 3.0, "{strength:#}");

    let offer = &lab.json(&["reset", "--game", "carried"])["ended"][0]["graduation"];
    assert_eq!(lab.json(&["approve", words(&offer["id"])])["files_changed"], json!(["bot.sh"]));
    assert!(lab.read("bot.sh").contains("SKILL=9") && lab.git.revparse_single("main:oops.txt").is_err());
}

#[test]
fn an_offer_that_the_next_week_was_not_built_on_is_not_replaced_by_it() {
    let (lab, _model) = unpack(2);
    lab.json(&["reset", "--game", "restarted"]);
    let open = &lab.json(&["status", "--game", "restarted"])["open"];
    assert_eq!((open.as_array().unwrap().len(), &open[0]["id"]), (2, &released("restarted")[1]["id"]));
}

#[test]
fn an_edit_on_probation_is_judged_as_an_experiment() {
    in_every_case(["sync", "reset"], |first| {
        let ((lab, model), edit) = (unpack(2), &released("probation")[0]);
        model.improvise(|_| Say::no_edits());
        lab.json(&[first, "--game", "probation"]);
        assert_eq!(lab.json(&["show", words(&edit["id"])])["reason_code"], "in_play");
        assert_eq!(bot_of(&lab, "probation", "live.sh"), SWITCHES);
        play(&lab, "probation", 12);
        assert_outcome(&lab.json(&["show", words(&edit["id"])]), "merged", &["kept after an experiment"]);
        assert_has(&bot_of(&lab, "probation", "live.sh"), &["A=1"]);
    });
}

#[test]
fn edits_in_play_keep_their_games_and_are_decided() {
    let (lab, model) = unpack(2);
    model.improvise(|_| Say::no_edits());
    for (now, before) in lab.json(&["sync", "--game", "in_play"]).as_array().unwrap().iter().zip(released("in_play")) {
        assert_keeps(&now["experiment"], &before["experiment"], "experiment");
        assert!(before["experiment"]["games_with"] == 1 && now["reason_code"] == "in_play");
    }
    play(&lab, "in_play", 24);
    assert_eq!(bot_of(&lab, "in_play", "live.sh"), SWITCHES.replace("A=0", "A=1"));
}

#[test]
fn an_open_pull_request_is_found_again_and_lands_as_it_was_measured() {
    let ((mut lab, _model), waiting) = (unpack(2), &released("reviewed")[0]);
    let github = FakeGithub::start(&mut lab, "");
    let [head, week] = ["branch", "week_branch"].map(|field| words(&waiting[field]));
    let pushes = [format!("{}:refs/heads/{head}", words(&waiting["commit"])), format!("refs/heads/{week}")];
    lab.git.remote_anonymous(lab.outside("hub.git").to_str().unwrap()).unwrap().push(&pushes, None).unwrap();
    github.hub().add_pull(head, week);
    assert_outcome(&lab.json(&["sync", "--game", "reviewed"])[0], "awaiting_review", &[]);
    github.hub().comment(1, "writer", "/approve");
    let record = &lab.json(&["sync", "--game", "reviewed"])[0];
    assert_outcome(record, "merged", &[]);
    assert_keeps(&record["trial"], &waiting["trial"], "trial");
    assert_eq!((bot_of(&lab, "reviewed", "bot.sh"), github.hub().pulls.len()), (BOT.replace('5', "8"), 1));
}

#[test]
fn every_commit_that_its_records_name_is_held_from_the_first_command_on() {
    if !has_git_program() {
        return;
    }
    let (lab, _model) = unpack(2);
    lab.json(&["fork", "--game", "carried"]);
    lab.collect_garbage();
    released("carried").iter().for_each(|record| lab.run_git(&["cat-file", "-e", words(&record["commit"])]));
}

#[test]
#[ignore = "rewrites the fixture, and needs RELEASED_BINARY"]
fn make_the_fixture() {
    let mut release = Release::new(2);
    let played = |keys: &str| format!("{GAME}mode = 'json'\n{keys}\n[trial]\nmin_pairs = 12\nmax_pairs = 40");
    let live = |keys: &str| format!("editable_files = ['live.sh']\nmode = 'json'\n{keys}");
    release.lab.commit(&[
        (".gitignore", "policy-manager.toml\n"),
        ("bot.sh", BOT),
        ("live.sh", SWITCHES),
        ("play.sh", &stream_scoring("SKILL * 10 + seed * (SKILL + 18) % 17")),
        ("games/carried/game.toml", &played("carry_over = true")),
        ("games/restarted/game.toml", &played("")),
        ("games/reviewed/game.toml", &played("merge = 'review'")),
        ("games/probation/game.toml", &live("[probation]\nbaseline = 1")),
        ("games/in_play/game.toml", &live("gate = 'experiment'\nanalyse = 'as_needed'\n[experiment]\nat_once = 2")),
    ]);
    let model = FakeModel::start(&release.lab, PROVIDER, "", []);
    model.improvise(|_| Say::no_edits());

    for (game, second_week) in [("carried", Say::skill(7, 9)), ("restarted", Say::skill(5, 6))] {
        model.will_say([Say::skill(5, 7), second_week, Say::edit("bot.sh", "SKILL=", "SKILL=-")]);
        for command in ["evolve", "reset", "evolve", "evolve"] {
            release.json(&format!("{command} --game {game}"));
        }
    }
    let play = |game: &str| {
        let dump = dump_of(&release.json(&format!("checkout --game {game}")));
        release.lab.write(release.lab.outside("dump.json"), dump.to_string());
        release.json(&format!("evolve --game {game} --dump ../dump.json"))
    };
    let switch = |name: &str| Say::edit("live.sh", &format!("{name}=0"), &format!("{name}=1"));
    model.will_say([switch("A")]);
    assert_outcome(&play("probation"), "merged", &["on probation"]);
    assert_outcome(&play("probation"), "no_change", &["1 of 30"]);
    model.will_say(["A", "B"].map(switch));
    let plain = release.json("checkout --game in_play");
    for _ in 0..2 {
        release.lab.write(release.lab.outside("dump.json"), dump_of(&plain).to_string());
        release.json("evolve --game in_play --dump ../dump.json");
    }
    (0..2).for_each(|_| drop(play("in_play")));
    release.json("checkout --game in_play");
    release.lab.commit(&[("oops.txt", "to be dropped")]);
    release.json("fork --game carried");

    let _github = FakeGithub::start(&mut release.lab, "");
    model.will_say([Say::skill(5, 8)]);
    assert_outcome(&release.json("evolve --game reviewed"), "awaiting_review", &["waiting for a review"]);
    release.lab.write("policy-manager.toml", "");
    release.save();
}
