//! What a year alone needs: a `.git` that stays small, and a word when games go to a name that nothing reads.

use std::fs::File;
use std::process::Command;
use std::time::{Duration, SystemTime};

use git2::{Oid, Repository};

use crate::support::*;

#[test]
fn each_new_day_packs_loose_objects_and_drops_old_unreachable_ones() {
    if !has_git_program() {
        return;
    }
    let (mut lab, model) = Lab::that_improves("");
    model.will_say([Say::skill(5, 1), Say::skill(5, 2), Say::skill(5, 3)]);
    let rejected = lab.evolve();
    assert_outcome(&rejected, "rejected", &[]);
    // Git judges the number of loose objects by those whose ids start with 17.
    lab.git.config().unwrap().set_i32("gc.auto", 1).unwrap();
    let junk = (0..).map(|number: u32| lab.git.blob(&number.to_le_bytes()).unwrap());
    let junk: Vec<Oid> = junk.filter(|id| id.to_string().starts_with("17")).take(2).collect();
    let objects = lab.root.join(".git/objects");
    let loose = || walk(&objects).into_iter().filter(|file| file.parent().unwrap().file_name().unwrap().len() == 2);
    let long_ago = SystemTime::now() - Duration::from_secs(20 * 86_400);
    loose().for_each(|file| File::open(file).unwrap().set_modified(long_ago).unwrap());

    lab.evolve();
    assert!(loose().count() > 100, "nothing is collected twice in a day");
    lab.environment.push(("POLICY_MANAGER_NOW".into(), "2026-12-24T12:00:00Z".into()));
    lab.evolve();
    assert!(loose().count() < 10);
    let git = Repository::open(&lab.root).unwrap();
    assert!(git.find_blob(junk[0]).is_err());
    assert!(git.find_commit(words(&rejected["commit"]).parse().unwrap()).is_ok(), "a record's commit is held");
}

#[test]
fn a_mistyped_game_is_named_on_every_way_in() {
    let lab = Lab::new("");
    lab.write("dump.json", "{}");
    lab.run(&["submit", "--game", "G2", "dump.json"]).exits(2).says(&["G2", "the games here are: g"]);
    let (status, answer) = Daemon::start(&lab).request("POST /api/games/G2/runs", &[], "{}");
    assert_eq!(status, 404);
    assert_has(words(&answer["error"]), &["G2", "the games here are: g"]);

    let mut python = Command::new("python3");
    python.args(["-B", "-c", "import policy_manager as hook; hook.submit('.', 'G2', {'score': 1})"]);
    python.current_dir(&lab.root).env("PYTHONPATH", concat!(env!("CARGO_MANIFEST_DIR"), "/python"));
    Ran::of(python.output().unwrap()).exits(0).says(&["no game 'G2'", "the games there are: g"]);
    assert_eq!(walk(&lab.root.join("runs/G2")).len(), 1, "the dump is not lost");
}
