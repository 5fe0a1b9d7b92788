//! A running `policy-manager serve`, and plain HTTP to it.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::Child;

use serde_json::Value;

use super::{Lab, eventually};

pub struct Daemon {
    child: Child,
    log: PathBuf,
    pub address: String,
}

impl Daemon {
    pub fn start(lab: &Lab) -> Self {
        Self::with_flags(lab, "daemon.log", &[])
    }

    pub fn with_flags(lab: &Lab, log: &str, flags: &[&str]) -> Self {
        let settings = std::fs::read_to_string(lab.root.join("policy-manager.toml")).unwrap_or_default();
        if !settings.contains("[run]") {
            lab.write("policy-manager.toml", settings + "\n[run]\npoll = '20ms'\n");
        }
        let log = lab.outside(log);
        let child = lab
            .command(&["serve", "--listen", "127.0.0.1:0"])
            .args(flags)
            .stderr(std::fs::File::create(&log).unwrap())
            .spawn()
            .unwrap();
        let mut daemon = Self { child, log, address: String::new() };
        daemon.wait_for_log("\n");
        daemon.address = daemon.log().split("listening on http://").nth(1).unwrap().lines().next().unwrap().to_owned();
        daemon
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    #[track_caller]
    pub fn wait_for_log(&self, words: &str) {
        eventually(|| self.log().contains(words));
    }

    pub fn request(&self, line: &str, headers: &[(&str, &str)], body: &str) -> (u16, Value) {
        let (status, answer) = self.exchange(line, headers, body);
        (status, answer.parse().unwrap_or_default())
    }

    pub fn text(&self, line: &str, headers: &[(&str, &str)]) -> (u16, String) {
        self.exchange(line, headers, "")
    }

    /// `headers` replace the usual ones of the same name.
    fn exchange(&self, line: &str, headers: &[(&str, &str)], body: &str) -> (u16, String) {
        let length = body.len().to_string();
        let usual = [("Host", self.address.as_str()), ("Content-Length", &length), ("Connection", "close")];
        let all = usual.iter().filter(|(name, _)| headers.iter().all(|(given, _)| given != name)).chain(headers);
        let head: String = all.map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let (mut stream, mut answer) = (TcpStream::connect(&self.address).unwrap(), String::new());
        stream.write_all(format!("{line} HTTP/1.1\r\n{head}\r\n{body}").as_bytes()).unwrap();
        let _ = stream.read_to_string(&mut answer);
        (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.to_owned())
    }

    pub fn post(&self, game: &str, dump: Value) -> u16 {
        self.request(&format!("POST /api/games/{game}/runs"), &[], &dump.to_string()).0
    }

    pub fn status(&self) -> Value {
        self.request("GET /api/games", &[], "").1[0].clone()
    }

    /// Waits until the first game has `games` games, and nothing queued or in progress.
    #[track_caller]
    pub fn wait_until_idle(&self, games: usize) {
        eventually(|| {
            let status = self.status();
            status["games"] == games
                && status["queued"] == 0
                && status["open"].as_array().unwrap().iter().all(|open| open["outcome"].is_string())
        });
    }

    /// The most that it has had resident so far, in bytes.
    #[cfg(target_os = "linux")]
    pub fn peak_memory(&self) -> usize {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        status.split_once("VmHWM:").unwrap().1.split_whitespace().next().unwrap().parse::<usize>().unwrap() << 10
    }

    /// Sends SIGTERM, and returns the exit code.
    pub fn stop(mut self) -> Option<i32> {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.child), rustix::process::Signal::TERM)
            .unwrap();
        self.child.wait().unwrap().code()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("{}", self.log());
        }
    }
}
