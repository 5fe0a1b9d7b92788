//! The model's `shell`, and the time that bounds all practice.

use std::net::TcpListener;

use serde_json::{Value, json};

use crate::support::*;

fn shell(command: &str) -> Say {
    Say::tool("shell", json!({"command": command}))
}

/// What the model was told after each of `calls`, and the attempt's record.
fn answers(lab: &Lab, calls: impl IntoIterator<Item = Say>) -> (Vec<String>, Value) {
    let model = FakeModel::chat(lab, calls.into_iter().chain([Say::text("Done.")]));
    let record = lab.evolve();
    ((1..model.proposals().len()).map(|request| model.told(request)).collect(), record)
}

#[test]
fn it_sees_the_edit_so_far_changes_nothing_in_it_and_keeps_only_its_scratch_folder() {
    let lab = Lab::new("");
    let meddling = "cat bot.sh; echo SKILL=20 > bot.sh; touch left; echo saved > $SCRATCH/memo; echo oops >&2; exit 3";
    let (told, record) = answers(&lab, [Say::call("SKILL=5", "SKILL=7"), shell(meddling), shell("cat bot.sh; ls")]);
    assert_has(&told[1], &["SKILL=7", "oops", "exited with code 3"]);
    assert!(told[2].contains("SKILL=7") && !told[2].contains("\nleft"), "{}", told[2]);
    assert_outcome(&record, "merged", &[]);
    assert_eq!(lab.bot(), BOT.replace('5', "7"));

    let (told, _) = answers(&lab, [shell("cat $SCRATCH/memo; echo $SCRATCH")]);
    let (memo, scratch) = told[0].split_once('\n').unwrap();
    assert_eq!(memo, "saved");
    let leaning = format!("SKILL=7; cat '{}/memo' >/dev/null && SKILL=20", scratch.lines().next().unwrap());
    assert_outcome(&answers(&lab, [Say::call("SKILL=7", &leaning)]).1, "rejected", &["identical"]);
}

#[test]
fn it_has_no_network_no_secret_and_no_case_that_judges() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let keys = "inputs = 'in/*'\n[sandbox]\nnetwork = true\nenv = ['BOTS_PASSWORD']";
    let mut lab = Lab::new(keys);
    (0..40).for_each(|case| drop(lab.write(format!("in/{case}"), format!("{case}"))));
    lab.commit(&[]);
    lab.environment.push(("BOTS_PASSWORD".into(), "open".into()));
    let port = server.local_addr().unwrap().port();
    let connect = format!("bash -c 'exec 3<>/dev/tcp/127.0.0.1/{port}' && echo connected");
    let (told, _) =
        answers(&lab, [shell(&connect), shell("echo \"[$BOTS_PASSWORD$MODEL_KEY]\""), shell("ls in | wc -l")]);
    assert!(told[0].contains("exited with code 1") && told[1].starts_with("[]"), "{told:?}");
    lab.run(&["doctor"]).says(&[&format!("{} cases to choose", told[2].lines().next().unwrap().trim())]);
}

#[test]
fn commands_and_games_share_the_practice_time() {
    let lab = Lab::new("practice_time = '2s'");
    let (told, _) = answers(&lab, [shell("sleep 600"), shell("true"), Say::tool("play", json!({"games": 5}))]);
    assert_has(&told[0], &["timed out after 2s", "0 seconds of practice"]);
    assert_has(&told[1], &["no practice time is left"]);
    assert_has(&told[2], &["too little practice"]);
}

#[test]
fn a_search_is_sized_by_the_speed_of_the_edit() {
    let lab = Lab::new("practice_time = '1s'");
    let calls = [
        Say::call("# A bot.", "sleep 0.3"),
        Say::tool("tune", json!({"games": 50_000})),
        Say::call("sleep 0.3", "# A bot."),
    ];
    let (told, record) = answers(&lab, calls);
    assert!(record["practice_games"].as_u64().unwrap() < 1000, "{told:?}");
}

#[test]
fn quick_games_are_not_counted_and_slow_ones_stop_with_time_kept_for_the_parent() {
    let play = |games: u32| Say::tool("play", json!({"games": games}));
    assert_eq!(answers(&Lab::new(""), [play(2500)]).1["practice_games"], 2500);

    let slow = format!("{GAME}practice_time = '1s'\n[trial]\nmax_pairs = 2").replace("sh play.sh", "sh slow.sh");
    let lab = Lab::with_game(&slow, &[("slow.sh", &stream_scoring("SKILL + seed % 7 + $(sleep 0.05; echo 0)"))]);
    let (told, record) = answers(&lab, [Say::call("SKILL=5", "SKILL=7"), play(5000)]);
    assert_has(&told[1], &["Less parent: +2", "fewer games than you asked for"]);
    assert!(record["practice_games"].as_u64().unwrap() < 2500, "{record:#}");
}

