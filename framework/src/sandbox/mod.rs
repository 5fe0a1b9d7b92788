//! Runs a shell command under a supervisor, confined by the platform's back end as `docs/sandbox.md` describes.
//!
//! The supervisor is this same program, started again. It outlives the service just long enough to end the command.

mod access;
mod agent;
mod denial;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
mod network;
mod pool;
mod process;
mod protocol;
mod python_module;
mod queue;
mod scratch;
// It is only text, so Linux tests it too.
#[cfg(any(target_os = "macos", test))]
mod seatbelt;
mod supervisor;
mod toolchains;

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
compile_error!("policy-manager runs on Linux and macOS; on Windows, install it inside WSL 2");

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub use agent::AgentGrants;
pub use denial::{tells_of_missing_file, tells_of_no_network};
pub use platform::{availability, describe, end_with_this_thread, objection_to_hosts, own_program};
pub use pool::SupervisorPool;
pub use process::{Cancelled, Deadline, Ending, PauseSwitch, Process};
pub use queue::Queue;
pub use scratch::{bytes_in, free_bytes, open_up, remove_tree};
pub use supervisor::{SUPERVISOR_ARGUMENT, supervise};

use self::access::{Access, Guarded, children};
#[cfg(target_os = "linux")]
use self::linux as platform;
#[cfg(target_os = "macos")]
use self::macos as platform;
use self::protocol::{Confinement, Launch};
use crate::config::{GameConfig, SandboxConfig};
use crate::text::Redactor;

/// What a command may do beyond reading.
#[derive(Clone, Copy, PartialEq)]
pub enum Role<'a> {
    /// Writes to its checkout and reaches the network.
    Setup,
    /// Writes to its checkout.
    Build,
    /// Writes to its checkout, and gives way to every other command.
    Background,
    /// Reads these other checkouts and files too.
    Game(&'a [PathBuf]),
}

#[derive(Clone)]
pub struct Sandbox {
    config: SandboxConfig,
    /// The version of the platform's sandbox, or None where commands run unconfined.
    abi: Option<u32>,
    access: Access,
    environment: BTreeMap<String, String>,
    /// What only the game's agent may read.
    agent_files: Vec<PathBuf>,
    root: PathBuf,
    scratch: PathBuf,
    /// How many games are played at once.
    jobs: usize,
    /// Knows the values of `sandbox.env`. None if there are none.
    pub redactor: Option<Redactor>,
}

impl Sandbox {
    /// A game's sandbox. `private` holds every repository's checkouts, and commands get their own folders in `scratch`.
    /// `passed` has the values of `sandbox.env`.
    pub fn new(
        game: &GameConfig,
        root: &Path,
        private: &Path,
        scratch: PathBuf,
        jobs: usize,
        passed: &BTreeMap<String, String>,
    ) -> Result<Self> {
        let guarded = Guarded::new(root, private);
        let mut access = Access::for_game(game, &guarded)?;
        let mut environment = std::mem::take(&mut access.toolchains);
        // Unbuffered output keeps a streaming worker answering, and a fixed hash seed makes sets repeat their order.
        environment.extend(
            [("PYTHONUNBUFFERED", "1"), ("PYTHONHASHSEED", "0")].map(|(name, value)| (name.into(), value.into())),
        );
        environment.extend(inherited(["PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ"]));
        let modules = python_module::install(private).context("cannot write the Python module for games")?;
        environment.insert("PYTHONPATH".to_owned(), modules.to_string_lossy().into_owned());
        access.read.push(modules);
        let mut sandbox = Self {
            config: game.sandbox.clone(),
            abi: availability().ok().filter(|_| game.sandbox.enabled),
            access,
            environment,
            agent_files: game.agent.iter().flat_map(|agent| agent::files_named_by(&agent.command, &guarded)).collect(),
            root: root.to_owned(),
            scratch,
            jobs,
            redactor: None,
        };
        sandbox.pass(passed);
        Ok(sandbox)
    }

    fn pass(&mut self, variables: &BTreeMap<String, String>) {
        for (name, value) in variables {
            self.redactor.get_or_insert_default().learn([(name.as_str(), value.clone())]);
            let ours = self.environment.get(name).filter(|_| name == "PYTHONPATH");
            self.environment.insert(name.clone(), ours.map_or(value.clone(), |ours| format!("{value}:{ours}")));
        }
    }

    /// Keeps these files from commands, even where `sandbox.read` lists a folder above them.
    pub fn withhold(&mut self, files: &HashSet<PathBuf>) {
        self.access.withhold(files);
    }

