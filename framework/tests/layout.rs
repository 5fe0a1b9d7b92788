//! The source keeps the shape that `docs/architecture.md` describes.

use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::walk;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn sources(folder: &str) -> Vec<(PathBuf, String)> {
    let files = walk(&Path::new(ROOT).join("framework/src").join(folder));
    let rust = files.into_iter().filter(|file| file.extension().is_some_and(|ending| ending == "rs"));
    rust.map(|file| (file.clone(), std::fs::read_to_string(file).unwrap())).collect()
}

/// The folders, in the order of the manual's code map.
fn layers() -> Vec<String> {
    let manual = std::fs::read_to_string(Path::new(ROOT).join("docs/architecture.md")).unwrap();
    Regex::new(r"(?m)^\| `(\w+)/` \|").unwrap().captures_iter(&manual).map(|row| row[1].to_owned()).collect()
}

/// The folders that a file names, in `crate::a::b` and in `crate::{a, b::c}`.
fn folders_used(source: &str) -> Vec<String> {
    let (paths, first_names) =
        (Regex::new(r"crate::(\w+|\{[^;]*)").unwrap(), Regex::new(r"(?:^|[{,]\s*)(\w+)").unwrap());
    let names = |path: &str| first_names.captures_iter(path).map(|name| name[1].to_owned()).collect::<Vec<_>>();
    paths.captures_iter(source).flat_map(|path| names(&path[1])).collect()
}

#[test]
fn each_folder_uses_only_those_above_it_in_the_code_map() {
    let layers = layers();
    for entry in
        Path::new(ROOT).join("framework/src").read_dir().unwrap().flatten().filter(|entry| entry.path().is_dir())
    {
        assert!(layers.iter().any(|layer| entry.file_name() == **layer), "{entry:?} is not in the code map");
    }
    assert_eq!(folders_used("use crate::{a, b::c};\nlet x = crate::d::e();"), ["a", "b", "d"]);
    for (rank, layer) in layers.iter().enumerate() {
        for (file, source) in sources(layer) {
            let below: Vec<_> =
                folders_used(&source).into_iter().filter(|used| layers[rank + 1..].contains(used)).collect();
            assert!(below.is_empty(), "{} uses {below:?}", file.display());
        }
    }
}

#[test]
fn only_the_engine_stores_an_attempt() {
    for (file, source) in sources("") {
        let may = ["engine", "store"].iter().any(|folder| file.parent().unwrap().ends_with(folder));
        assert!(may || !source.contains("save_attempt"), "{}", file.display());
    }
}

#[test]
fn no_static_holds_state() {
    let state = Regex::new(r"(?m)^\s*(pub\S* )?static (mut |\w+: .*(Mutex|RwLock|Atomic|Cell|OnceLock))").unwrap();
    let holders: Vec<_> = sources("").into_iter().filter(|(_, source)| state.is_match(source)).collect();
    // libgit2 calls back with no way to pass an argument, so the transport hands one over in a thread-local.
    assert_eq!(holders.iter().map(|(file, _)| file.file_name().unwrap()).collect::<Vec<_>>(), ["transport.rs"]);
}
