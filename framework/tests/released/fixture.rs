//! Makes and unpacks `fixtures/release-1/`: a repository and its `runs/`, as the first release (b81040c) left them.
//!
//! It stands for what users have on disk, so a failing test is no reason to make it again. To add to it:
//!
//! ```sh
//! RELEASED_BINARY=/path/to/a/build/of/b81040c cargo test make_the_fixture -- --ignored
//! ```

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;

use serde_json::{Value, json};
use sqlx::Connection;

use crate::support::*;

/// The pairs that the interrupted trial had finished.
pub const JOURNALLED_PAIRS: usize = 6;

/// It reports what each reply cost.
const PROVIDER: &str = "openrouter";

/// The quick game, but for two variables: the game of a worker that hangs, and digits to put after each score.
const STREAM: &str = r#"while read -r line; do
    played=$((played + 1)); [ "$played" != "$HANG_AT" ] || sleep 999
    seed=${line#*:}; seed=${seed%%[!0-9]*}
    . ./bot.sh
    echo "{\"seed\": $seed, \"score\": $((SKILL * 10 + seed * (SKILL + 18) % 17))$FRACTION}"
done
"#;

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("framework/tests/fixtures/release-1")
}

/// A private copy, with a model that has nothing to say yet.
pub fn unpack() -> (Lab, FakeModel) {
    let lab = Lab::empty();
    {
        let objects = lab.git.odb().unwrap();
        let mut pack = objects.packwriter().unwrap();
        pack.write_all(&fs::read(folder().join("objects.pack")).unwrap()).unwrap();
        pack.commit().unwrap();
    }
    for line in fs::read_to_string(folder().join("refs")).unwrap().lines() {
        let (commit, name) = line.split_once(' ').unwrap();
        lab.git.reference(name, commit.parse().unwrap(), false, "").unwrap();
    }
    lab.git.checkout_head(Some(git2::build::CheckoutBuilder::new().force())).unwrap();
    for file in walk(&folder().join("runs")) {
        lab.write(file.strip_prefix(folder()).unwrap(), fs::read(&file).unwrap());
    }
    // In the fixture, this file would hide its neighbours from git.
    lab.write("runs/.gitignore", "*\n");
    let model = FakeModel::start(&lab, PROVIDER, "", []);
    (lab, model)
}

/// What the release printed with `--json`, by the command's arguments.
pub fn printed() -> BTreeMap<String, Value> {
    let lines = fs::read_to_string(folder().join("printed.jsonl")).unwrap();
    lines.lines().map(|line| serde_json::from_str::<(String, Value)>(line).unwrap()).collect()
}

/// The reply that the interrupted conversation had been given. `raw` lets a fake that did not sign it take it back.
pub fn journalled_reply() -> Value {
    let arguments = json!({"path": "bot.sh", "old_str": "SKILL=5", "new_str": "SKILL=8"}).to_string();
    let call = json!({"id": "call-1", "type": "function", "function": {"name": "str_replace", "arguments": arguments}});
    json!({"role": "assistant", "content": null, "tool_calls": [call], "reasoning_details": ["signed"], "raw": true})
}

struct Release {
    lab: Lab,
    binary: PathBuf,
}

impl Release {
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(&self.binary);
        command.args(arguments.split(' ')).arg("--json").current_dir(&self.lab.root);
        command.envs(self.lab.command(&[]).get_envs().filter_map(|(name, value)| Some((name, value?))));
        command.env_remove("XDG_CONFIG_HOME").stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn run(&self, arguments: &str) -> Ran {
        Ran::of(self.command(arguments).output().unwrap())
    }

    #[track_caller]
    fn json(&self, arguments: &str) -> Value {
        self.run(arguments).exits(0).json()
    }

    /// The path of a new dump, from the repository.
    fn dump(&self, game_id: &str, score: u32) -> String {
        self.lab.write(self.lab.outside(&format!("{game_id}.json")), json!({"score": score}).to_string());
        format!("../{game_id}.json")
    }

