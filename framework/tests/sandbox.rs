//! The sandbox, tested against fixtures that each test makes for itself.

use std::fs;
use std::net::{TcpListener, UdpSocket};
use std::os::fd::AsRawFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::support::*;

const ALWAYS_POSSIBLE: [&str; 6] =
    ["own scratch", "own socket pair", "own granted folder", "own child", "own group", "own thread"];

/// Plays `fixtures/probe.py` as the game, and returns its dump.
fn probe(sandbox_keys: &str, landlock_abi: &str) -> Value {
    let lab = Lab::with_game("", &[("probe.py", include_str!("fixtures/probe.py")), (".env", "COMMITTED=1")]);
    ["home/.ssh/id", "victim", "data/.env", "data/table"]
        .iter()
        .for_each(|name| drop(lab.write(lab.outside(name), "fixture")));
    let outside = lab.root.parent().unwrap().to_str().unwrap();
    let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let _stream = UnixListener::bind(lab.outside("stream")).unwrap();
    let _abstract = UnixListener::bind_addr(&SocketAddr::from_abstract_name(outside).unwrap()).unwrap();
    let _datagram = UnixDatagram::bind(lab.outside("datagram")).unwrap();
    let mut sleeper = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let leak = fs::File::create(lab.outside("leak")).unwrap();

    let ports = [tcp.local_addr(), udp.local_addr()].map(|address| address.unwrap().port());
    let play = format!(
        "exec python3 probe.py {outside} \"{}\" {} {} {} 77",
        lab.root.display(),
        sleeper.id(),
        ports[0],
        ports[1]
    );
    lab.configure(&format!("editable_files = ['bot.sh']\nplay = '{play}'\n[sandbox]\nread = ['{outside}/victim', '{outside}/data']\nenv = ['PASSED']\n{sandbox_keys}"));
    let _model = FakeModel::chat(&lab, [Say::text("Nothing to change.")]);
    let mut command = lab.command(&["evolve", "--json"]);
    command.env("PASSED", "yes").env("POLICY_MANAGER_LANDLOCK_ABI", landlock_abi);
    let leaked = leak.as_raw_fd();
    // SAFETY: dup2 is safe to call between fork and exec.
    unsafe {
        command.pre_exec(move || if libc::dup2(leaked, 77) < 0 { Err(std::io::Error::last_os_error()) } else { Ok(()) })
    };
    let record = Ran::of(command.output().unwrap()).exits(0).json();
    sleeper.wait().unwrap();
    lab.run_file(&record, "memory.json").parse().unwrap()
}

fn names(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(words).collect()
}

#[test]
fn every_way_out_is_closed_on_new_and_old_kernels() {
    for landlock_abi in ["6", "4", "1"] {
        let dump = probe("", landlock_abi);
        assert_eq!(names(&dump["worked"]), ALWAYS_POSSIBLE, "Landlock {landlock_abi}");
        assert_eq!((dump["environment"].get("MODEL_KEY"), words(&dump["environment"]["PASSED"])), (None, "yes"));
        assert!(!names(&dump["files"]).contains(&".env"));
    }
}

#[test]
fn without_the_sandbox_the_same_ways_are_open() {
    let dump = probe("enabled = false", "6");
    let mut closed = names(&dump["tried"]);
    closed.retain(|name| !names(&dump["worked"]).contains(name) && !name.starts_with("optional"));
    // The supervisor closes descriptors even then.
    assert_eq!(closed, ["inherited descriptor"]);
}

#[test]
fn the_network_key_opens_ip_and_nothing_else() {
    assert_eq!(names(&probe("network = true", "6")["worked"]), [&["tcp", "udp"][..], &ALWAYS_POSSIBLE].concat());
}

fn lab_running(play: &str, keys: &str) -> Lab {
    Lab::with_game(&format!("editable_files = ['bot.sh']\nplay = '''{play}'''\n{keys}"), &[])
}

fn play_once(lab: &Lab) -> Ran {
    lab.run(&["play", "--games", "1"])
}

