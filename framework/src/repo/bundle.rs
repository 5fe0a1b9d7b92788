//! The service's branches as a git bundle, which git itself can also read. With a local forge they exist nowhere else.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;

use anyhow::{Result, ensure};
use git2::Oid;

use super::Repo;

const SIGNATURE: &str = "# v2 git bundle";
const OWN_BRANCHES: [&str; 2] = ["refs/heads/policy/", "refs/heads/evolution/"];

impl Repo {
    /// `loose` are commits on no branch that are still needed. Those that git has collected are skipped.
    pub fn write_bundle(&self, file: &Path, loose: &[Oid]) -> Result<()> {
        let mut tips: Vec<(Oid, String)> = loose
            .iter()
            .filter(|&&commit| self.git.find_commit(commit).is_ok())
            .map(|commit| (*commit, format!("refs/loose/{commit}")))
            .collect();
        for prefix in OWN_BRANCHES {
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
        let header: Vec<String> = (&mut bundle)
            .lines()
            .take_while(|line| !line.as_ref().is_ok_and(String::is_empty))
            .collect::<Result<_, _>>()?;
        ensure!(header.first().is_some_and(|line| line == SIGNATURE), "it is not a git bundle");
        let objects = self.git.odb()?;
        let mut pack = objects.packwriter()?;
        std::io::copy(&mut bundle, &mut pack)?;
        pack.commit()?;
        let mut made = Vec::new();
        for (commit, name) in header[1..].iter().filter_map(|line| line.split_once(' ')) {
            if OWN_BRANCHES.iter().any(|prefix| name.starts_with(prefix)) && self.git.find_reference(name).is_err() {
                self.git.reference(name, commit.parse()?, false, "restored from a backup")?;
                made.push(name.trim_start_matches("refs/heads/").to_owned());
            }
        }
        Ok(made)
    }
}
