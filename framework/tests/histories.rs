//! Random histories of a repository, each checked step by step against what its bot must then be.
//!
//! The bot is a few lines, and each change writes a number that was never used before. So every number in it, or in base,
//! says where it came from. `HISTORIES=500 cargo test histories` tries more than the usual sample, and `HISTORY=7` repeats one.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use git2::{Oid, ResetType};
use jiff::{SignedDuration, Timestamp};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use regex::Regex;
use serde_json::{Value, json};

use crate::support::*;

const USUAL_HISTORIES: u64 = 60;
const STEPS: usize = 9;
const LINES: usize = 4;
type Lines = [u32; LINES];

#[derive(Clone, Copy, Debug)]
enum Step {
    Merge,
    Revert,
    CommitToBase,
    CommitToLine,
    RewriteBase,
    Reset,
    Approve,
    Reject,
    WeekPasses,
    CollectGarbage,
}

struct History {
    lab: Lab,
    _model: FakeModel,
    /// The line that the model changes next, and its new number.
    wanted: Arc<Mutex<(usize, u32)>>,
    random: ChaCha8Rng,
    clock: Timestamp,
    numbers_used: u32,
    /// What the bot must be.
    bot: Lines,
    /// What the bot and base last had in common. None while there is no line.
    shared: Option<Lines>,
    /// The branch that a person would commit to.
    branch: String,
    /// Each of our edits, with the line that it changed from one number to another.
    edits: Vec<(String, usize, [u32; 2])>,
    dropped_numbers: HashSet<u32>,
    dropped_commits: Vec<Oid>,
    /// All that the program has said.
    said: String,
}

fn file_of(lines: Lines) -> String {
    lines.iter().enumerate().map(|(line, number)| format!("L{line}={number};\n")).collect()
}

impl History {
    fn new(seed: u64) -> Self {
        let config = "editable_files = ['bot.sh']\nmode = 'json'\ngate = 'none'";
        let lab = Lab::with_game(config, &[("bot.sh", &file_of([0; LINES]))]);
        let (model, wanted) = (FakeModel::chat(&lab, []), Arc::new(Mutex::new((0, 0))));
        let next = wanted.clone();
        model.improvise(move |request| {
            let (line, number) = *next.lock().unwrap();
            let old = Regex::new(&format!("L{line}=[0-9]+;"))
                .unwrap()
                .find(&request.to_string())
                .unwrap()
                .as_str()
                .to_owned();
            Say::edit("bot.sh", &old, &format!("L{line}={number};"))
        });
        lab.commit(&[]);
        let (edits, dropped_numbers, dropped_commits, said, branch) = Default::default();
        let (random, clock) = (ChaCha8Rng::seed_from_u64(seed), NOW.parse().unwrap());
        Self {
            lab,
            _model: model,
            wanted,
            random,
            clock,
            numbers_used: 0,
            bot: [0; LINES],
            shared: None,
            branch,
            edits,
            dropped_numbers,
            dropped_commits,
            said,
        }
    }

    fn lines_at(&self, revision: &str) -> Lines {
        let file = self.lab.file_at(revision, "bot.sh");
        file.lines().map(|line| line[3..line.len() - 1].parse().unwrap()).collect::<Vec<_>>().try_into().unwrap()
    }

    fn new_change(&mut self) -> (usize, u32) {
        self.numbers_used += 1;
        (self.random.random_range(0..LINES), self.numbers_used)
    }

    /// One time in five, the command is first killed at some moment. Each is safe to repeat.
    fn run(&mut self, arguments: &[&str]) -> Ran {
        let arguments = [arguments, &["--json"]].concat();
        let (is_killed, delay) = (self.random.random_ratio(1, 5), self.random.random_range(5..60));
        if is_killed {
            let mut child = self.lab.command(&arguments).spawn().unwrap();
            std::thread::sleep(Duration::from_millis(delay));
            child.kill().unwrap();
            self.said += &Ran::of(child.wait_with_output().unwrap()).stderr;
            // A kill can leave git's own lock on the index, which is for a person to remove.
            let _ = std::fs::remove_file(self.lab.root.join(".git/index.lock"));
        }
        let ran = self.lab.run(&arguments);
        self.said += &ran.stderr;
        ran
    }

