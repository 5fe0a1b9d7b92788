//! What a coordinator and a worker say to each other: one line of JSON for each message.
//!
//! The worker says hello. The coordinator opens a session for a game, defines the bots that play in it, and sends games. The
//! worker asks for the files that it lacks, and answers each game when it ends, in any order.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use git2::Oid;
use serde::{Deserialize, Serialize};

use crate::config::PlayRecipe;
use crate::domain::as_hex;
use crate::repo::{Entry, Kind, Snapshot};
use crate::runner::{GameRequest, Outcome};

/// Both ends must be the same one, so no other message needs to stay as it is.
pub const BUILD: &str = concat!(env!("CARGO_PKG_VERSION"), "+", env!("SOURCE_HASH"));
/// Starts each of the worker's lines. A login script or a site's prolog may print too.
pub const MARK: &str = "policy-manager says: ";
pub const HEARTBEAT: Duration = Duration::from_secs(2);
/// Where the `inputs` lie among a session's loose files.
pub const CASES_FOLDER: &str = ".policy-manager-cases";

#[derive(Serialize, Deserialize)]
pub enum Order {
    Open {
        session: u64,
        terms: Box<Terms>,
    },
    In {
        session: u64,
        order: SessionOrder,
    },
    Close {
        session: u64,
    },
    /// A piece of a file. The last is empty.
    File {
        id: FileId,
        piece: Bytes,
    },
}

#[derive(Serialize, Deserialize)]
pub enum SessionOrder {
    /// A bot, as it differs from the session's base.
    Define(FileChanges),
    Forget {
        bot: String,
    },
    Play {
        game: u64,
        lineup: Box<Lineup>,
        request: Box<GameRequest>,
    },
    Cancel {
        game: u64,
    },
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Hello { build: String, slots: usize },
    Alive,
    Want { session: u64, files: Vec<FileId> },
    Done { game: u64, outcome: Outcome },
}

/// All that is the same for a session's games.
#[derive(Clone, Serialize, Deserialize)]
pub struct Terms {
    /// Tells this repository from others that the worker serves.
    pub repository: String,
    pub recipe: PlayRecipe,
    /// The values of `sandbox.env`.
    pub variables: BTreeMap<String, String>,
    pub is_confined: bool,
    /// The commit that `setup` runs on.
    pub base: FileChanges,
    /// What games read from the working tree.
    pub loose: FileChanges,
    /// The cases that choose and those that judge, by their paths in the working tree.
    pub cases: [Vec<PathBuf>; 2],
}

/// Who takes part in a game, by the ids of their snapshots. Games with the same lineup can share a stream.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Lineup {
    pub bot: String,
    pub parent: String,
    /// The opponents that are versions of the bot, each after its path on the coordinator.
    pub opponents: Vec<(PathBuf, String)>,
    /// Which half of the cases a stream may read.
    pub case_half: Option<usize>,
    pub is_cheap: bool,
    pub keeps_log: bool,
    pub restarts_each_game: bool,
}

/// One snapshot, told by how it differs from another.
#[derive(Clone, Serialize, Deserialize)]
pub struct FileChanges {
    pub id: String,
    changed: Vec<ListedFile>,
    removed: Vec<PathBuf>,
}

#[derive(Clone, Serialize, Deserialize)]
struct ListedFile {
    path: PathBuf,
    id: FileId,
    kind: Kind,
    /// A search's variants are played once, so their files are not worth keeping.
    unsaved: Option<Bytes>,
}

/// The git id of a file's content.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FileId(#[serde(with = "as_hex")] pub Oid);

/// In base64.
#[derive(Clone, Serialize, Deserialize)]
pub struct Bytes(String);

impl Bytes {
    pub fn of(bytes: &[u8]) -> Self {
        Self(BASE64_STANDARD.encode(bytes))
    }

    pub fn decode(&self) -> Result<Vec<u8>> {
        Ok(BASE64_STANDARD.decode(&self.0)?)
    }
}

impl FileChanges {
    pub fn between(base: Option<&Snapshot>, snapshot: &Snapshot) -> Self {
        let is_in_base = |path: &PathBuf, entry: &Entry| {
            let twin = base.and_then(|base| base.file(path)).filter(|_| !entry.is_unsaved());
            twin.is_some_and(|twin| (twin.id, twin.kind) == (entry.id, entry.kind))
        };
        let listed = |(path, entry): (&PathBuf, &Entry)| ListedFile {
            path: path.clone(),
            id: FileId(entry.id),
            kind: entry.kind,
            unsaved: entry.unsaved.as_deref().map(Bytes::of),
        };
        let in_base = base.into_iter().flat_map(Snapshot::files).map(|(path, _)| path);
        Self {
            id: snapshot.id.clone(),
            changed: snapshot.files().filter(|(path, entry)| !is_in_base(path, entry)).map(listed).collect(),
            removed: in_base.filter(|path| snapshot.file(path).is_none()).cloned().collect(),
        }
    }

    pub fn applied_to(&self, base: Option<&Snapshot>) -> Result<Snapshot> {
        let in_base = base.into_iter().flat_map(Snapshot::files).map(|(path, entry)| (path.clone(), entry.clone()));
        let mut files: std::collections::HashMap<PathBuf, Entry> = in_base.collect();
        for path in &self.removed {
            files.remove(path);
        }
        for ListedFile { path, id, kind, unsaved } in &self.changed {
            let unsaved = unsaved.as_ref().map(Bytes::decode).transpose()?.map(Into::into);
            files.insert(path.clone(), Entry { id: id.0, kind: *kind, unsaved });
        }
        Ok(Snapshot::of_files(self.id.clone(), files))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn snapshots() -> impl Strategy<Value = Snapshot> {
        let file = (0..3u8, prop::sample::select(vec![Kind::File, Kind::Executable, Kind::Link]), any::<bool>());
        prop::collection::hash_map("[ab]/[a-c é]", file, 0..8).prop_map(|files| {
            let entry = |(path, (byte, kind, is_unsaved)): (String, (u8, Kind, bool))| {
                let id = Oid::hash_object(git2::ObjectType::Blob, &[byte]).unwrap();
                (path.into(), Entry { id, kind, unsaved: is_unsaved.then(|| [byte].into()) })
            };
            Snapshot::of_files("id".to_owned(), files.into_iter().map(entry).collect())
        })
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn a_snapshot_arrives_whole_whatever_its_base(base in snapshots(), snapshot in snapshots()) {
            let line = serde_json::to_string(&FileChanges::between(Some(&base), &snapshot)).unwrap();
            let arrived = serde_json::from_str::<FileChanges>(&line).unwrap().applied_to(Some(&base)).unwrap();
            let listing = |snapshot: &Snapshot| -> BTreeMap<_, _> {
                snapshot.files().map(|(path, entry)| (path.clone(), (entry.id, entry.kind))).collect()
            };
            prop_assert_eq!(listing(&arrived), listing(&snapshot));
            for (path, entry) in snapshot.files().filter(|(_, entry)| entry.is_unsaved()) {
                prop_assert_eq!(&arrived.file(path).unwrap().unsaved, &entry.unsaved);
            }
        }
    }
}
