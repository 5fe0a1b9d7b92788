//! Finds the interpreters and compilers that a user's shell would run, wherever they are installed.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use super::access::Guarded;
use crate::config::GameConfig;

/// Version managers: the variable that names each one's folder, and its usual place under the home folder. They need
/// telling, because a command's home is not the user's. `~/.cargo` is not among them: it holds registry tokens.
const MANAGERS: [(&str, &str); 6] = [
    ("RUSTUP_HOME", ".rustup"),
    ("PYENV_ROOT", ".pyenv"),
    ("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python"),
    ("ASDF_DATA_DIR", ".asdf"),
    ("RBENV_ROOT", ".rbenv"),
    ("JAVA_HOME", ".sdkman/candidates/java/current"),
];
const SELECTORS: [&str; 5] = ["RUSTUP_TOOLCHAIN", "PYENV_VERSION", "RBENV_VERSION", "VIRTUAL_ENV", "CONDA_PREFIX"];

/// What `setup` needs in order to download from behind a proxy or a mirror.
#[rustfmt::skip]
pub const DOWNLOAD_VARIABLES: [&str; 12] = [
    "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy",
    "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT", "NODE_EXTRA_CA_CERTS",
];
pub const DOWNLOAD_SETTINGS: [&str; 3] = ["/etc/pip.conf", "/etc/npmrc", "/etc/gitconfig"];

/// The variables that lead a toolchain back to its files.
pub fn environment() -> BTreeMap<String, String> {
    let located = managers().chain(python_user_base().map(|base| ("PYTHONUSERBASE", base)));
    let located =
        located.filter_map(|(name, folder)| Some((name.to_owned(), folder.into_os_string().into_string().ok()?)));
    located.chain(super::inherited(SELECTORS)).collect()
}

/// The folders that hold programs on `PATH`, those that the game's commands name, and their libraries.
pub fn folders(game: &GameConfig, guarded: &Guarded) -> Vec<PathBuf> {
    let mut folders: Vec<PathBuf> = managers().map(|(_, folder)| folder).collect();
    folders.extend(python_user_base().map(|base| base.join("lib")));
    folders.extend(on_path().iter().flat_map(|programs| installation(programs, guarded)));
    folders.extend(installations(words(game).chain(["python3", "node", "cc"]), guarded));
    folders
}

fn on_path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).filter(|folder| folder.is_absolute()).collect()
}

/// The file that a word of a command may stand for.
pub fn locate(word: &str, guarded: &Guarded) -> Option<PathBuf> {
    match word.contains('/') {
        true => Some(guarded.root.join(word)),
        false => on_path().iter().map(|folder| folder.join(word)).find(|program| program.is_file()),
    }
}

/// The installations of the programs among `words`.
pub fn installations<'a>(words: impl Iterator<Item = &'a str>, guarded: &Guarded) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for program in words.filter_map(|word| locate(word, guarded)) {
        // Each link may lead into another installation: a venv's python, to uv's.
        let hops = std::iter::successors(Some(program), |link| Some(link.parent()?.join(link.read_link().ok()?)));
        for programs in hops.take(16).filter(|hop| hop.is_file()).filter_map(|hop| hop.parent()?.canonicalize().ok()) {
            if programs.ends_with("bin") && !programs.starts_with(&guarded.root) {
                folders.extend(installation(&programs, guarded));
            }
        }
    }
    folders
}

/// Virtual environments in the working tree that a command names, as in `.venv/bin/python bot.py`.
pub fn virtual_environments(game: &GameConfig, root: &Path) -> Vec<PathBuf> {
    let named = words(game).filter_map(|word| Some(Path::new(word.rsplit_once("/bin/")?.0)));
    let is_local = |folder: &&Path| {
        folder.is_relative() && !folder.starts_with("..") && root.join(folder).join("pyvenv.cfg").is_file()
    };
    // With a `setup`, the environment is that command's to make.
    named.filter(is_local).filter(|_| game.setup.is_none()).map(Path::to_owned).collect()
}

/// A folder of programs, and what they load from beside it.
fn installation(programs: &Path, guarded: &Guarded) -> Vec<PathBuf> {
    let mut folders = vec![programs.to_owned()];
    let prefix = programs.parent().and_then(|prefix| prefix.canonicalize().ok());
    let has_prefix = programs.ends_with("bin") || programs.ends_with("shims");
    let Some(prefix) = prefix.filter(|prefix| has_prefix && !guarded.is_opened_by(prefix)) else { return folders };
    if ["shims", "pyvenv.cfg", "conda-meta", "release", "pkg/tool"].iter().any(|mark| prefix.join(mark).exists()) {
        folders.push(prefix.clone());
    }
    // Not `share` or `etc`: under `~/.local` they hold keyrings and settings.
    folders.extend(["lib", "lib64", "libexec", "include"].map(|name| prefix.join(name)));
    // A venv made with `--copies` has no link to the Python whose library it uses.
    let settings = std::fs::read_to_string(prefix.join("pyvenv.cfg")).unwrap_or_default();
    let base = settings.lines().find_map(|line| line.strip_prefix("home = ")).map(Path::new);
    folders.extend(base.into_iter().flat_map(|base| [base.to_owned(), base.with_file_name("lib")]));
    folders
}

fn managers() -> impl Iterator<Item = (&'static str, PathBuf)> {
    MANAGERS.into_iter().filter_map(|(name, usual)| Some((name, folder_named_by(name, usual)?)))
}

fn python_user_base() -> Option<PathBuf> {
    folder_named_by("PYTHONUSERBASE", ".local").filter(|base| base.join("lib").is_dir())
}

fn folder_named_by(variable: &str, under_home: &str) -> Option<PathBuf> {
    env::var_os(variable)
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(under_home)))
        .filter(|folder| folder.is_dir())
}

fn words(game: &GameConfig) -> impl Iterator<Item = &str> {
    game.commands().flat_map(words_of)
}

/// A command's words, with quoted ones kept whole.
pub fn words_of(command: &str) -> impl Iterator<Item = &str> {
    command.split(['"', '\'']).enumerate().flat_map(|(index, piece)| {
        piece.split(move |c: char| index % 2 == 0 && (c.is_whitespace() || ";&|()".contains(c)))
    })
}
