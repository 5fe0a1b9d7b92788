//! These folders are embedded in the binary, and cargo would not notice a file being added to them.

fn main() {
    for folder in ["games", "migrations", "wiki"] {
        println!("cargo:rerun-if-changed={folder}");
    }
}
