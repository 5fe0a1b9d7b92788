//! The two ways to start a worker, and the life of the process that leads to one.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal};

use crate::sandbox::{end_with_this_thread, own_program};

/// How long the process gets to leave, before each sterner request.
const GRACE: Duration = Duration::from_secs(2);

/// Runs `$1`. When this program dies only its own child is signalled, and that must pass it on to a login that hangs.
const END_GROUP_WITH_SHELL: &str = r#"trap 'trap - TERM; kill 0' TERM; exec 3<&0; /bin/sh -c "$1" <&3 3<&- & wait $!"#;

#[derive(Clone)]
pub enum WorkerCommand {
    /// An entry of `runner.workers`, and the variables that it must not get.
    Shell { line: String, secrets: Vec<String> },
    /// With `runner.srun_options`.
    Slurm(Vec<String>),
}

/// A started command. It is ended once `keep_alive` is dropped.
pub struct Started {
    pub input: ChildStdin,
    pub output: ChildStdout,
    pub errors: File,
    pub keep_alive: Sender<()>,
}

impl WorkerCommand {
    pub fn is_slurm(&self) -> bool {
        matches!(self, Self::Slurm(_))
    }

    pub fn start(&self) -> Result<Started> {
        let (mut command, errors) = (self.command()?, tempfile::tempfile()?);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(errors.try_clone()?);
        // With no terminal, a login that wants a password fails at once, and does not wait unseen.
        // SAFETY: one system call, which is safe between fork and exec.
        unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
        end_with_this_thread(&mut command, Signal::TERM);
        let ((tell, told), (keep_alive, dropped)) = (mpsc::channel(), mpsc::channel::<()>());
        // That signal comes when the thread that spawned it ends, so this thread lasts as long as the process.
        std::thread::Builder::new().spawn(move || match command.spawn() {
            Err(error) => drop(tell.send(Err(error))),
            Ok(mut child) => {
                let _ = tell.send(Ok(child.stdin.take().zip(child.stdout.take())));
                let _ = dropped.recv();
                end(child);
            }
        })?;
        let advice = match self {
            Self::Shell { .. } => "cannot run /bin/sh",
            Self::Slurm(_) => {
                "cannot run `srun`; run this on a host that can submit to Slurm, or set `runner.kind = \"local\"`"
            }
        };
        let (input, output) = told.recv()?.context(advice)?.context("it has no pipes")?;
        Ok(Started { input, output, errors, keep_alive })
    }

    fn command(&self) -> Result<Command> {
        let options = match self {
            Self::Slurm(options) => options,
            Self::Shell { line, secrets } => {
                let mut command = Command::new("/bin/sh");
                secrets.iter().fold(command.args(["-c", END_GROUP_WITH_SHELL, "worker", line]), Command::env_remove);
                return Ok(command);
            }
        };
        // In srun, a path through /proc/self would lead to srun.
        let program =
            own_program()?.to_string_lossy().replace("/proc/self/", &format!("/proc/{}/", std::process::id()));
        // A name that nobody on the node can guess, and so take first.
        let copy = format!("/tmp/policy-manager-{:032x}", rand::random::<u128>());
        let mut command = Command::new("srun");
        command
            .args(["--job-name=policy-manager", "--nodes=1", "--ntasks=1", "--chdir=/"])
            .arg(format!("--bcast={copy}"))
            .args(sharing_an_allocation(options))
            .args(options)
            .args([&program, "worker", "--jobs=1", "--delete-copy", &copy]);
        // Slurm would carry the whole environment to the nodes, keys included.
        let is_needed =
            |name: &str| ["PATH", "HOME", "USER", "LD_LIBRARY_PATH"].contains(&name) || name.starts_with("SLURM_");
        command.env_clear().envs(std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_needed)));
        Ok(command)
    }
}

/// Inside `sbatch` or `salloc` each `srun` is a step. By default a step takes all of the allocation's processors and
/// memory on its node, and the others wait for it. With `--mem=0` it may use the memory without reserving it.
fn sharing_an_allocation(options: &[String]) -> &'static [&'static str] {
    match std::env::var_os("SLURM_JOB_ID") {
        None => &[],
        Some(_) if options.iter().any(|option| option.starts_with("--mem")) => &["--exact"],
        Some(_) => &["--exact", "--mem=0"],
    }
}

/// A worker leaves in good order at the end of its input. A job that is still queued is cancelled by `srun`, when told to.
fn end(mut child: Child) {
    // One that was stopped could do neither.
    let _ = rustix::process::kill_process_group(Pid::from_child(&child), Signal::CONT);
    for signal in [Signal::TERM, Signal::KILL] {
        let asked = Instant::now();
        while asked.elapsed() < GRACE {
            if !matches!(child.try_wait(), Ok(None)) {
                return;
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        let _ = rustix::process::kill_process_group(Pid::from_child(&child), signal);
    }
    let _ = child.wait();
}
