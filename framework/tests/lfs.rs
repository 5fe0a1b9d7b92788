//! Files in Git LFS. The tests write what the `git-lfs` program would, so they do not need it.

use crate::support::*;

const CONTENT: &str = "7\n";
const SHA256: &str = "10159baf262b43a92d95db59dae1f72c645127301661e0a3ce4e38b295a97c58";
const NAMES_THE_CURE: [&str; 3] = ["data/weights.bin", "Git LFS", "git lfs pull"];

fn lab_with_pointer(keys: &str) -> Lab {
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{SHA256}\nsize {}\n", CONTENT.len());
    let files = [("data/weights.bin", &*pointer), (".gitattributes", "*.bin filter=lfs diff=lfs merge=lfs -text\n")];
    Lab::with_game(&format!("editable_files = ['bot.sh']\n{keys}"), &files)
}

fn pull(lab: &Lab, content: &str) {
    lab.write(format!(".git/lfs/objects/{}/{}/{SHA256}", &SHA256[..2], &SHA256[2..4]), content);
}

#[test]
fn a_game_that_fails_on_a_pointer_names_the_cure_and_works_after_it() {
    let lab = lab_with_pointer("build = 'cp data/*.bin table'\nplay = 'cat table # {seed}'");
    lab.run(&["play"]).exits(1).says(&NAMES_THE_CURE);
    pull(&lab, &CONTENT[..1]);
    lab.run(&["play"]).exits(1).says(&NAMES_THE_CURE);
    pull(&lab, CONTENT);
    assert_eq!(lab.json(&["play", "--games", "2"])["mean"], 7.0);
    assert!(!lab.run(&["doctor"]).exits(0).stdout.contains("LFS"));
    assert_eq!(lab.read(format!("{}/data/weights.bin", words(&lab.json(&["checkout"])["path"]))), CONTENT);
}

#[test]
fn a_check_that_fails_on_a_pointer_names_the_cure() {
    let lab = lab_with_pointer("checks = ['grep -qx 7 data/weights.bin']\nplay = 'echo {seed}'");
    lab.run(&["evolve"]).exits(1).says(&NAMES_THE_CURE);
}

#[test]
fn a_missing_file_that_nothing_reads_is_only_a_warning_and_costs_no_build() {
    let lab = lab_with_pointer("build = 'od -An -N4 -tu4 /dev/urandom > score'\nplay = 'cat score # {seed}'");
    lab.run(&["doctor"]).exits(0).says(&NAMES_THE_CURE);
    let score = || lab.json(&["play", "--games", "1"])["mean"].as_f64().unwrap();
    assert_eq!(score(), score());
}