    fn conflicts(&self) -> Vec<usize> {
        let base = self.lines_at("main");
        let differs = |shared: Lines, line: usize| HashSet::from([shared[line], self.bot[line], base[line]]).len() == 3;
        (0..LINES).filter(|&line| self.shared.is_some_and(|shared| differs(shared, line))).collect()
    }

    /// The program has brought base in, and `actual` is the bot that it made.
    fn take_in_base(&mut self, actual: Lines) {
        let (base, conflicts) = (self.lines_at("main"), self.conflicts());
        for line in 0..LINES {
            if conflicts.contains(&line) && actual[line] != self.bot[line] {
                assert_has(&self.said, &["Set aside"]);
                let lost = self.edits.iter().find(|(.., [_, number])| *number == self.bot[line]);
                lost.inspect(|(id, ..)| assert_eq!(self.lab.json(&["show", id])["reason_code"], "set_aside"));
                self.bot[line] = base[line];
            } else if self.shared.is_none_or(|shared| shared[line] == self.bot[line]) {
                self.bot[line] = base[line];
            }
        }
        self.shared = Some(base);
        assert_eq!(actual, self.bot);
        assert!(actual.iter().all(|number| !self.dropped_numbers.contains(number)), "{actual:?} has what base dropped");
    }

    /// False if a conflict has paused the week.
    fn is_done(&mut self, ran: &Ran, branch: impl Fn(&Value) -> &Value, parent: impl Fn(&Value) -> &Value) -> bool {
        if ran.code != Some(0) {
            assert!(ran.stderr.contains("is paused") && !self.conflicts().is_empty(), "{}", ran.stderr);
            return false;
        }
        let (result, old_branch) = (ran.json(), self.branch.clone());
        self.branch = words(branch(&result)).to_owned();
        self.take_in_base(self.lines_at(words(parent(&result))));
        let tip = self.lab.tip(&self.branch).unwrap();
        let lives_on =
            |&dropped: &Oid| self.lab.git.graph_descendant_of(tip, dropped).unwrap_or(false) || tip == dropped;
        assert!(
            self.branch == old_branch || !self.dropped_commits.iter().any(lives_on),
            "a new week has a dropped commit"
        );
        true
    }

    fn fork(&mut self) -> bool {
        let ran = self.run(&["fork"]);
        self.is_done(&ran, |fork| &fork["branch"], |fork| &fork["commit"])
    }

    /// Also checks that the current bot is what it must be.
    fn open_offer(&mut self) -> Option<Value> {
        let status = self.lab.json(&["status"]);
        assert_eq!(self.lines_at(words(&status["commit"])), self.shared.map_or(self.lines_at("main"), |_| self.bot));
        status["open"].as_array().unwrap().iter().rfind(|open| open["kind"] == "graduation").cloned()
    }