#[test]
fn a_command_has_as_long_as_it_asks_for_however_quick_a_game_must_be() {
    let lab = Lab::new("check_timeout = '1s'");
    let brief = Say::tool("shell", json!({"command": "sleep 600", "seconds": 1}));
    let (told, _) = answers(&lab, [shell("sleep 1.2; echo done"), brief]);
    assert!(told[0].starts_with("done"), "{told:?}");
    assert_has(&told[1], &["timed out after 1s", "10 minutes of practice"]);
}

#[test]
fn a_background_job_outlasts_its_call_and_gives_way_until_the_next_or_the_end() {
    let lab = Lab::new("");
    let job = |name: &str| {
        let command = format!("echo $$ > $SCRATCH/{name}; echo {name} at $(nice); exec sleep 600");
        Say::tool("shell", json!({"command": command, "background": true}))
    };
    let look =
        |name: &str| shell(&format!("cd $SCRATCH; until grep {name} background.log; do sleep 0.05; done; cat {name}"));
    let calls = [job("first"), look("first"), job("second"), look("second"), Say::call("SKILL=5", "SKILL=7")];
    let (told, record) = answers(&lab, calls);
    assert_has(&told[0], &["Started", "10 minutes of practice"]);
    assert_has(&told[3], &["second at 19"]);
    assert_outcome(&record, "merged", &[]);
    for words in [&told[1], &told[3]] {
        let id: u32 = words.lines().find_map(|line| line.parse().ok()).unwrap();
        assert!(!std::path::Path::new(&format!("/proc/{id}")).exists(), "{words}");
    }
}

#[test]
fn a_background_job_pauses_for_the_trial_and_goes_on_in_the_next_attempt() {
    // Every game of the edit hangs until the job has stopped, and games may see the state of any process.
    let script = "until [ $SKILL = 5 ] || grep -q 'State:.T' /proc/$JOB/status; do sleep 0.05; done; echo";
    let lab = Lab::with_game(GAME, &[("play.sh", &stream_scoring("SKILL").replace("echo", script))]);
    // It waits without starting a process, since a shell that is stopped in the middle of that does not show as stopped.
    let job = json!({"command": "mkfifo $SCRATCH/go; echo $$ > $SCRATCH/id; read _ < $SCRATCH/go; echo went on", "background": true});
    let model =
        FakeModel::chat(&lab, [Say::tool("shell", job), shell("until grep -s . $SCRATCH/id; do sleep 0.05; done")]);
    let mut later =
        vec![Say::text("Done."), shell("cd $SCRATCH; echo > go; until grep on background.log; do sleep 0.05; done")]
            .into_iter();
    let mut has_edited = false;
    model.improvise(move |request| {
        if std::mem::replace(&mut has_edited, true) {
            return later.next().unwrap_or(Say::text("Done."));
        }
        let id = words(&request["messages"].as_array().unwrap().last().unwrap()["content"]).lines().next().unwrap();
        Say::call("SKILL=5", &format!("JOB={id}\nSKILL=7"))
    });
    lab.run(&["run", "--cycles", "2"]).exits(0);
    assert!(lab.bot().contains("SKILL=7"), "{:#?}", lab.history());
    assert_has(&model.told(5), &["went on"]);
}

#[test]
fn restore_takes_a_file_that_a_script_wrote() {
    let lab = Lab::new("");
    let restore = |name: &str| Say::tool("restore", json!({"version": name}));
    let write =
        shell("sed s/5/9/ bot.sh > $SCRATCH/a.sh; cp bot.sh $SCRATCH/b.sh; ln -s $PWD/play.sh $SCRATCH/link.txt");
    let (told, record) = answers(&lab, [write, restore("*.sh"), restore("link.txt"), restore("$SCRATCH/a.sh")]);
    assert_has(&told[1], &["matches several"]);
    assert_has(&told[2], &["no plain file"]);
    assert_outcome(&record, "merged", &[]);
    assert_eq!(lab.bot(), BOT.replace('5', "9"));

    let write = shell("mkdir $SCRATCH/next; sed s/9/12/ bot.sh > $SCRATCH/next/bot.sh");
    assert_outcome(&answers(&lab, [write, restore("next")]).1, "merged", &[]);
}

#[test]
fn a_model_is_told_when_the_run_ends_and_its_command_ends_with_it() {
    let lab = Lab::new("");
    let model = FakeModel::chat(&lab, [shell("sleep 600")]);
    lab.run(&["run", "--for", "8s"]).exits(0);
    assert_has(&model.told(0), &["seconds by the clock for your replies, practice and the trial together"]);
    assert_eq!(model.proposals().len(), 1);
}
