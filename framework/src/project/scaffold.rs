//! The bundled games and wiki, and writing them into a user's repository.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use include_dir::{Dir, File, include_dir};

use crate::config::check_game_name;
use crate::domain::usage;
use crate::store::write_atomically;

static GAMES: Dir = include_dir!("$CARGO_MANIFEST_DIR/games");
static WIKI: Dir = include_dir!("$CARGO_MANIFEST_DIR/wiki");

fn example_names() -> Vec<&'static str> {
    GAMES.dirs().filter_map(|example| example.path().to_str()).collect()
}

/// Writes an example as `games/<name>/`, and the shared wiki if there is none. Nothing is overwritten.
/// Returns the paths written, from the root.
pub fn scaffold(root: &Path, name: &str, example: &str, wiki_dir: Option<&str>) -> Result<Vec<PathBuf>> {
    check_game_name(name)?;
    let unknown = || usage(format!("there is no example `{example}`; choose from: {}", example_names().join(", ")));
    let source = GAMES.get_dir(example).filter(|_| example_names().contains(&example)).ok_or_else(unknown)?;
    let folder = Path::new("games").join(name);
    let mut pages = Vec::new();
    for file in files_in(source) {
        let text =
            String::from_utf8_lossy(file.contents()).replace(&format!("games/{example}/"), &format!("games/{name}/"));
        let path = folder.join(file.path().strip_prefix(example)?);
        let advice = format!("{} already exists, so nothing was written; choose another --game", path.display());
        ensure!(!root.join(&path).exists(), usage(advice));
        pages.push((path, text.into_bytes()));
    }
    let wiki = Path::new(wiki_dir.unwrap_or("wiki"));
    if !root.join(wiki).exists() && (wiki_dir.is_some() || !root.join("framework/wiki").exists()) {
        pages.extend(files_in(&WIKI).into_iter().map(|file| (wiki.join(file.path()), file.contents().to_vec())));
    }
    pages.into_iter().map(|(path, content)| write_atomically(&root.join(&path), &content).map(|()| path)).collect()
}

fn files_in(folder: &'static Dir) -> Vec<&'static File<'static>> {
    // Playing an example in the source tree leaves caches and builds that are no part of it.
    let is_product = |inner: &&Dir| {
        inner.path().file_name().is_some_and(|name| name == "__pycache__" || name.as_encoded_bytes().starts_with(b"."))
    };
    folder.files().chain(folder.dirs().filter(|inner| !is_product(inner)).flat_map(files_in)).collect()
}
