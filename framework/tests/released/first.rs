//! How the first release (b81040c) made its fixture.

use std::process::Child;
use std::sync::mpsc;

use serde_json::{Value, json};

use super::fixture::{PROVIDER, Release};
use crate::support::*;

/// The pairs that the interrupted trial had finished.
pub const JOURNALLED_PAIRS: usize = 6;

/// The quick game, but for two variables: the game of a worker that hangs, and digits to put after each score.
const STREAM: &str = r#"while read -r line; do
    played=$((played + 1)); [ "$played" != "$HANG_AT" ] || sleep 999
    seed=${line#*:}; seed=${seed%%[!0-9]*}
    . ./bot.sh
    echo "{\"seed\": $seed, \"score\": $((SKILL * 10 + seed * (SKILL + 18) % 17))$FRACTION}"
done
"#;

/// The reply that the interrupted conversation had been given. `raw` lets a fake that did not sign it take it back.
pub fn journalled_reply() -> Value {
    let arguments = json!({"path": "bot.sh", "old_str": "SKILL=5", "new_str": "SKILL=8"}).to_string();
    let call = json!({"id": "call-1", "type": "function", "function": {"name": "str_replace", "arguments": arguments}});
    json!({"role": "assistant", "content": null, "tool_calls": [call], "reasoning_details": ["signed"], "raw": true})
}

impl Release {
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
}

fn kill(mut child: Child) {
    child.kill().unwrap();
    assert_eq!(child.wait().unwrap().code(), None, "it had already ended");
}

#[test]
#[ignore = "rewrites the fixture, and needs RELEASED_BINARY"]
fn make_the_fixture() {
    let release = Release::new(1);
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

    release.save();
}
