//! The server side of git's smart HTTP protocol, over a real bare repository, so that tests need no git program.

use std::io::Write;

use git2::{Buf, Oid, Repository};

pub fn advertise(git: &Repository, service: &str) -> Vec<u8> {
    let mut capabilities = Some(if service == "git-receive-pack" {
        "\0report-status delete-refs ofs-delta"
    } else {
        "\0multi_ack_detailed ofs-delta"
    });
    let mut answer = packet(&format!("# service={service}\n")) + "0000";
    for reference in git.references_glob("refs/heads/*").unwrap().flatten() {
        answer += &packet(&format!(
            "{} {}{}\n",
            reference.target().unwrap(),
            reference.name().unwrap(),
            capabilities.take().unwrap_or("")
        ));
    }
    (answer + "0000").into_bytes()
}

/// It admits to having nothing in common, and sends everything that is wanted.
pub fn upload_pack(git: &Repository, mut request: &[u8]) -> Vec<u8> {
    let mut walk = git.revwalk().unwrap();
    let mut answer = packet("NAK\n").into_bytes();
    while !request.is_empty() {
        match next_packet(&mut request).as_deref() {
            Some(want) if want.starts_with("want ") => walk.push(want[5..45].parse().unwrap()).unwrap(),
            Some("done\n") => {
                let (mut builder, mut pack) = (git.packbuilder().unwrap(), Buf::new());
                builder.insert_walk(&mut walk).unwrap();
                builder.write_buf(&mut pack).unwrap();
                answer.extend(pack.iter());
            }
            _ => {}
        }
    }
    answer
}

/// `allow` sees each branch with its new commit, and may refuse it.
pub fn receive_pack(
    git: &Repository,
    mut request: &[u8],
    mut allow: impl FnMut(&str, Option<Oid>) -> Result<(), &'static str>,
) -> Vec<u8> {
    let commands: Vec<String> = std::iter::from_fn(|| next_packet(&mut request)).collect();
    // An empty pack is a header and a checksum.
    if request.len() > 32 {
        let objects = git.odb().unwrap();
        let mut writer = objects.packwriter().unwrap();
        writer.write_all(request).unwrap();
        writer.commit().unwrap();
    }
    let mut answer = packet("unpack ok\n");
    for command in commands {
        let [old, new] = [&command[..40], &command[41..81]].map(|id| id.parse::<Oid>().ok().filter(|id| !id.is_zero()));
        let name = command[82..].split(['\0', '\n']).next().unwrap();
        let is_current = if git.refname_to_id(name).ok() == old { Ok(()) } else { Err("stale info") };
        answer += &packet(&match is_current.and_then(|()| allow(name.trim_start_matches("refs/heads/"), new)) {
            Err(why) => format!("ng {name} {why}\n"),
            Ok(()) => {
                new.map_or_else(
                    || git.find_reference(name)?.delete(),
                    |new| git.reference(name, new, true, "push").map(drop),
                )
                .unwrap();
                format!("ok {name}\n")
            }
        });
    }
    (answer + "0000").into_bytes()
}

fn packet(line: &str) -> String {
    format!("{:04x}{line}", line.len() + 4)
}

/// None for a flush.
fn next_packet(bytes: &mut &[u8]) -> Option<String> {
    let length = usize::from_str_radix(std::str::from_utf8(&bytes[..4]).unwrap(), 16).unwrap();
    let packet = bytes.split_off(..length.max(4)).unwrap();
    (length > 0).then(|| String::from_utf8_lossy(&packet[4..]).into_owned())
}
