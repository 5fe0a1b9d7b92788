//! No game is played twice or with its result known, a build plays enough games, and time is measured fairly.

use std::collections::HashSet;
use std::fs;

use serde_json::{Value, json};

use crate::support::*;

/// A game whose `play.sh` is `script`. Lines that it appends to `$LOG` can be read back.
fn logging(keys: &str, script: &str) -> Lab {
    let mut lab = Lab::empty();
    fs::create_dir(lab.outside("log")).unwrap();
    lab.set_variable("LOG", &lab.outside("log/lines").to_string_lossy());
    let config =
        format!("editable_files = ['bot.sh']\n{keys}\n[sandbox]\nenv = ['LOG']\nwrite = [{:?}]", lab.outside("log"));
    lab.commit(&[("bot.sh", BOT), ("play.sh", script), ("games/g/game.toml", &config)]);
    lab
}

/// The lines since the last call.
fn take_log(lab: &Lab) -> Vec<String> {
    let log = fs::read_to_string(lab.outside("log/lines")).unwrap_or_default();
    fs::write(lab.outside("log/lines"), "").unwrap();
    log.lines().map(str::to_owned).collect()
}

fn count(log: &[String], phrase: &str) -> usize {
    log.iter().filter(|line| line.contains(phrase)).count()
}

const DUEL: &str = "play = 'sh play.sh {seed} {seat} {opponent}'\nscore_range = [0, 1]";
/// One of the seats wins, by luck and by skill.
const SEATS: &str = r#". "$3/bot.sh"; theirs=$SKILL; . ./bot.sh
echo "$1 $2 $SKILL against $theirs" >> "$LOG"
echo "{\"score\": $(($1 / 7 % SEATS == $2 || $1 / 31 % 10 < SKILL - theirs)), \"summary\": \"seat $2\"}""#;

fn play(games: u32) -> Say {
    Say::tool("play", json!({"games": games}))
}

#[test]
fn practice_plays_neither_the_parent_against_itself_nor_one_game_for_two_names() {
    let keys = format!("{DUEL}\nopponents = ['parent', 'champions']\nzero_sum = true\nanalysis_games = 1");
    let lab = logging(&keys, &SEATS.replace("SEATS", "2"));
    let calls = [Say::call("SKILL=5", "SKILL=9"), play(32), Say::tool("restore", json!({"version": "parent"}))];
    let (_, told) = attempt(&lab, &FakeModel::chat(&lab, []), calls);
    assert_has(&told.concat(), &["over 8 seeds", "Less parent: ", " as the mean of "]);
    let log = take_log(&lab);
    let practice: Vec<String> = log.into_iter().filter(|line| line.split(' ').next().unwrap().len() <= 5).collect();
    assert_eq!((count(&practice, "9 against 5"), count(&practice, "5 against 5")), (16, 1), "{practice:#?}");
}

#[test]
fn self_play_teaches_from_single_games() {
    let lab = logging(&format!("{DUEL}\nopponents = ['parent']\nzero_sum = true"), &SEATS.replace("SEATS", "2"));
    let (_, told) =
        attempt(&lab, &FakeModel::chat(&lab, []), [play(4), Say::tool("show_game", json!({"id": "parent:14"}))]);
    let dump = &lab.dumps()[0];
    assert!(dump["score"] == 0.0 || dump["score"] == 1.0, "{dump:#}");
    assert_eq!(dump["games"].as_array().unwrap().len(), 1);
    assert_has(&told.concat(), &["so no game was needed", "seat 0", "seat 1"]);
}

#[test]
fn a_parent_that_always_scores_evenly_against_itself_is_only_checked() {
    for players in [2, 4] {
        let keys = format!("{DUEL}\nopponents = ['parent']\nplayers = {players}\ntrial.min_pairs = 80");
        let lab = logging(&keys, &SEATS.replace("SEATS", &players.to_string()));
        lab.write("bot.sh", BOT.replace("=5", "=9"));
        let (trial, log) = (lab.json(&["try", "--seed", "1"]), take_log(&lab));
        assert_eq!((&trial["verdict"], &trial["pairs"]), (&json!("better"), &json!(80)));
        assert_eq!(trial["parent"]["mean"], 1.0 / f64::from(players));
        assert_eq!(trial["games"], (80 + 10) * players);
        // Eight matches to see it, one in eight of the trial's, and what the cores had begun at its end.
        assert!(count(&log, "5 against 5") <= (8 + 10 + 3) * players as usize, "{}", count(&log, "5 against 5"));
    }
}