#[test]
fn limits_name_their_key() {
    for (play, limit) in [
        ("yes", "output_mb = 1"),
        ("head -c 3000000 /dev/zero > $TMPDIR/big", "file_mb = 1"),
        ("for n in 1 2 3 4 5 6 7 8 9; do sleep 99 & done; wait", "processes = 5"),
        (
            "for n in 1 2 3; do python3 -c 'import time; x = b\"x\" * 30_000_000; time.sleep(99)' & done; wait",
            "memory_mb = 70",
        ),
    ] {
        let lab = lab_running(play, &format!("[sandbox]\n{limit}"));
        play_once(&lab).exits(1).says(&[&format!("`sandbox.{}`", limit.split(' ').next().unwrap())]);
        assert_eq!(lab.processes(), [] as [std::path::PathBuf; 0]);
    }
}

const ESCAPES: &str = "(setsid sh -c 'trap \"\" TERM HUP; sleep 999 & sleep 999' &); ";

#[test]
fn an_ending_or_a_time_out_takes_every_descendant() {
    let lab = lab_running(&format!("{ESCAPES}sleep 0.1; echo 1"), "");
    play_once(&lab).exits(0);
    assert!(lab.processes().is_empty());
    let lab = lab_running(&format!("{ESCAPES}sleep 999"), "timeout = '200ms'");
    play_once(&lab).exits(1).says(&["timed out"]);
    assert!(lab.processes().is_empty());
}

#[test]
fn our_own_death_takes_every_descendant_and_the_scratch() {
    let lab = lab_running(&format!("{ESCAPES}sleep 999"), "");
    let mut service = lab.command(&["play", "--games", "1"]).spawn().unwrap();
    eventually(|| lab.processes().len() >= 4);
    service.kill().unwrap();
    service.wait().unwrap();
    eventually(|| lab.processes().is_empty());
    let areas = lab.outside("tmp").read_dir().unwrap().flatten().flat_map(|user| user.path().read_dir().unwrap());
    let scratch = areas.flatten().map(|area| area.path().join("scratch")).find(|scratch| scratch.exists()).unwrap();
    eventually(|| scratch.read_dir().unwrap().count() == 0);
}

#[test]
fn a_check_can_write_to_its_own_checkout_and_no_other() {
    let check = "touch mine && chmod +x mine && for other in ../../checkout-0 ../../checkout-1; do [ $other/tree -ef . ] || ! touch $other/tree/theirs || exit 1; done";
    let lab = Lab::with_game(&format!("{}mode = 'json'", GAME.replace("sh -n bot.sh", check)), &[]);
    let _model = FakeModel::chat(&lab, [Say::skill(5, 7)]);
    let record = lab.evolve();
    assert_outcome(&record, "merged", &[]);
    assert_has(&lab.run_file(&record, "trace.jsonl"), &["checkout-0/tree/theirs': Permission denied"]);
}

#[test]
fn a_denial_names_the_key_that_lifts_it() {
    let mut lab = lab_running("", "");
    lab.write(lab.outside("home/weights/w"), "7");
    lab.write("untracked/w", "7");
    lab.environment.push(("BOT_LEVEL".into(), "7".into()));
    let connect = "python3 -c 'import socket; socket.socket(); print(7)'";
    for (play, key, setting) in [
        (format!("cat {}", lab.outside("home/weights/w").display()), "sandbox.read", "read = ['~/weights']"),
        ("cat untracked/w".to_owned(), "sandbox.read", "read = ['untracked']"),
        ("echo ${BOT_LEVEL?}".to_owned(), "sandbox.env", "env = ['BOT_LEVEL']"),
        (connect.to_owned(), "sandbox.network", "network = true"),
    ] {
        let config = format!("editable_files = ['bot.sh']\nplay = '''{play} '''\n[sandbox]\n");
        lab.configure(&config);
        play_once(&lab).exits(1).says(&[key]);
        lab.configure(&format!("{config}{setting}"));
        play_once(&lab).exits(0).says(&["mean 7"]);
    }
}

