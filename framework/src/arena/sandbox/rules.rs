//! Landlock's rules for a command. Making them takes five system calls for each path, so the latest are kept.

use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use landlock::{ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope};

use super::filter::ABI_WITH_SCOPES;
use super::protocol::Confinement;

const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];
const RULESETS_KEPT: usize = 8;

/// Latest first.
#[derive(Default)]
pub struct Rulesets(Vec<Kept>);

struct Kept {
    confinement: Confinement,
    /// A rule is tied to a file and not to its path, so it serves only while the path leads to the same one.
    files: Vec<Option<(u64, u64)>>,
    ruleset: Arc<OwnedFd>,
}

impl Rulesets {
    pub fn for_command(&mut self, confinement: &Confinement) -> Result<Arc<OwnedFd>> {
        let identity = |path: &std::path::PathBuf| path.metadata().ok().map(|file| (file.dev(), file.ino()));
        let files: Vec<_> = confinement.read.iter().chain(&confinement.write).map(identity).collect();
        let known = self.0.iter().position(|kept| kept.confinement == *confinement).map(|index| self.0.remove(index));
        let kept = match known.filter(|kept| kept.files == files) {
            Some(kept) => kept,
            None => Kept { confinement: confinement.clone(), files, ruleset: Arc::new(create(confinement)?) },
        };
        self.0.insert(0, kept);
        self.0.truncate(RULESETS_KEPT);
        Ok(self.0[0].ruleset.clone())
    }
}

fn create(confinement: &Confinement) -> Result<OwnedFd> {
    let abi = ABI::from(confinement.abi as i32);
    let all = AccessFs::from_all(abi);
    let mut ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(all)?;
    if confinement.abi >= ABI_WITH_SCOPES {
        ruleset = ruleset.scope(Scope::Signal | Scope::AbstractUnixSocket)?;
    }
    let writing = all & !(AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::IoctlDev);
    let granted_devices = confinement.write.iter().map(AsRef::as_ref).filter(|path: &&Path| path.starts_with("/dev"));
    let rules = landlock::path_beneath_rules(&confinement.read, AccessFs::from_read(abi))
        .chain(landlock::path_beneath_rules(&confinement.write, writing))
        .chain(landlock::path_beneath_rules(DEVICES.iter().map(Path::new).chain(granted_devices), all));
    Option::from(ruleset.create()?.add_rules(rules)?).context("Landlock made no rules")
}