    fn take(&mut self, step: Step) {
        match step {
            Step::Merge => {
                let (line, number) = self.new_change();
                *self.wanted.lock().unwrap() = (line, number);
                let dump = self.lab.write(
                    self.lab.outside("dump.json"),
                    json!({"game_id": number.to_string(), "score": 1}).to_string(),
                );
                // A game that arrives in a pause would be taken up later, which is another test's subject.
                if self.conflicts().is_empty() || self.fork() {
                    let ran = self.run(&["evolve", "--dump", dump.to_str().unwrap()]).exits(0);
                    self.is_done(&ran, |edit| &edit["week_branch"], |edit| &edit["parent"]);
                    assert_outcome(&ran.json(), "merged", &[]);
                    self.edits.push((words(&ran.json()["id"]).to_owned(), line, [self.bot[line], number]));
                    self.bot[line] = number;
                }
            }
            Step::Revert => {
                let edit = self.edits.choose(&mut self.random).cloned();
                if let Some((id, line, [old, new])) = edit
                    && self.fork()
                    && self.bot[line] == new
                {
                    self.run(&["revert", &id]).exits(0);
                    self.lab.json(&["sync"]);
                    self.bot[line] = old;
                }
            }
            Step::CommitToBase => {
                let ((line, number), mut base) = (self.new_change(), self.lines_at("main"));
                base[line] = number;
                self.lab.commit(&[("bot.sh", &file_of(base))]);
            }
            Step::CommitToLine if self.shared.is_some() => {
                let (line, number) = self.new_change();
                self.bot[line] = number;
                self.lab.commit_on(&self.branch, &[("bot.sh", &file_of(self.bot))]);
            }
            Step::RewriteBase if self.lab.git.revparse_single("main~2").is_ok() => {
                let (dropped, kept) = (self.lines_at("main"), self.lines_at("main~1"));
                // A number that an approved revert had restored is an old one, and stays in base's history.
                let history = (1..).map_while(|age| self.lab.git.revparse_single(&format!("main~{age}")).ok());
                let older: Vec<u32> = history.flat_map(|commit| self.lines_at(&commit.id().to_string())).collect();
                self.dropped_numbers
                    .extend(dropped.iter().filter(|number| !kept.contains(number) && !older.contains(number)));
                self.dropped_commits.extend(self.lab.tip("main"));
                self.lab.git.reset(&self.lab.git.revparse_single("main~1").unwrap(), ResetType::Hard, None).unwrap();
            }
            Step::Reset if self.shared.is_some() => {
                // If it has already ended, the next week is begun and ended, so that there is an offer to check.
                self.fork();
                self.run(&["reset"]).exits(0);
                self.lab.json(&["sync"]);
                self.take_in_base(self.lines_at(&self.branch));
                let offered =
                    self.open_offer().map_or(self.lines_at("main"), |offer| self.lines_at(words(&offer["commit"])));
                assert_eq!(offered, self.bot, "the offer has all that base lacks");
            }
            Step::Approve => {
                let Some(offer) = self.open_offer() else { return };
                let before = self.lines_at("main");
                self.run(&["approve", words(&offer["id"])]);
                let (after, shared) = (self.lines_at("main"), self.shared.as_mut());
                shared.into_iter().for_each(|shared| {
                    (0..LINES).filter(|&line| before[line] != after[line]).for_each(|line| shared[line] = after[line])
                });
                assert!(
                    after.iter().all(|number| !self.dropped_numbers.contains(number)),
                    "{after:?} has what base dropped"
                );
            }
            Step::Reject => {
                let Some(offer) = self.open_offer() else { return };
                self.run(&["reject", words(&offer["id"]), "--reason", "no"]);
                self.shared = None;
            }
            Step::WeekPasses => {
                self.clock +=
                    SignedDuration::from_hours(*[8 * 24, 8 * 24, 3650 * 24, -9 * 24].choose(&mut self.random).unwrap());
                self.lab.set_clock(&self.clock.to_string());
                self.open_offer();
                self.fork();
            }
            Step::CollectGarbage => self.lab.collect_garbage(),
            Step::CommitToLine | Step::RewriteBase | Step::Reset => {}
        }
    }
}

fn live_through(seed: u64) {
    use Step::*;
    let mut history = History::new(seed);
    let steps = [
        Merge,
        Merge,
        Revert,
        CommitToBase,
        CommitToBase,
        CommitToLine,
        RewriteBase,
        RewriteBase,
        Reset,
        Reset,
        Approve,
        Approve,
        Approve,
        Reject,
        WeekPasses,
        WeekPasses,
        CollectGarbage,
    ];
    history.take(Merge);
    for _ in 0..STEPS {
        let step = *steps.choose(&mut history.random).unwrap();
        eprintln!("{step:?}, with the bot at {:?} and base at {:?}", history.bot, history.lines_at("main"));
        history.take(step);
    }
    history.open_offer();
    history.fork();
}

#[test]
fn no_landed_change_is_lost_unsaid_and_nothing_dropped_comes_back() {
    if !has_git_program() {
        return;
    } else if let Ok(seed) = std::env::var("HISTORY") {
        return live_through(seed.parse().unwrap());
    }
    // Much of a history is spent waiting for the disk.
    const THREADS: u64 = 4;
    let histories = std::env::var("HISTORIES").map_or(USUAL_HISTORIES, |count| count.parse().unwrap());
    std::thread::scope(|scope| {
        for first in 0..THREADS {
            scope.spawn(move || in_every_case((first..histories).step_by(THREADS as usize), live_through));
        }
    });
}
