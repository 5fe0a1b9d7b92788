//! `sandbox.hosts`: a command reaches what is listed, and nothing else.
#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, UdpSocket};

use crate::support::*;

/// Answers each line with a 7. Returns its port.
fn sevens() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for connection in listener.incoming().flatten() {
            std::thread::spawn(move || {
                BufReader::new(&connection)
                    .lines()
                    .map_while(Result::ok)
                    .for_each(|_| drop((&connection).write_all(b"7\n")));
            });
        }
    });
    port
}

fn lab(hosts: &str, client: &str) -> Lab {
    let config = format!("editable_files = ['bot.sh']\nlive = 'python3 client.py'\n[sandbox]\nhosts = [{hosts}]");
    Lab::with_game(&config, &[("client.py", client)])
}

#[test]
fn a_listed_host_is_reached_by_name_or_address_with_blocking_calls_or_without() {
    let port = sevens();
    let client = format!(
        r#"
import asyncio, socket
async def ask():
    reader, writer = await asyncio.open_connection("localhost", {port})
    writer.write(b"\n")
    return int(await reader.readline())
blocking = socket.create_connection(("127.0.0.1", {port}))
blocking.sendall(b"\n")
assert open("/etc/hosts").readline().split()[1] == "localhost" and blocking.getblocking()
print(int(blocking.recv(9)) + asyncio.run(ask()))
"#
    );
    let lab = lab(&format!("'localhost:{port}'"), &client);
    assert_eq!(lab.json(&["exec"])["score"], 14.0);
    let in_bash = format!("exec 3<>/dev/tcp/localhost/{port}; echo >&3; head -n 1 <&3");
    assert_eq!(lab.run(&["exec", "--json", "--", "bash", "-c", &in_bash]).json()["score"], 7.0);
    lab.run(&["doctor"]).says(&[&format!("no network but localhost:{port}")]);
}

#[test]
fn every_other_way_out_is_closed() {
    let (listed, other, datagrams) =
        (sevens(), TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let [port, udp_port] = [other.local_addr(), datagrams.local_addr()].map(|address| address.unwrap().port());
    let client = format!(
        r#"
import socket
from socket import socket as new
def twice():
    used = socket.create_connection(("127.0.0.1", {listed}))
    used.connect(("127.0.0.1", {port}))
ways = [
    lambda: socket.create_connection(("127.0.0.1", {port})),
    lambda: new(socket.AF_INET6).connect(("::ffff:127.0.0.1", {port})),
    lambda: new(type=socket.SOCK_DGRAM).sendto(b"x", ("127.0.0.1", {udp_port})),
    lambda: new().sendto(b"x", socket.MSG_FASTOPEN, ("127.0.0.1", {port})),
    lambda: new().sendmsg([b"x"], [], socket.MSG_FASTOPEN, ("127.0.0.1", {port})),
    lambda: new(proto=262).connect(("127.0.0.1", {port})),
    lambda: new().listen(),
    twice,
]
closed = 0
for way in ways:
    try:
        way()
    except OSError:
        closed += 1
print(closed)
"#
    );
    assert_eq!(lab(&format!("'127.0.0.1:{listed}'"), &client).json(&["exec"])["score"], 8.0);
    other.set_nonblocking(true).and_then(|()| datagrams.set_nonblocking(true)).unwrap();
    assert!(other.accept().is_err() && datagrams.recv(&mut [0]).is_err());

    let lab = lab(
        &format!("'127.0.0.1:{listed}'"),
        &format!("import socket; socket.create_connection(('127.0.0.1', {port}))"),
    );
    assert_has(words(&lab.json(&["exec"])["error"]), &["Network is unreachable", "`sandbox.hosts`"]);
}

#[test]
fn a_listed_server_that_is_down_refuses_as_it_would_outside() {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let lab =
        lab(&format!("'127.0.0.1:{port}'"), &format!("import socket; socket.create_connection(('127.0.0.1', {port}))"));
    assert_has(words(&lab.json(&["exec"])["error"]), &["ConnectionRefusedError"]);
}

#[test]
fn where_connections_cannot_be_checked_the_game_is_refused() {
    // Inside a sandbox of its own, as in some containers, the one listener for system calls is taken.
    let program = env!("CARGO_BIN_EXE_policy-manager");
    let read =
        Vec::from_iter([program, "/etc/gitconfig"].into_iter().filter(|path| std::path::Path::new(path).exists()));
    let script = format!(
        "cd $TMPDIR; {program} init --example live >/dev/null\n\
         printf '[sandbox]\\nhosts = [\"127.0.0.1:9\"]' >> games/live/game.toml; {program} exec"
    );
    let lab = Lab::with_game(
        &format!("editable_files = ['bot.sh']\nlive = 'sh inner.sh'\n[sandbox]\nread = {read:?}"),
        &[("inner.sh", &script)],
    );
    assert_has(words(&lab.json(&["exec"])["error"]), &["cannot be held to `sandbox.hosts` here", "intercepts"]);
}
