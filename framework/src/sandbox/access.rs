//! Which paths a game's commands may reach. Landlock can only grant, so secrets are kept by never granting above them.

use std::collections::{BTreeMap, HashSet};
use std::path::{Component, Path, PathBuf};

use anyhow::Result;

use super::platform::SYSTEM_FOLDERS;
use super::toolchains;
use crate::config::GameConfig;
use crate::domain::usage;
use crate::edit::is_secret_file;

/// The starts of names in `/etc` that programs need. The rest stays closed: it holds keys, and root owns them all.
#[rustfmt::skip]
const ETC: &[&str] = &[
    "ld.so.", "ld-musl", "alternatives", "localtime", "timezone", "locale", "passwd", "group", "nsswitch.conf", "hosts",
    "host.conf", "resolv.conf", "gai.conf", "services", "protocols", "mime.types", "os-release", "debian_version",
    "fonts", "python", "java", "perl", "ca-certificates", "crypto-policies",
];
const ETC_CERTIFICATES: &[&str] =
    &["ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "pki/ca-trust", "pki/tls/certs", "pki/tls/openssl.cnf"];

/// The folders that no grant may contain.
pub struct Guarded {
    pub root: PathBuf,
    pub home: Option<PathBuf>,
    /// Nor may a grant lie inside these.
    sealed: [PathBuf; 3],
}

impl Guarded {
    pub fn new(root: &Path, checkouts: &Path) -> Self {
        let real = |path: PathBuf| path.canonicalize().unwrap_or(path);
        let sealed = [root.join("runs"), root.join(".git"), checkouts.to_owned()].map(real);
        Self { root: root.to_owned(), home: std::env::home_dir().map(real), sealed }
    }

    /// Whether granting `path`, which is free of links, would open something guarded.
    pub fn is_opened_by(&self, path: &Path) -> bool {
        self.is_sealed(path)
            || self.sealed.iter().chain(&self.home).chain([&self.root]).any(|guarded| guarded.starts_with(path))
    }

    fn is_sealed(&self, path: &Path) -> bool {
        self.sealed.iter().any(|sealed| path.starts_with(sealed))
    }

    /// Grants a system folder, or where the repository or a home lies below it (`/usr/src/app`), all but that.
    fn grant_around(&self, path: PathBuf, granted: &mut Vec<PathBuf>) {
        if !self.is_opened_by(&path) {
            granted.push(path);
        } else if path != self.root && Some(&path) != self.home.as_ref() && !self.is_sealed(&path) {
            children(&path).filter(|child| !child.is_symlink()).for_each(|child| self.grant_around(child, granted));
        }
    }
}

#[derive(Clone, Default)]
pub struct Access {
    pub read: Vec<PathBuf>,
    pub list: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    /// A path inside a checkout, and where it leads.
    pub checkout_links: Vec<(PathBuf, PathBuf)>,
    /// The same for the private home folder.
    pub home_links: Vec<(PathBuf, PathBuf)>,
    /// The variables that lead each toolchain to its files.
    pub toolchains: BTreeMap<String, String>,
}

impl Access {
    pub fn for_game(game: &GameConfig, guarded: &Guarded) -> Result<Self> {
        let mut access = Self { toolchains: toolchains::environment(), ..Self::default() };
        let is_needed = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            ETC.iter().any(|start| name.starts_with(start))
        };
        let etc = children(Path::new("/etc"))
            .filter(is_needed)
            .chain(ETC_CERTIFICATES.iter().map(|path| Path::new("/etc").join(path)));
        for path in SYSTEM_FOLDERS.iter().map(PathBuf::from).chain(etc).flat_map(|path| path.canonicalize()) {
            guarded.grant_around(path, &mut access.read);
        }
        for path in toolchains::folders(game, guarded).into_iter().flat_map(|path| path.canonicalize()) {
            if !guarded.is_opened_by(&path) {
                access.grant_without_secrets(path);
            }
        }
        for written in game.sandbox.read.iter().cloned().chain(toolchains::virtual_environments(game, &guarded.root)) {
            let path = access.locate(&written, "read", game, guarded)?;
            access.grant_without_secrets(path);
        }
        for written in &game.sandbox.write {
            let path = access.locate(written, "write", game, guarded)?;
            access.write.push(path);
        }
        // Every rule costs a little at each start, so those that another already covers are dropped.
        access.read.sort();
        access.read.dedup_by(|inner, outer| inner.starts_with(outer));
        Ok(access)
    }

    /// Takes `files` out of what may be read, by granting all else in the folders above them.
    pub fn withhold(&mut self, files: &HashSet<PathBuf>) {
        let above: HashSet<&Path> = files.iter().flat_map(|file| file.ancestors().skip(1)).collect();
        let mut waiting = std::mem::take(&mut self.read);
        while let Some(path) = waiting.pop() {
            if above.contains(path.as_path()) {
                waiting.extend(children(&path).filter(|child| !child.is_symlink()));
                // Python finds the modules beside a script by listing its folder.
                self.list.push(path);
            } else if !files.contains(&path) {
                self.read.push(path);
            }
        }
    }

    fn grant_without_secrets(&mut self, path: PathBuf) {
        let is_secret = |path: &PathBuf| is_secret_file(&path.to_string_lossy());
        if path.join(".env").is_file() {
            self.read.extend(children(&path).filter(|child| !is_secret(child) && !child.is_symlink()));
        } else {
            self.read.push(path);
        }
    }

    /// The real place of a path in `[sandbox]`. Notes the link through which commands will find it.
    fn locate(&mut self, written: &Path, key: &str, game: &GameConfig, guarded: &Guarded) -> Result<PathBuf> {
        let refuse = |problem: &str| {
            usage(format!(
                "games/{}/game.toml: `sandbox.{key}` lists {}, which {problem}",
                game.name,
                written.display()
            ))
        };
        let (links, start, inside) = match (written.strip_prefix("~"), &guarded.home) {
            (Ok(inside), Some(home)) => (&mut self.home_links, home, inside),
            _ => (&mut self.checkout_links, &guarded.root, written),
        };
        let path = start.join(inside).canonicalize().map_err(|_| refuse("does not exist; create it or take it out"))?;
        if guarded.is_opened_by(&path) {
            return Err(refuse(
                "would open the repository, the home folder or runs/ to edited code; list something narrower",
            ));
        }
        if key == "write" && path.starts_with(&guarded.root) {
            return Err(refuse(
                "lies in the repository, where edited code never writes; use $TMPDIR, or a folder outside",
            ));
        }
        if inside.is_relative() {
            let inside: PathBuf = inside.components().filter(|part| *part != Component::CurDir).collect();
            if inside.components().any(|part| part == Component::ParentDir) {
                return Err(refuse("climbs out with `..`; write it as an absolute path"));
            }
            links.push((inside, path.clone()));
        }
        Ok(path)
    }
}

pub fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}
