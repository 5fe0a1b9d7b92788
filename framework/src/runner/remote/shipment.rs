//! What a worker needs in order to play one game's bots, and where each of those files is on this machine.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use git2::{ObjectType, Oid};

use super::protocol::{CASES_FOLDER, FileChanges, Terms};
use crate::checkout::{Builder, open_content};
use crate::edit::is_secret_file;
use crate::repo::{Entry, Kind, Objects, Snapshot};
use crate::sandbox::passed_values;
use crate::text;

/// A game's `inputs`.
#[derive(Default)]
pub struct CaseFiles {
    /// Those that choose and those that judge, from the repository's root.
    pub halves: [Vec<PathBuf>; 2],
    /// All of them, free of links. A game gets none of them through `sandbox.read`.
    pub real_paths: HashSet<PathBuf>,
}

pub struct Shipment {
    pub(super) session: u64,
    pub(super) terms: Terms,
    pub(super) base: Snapshot,
    pub(super) root: PathBuf,
    objects: Arc<Objects>,
    on_disk: HashMap<Oid, PathBuf>,
}

/// Files of the working tree, by the paths that they get on a worker.
#[derive(Default)]
struct LooseFiles {
    entries: HashMap<PathBuf, Entry>,
    on_disk: HashMap<Oid, PathBuf>,
}

impl Shipment {
    pub fn new(builder: &Builder, root: &Path, base: Snapshot, cases: CaseFiles) -> Result<Self> {
        let mut loose = LooseFiles::default();
        for case in cases.halves.iter().flatten() {
            loose.add(Path::new(CASES_FOLDER).join(case), &root.join(case).canonicalize()?, &HashSet::new())?;
        }
        for (inside, target) in builder.sandbox.checkout_links() {
            let added = loose.add(inside.clone(), target, &cases.real_paths);
            added.with_context(|| format!("cannot read {} for the workers", inside.display()))?;
        }
        let terms = Terms {
            repository: text::fingerprint(root.as_os_str().as_bytes()),
            recipe: builder.game.play_recipe(),
            variables: passed_values(builder.game),
            is_confined: builder.sandbox.is_confined(),
            base: FileChanges::between(None, &base),
            loose: FileChanges::between(None, &Snapshot::of_files(String::new(), loose.entries)),
            cases: cases.halves,
        };
        let (root, objects) = (root.to_owned(), builder.objects.clone());
        Ok(Self { session: rand::random(), terms, base, root, objects, on_disk: loose.on_disk })
    }

    pub(super) fn open(&self, id: Oid) -> Result<Box<dyn Read>> {
        match self.on_disk.get(&id) {
            Some(path) => Ok(Box::new(File::open(path).with_context(|| format!("cannot read {}", path.display()))?)),
            None => open_content(&self.objects, id),
        }
    }
}

impl LooseFiles {
    /// Adds a file, or all below a folder. It follows no link.
    fn add(&mut self, inside: PathBuf, path: &Path, withheld: &HashSet<PathBuf>) -> Result<()> {
        let found = path.symlink_metadata()?;
        if found.is_dir() {
            for name in fs::read_dir(path)?.flatten().map(|entry| entry.file_name()) {
                if !is_secret_file(&name.to_string_lossy()) && name != "__pycache__" {
                    self.add(inside.join(&name), &path.join(&name), withheld)?;
                }
            }
        } else if found.is_symlink() {
            let target: Arc<[u8]> = path.read_link()?.as_os_str().as_bytes().into();
            let id = Oid::hash_object(ObjectType::Blob, &target)?;
            self.entries.insert(inside, Entry { id, kind: Kind::Link, unsaved: Some(target) });
        } else if found.is_file() && !withheld.contains(path) {
            let id = Oid::hash_file(ObjectType::Blob, path)?;
            let kind = if found.permissions().mode() & 0o100 == 0 { Kind::File } else { Kind::Executable };
            self.entries.insert(inside, Entry { id, kind, unsaved: None });
            self.on_disk.insert(id, path.to_owned());
        }
        Ok(())
    }
}
