//! The service's branches as a git bundle, which git itself can also read. With a local forge they exist nowhere else.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;

use anyhow::{Result, ensure};
use git2::Oid;

use super::Repo;
use super::collect::HOLDING_REFS;

const SIGNATURE: &str = "# v2 git bundle";
const OWN_REFS: [&str; 3] = ["refs/heads/policy/", "refs/heads/evolution/", HOLDING_REFS];

impl Repo {
    pub fn write_bundle(&self, file: &Path) -> Result<()> {
        let mut tips: Vec<(Oid, String)> = Vec::new();
        for prefix in OWN_REFS {
            for branch in self.git.references_glob(&format!("{prefix}*"))? {
                let branch = branch?;
                tips.extend(branch.target().zip(branch.name().ok().map(str::to_owned)));
            }
        }
        let (mut history, mut pack, mut bundle) =
            (self.git.revwalk()?, self.git.packbuilder()?, BufWriter::new(File::create(file)?));
        writeln!(bundle, "{SIGNATURE}")?;
        for (commit, name) in tips {
            history.push(commit)?;
            writeln!(bundle, "{commit} {name}")?;
        }
        writeln!(bundle)?;
        pack.insert_walk(&mut history)?;
        let mut written = Ok(());
        let packed = pack.foreach(|bytes| {
            written = bundle.write_all(bytes);
            written.is_ok()
        });
        written?;
        packed?;
        Ok(bundle.flush()?)
    }

    /// Adds the bundle's commits, and makes those of its branches that are missing here. Returns their names.
    pub fn read_bundle(&self, file: &Path) -> Result<Vec<String>> {
        let mut bundle = BufReader::new(File::open(file)?);
        let header = (&mut bundle).lines().take_while(|line| !line.as_ref().is_ok_and(String::is_empty));
        let header: Vec<String> = header.collect::<Result<_, _>>()?;
        ensure!(header.first().is_some_and(|line| line == SIGNATURE), "it is not a git bundle");
        let objects = self.git.odb()?;
        let mut pack = objects.packwriter()?;
        std::io::copy(&mut bundle, &mut pack)?;
        pack.commit()?;
        let mut made = Vec::new();
        for (commit, name) in header[1..].iter().filter_map(|line| line.split_once(' ')) {
            if OWN_REFS.iter().any(|prefix| name.starts_with(prefix)) && self.git.find_reference(name).is_err() {
                self.git.reference(name, commit.parse()?, false, "restored from a backup")?;
                made.extend(name.strip_prefix("refs/heads/").map(str::to_owned));
            }
        }
        Ok(made)
    }
}