    fn make_every_outcome(&self, model: &FakeModel) {
        let evolve = |script: &[Say], outcome: &str, reason: &str| {
            model.will_say(script.to_vec());
            let record = self.run("evolve --game g").exits(i32::from(outcome == "failed")).json();
            assert_outcome(&record, outcome, &[reason]);
            record
        };
        evolve(&[Say::skill(5, 7)], "merged", "better");
        let regretted = evolve(&[Say::skill(7, 9)], "merged", "better");
        assert_outcome(&self.json(&format!("revert {} --reason Slow", words(&regretted["id"]))), "reverted", &[]);
        evolve(&[Say::skill(7, 3)], "rejected", "worse");
        evolve(&[Say::skill(7, 3)], "rejected", "already tried");
        let broken = [Say::edit("bot.sh", "SKILL=7", "SKILL=("), Say::edit("bot.sh", "SKILL=(", "SKILL=((")];
        evolve(&broken, "rejected", "sh -n bot.sh");
        evolve(&[Say::text("Sorry?"), Say::text("Sorry?")], "rejected", "no usable edit");
        evolve(&[Say::error(401, &[], json!({"message": "bad key"}))], "failed", "401");
        evolve(&[Say::text("[]")], "no_change", "");
        self.json(&format!("submit --game g {}", self.dump("queued", 71)));
    }

    fn end_a_good_week(&self, model: &FakeModel) {
        model.will_say([Say::skill(5, 12), Say::skill(12, 2)]);
        self.run("run --game graduating --cycles 2").exits(0);
        assert_outcome(&self.json("reset --game graduating")["ended"][0]["graduation"], "awaiting_review", &["better"]);
    }

    fn leave_edits_to_a_reviewer(&self, model: &FakeModel) {
        model.will_say([6, 7, 8].map(|skill| Say::skill(5, skill)));
        let first = self.json("evolve --game reviewed");
        assert_outcome(&self.json(&format!("reject {} --reason Ugly", words(&first["id"]))), "rejected", &["Ugly"]);
        let second = self.json("evolve --game reviewed");
        self.json("reset --game reviewed");
        assert_outcome(&self.json(&format!("show {}", words(&second["id"]))), "rejected", &["its week ended"]);
        assert_outcome(&self.json("evolve --game reviewed"), "awaiting_review", &[]);
    }

    fn begin_a_probation(&self, model: &FakeModel) {
        model.will_say([Say::skill(5, 6)]);
        let hand_in = |game_id, score| self.json(&format!("evolve --game live --dump {}", self.dump(game_id, score)));
        assert_outcome(&hand_in("live-1", 10), "merged", &["on probation"]);
        assert_outcome(&hand_in("live-2", 20), "no_change", &["1 of 3"]);
    }

    fn kill_in_a_trial(&self, model: &FakeModel) {
        model.will_say([Say::skill(5, 9)]);
        let mut evolve = self.command(&format!("evolve --game mid_trial --dump {}", self.dump("before-trial", 55)));
        let child = evolve.env("HANG_AT", (JOURNALLED_PAIRS + 1).to_string()).spawn().unwrap();
        let entries = || {
            let files = walk(&self.lab.root.join("runs/.state"));
            let journal = files.iter().find(|file| file.to_string_lossy().contains("journal.mid_trial."));
            journal.map(|file| self.lab.read(file).matches('\n').count())
        };
        // The analysis and the proposal come before the games.
        eventually(|| entries() == Some(2 + 2 * JOURNALLED_PAIRS));
        kill(child);
    }

    fn kill_in_a_conversation(&self, model: &FakeModel) {
        let choice = json!({"message": journalled_reply(), "finish_reason": "tool_calls"});
        let usage = json!({"prompt_tokens": 1000, "completion_tokens": 100, "cost": 0.25});
        model.will_say([Say::Raw(200, Vec::new(), json!({"choices": [choice], "usage": usage}).to_string())]);
        let ((asking, asked), (killing, killed)) = (mpsc::channel(), mpsc::channel());
        model.improvise(move |_| {
            asking.send(()).unwrap();
            killed.recv().unwrap();
            Say::text("Nobody hears this.")
        });
        let child = self.command("evolve --game mid_talk").spawn().unwrap();
        eventually(|| asked.try_recv().is_ok());
        kill(child);
        killing.send(()).unwrap();
    }

