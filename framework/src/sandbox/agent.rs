//! The sandbox of a coding agent, or of a model's shell: a build's, with its own programs and variables.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::access::Guarded;
use super::{Sandbox, toolchains};
use crate::edit::is_secret_file;

/// What an agent gets beyond its checkout.
pub struct AgentGrants<'a> {
    /// It may read this folder, which comes first on its `PATH`.
    pub programs: &'a Path,
    /// It may write to these files and folders.
    pub writable: &'a [&'a Path],
    pub variables: BTreeMap<String, String>,
    pub network: bool,
}

impl Sandbox {
    pub fn for_agent(&self, grants: AgentGrants) -> Self {
        let mut sandbox = self.clone();
        let Self { config, access, environment, agent_files, .. } = &mut sandbox;
        (config.network, config.hosts) = (grants.network, Vec::new());
        // Games read the folders that they share, so what an agent left there would reach a trial.
        let shared =
            std::mem::replace(&mut access.write, grants.writable.iter().map(|&path| path.to_owned()).collect());
        access.read.extend(shared.into_iter().chain(agent_files.drain(..)).chain([grants.programs.to_owned()]));
        environment.retain(|name, _| name == "PATH" || !config.env.contains(name));
        environment.extend(grants.variables);
        let path = environment.entry("PATH".to_owned()).or_insert_with(|| "/usr/bin:/bin".to_owned());
        *path = format!("{}:{path}", grants.programs.display());
        sandbox
    }
}

/// The files that an agent's command names, and what its programs load: their installations and their npm packages.
pub(super) fn files_named_by(command: &str, guarded: &Guarded) -> Vec<PathBuf> {
    let words = toolchains::words_of(command).filter_map(|word| word.rsplit('=').next());
    // A relative path is found in its checkout.
    let words: Vec<&str> = words.filter(|word| word.starts_with('/') || !word.contains('/')).collect();
    let files = words.iter().filter_map(|word| toolchains::locate(word, guarded)?.canonicalize().ok());
    let with_packages = |file: PathBuf| {
        file.ancestors().filter(|folder| folder.ends_with("node_modules")).last().unwrap_or(&file).to_owned()
    };
    let files = files.filter(|file| file.is_file() && !is_secret_file(&file.to_string_lossy())).map(with_packages);
    let installed = toolchains::installations(words.iter().copied(), guarded);
    files.chain(installed).flat_map(|path| path.canonicalize()).filter(|path| !guarded.is_opened_by(path)).collect()
}
