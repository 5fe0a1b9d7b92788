//! A user's repository in a temporary folder, with its own home, and a quick game in plain `sh`.

mod daemon;
mod game_server;
mod git_server;
mod github;
pub mod ladder;
mod model;
mod model_stream;
mod provider;

use std::fmt::Debug;
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub use daemon::Daemon;
pub use game_server::{GameServer, Symptom};
use git2::{IndexAddOption, Oid, Repository, Signature};
pub use github::{FakeGithub, Fault, TOKEN};
pub use model::{FakeModel, Say, attempt, skill_in};
pub use model_stream::event_stream;
pub use provider::{FakeProvider, TOKENS_A_CALL};
use serde_json::Value;
use tempfile::TempDir;

pub const NOW: &str = "2026-12-23T12:00:00Z";
pub const WEEK: &str = "policy/g/2026-W52";
pub const KEY: &str = "test-key-0123456789";

pub const BOT: &str = "# A bot.\nSKILL=5 # tune: 0..20\n";
/// Each step of skill is worth ten points, and luck is worth up to sixteen.
const STREAM: &str = r#"while read -r line; do
    seed=${line#*:}; seed=${seed%%[!0-9]*}
    . ./bot.sh
    echo "{\"seed\": $seed, \"score\": $((SKILL * 10 + seed * (SKILL + 18) % 17))}"
done
"#;
pub const GAME: &str = "editable_files = ['bot.sh']\nchecks = ['sh -n bot.sh']\nplay_stream = 'sh play.sh'\n";

/// A stream like the quick game's, with another shell expression for its score.
pub fn stream_scoring(score: &str) -> String {
    STREAM.replace("SKILL * 10 + seed * (SKILL + 18) % 17", score)
}

pub struct Lab {
    folder: TempDir,
    pub root: PathBuf,
    pub git: Repository,
    pub environment: Vec<(String, String)>,
}

pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Lab {
    /// An empty repository. Its path has a space, and there is no git identity.
    pub fn empty() -> Self {
        let folder = TempDir::new().unwrap();
        let root = folder.path().canonicalize().unwrap().join("my bot");
        let git = Repository::init_opts(&root, git2::RepositoryInitOptions::new().initial_head("main")).unwrap();
        let lab = Self { folder, root, git, environment: Vec::new() };
        ["home", "tmp"].iter().for_each(|name| fs::create_dir(lab.outside(name)).unwrap());
        lab
    }

    /// The quick game, committed, with `keys` added to its config.
    pub fn new(keys: &str) -> Self {
        Self::with_game(&format!("{GAME}{keys}"), &[])
    }

    /// The quick game, with a model that always adds two to the bot's skill.
    pub fn that_improves(keys: &str) -> (Self, FakeModel) {
        let lab = Self::new(&format!("mode = 'json'\n{keys}"));
        let model = FakeModel::chat(&lab, []);
        model.improvise(|request| Say::skill(skill_in(request), skill_in(request) + 2));
        lab.commit(&[]);
        (lab, model)
    }

    pub fn with_game(config: &str, files: &[(&str, &str)]) -> Self {
        let lab = Self::empty();
        lab.commit(&[&[("bot.sh", BOT), ("play.sh", STREAM), ("games/g/game.toml", config)], files].concat());
        lab
    }

    /// A path beside the repository.
    pub fn outside(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(name)
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    /// Adds to the end of policy-manager.toml.
    pub fn add_settings(&self, keys: &str) {
        let settings = fs::read_to_string(self.root.join("policy-manager.toml")).unwrap_or_default();
        self.write("policy-manager.toml", format!("{settings}\n{keys}\n"));
    }

    pub fn set_variable(&mut self, name: &str, value: &str) {
        self.environment.push((name.to_owned(), value.to_owned()));
    }

    /// The stored dumps that are JSON, oldest first.
    pub fn dumps(&self) -> Vec<Value> {
        let files = self.root.join("runs/g").read_dir().into_iter().flatten().map(|entry| entry.unwrap().path());
        let mut files: Vec<PathBuf> = files.filter(|file| file.to_string_lossy().ends_with("_memory.json")).collect();
        files.sort_by_cached_key(|file| file.metadata().unwrap().modified().unwrap());
        files.iter().flat_map(|file| serde_json::from_slice(&fs::read(file).unwrap())).collect()
    }

    #[track_caller]
    pub fn assert_runs_lack(&self, secret: &str) {
        for file in walk(&self.root.join("runs")) {
            assert!(!String::from_utf8_lossy(&fs::read(&file).unwrap()).contains(secret), "{}", file.display());
        }
    }

    pub fn configure(&self, config: &str) {
        self.write("games/g/game.toml", config);
    }

    /// Writes the files and commits the whole working tree to HEAD.
    pub fn commit(&self, files: &[(&str, &str)]) -> Oid {
        files.iter().for_each(|(path, content)| drop(self.write(path, content)));
        commit_all(&self.git)
    }

    /// Commits files at the root as a person, on a branch that is not checked out.
    pub fn commit_on(&self, branch: &str, files: &[(&str, &str)]) -> Oid {
        let parent = self.git.find_commit(self.tip(branch).unwrap()).unwrap();
        let mut tree = self.git.treebuilder(Some(&parent.tree().unwrap())).unwrap();
        for (path, content) in files {
            tree.insert(path, self.git.blob(content.as_bytes()).unwrap(), 0o100_644).unwrap();
        }
        let (tree, author) =
            (self.git.find_tree(tree.write().unwrap()).unwrap(), Signature::now("author", "author@localhost").unwrap());
        self.git.commit(Some(&format!("refs/heads/{branch}")), &author, &author, "by hand", &tree, &[&parent]).unwrap()
    }

    pub fn set_clock(&mut self, time: &str) {
        self.environment.push(("POLICY_MANAGER_NOW".into(), time.into()));
    }

    /// Drops every commit that no ref holds, however new.
    pub fn collect_garbage(&self) {
        self.run_git(&[
            "-c",
            "gc.reflogExpire=now",
            "-c",
            "gc.reflogExpireUnreachable=now",
            "gc",
            "--quiet",
            "--prune=now",
        ]);
    }

    /// The current bot's `bot.sh`.
    pub fn bot(&self) -> String {
        self.file_at(words(&self.json(&["status"])["commit"]), "bot.sh")
    }

    /// Ends the week, and returns its offer to base.
    #[track_caller]
    pub fn graduation(&self) -> Value {
        self.json(&["reset"])["ended"][0]["graduation"].clone()
    }

    pub fn tip(&self, branch: &str) -> Option<Oid> {
        self.git.refname_to_id(&format!("refs/heads/{branch}")).ok()
    }

    pub fn file_at(&self, branch: &str, path: &str) -> String {
        let blob = self.git.revparse_single(&format!("{branch}:{path}")).unwrap().peel_to_blob().unwrap();
        String::from_utf8(blob.content().to_vec()).unwrap()
    }

    pub fn switch(&self, branch: &str) {
        self.git.checkout_tree(&self.git.revparse_single(branch).unwrap(), None).unwrap();
        self.git.set_head(&format!("refs/heads/{branch}")).unwrap();
    }

    /// Runs the git program, for what libgit2 cannot do. See [`has_git_program`].
    #[track_caller]
    pub fn run_git(&self, arguments: &[&str]) {
        let mut git = Command::new("git");
        git.args(arguments).current_dir(&self.root).env("HOME", self.outside("home")).env_remove("XDG_CONFIG_HOME");
        Ran::of(git.output().unwrap()).exits(0);
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_policy-manager"));
        command
            .args(arguments)
            .current_dir(&self.root)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command.env("HOME", self.outside("home")).env("TMPDIR", self.outside("tmp")).env_remove("XDG_CONFIG_HOME");
        command.env("POLICY_MANAGER_NOW", NOW).env("MODEL_KEY", KEY).envs(self.environment.iter().cloned());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(self.command(arguments).output().unwrap())
    }

    /// The JSON result of a command that must succeed.
    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        self.run(&[arguments, &["--json"]].concat()).exits(0).json()
    }

    #[track_caller]
    pub fn evolve(&self) -> Value {
        self.json(&["evolve"])
    }

    pub fn history(&self) -> Vec<Value> {
        self.json(&["history"]).as_array().unwrap().clone()
    }

    /// One of an attempt's files under `runs/`.
    pub fn run_file(&self, record: &Value, kind: &str) -> String {
        self.read(format!("runs/g/{}_{kind}", words(&record["game_id"])))
    }

    /// The processes that were started under this lab's temporary folder and are still there.
    pub fn processes(&self) -> Vec<PathBuf> {
        let all = fs::read_dir("/proc").into_iter().flatten().flatten().map(|entry| entry.path());
        all.filter(|process| fs::read_link(process.join("cwd")).is_ok_and(|cwd| cwd.starts_with(self.outside("tmp"))))
            .collect()
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.folder.disable_cleanup(true);
            eprintln!("the repository is kept in {}", self.root.display());
        }
    }
}