    fn save_what_it_prints(&self) {
        let history = self.json("history");
        let shows = history.as_array().unwrap().iter().map(|record| format!("show {}", words(&record["id"])));
        let commands = ["history".to_owned(), "status".to_owned()].into_iter().chain(shows);
        let lines: String = commands.map(|command| format!("{}\n", json!([command, self.json(&command)]))).collect();
        fs::write(folder().join("printed.jsonl"), lines).unwrap();
    }

    /// Every object goes in, because a candidate's commit is on no branch.
    fn save_repository(&self) {
        let (git, mut bytes) = (&self.lab.git, git2::Buf::new());
        let mut pack = git.packbuilder().unwrap();
        git.odb().unwrap().foreach(|&id| pack.insert_object(id, None).is_ok()).unwrap();
        pack.write_buf(&mut bytes).unwrap();
        fs::write(folder().join("objects.pack"), &*bytes).unwrap();
        let line = |found: git2::Reference| format!("{} {}\n", found.target().unwrap(), found.name().unwrap());
        let refs: String = git.references().unwrap().map(Result::unwrap).map(line).collect();
        fs::write(folder().join("refs"), refs).unwrap();
    }

    fn save_runs(&self) {
        // Closing the last connection folds the write-ahead log, which is many times larger, into the database.
        let options = sqlx::sqlite::SqliteConnectOptions::new().filename(self.lab.root.join("runs/.state/state.db"));
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let mut database = sqlx::SqliteConnection::connect_with(&options).await.unwrap();
            sqlx::query("PRAGMA wal_checkpoint(TRUNCATE)").execute(&mut database).await.unwrap();
            database.close().await.unwrap();
        });
        // A lock's file holds only the name of a process that is gone.
        let is_kept = |file: &PathBuf| !file.ends_with(".gitignore") && file.extension() != Some("lock".as_ref());
        for file in walk(&self.lab.root.join("runs")).into_iter().filter(is_kept) {
            let copy = folder().join(file.strip_prefix(&self.lab.root).unwrap());
            fs::create_dir_all(copy.parent().unwrap()).unwrap();
            fs::write(copy, fs::read(file).unwrap()).unwrap();
        }
    }
}

fn kill(mut child: Child) {
    child.kill().unwrap();
    assert_eq!(child.wait().unwrap().code(), None, "it had already ended");
}

#[test]
#[ignore = "rewrites the fixture, and needs RELEASED_BINARY"]
fn make_the_fixture() {
    let binary = fs::canonicalize(std::env::var_os("RELEASED_BINARY").expect("RELEASED_BINARY is not set")).unwrap();
    let release = Release { lab: Lab::empty(), binary };
    let lab = &release.lab;
    let played =
        |keys: &str| format!("{GAME}{keys}\n[trial]\nmin_pairs = 12\n[sandbox]\nenv = ['HANG_AT', 'FRACTION']\n");
    lab.commit(&[
        ("bot.sh", BOT),
        ("play.sh", STREAM),
        ("games/g/game.toml", &played("mode = 'json'")),
        ("games/graduating/game.toml", &played("mode = 'json'")),
        ("games/reviewed/game.toml", &played("mode = 'json'\nmerge = 'review'")),
        ("games/mid_trial/game.toml", &played("mode = 'json'")),
        ("games/mid_talk/game.toml", &played("mode = 'tool_use'")),
        ("games/live/game.toml", "editable_files = ['bot.sh']\nmode = 'json'\n[probation]\ngames = 3\n"),
    ]);
    let model = FakeModel::start(lab, PROVIDER, "[runner]\njobs = 1", []);

    assert_outcome(&release.json("promote --game g --pattern Castle")["record"], "merged", &[]);
    release.make_every_outcome(&model);
    release.end_a_good_week(&model);
    release.leave_edits_to_a_reviewer(&model);
    release.begin_a_probation(&model);
    release.kill_in_a_trial(&model);
    release.kill_in_a_conversation(&model);

    let _ = fs::remove_dir_all(folder());
    fs::create_dir_all(folder()).unwrap();
    release.save_what_it_prints();
    release.save_repository();
    release.save_runs();
    let place = lab.root.parent().unwrap().to_str().unwrap();
    for file in walk(&folder()) {
        assert!(!String::from_utf8_lossy(&fs::read(&file).unwrap()).contains(place), "{file:?} names {place}");
    }
}