    /// The folder that holds the commands' own, and that none of them may read.
    pub fn scratch(&self) -> &Path {
        &self.scratch
    }

    pub fn is_confined(&self) -> bool {
        self.abi.is_some()
    }

    /// Paths of the working tree that every checkout links to.
    pub fn checkout_links(&self) -> &[(PathBuf, PathBuf)] {
        &self.access.checkout_links
    }

    /// Lets later commands read what `setup` left in `folder`, and find its downloads in their own home.
    pub fn share_setup(&mut self, folder: &Path, home: &Path) {
        self.access.read.push(folder.to_owned());
        // Cargo rebuilds a dependency whose path has changed, and each command's home has a path of its own.
        if let Some(cargo_home) = home.join(".cargo").to_str().filter(|folder| Path::new(folder).is_dir()) {
            self.environment.insert("CARGO_HOME".to_owned(), cargo_home.to_owned());
        }
        // Two levels down, so that `~/.m2` is the command's own to write while `~/.m2/repository` is shared.
        let shared = children(home).filter(|path| !path.is_symlink()).flat_map(|path| children(&path));
        for path in shared.filter(|path| path.is_dir()) {
            self.access.home_links.extend(path.strip_prefix(home).map(|inside| (inside.to_owned(), path.clone())));
        }
    }

    /// Starts `command` in `checkout`. Only [`Role::Setup`] keeps its home folder, beside the checkout.
    pub fn start(
        &self,
        pool: &SupervisorPool,
        command: &str,
        checkout: &Path,
        role: Role,
        input: Option<File>,
    ) -> Result<Process> {
        let launch = self.launch(command, checkout, role);
        Process::start(pool, &launch, self.config.output_mb, input).context("cannot start the sandbox")
    }

    fn launch(&self, command: &str, checkout: &Path, role: Role) -> Launch {
        let scratch = self.scratch.join(format!("{:016x}", rand::random::<u64>()));
        let home = if role == Role::Setup { checkout.with_file_name("home") } else { scratch.join("home") };
        let temporary = scratch.join("tmp");
        let mut environment = self.environment.clone();
        let (mut read, mut write) = (self.access.read.clone(), self.access.write.clone());
        write.extend([scratch.clone(), home.clone()]);
        match role {
            Role::Game(others) => read.extend(others.iter().cloned().chain([checkout.to_owned()])),
            _ => write.push(checkout.to_owned()),
        }
        if role == Role::Setup {
            environment.extend(inherited(toolchains::DOWNLOAD_VARIABLES));
            read.extend(toolchains::DOWNLOAD_SETTINGS.map(PathBuf::from));
        }
        for (name, folder) in [("HOME", &home), ("TMPDIR", &temporary)] {
            environment.insert(name.to_owned(), folder.to_string_lossy().into_owned());
        }
        Launch {
            command: command.to_owned(),
            directory: checkout.to_owned(),
            environment,
            links: self.access.home_links.iter().map(|(inside, target)| (home.join(inside), target.clone())).collect(),
            folders: vec![home, temporary],
            scratch,
            memory_mb: self.config.memory_mb,
            file_mb: self.config.file_mb,
            disk_shares: matches!(role, Role::Game(_)).then_some(self.jobs as u64 + 1),
            processes: self.config.processes,
            gives_way: role == Role::Background,
            is_game: matches!(role, Role::Game(_)),
            confinement: self.abi.map(|abi| Confinement {
                abi,
                read,
                list: self.access.list.clone(),
                write,
                network: self.network(role),
            }),
        }
    }

    /// The key to set, where a failed command's output suggests that the sandbox was in its way.
    pub fn hint(&self, command: &str, output: &str, checkout: &Path) -> Option<String> {
        let scene = denial::Scene { root: &self.root, checkout, confined: self.is_confined(), config: &self.config };
        let is_given = |name: &str| ["HOME", "TMPDIR"].contains(&name) || self.environment.contains_key(name);
        scene.hint(command, output, |name| std::env::var_os(name).is_some() && !is_given(name))
    }
}

/// The values that this process has for the game's `sandbox.env`.
pub fn passed_values(game: &GameConfig) -> BTreeMap<String, String> {
    inherited(game.sandbox.env.iter().map(String::as_str)).collect()
}

fn inherited<'a>(names: impl IntoIterator<Item = &'a str>) -> impl Iterator<Item = (String, String)> {
    names.into_iter().filter_map(|name| Some((name.to_owned(), std::env::var(name).ok()?)))
}
