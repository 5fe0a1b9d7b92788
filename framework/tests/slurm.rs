//! Games on a cluster. The ignored tests need a real one: `scripts/test-slurm.sh` runs them.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::support::*;
use crate::workers::{assert_same_verdict, games_on_workers};

fn use_cluster(lab: &Lab, keys: &str) {
    lab.write("policy-manager.toml", format!("[runner]\nkind = 'slurm'\njobs = 6\n{keys}"));
}

fn lab_with_two_bots(seconds_a_game: &str) -> Lab {
    let lab = crate::workers::lab_with_two_bots(&format!("sleep {seconds_a_game}"), "[tune]\ngames_per_candidate = 2");
    use_cluster(&lab, "");
    lab
}

/// Puts a script in place of `srun`. It gets the program to run as its arguments, and everything in `$given`.
fn fake_srun(lab: &mut Lab, script: &str) {
    let srun = lab.write(
        lab.outside("bin/srun"),
        format!(
            "#!/bin/sh\ngiven=\"$*\"\nwhile [ \"${{1#--}}\" != \"$1\" ]; do shift; done\nexport TMPDIR={}\n{script}",
            lab.outside("tmp").display()
        ),
    );
    std::fs::set_permissions(&srun, std::fs::Permissions::from_mode(0o755)).unwrap();
    lab.environment
        .push(("PATH".into(), format!("{}:{}", lab.outside("bin").display(), std::env::var("PATH").unwrap())));
}

#[test]
fn a_lost_job_and_one_that_never_starts_change_nothing() {
    let mut lab = lab_with_two_bots("0.03");
    let pids = lab.outside("pids");
    let script = format!(
        "[ -z \"$MODEL_KEY\" ] || exit 1\nmkdir '{0}.first' && exec sleep 600\necho $$ >> '{0}'; echo A prolog.; exec \"$@\"",
        pids.display()
    );
    fake_srun(&mut lab, &script);
    let lose_a_node = || {
        let pid = lab.read(&pids).lines().next().unwrap().parse().unwrap();
        rustix::process::kill_process(rustix::process::Pid::from_raw(pid).unwrap(), rustix::process::Signal::KILL)
            .unwrap();
    };
    assert_same_verdict(&lab, lose_a_node).says(&["a Slurm job was lost"]);
}

#[test]
fn steps_inside_an_allocation_run_side_by_side() {
    let mut lab = lab_with_two_bots("0.03");
    let steps = lab.outside("steps");
    // As in Slurm, a step that does not ask for less holds the whole allocation, and later ones wait for it.
    let script = format!(
        "case $given in *--exact*--mem*) ;; *) mkdir '{0}.all' || exec sleep 600;; esac\necho >> '{0}'; exec \"$@\"",
        steps.display()
    );
    fake_srun(&mut lab, &script);
    lab.environment.push(("SLURM_JOB_ID".into(), "7".into()));
    assert_same_verdict(&lab, || ());
    assert!(lab.read(&steps).lines().count() > 1);
}

#[test]
fn a_cluster_that_refuses_jobs_is_reported_in_its_own_words() {
    let mut lab = lab_with_two_bots("0");
    fake_srun(&mut lab, "echo 'srun: error: invalid partition specified' >&2; exit 1");
    use_cluster(&lab, "srun_options = ['--partition=none']");
    lab.run(&["play"]).exits(1).says(&["invalid partition", "runner.srun_options"]);
}

fn slurm(line: &str) -> String {
    Ran::of(Command::new("sh").args(["-c", line]).output().unwrap()).exits(0).stdout
}

fn wait_for_an_empty_queue() {
    eventually(|| slurm("squeue --noheader").is_empty());
}

#[test]
#[ignore = "needs a Slurm cluster"]
fn really_the_verdict_is_the_same_and_no_job_outlives_it() {
    let ran = assert_same_verdict(&lab_with_two_bots("0.1"), || {
        eventually(|| slurm("squeue --states=running").matches("policy-m").count() == 4)
    });
    assert!(!ran.stderr.contains("lost"));
    wait_for_an_empty_queue();
}

#[test]
#[ignore = "needs a Slurm cluster"]
fn really_cancelled_jobs_and_a_lost_node_lose_nothing() {
    let cancel = || drop(slurm("scancel --state=running --name=policy-manager"));
    assert_same_verdict(&lab_with_two_bots("0.1"), cancel).says(&["a Slurm job was lost"]);
    let fail = || drop(slurm("scontrol update nodename=n1 state=down reason=test"));
    assert_same_verdict(&lab_with_two_bots("0.1"), fail).says(&["a Slurm job was lost"]);
    slurm("scontrol update nodename=n1 state=resume");
    wait_for_an_empty_queue();
}

#[test]
#[ignore = "needs a Slurm cluster"]
fn really_a_killed_search_leaves_no_job_and_goes_on_to_the_same_result() {
    let [lab, here] = ["0.2", "0"].map(lab_with_two_bots);
    let tune = ["tune", "--games", "96", "--seed", "1"];
    here.write("policy-manager.toml", "");
    let mut search = lab.command(&tune).spawn().unwrap();
    eventually(|| games_on_workers(&lab) > 0 && slurm("squeue --states=pending").contains("policy-m"));
    search.kill().unwrap();
    search.wait().unwrap();
    wait_for_an_empty_queue();
    let resumed = lab.json(&tune);
    assert_outcome(&resumed, "merged", &["better"]);
    assert_eq!(resumed["summary"], here.json(&tune)["summary"]);
}

#[test]
#[ignore = "needs a Slurm cluster"]
fn really_a_game_on_a_node_is_in_the_sandbox() {
    let lab = Lab::empty();
    // The nodes have none of the lab's files.
    let secret = tempfile::NamedTempFile::new_in("/var/tmp").unwrap();
    let config = format!(
        "editable_files = ['bot.sh']\nplay = 'cat {} && echo 1 || echo ${{#MODEL_KEY}}'\n",
        secret.path().display()
    );
    lab.commit(&[("bot.sh", BOT), ("games/g/game.toml", &config)]);
    use_cluster(&lab, "");
    assert_eq!(lab.json(&["play", "--games", "2"])["mean"], 0.0);
    lab.configure(&format!("{config}[sandbox]\nenabled = false"));
    assert_eq!(lab.json(&["play", "--games", "2"])["mean"], 1.0);
}
