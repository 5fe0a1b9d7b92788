//! A commit as a flat list of files, submodules included, for filling checkouts from any thread.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use git2::{ObjectType, Oid, Repository, Tree};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::Repo;
use super::tree_changes::tree_changes;
use crate::edit::is_secret_file;
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub enum Kind {
    File,
    Executable,
    Link,
}

impl Kind {
    pub(super) fn of(mode: i32) -> Self {
        match mode {
            0o120_000 => Self::Link,
            0o100_755 => Self::Executable,
            _ => Self::File,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub id: Oid,
    pub kind: Kind,
    /// Content that is not in git: a search tries thousands of variants that are not worth an object.
    pub unsaved: Option<Arc<[u8]>>,
}

impl Entry {
    /// Whether it was given by [`Snapshot::with_changes`], and is no commit's.
    pub fn is_unsaved(&self) -> bool {
        self.unsaved.is_some()
    }
}

#[derive(Clone, Debug)]
pub struct Snapshot {
    /// Equal for snapshots with equal files.
    pub id: String,
    /// Shared by all the snapshots that differ only in the content of some files, so a large repository is listed once.
    listing: Arc<FileList>,
    edited: HashMap<PathBuf, Entry>,
}

#[derive(Clone, Debug)]
struct FileList {
    tree: Oid,
    files: HashMap<PathBuf, Entry>,
    /// Those that hold a file, and the root.
    folders: HashSet<PathBuf>,
    /// Each one's path and commit, and whether it was there to be listed.
    submodules: Vec<(PathBuf, Oid, bool)>,
}

/// Files that no checkout may have.
#[derive(Default)]
pub struct HiddenFiles {
    pub paths: HashSet<PathBuf>,
    /// Their copies go too. Some only where they have this name.
    pub contents: HashMap<Oid, Option<OsString>>,
}

impl HiddenFiles {
    fn has(&self, path: &Path, content: Oid) -> bool {
        let is_named = |name: &Option<OsString>| name.is_none() || name.as_deref() == path.file_name();
        self.paths.contains(path) || self.contents.get(&content).is_some_and(is_named)
    }
}

const LISTINGS_KEPT: usize = 3;
/// Beyond this many edited files a new listing is cheaper than carrying them along.
const MOST_EDITS: usize = 200;

impl Snapshot {
    /// For files that come from elsewhere than a commit.
    pub fn of_files(id: String, files: HashMap<PathBuf, Entry>) -> Self {
        let listing = FileList { tree: Oid::ZERO_SHA1, folders: folders_of(&files), files, submodules: Vec::new() };
        Self { id, listing: Arc::new(listing), edited: HashMap::new() }
    }

    /// This snapshot with new content for some files, which it may not have yet.
    pub fn with_changes(&self, changes: Vec<(String, Vec<u8>)>) -> Result<Self> {
        let mut changed = self.clone();
        for (path, content) in changes {
            let id = Oid::hash_object(ObjectType::Blob, &content)?;
            changed.id = text::fingerprint(format!("{} {path} {id}", changed.id).as_bytes());
            let (path, known) = (PathBuf::from(&path), self.file(path.as_ref()));
            let entry = Entry { id, kind: known.map_or(Kind::File, |entry| entry.kind), unsaved: Some(content.into()) };
            if known.is_none() {
                let listing = Arc::make_mut(&mut changed.listing);
                listing.folders.extend(path.ancestors().skip(1).map(Path::to_owned));
                listing.files.insert(path.clone(), entry.clone());
            }
            changed.edited.insert(path, entry);
        }
        Ok(changed)
    }

    /// The same files under a new id, so that no earlier build or check stands in for theirs.
    pub fn never_built(self) -> Self {
        Self { id: format!("{}-{:016x}", self.id, rand::random::<u64>()), ..self }
    }

    pub fn without(mut self, hidden: &HiddenFiles) -> Self {
        if hidden.paths.is_empty() {
            return self;
        }
        let left_out = self.files().filter(|(path, entry)| hidden.has(path, entry.id));
        let left_out: BTreeSet<PathBuf> = left_out.map(|(path, _)| path.clone()).collect();
        if !left_out.is_empty() {
            self.id = text::fingerprint(format!("{} {left_out:?}", self.id).as_bytes());
            Arc::make_mut(&mut self.listing).files.retain(|path, _| !left_out.contains(path));
            self.edited.retain(|path, _| !left_out.contains(path));
        }
        self
    }

    /// Whether a new file could be put at `path`, also where the file system ignores letter case.
    pub fn has_room_for(&self, path: &str) -> bool {
        let lower = |path: &Path| PathBuf::from(path.to_string_lossy().to_lowercase());
        let wanted = lower(path.as_ref());
        let taken = self.listing.files.keys().chain(self.listing.submodules.iter().map(|(path, ..)| path));
        !taken.map(|taken| lower(taken)).any(|taken| wanted.starts_with(&taken) || taken.starts_with(&wanted))
    }

    /// Whether it is one of a search's variants, and no commit.
    pub fn is_variant(&self) -> bool {
        self.edited.values().any(Entry::is_unsaved)
    }

    pub fn file(&self, path: &Path) -> Option<&Entry> {
        self.edited.get(path).or_else(|| self.listing.files.get(path))
    }

    /// In no particular order.
    pub fn files(&self) -> impl Iterator<Item = (&PathBuf, &Entry)> {
        self.listing.files.iter().map(|(path, entry)| (path, self.edited.get(path).unwrap_or(entry)))
    }

    pub fn has_folder(&self, path: &Path) -> bool {
        self.listing.folders.contains(path)
    }
}

/// A handle for reading only. It also sees submodules' objects, which a handle that writes must not.
pub struct Objects {
    git: Mutex<Repository>,
    root: PathBuf,
    /// The ones used last, latest first. Listing a large repository costs more than the rest of a cycle.
    listings: Mutex<Vec<Arc<FileList>>>,
    /// The repository's, and those of the submodules seen so far.
    lfs_folders: Mutex<Vec<PathBuf>>,
    /// On a worker, which has no repository: the folder that has each file under its id.
    received: Option<PathBuf>,
}

impl Repo {
    pub fn objects(&self) -> Result<Objects> {
        let git = Repository::open(self.git.path())?;
        let lfs_folders = Mutex::new(vec![lfs_folder(&git)]);
        Ok(Objects {
            git: Mutex::new(git),
            root: self.root.clone(),
            listings: Mutex::default(),
            lfs_folders,
            received: None,
        })
    }
}

impl Objects {
    pub fn received_in(folder: &Path) -> Result<Self> {
        let (git, (root, listings, lfs_folders)) = (Repository::from_odb(git2::Odb::new()?)?, Default::default());
        Ok(Self { git: Mutex::new(git), root, listings, lfs_folders, received: Some(folder.to_owned()) })
    }

    pub fn snapshot(&self, commit: Oid) -> Result<Snapshot> {
        let git = self.git.lock();
        let tree = git.find_commit(commit)?.tree()?;
        let mut listings = self.listings.lock();
        let known =
            listings.iter().find_map(|listing| Some((listing.clone(), self.edits_since(&git, listing, tree.id())?)));
        let (listing, edited) = match known {
            Some(known) => known,
            None => {
                let (files, folders, submodules) = Default::default();
                let mut listing = FileList { tree: tree.id(), files, folders, submodules };
                self.list(&git, &tree, Path::new(""), &mut listing)?;
                listing.folders = folders_of(&listing.files);
                (Arc::new(listing), HashMap::new())
            }
        };
        listings.retain(|other| !Arc::ptr_eq(other, &listing));
        listings.insert(0, listing.clone());
        listings.truncate(LISTINGS_KEPT);
        // The count changes when a submodule is fetched later, though the tree does not.
        Ok(Snapshot { id: format!("{}-{}", tree.id(), listing.files.len()), listing, edited })
    }

    /// None unless `tree` is the listed one with new content in a few files.
    fn edits_since(&self, git: &Repository, listing: &FileList, tree: Oid) -> Option<HashMap<PathBuf, Entry>> {
        let is_as_listed = |(path, commit, was_there): &(PathBuf, Oid, bool)| {
            *was_there && self.submodule_tree(git, path, *commit).is_some()
        };
        let changes = tree_changes(git, listing.tree, tree)
            .ok()
            .filter(|changes| changes.len() <= MOST_EDITS && listing.submodules.iter().all(is_as_listed))?;
        let edit = |(path, id): (PathBuf, Option<Oid>)| {
            let kind = listing.files.get(&path)?.kind;
            Some((path, Entry { id: id?, kind, unsaved: None }))
        };
        changes.into_iter().map(edit).collect()
    }

    pub fn read(&self, entry: &Entry) -> Result<Vec<u8>> {
        match (&entry.unsaved, &self.received) {
            (Some(content), _) => Ok(content.to_vec()),
            (None, Some(folder)) => Ok(std::fs::read(folder.join(entry.id.to_string()))?),
            (None, None) => Ok(self.git.lock().find_blob(entry.id)?.content().to_vec()),
        }
    }

    /// Where Git LFS keeps the files that committed pointers stand for.
    pub fn lfs_folders(&self) -> Vec<PathBuf> {
        self.lfs_folders.lock().clone()
    }

    fn list(&self, git: &Repository, tree: &Tree, folder: &Path, listing: &mut FileList) -> Result<()> {
        for entry in tree {
            let name = entry.name_bytes();
            let path = folder.join(OsStr::from_bytes(name));
            // Git itself never writes such a tree, but one can be fetched.
            let escapes =
                matches!(name, b"" | b"." | b"..") || name.contains(&b'/') || listing.files.contains_key(folder);
            let is_safe = !escapes && !listing.files.contains_key(&path);
            ensure!(is_safe, "the commit holds an unsafe path, {}", path.display());
            if path == Path::new("runs") || name.eq_ignore_ascii_case(b".git") {
                continue;
            }
            match entry.kind() {
                Some(ObjectType::Tree) => self.list(git, &git.find_tree(entry.id())?, &path, listing)?,
                Some(ObjectType::Commit) => {
                    let tree = self.submodule_tree(git, &path, entry.id());
                    listing.submodules.push((path.clone(), entry.id(), tree.is_some()));
                    match tree {
                        Some(tree) => self.list(git, &tree, &path, listing)?,
                        None => tracing::warn!(
                            "the submodule {} is left out; `git submodule update --init` fetches it",
                            path.display()
                        ),
                    }
                }
                _ if is_secret_file(&path.to_string_lossy()) => {}
                _ => {
                    listing
                        .files
                        .insert(path, Entry { id: entry.id(), kind: Kind::of(entry.filemode()), unsaved: None });
                }
            }
        }
        Ok(())
    }

    fn submodule_tree<'git>(&self, git: &'git Repository, path: &Path, commit: Oid) -> Option<Tree<'git>> {
        if git.find_commit(commit).is_err() {
            let submodule = Repository::open(self.root.join(path))
                .or_else(|_| Repository::open(git.commondir().join("modules").join(path)))
                .ok()?;
            git.odb().ok()?.add_disk_alternate(submodule.commondir().join("objects").to_str()?).ok()?;
            let mut lfs_folders = self.lfs_folders.lock();
            let folder = Some(lfs_folder(&submodule)).filter(|folder| !lfs_folders.contains(folder));
            lfs_folders.extend(folder);
        }
        git.find_commit(commit).ok()?.tree().ok()
    }
}

fn folders_of(files: &HashMap<PathBuf, Entry>) -> HashSet<PathBuf> {
    let folders: HashSet<&Path> = files.keys().filter_map(|path| path.parent()).collect();
    folders.into_iter().flat_map(Path::ancestors).map(Path::to_owned).collect()
}

fn lfs_folder(git: &Repository) -> PathBuf {
    let configured = git.config().and_then(|config| config.get_path("lfs.storage"));
    git.commondir().join(configured.unwrap_or_else(|_| "lfs".into()))
}