#[test]
fn a_rare_uneven_match_has_the_trial_play_them_all() {
    let script = SEATS.replace("SEATS", "2").replace("|| ", "|| $1 % 17 == 3 || ");
    let lab = logging(&format!("{DUEL}\nopponents = ['parent']\ntrial.min_pairs = 400"), &script);
    lab.write("bot.sh", BOT.replace("A bot", "The same bot"));
    let ran = lab.run(&["try", "--seed", "1", "--json"]).says(&["does not always score the same against itself"]);
    assert_eq!(ran.json()["verdict"], "identical");
}

#[test]
fn strength_plays_only_the_seeds_that_the_table_lacks_and_none_under_other_rules() {
    let lab = logging(
        "play = 'sh play.sh {seed}'\ntrial.min_pairs = 4",
        ". ./bot.sh; echo $1 $SKILL >> $LOG; echo $((SKILL + $1 % 3))",
    );
    lab.write("bot.sh", BOT.replace("=5", "=9"));
    lab.json(&["try", "--land"]);
    let config = lab.read("games/g/game.toml");
    let played_for_a_report = |config: &str| {
        lab.configure(config);
        take_log(&lab);
        lab.run(&["report"]).exits(0);
        take_log(&lab)
    };
    let more = played_for_a_report(&config.replace("min_pairs = 4", "min_pairs = 6"));
    assert_eq!((more.len(), more.iter().collect::<HashSet<_>>().len()), (2 * 5, 2 * 5));
    for key in ["build = 'true'", "setup = 'true'", "timeout = '9s'"] {
        assert_eq!(played_for_a_report(&format!("{key}\n{config}")).len(), 2 * 10, "{key}");
    }
}

/// The bot loses every game until its skill is 15, but by less and less.
const CLIFF: &str = r#". ./bot.sh; echo "{\"score\": $((SKILL >= 15)), \"margin\": $((SKILL - 15 - $1 * SKILL % 2))}""#;

#[test]
fn a_margin_steers_a_search_and_practice_and_the_score_decides_the_trial() {
    let with_far_start = |script: &str| {
        let lab = logging("play = 'sh play.sh {seed}'", script);
        lab.commit(&[("bot.sh", "SKILL=-900 # tune: -1000..40\n")]);
        lab.json(&["tune", "--games", "400", "--seed", "1"])
    };
    assert_outcome(&with_far_start(CLIFF), "merged", &["better"]);
    assert_ne!(with_far_start(&CLIFF.replace("margin", "other"))["outcome"], "merged");

    let lab = logging("play = 'sh play.sh {seed}'", CLIFF);
    let race = Say::tool("race", json!({"variants": ["v1", "parent"], "games": 90}));
    let calls = [Say::call("SKILL=5", "SKILL=12"), play(30), Say::call("SKILL=12", "SKILL=8"), race];
    let (record, told) = attempt(&lab, &FakeModel::chat(&lab, []), calls);
    assert_has(
        &told.concat(),
        &["and in margin +7", "(95% interval +7", "better by its margin", "1. v1: mean 0", "and in margin +4"],
    );
    assert_eq!(record["trial"]["verdict"], "identical");
}

#[test]
fn cheap_play_is_for_practice_and_searches_and_play_judges() {
    let keys = "play = 'sh play.sh {seed} full'\ncheap_play = 'sh play.sh {seed} cheap'\nanalysis_games = 1";
    // More skill only seems better.
    let lab =
        logging(keys, ". ./bot.sh; echo $2 >> $LOG; [ $2 = cheap ] || SKILL=-$SKILL; echo $((SKILL * 9 + $1 % 5))");
    let record = lab.json(&["tune", "--games", "200"]);
    assert_outcome(&record, "rejected", &["worse"]);
    assert_eq!(record["search"]["games"], count(&take_log(&lab), "cheap"));
    attempt(&lab, &FakeModel::chat(&lab, []), [play(7)]);
    assert_eq!(count(&take_log(&lab), "cheap"), 7);

    let config = lab.read("games/g/game.toml");
    lab.configure(&config.replace("{seed} cheap", "{seed} cheap; exit 4"));
    lab.run(&["doctor"]).exits(1).says(&["`cheap_play`", "exited with code 4"]);
    lab.configure(&config.replace("{seed} cheap", "cheap"));
    lab.run(&["doctor"]).exits(2).says(&["`cheap_play`", "{seed}"]);
}