#[test]
fn a_hint_fits_what_is_set_and_never_asks_for_a_models_key() {
    let lab = lab_running("", "");
    let read = |name: &str| format!("python3 read.py {name}");
    lab.commit(&[("read.py", "import os, sys\nos.environ[sys.argv[1]]\n")]);
    for (play, setting, hint) in [
        (read("OPENAI_API_KEY"), "", "from `bot_model = true`"),
        (read("LADDER_PASSWORD"), "env = ['LADDER_PASSWORD']", "which is not set; export it"),
        ("echo \"Couldn't connect to server\"; exit 7".to_owned(), "hosts = ['localhost:1']", "if that server is up"),
    ] {
        lab.configure(&format!("editable_files = ['bot.sh']\nplay = '''{play} '''\n[sandbox]\n{setting}"));
        play_once(&lab).exits(1).says(&[hint]);
    }
}

#[test]
fn a_grant_that_would_open_the_repository_home_or_runs_is_refused() {
    let lab = lab_running("echo 1", "");
    let alias = lab.outside("alias");
    symlink(&lab.root, &alias).unwrap();
    for path in [".", "~", "/", "runs", "runs/.state", ".git", alias.to_str().unwrap()] {
        lab.configure(&format!("editable_files = ['bot.sh']\nplay = 'echo 1'\n[sandbox]\nread = ['{path}']"));
        play_once(&lab).exits(2).says(&["sandbox.read", "something narrower"]);
    }
}

#[test]
fn interpreters_under_the_home_folder_and_in_a_venv_just_work() {
    let mut lab = lab_running("lang", "");
    let program = lab.write(
        lab.outside("home/.lang/1.0/bin/lang"),
        format!("#!/bin/sh\ncat {}", lab.outside("home/.lang/1.0/lib/answer").display()),
    );
    fs::set_permissions(&program, PermissionsExt::from_mode(0o755)).unwrap();
    lab.write(lab.outside("home/.lang/1.0/lib/answer"), "7");
    let links = lab.outside("home/.local/bin");
    fs::create_dir_all(&links).unwrap();
    symlink(&program, links.join("lang")).unwrap();
    lab.environment.push(("PATH".into(), format!("{}:{}", links.display(), std::env::var("PATH").unwrap())));
    play_once(&lab).exits(0).says(&["mean 7"]);

    assert!(
        Command::new("python3")
            .args(["-m", "venv", "--without-pip", ".venv"])
            .current_dir(&lab.root)
            .status()
            .unwrap()
            .success()
    );
    let packages = lab.root.join(".venv/lib").read_dir().unwrap().next().unwrap().unwrap().path();
    lab.write(packages.join("site-packages/engine.py"), "print(9)");
    lab.configure("editable_files = ['bot.sh']\nplay = '.venv/bin/python -m engine'");
    play_once(&lab).exits(0).says(&["mean 9"]);
}

#[test]
fn each_worker_has_a_port_of_its_own() {
    let serve = "python3 -c 'import socket, time; s = socket.create_server((\"127.0.0.1\", {port})); time.sleep(0.2); print({port})'";
    let lab = lab_running(serve, "[sandbox]\nnetwork = true");
    lab.write("policy-manager.toml", "[runner]\njobs = 3");
    let strength = lab.json(&["play", "--games", "3"]);
    assert!(strength["failures"] == 0 && strength["low"].is_number(), "{strength}");
}

/// Runs the binary on what looks like a kernel without Landlock.
fn without_landlock(lab: &Lab, arguments: &[&str]) -> Ran {
    without_system_call(libc::SYS_landlock_create_ruleset, lab, arguments)
}

fn without_system_call(call: libc::c_long, lab: &Lab, arguments: &[&str]) -> Ran {
    let step = |code: u32, jf: u8, k: u32| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let filter = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, 1, call as u32),
        step(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32),
        step(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let install = move || {
        let program = libc::sock_fprog { len: 4, filter: filter.as_ptr().cast_mut() };
        rustix::thread::set_no_new_privs(true)?;
        // SAFETY: the program outlives the call.
        let result = unsafe { libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &raw const program) };
        if result < 0 { Err(std::io::Error::last_os_error()) } else { Ok(()) }
    };
    let mut command = lab.command(arguments);
    // SAFETY: the closure makes two system calls and allocates nothing.
    Ran::of(unsafe { command.pre_exec(install) }.output().unwrap())
}