pub fn commit_all(git: &Repository) -> Oid {
    let mut index = git.index().unwrap();
    index.read(true).unwrap();
    index.add_all(["*"], IndexAddOption::DEFAULT, None).unwrap();
    index.write().unwrap();
    let tree = git.find_tree(index.write_tree().unwrap()).unwrap();
    let author = Signature::new("author", "author@localhost", &git2::Time::new(1_700_000_000, 0)).unwrap();
    let parent = git.head().ok().map(|head| head.peel_to_commit().unwrap());
    git.commit(Some("HEAD"), &author, &author, "work", &tree, &parent.iter().collect::<Vec<_>>()).unwrap()
}

/// A test that needs it is skipped without it, except in CI.
pub fn has_git_program() -> bool {
    let is_there = Command::new("git").arg("--version").output().is_ok();
    assert!(is_there || std::env::var_os("CI").is_none(), "CI needs git");
    is_there
}

/// Tries every case, even after one has failed, and then names those that did.
#[track_caller]
pub fn in_every_case<T: Copy + Debug>(cases: impl IntoIterator<Item = T>, test: impl Fn(T)) {
    let fails = |case: &T| {
        eprintln!("case {case:?}");
        catch_unwind(AssertUnwindSafe(|| test(*case))).is_err()
    };
    let failed: Vec<T> = cases.into_iter().filter(fails).collect();
    assert!(failed.is_empty(), "these cases failed: {failed:?}");
}