const COMPILED: &str = "build = 'echo build >> $LOG; sleep 1; cp bot.sh built.sh'";
const READ_SKILL: &str = r#"given=$(echo "$line" | sed -n 's/.*"SKILL":\([0-9]*\).*/\1/p')"#;

fn compiled_stream(takes: &str, says: &str) -> String {
    let answer = format!(r#"echo "{{\"seed\": $seed, \"score\": $((SKILL * 10 + seed * (SKILL + 18) % 17)){says}}}""#);
    format!(
        "while read -r line; do seed=${{line#*:}}; seed=${{seed%%[!0-9]*}}; . ./built.sh; {READ_SKILL}; {takes}; {answer}; done"
    )
}

fn builds_in_a_search(lab: &Lab) -> (usize, Value) {
    let record = lab.json(&["tune", "--games", "240", "--seed", "1"]);
    assert_outcome(&record, "merged", &["better"]);
    assert!(!lab.bot().contains("SKILL=5 "));
    (count(&take_log(lab), "build"), record["search"].clone())
}

#[test]
fn a_bot_that_takes_its_values_at_run_time_is_built_once_for_a_search() {
    let (stream, takes) = ("play_stream = 'sh play.sh'", "SKILL=${given:-$SKILL}");
    let once = format!("line=$(cat $2); {READ_SKILL}; echo $((given * 10 + $1 % 17))");
    // The parent and the winner. A stream that says nothing is first held against a build.
    let forms = [
        ("play = 'sh play.sh {seed} {params}'", once, 2),
        (stream, compiled_stream(takes, r#", \"params\": [\"SKILL\"]"#), 2),
        (stream, compiled_stream(takes, ""), 3),
    ];
    for (play, script, builds) in forms {
        let (built, search) = builds_in_a_search(&logging(&format!("{COMPILED}\n{play}"), &script));
        // Confirming the win builds the winner once more.
        assert!(built <= builds + 1 && search["candidates"].as_u64() > Some(30), "{built} builds: {search:#}");
    }
}

#[test]
fn a_bot_that_does_not_read_its_params_file_is_built_for_each_candidate() {
    let keys = "build = 'cp bot.sh built.sh'\nplay = 'sh play.sh {seed} {params}'";
    let lab = logging(keys, ". ./built.sh; echo $((SKILL * 10 + $1 % 17))");
    lab.run(&["tune", "--games", "200", "--seed", "1"]).exits(0).says(&["see that the bot reads that file", "merged"]);
}

#[test]
fn a_stream_that_ignores_its_params_is_built_for_each_candidate_and_plays_on() {
    for says in ["", r#", \"params\": []"#] {
        let lab = logging(&format!("{COMPILED}\nplay_stream = 'sh play.sh'"), &compiled_stream(":", says));
        let (built, search) = builds_in_a_search(&lab);
        assert!(built > 6 && search["generations"].as_u64() <= Some(6), "{built} builds: {search:#}");
    }
}

#[test]
fn a_models_small_search_grows_until_each_build_is_worth_it() {
    let script = compiled_stream("echo game >> $LOG", "");
    let lab = logging(
        &format!("{COMPILED}\nplay_stream = 'sh play.sh'\npractice_time = '30s'\nmax_practice_games = 1500"),
        &script,
    );
    let calls = [Say::tool("tune", json!({"games": 70})), Say::tool("restore", json!({"version": "parent"}))];
    let (_, told) = attempt(&lab, &FakeModel::chat(&lab, []), calls);
    assert_has(&told.concat(), &["Tuned SKILL"]);
    let log = take_log(&lab);
    assert!(
        count(&log, "game") > 10 * count(&log, "build"),
        "{} games, {} builds",
        count(&log, "game"),
        count(&log, "build")
    );
}

#[test]
fn a_game_has_the_priority_of_whoever_started_it() {
    let lab = logging("play = 'nice'", "");
    assert_eq!(lab.json(&["play", "--games", "2"])["mean"], f64::from(rustix::process::nice(0).unwrap()));
}

#[test]
fn a_parent_is_timed_only_beside_the_edit() {
    for (keys, is_compared) in [("", false), ("max_slowdown = 2", true)] {
        let lab = Lab::new(keys);
        let (_, told) = attempt(&lab, &FakeModel::chat(&lab, []), [play(5), Say::call("SKILL=5", "SKILL=6"), play(5)]);
        let times =
            told.iter().flat_map(|told| told.lines()).rfind(|line| line.contains("seconds by the clock")).unwrap();
        assert!(!times.contains("(parent"), "{times}");
        assert_eq!(told.concat().contains("Side by side, a game takes it"), is_compared);
    }
}

#[cfg(target_os = "linux")]
mod on_linux {
    use super::*;

    /// Uses this much CPU time, in ticks of 10 ms, however long that takes.
    fn spin(ticks: u32) -> String {
        let used = "read -r _ _ _ _ _ _ _ _ _ _ _ _ _ user system _ < /proc/$$/stat";
        format!("{used}; end=$((user + system + {ticks})); while [ $((user + system)) -lt $end ]; do {used}; done")
    }

    #[test]
    fn cpu_time_counts_work_and_not_sleep() {
        let answer = r#"echo "{\"seed\": ${seed:-0}, \"score\": 1}""#;
        let stream =
            |work: &str| format!("while read -r line; do seed=${{line#*:}}; seed=${{seed%?}}; {work}; {answer}; done");
        for (work, cpu) in [(spin(10), 0.09..0.2), ("sleep 0.2".to_owned(), 0.0..0.05)] {
            for (key, script) in [("play", format!("{work}; {answer}")), ("play_stream", stream(&work))] {
                let summary = logging(&format!("{key} = 'sh play.sh'"), &script).json(&["play", "--games", "4"]);
                assert!(cpu.contains(&summary["cpu_seconds_per_game"].as_f64().unwrap()), "{key}: {summary:#}");
            }
        }
    }

    #[test]
    fn a_streams_start_is_not_spread_over_the_parents_few_games() {
        let answer = r#"echo "{\"seed\": $seed, \"score\": 0.5}""#;
        let script =
            format!("{}; while read -r line; do seed=${{line#*:}}; seed=${{seed%%,*}}; {answer}; done", spin(50));
        let lab = logging("play_stream = 'sh play.sh'\nopponents = ['parent']\ntrial.min_pairs = 80", &script);
        lab.add_settings("[runner]\njobs = 1");
        lab.write("bot.sh", BOT.replace("=5", "=6"));
        let trial = lab.json(&["try"]);
        assert!(trial["parent"]["cpu_seconds_per_game"].as_f64().unwrap() < 0.005, "{trial:#}");
    }

    #[test]
    fn waiting_for_a_core_is_no_time_out_and_spinning_or_hanging_still_is() {
        // Ten games on one core, of which each needs a quarter of its time limit.
        let crowded = |work: &str, games: &str| {
            let lab = logging("play = 'sh play.sh'\ntimeout = '1s'", &format!("{work}; echo 1"));
            lab.add_settings("[runner]\njobs = 10");
            let mut cores = rustix::thread::sched_getaffinity(None).unwrap();
            let first = (0..).find(|&core| cores.is_set(core)).unwrap();
            cores.clear();
            cores.set(first);
            let mut command = lab.command(&["play", "--games", games, "--json"]);
            let run = move || rustix::thread::sched_setaffinity(None, &cores).map(|()| command.output());
            Ran::of(std::thread::spawn(run).join().unwrap().unwrap().unwrap())
        };
        assert_eq!(crowded(&spin(25), "10").exits(0).json()["failures"], 0);
        for work in [spin(500), "sleep 9".to_owned()] {
            crowded(&work, "1").exits(1).says(&["timed out after 1s"]);
        }
    }
}

#[test]
fn every_command_can_import_the_python_module() {
    let import = "python3 -c \"import policy_manager\"";
    let play = "from policy_manager import serve\nserve(lambda request: request.seed * 0 + 3)";
    let lab = logging(
        &format!("setup = '{import}'\nbuild = '{import}'\nchecks = ['{import}']\nplay_stream = 'python3 play.sh'"),
        play,
    );
    lab.run(&["doctor"]).says(&["scored 3"]);
}
