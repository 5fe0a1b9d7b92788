//! Tells cargo of the folders that are embedded in the binary, and gives the source a hash.

use std::fs;
use std::path::Path;

fn main() {
    // Cargo would not notice a file being added to them.
    for folder in ["games", "migrations", "wiki", "python", "framework/src"] {
        println!("cargo:rerun-if-changed={folder}");
    }
    // A worker must play by the same rules as its coordinator, and builds between releases share a version number.
    let hash =
        ["framework/src", "python"].iter().fold(0xcbf2_9ce4_8422_2325, |hash, folder| fnv(hash, folder.as_ref()));
    println!("cargo:rustc-env=SOURCE_HASH={:08x}", hash >> 32);
}

/// FNV-1a of the source files below `path`. The standard library's hash differs between compilers.
fn fnv(hash: u64, path: &Path) -> u64 {
    if path.extension().is_some_and(|ending| ending == "rs" || ending == "py") {
        let step = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
        return fs::read(path).expect("a readable source file").iter().fold(hash, step);
    }
    let mut inside: Vec<_> = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    inside.sort();
    inside.iter().fold(hash, |hash, path| fnv(hash, path))
}