/// Each of `first` with each of `second`.
pub fn crossed<A: Copy, B: Copy>(first: &[A], second: &[B]) -> Vec<(A, B)> {
    first.iter().flat_map(|&a| second.iter().map(move |&b| (a, b))).collect()
}

/// Every file below a folder.
pub fn walk(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { walk(&path) } else { vec![path] }).collect()
}

impl Ran {
    pub fn of(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, phrases: &[&str]) -> Self {
        assert_has(&format!("{}{}", self.stdout, self.stderr), phrases);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}:\n{}\n{}", self.stdout, self.stderr))
    }
}

#[track_caller]
pub fn words(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string"))
}

#[track_caller]
pub fn assert_has(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "{phrase:?} is missing from:\n{text}");
    }
}

#[track_caller]
pub fn assert_outcome(record: &Value, outcome: &str, reason: &[&str]) {
    assert_eq!(record["outcome"], outcome, "{record:#}");
    assert_has(words(&record["reason"]), reason);
}

/// Waits for something that another process does. The limit only keeps a broken test from hanging.
#[track_caller]
pub fn eventually(holds: impl FnMut() -> bool) {
    within(Duration::from_secs(60), holds);
}

pub fn within(patience: Duration, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < patience, "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Serves on a free loopback port until the returned runtime is dropped.
pub fn serve(router: axum::Router) -> (tokio::runtime::Runtime, String) {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    runtime.spawn(async { axum::serve(listener, router).await.unwrap() });
    (runtime, url)
}