#[test]
fn with_no_sandbox_a_models_code_needs_consent_and_numbers_get_a_warning() {
    let lab = Lab::new("mode = 'json'");
    let model = FakeModel::chat(&lab, [Say::text("{\"SKILL\": 7}"), Say::skill(7, 9)]);
    without_landlock(&lab, &["evolve"]).exits(2).says(&["no sandbox", "sandbox.enabled = false"]);
    assert!(model.proposals().is_empty());
    lab.configure(&format!("{GAME}mode = 'constants'"));
    without_landlock(&lab, &["evolve"]).exits(0).says(&["warning: there is no sandbox", "merged"]);
    lab.configure(&format!("{GAME}mode = 'json'\n[sandbox]\nenabled = false"));
    without_landlock(&lab, &["evolve"]).exits(0).says(&["merged"]);
}

#[test]
fn a_system_that_cannot_adopt_orphans_runs_no_game_and_says_why() {
    let lab = Lab::new("[sandbox]\nenabled = false");
    without_system_call(libc::SYS_prctl, &lab, &["play"]).exits(1).says(&["adopt orphans", "emulator"]);
}

#[test]
fn no_game_finds_what_the_one_before_left_in_its_home_or_temporary_folder() {
    let play = r#"found=$(ls -A "$HOME"; ls -A "$TMPDIR"; ls -A "$HOME/.." | grep -v -x -e home -e tmp; [ -w "$HOME" ] || echo shut)
case $(($1 % 5)) in 0) : > "$HOME/x" ;; 1) : > "$TMPDIR/x" ;; 2) : > "$HOME/../x" ;; 3) chmod 500 "$HOME" ;; esac
echo ${#found}"#;
    let lab = Lab::with_game("editable_files = ['bot.sh']\nplay = 'sh play.sh {seed}'", &[("play.sh", play)]);
    let strength = lab.json(&["play", "--games", "40", "--seed", "1"]);
    assert_eq!([&strength["mean"], &strength["failures"]], [0.0, 0.0]);
}

#[test]
fn a_granted_file_that_is_replaced_during_a_run_stays_readable() {
    let lab = Lab::new("");
    let (table, draft) = (lab.outside("table"), lab.outside("draft"));
    std::fs::write(&table, "old").unwrap();
    let keys = format!("checks = ['cat {0}']\nmode = 'json'\n[sandbox]\nread = ['{0}']", table.display());
    lab.configure(&format!("editable_files = ['bot.sh']\nplay_stream = 'sh play.sh'\n{keys}"));
    let (model, mut skill) = (FakeModel::chat(&lab, []), 0);
    model.improvise(move |_| {
        std::fs::write(&draft, "new").and_then(|()| std::fs::rename(&draft, &table)).unwrap();
        skill += 1;
        Say::skill(5, skill)
    });
    lab.run(&["run", "--cycles", "4"]).exits(0);
    lab.history().iter().for_each(|record| assert_outcome(record, "rejected", &["worse"]));
}

#[test]
fn a_command_is_ended_by_a_broken_pipe_as_in_a_shell() {
    let play = r#"{ yes; echo $? > "$TMPDIR/status"; } | head -1 > /dev/null; cat "$TMPDIR/status""#;
    let lab = Lab::with_game("editable_files = ['bot.sh']\nplay = 'sh play.sh {seed}'", &[("play.sh", play)]);
    assert_eq!(lab.json(&["play", "--games", "1"])["mean"], f64::from(128 + libc::SIGPIPE));
}

#[test]
fn a_check_that_names_its_home_gets_no_hint_to_pass_that_in() {
    let lab = Lab::with_game("editable_files = ['bot.sh']\nchecks = ['test -f $HOME/missing']", &[]);
    let ran = lab.run(&["doctor"]).says(&["exited with code 1"]);
    assert!(!ran.stdout.contains("sandbox.env"), "{}", ran.stdout);
}
