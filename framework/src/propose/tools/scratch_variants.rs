//! Reads the variants that a model's script has written to its scratch folder.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Toolbox, bad_call};
use crate::checkout::untrusted;
use crate::edit::{PathPatterns, Workspace};
use crate::text;

const MOST_VARIANTS: usize = 2000;
const MOST_ENTRIES: usize = 50_000;
const MOST_MIB: usize = 32;

#[derive(Clone, Serialize, Deserialize)]
pub struct Variant {
    pub name: String,
    /// Each editable file that it stands for, with its content.
    pub files: Vec<(String, String)>,
}

impl Variant {
    /// The edit so far with these files, as the editor allows them.
    pub fn applied_to(&self, workspace: &Workspace) -> Result<Workspace> {
        let mut edited = workspace.clone();
        for (path, content) in &self.files {
            let refused = |refusal| bad_call(format!("Error in {}: {refusal}", text::one_line(&self.name, 100)));
            edited.set(path, content).map_err(refused)?;
        }
        Ok(edited)
    }
}

impl Toolbox<'_, '_> {
    /// A variant for each file or folder that one of `globs` matches. `path` is the editable file that a lone file stands for.
    pub(super) fn scratch_variants(
        &self,
        globs: &[String],
        editable: &Workspace,
        path: Option<&str>,
    ) -> Result<Vec<Variant>> {
        read(&self.context.bench.arena()?.builder.scratch(), globs, editable, path, &self.practice.version_names())
    }
}

fn read(
    scratch: &Path,
    globs: &[String],
    editable: &Workspace,
    path: Option<&str>,
    versions: &str,
) -> Result<Vec<Variant>> {
    let wrong = |problem: String| bad_call(format!("Error: {}.", text::one_line(&problem, 400)));
    let inside = |glob: &String| {
        let starts = [&*scratch.to_string_lossy(), "$SCRATCH", "${SCRATCH}"];
        starts.iter().find_map(|start| glob.strip_prefix(start)).unwrap_or(glob).trim_matches('/').to_owned()
    };
    let patterns = PathPatterns::new(&globs.iter().map(inside).collect::<Vec<_>>()).map_err(wrong)?;
    let entries = untrusted::list(scratch, MOST_ENTRIES, &|_| true);
    let (mut variants, mut bytes_left) = (BTreeMap::<&str, Vec<(String, String)>>::new(), MOST_MIB << 20);
    for file in entries.keys() {
        let Some(name) = file
            .ancestors()
            .filter_map(Path::to_str)
            .filter(|name| !name.is_empty())
            .find(|name| patterns.matches(name))
        else {
            continue;
        };
        let target = match file.strip_prefix(name).ok().filter(|within| *within != Path::new("")) {
            Some(within) => {
                only_one(editable, |path| path == within).or_else(|| only_one(editable, |path| path.ends_with(within)))
            }
            None => Some(
                path.filter(|path| !path.is_empty())
                    .or_else(|| stands_for(editable, file))
                    .ok_or_else(|| wrong(format!("say with `path` which editable file {name} stands for")))?,
            ),
        };
        let Some(target) = target else { continue };
        let content = untrusted::read(scratch, file, bytes_left).and_then(|bytes| String::from_utf8(bytes).ok());
        let content = content.ok_or_else(|| {
            wrong(format!("{} is no plain file of text, or the variants pass {MOST_MIB} MiB", file.display()))
        })?;
        bytes_left -= content.len();
        variants.entry(name).or_default().push((target.to_owned(), content));
        if variants.len() > MOST_VARIANTS {
            return Err(wrong(format!("a race takes up to {MOST_VARIANTS} variants")));
        }
    }
    if let Some(glob) = patterns.unmatched(&variants.keys().copied().collect::<Vec<_>>()).first() {
        return Err(wrong(format!(
            "{glob} matches nothing in $SCRATCH, and is no design, attempt with an edit, or version ({versions})"
        )));
    }
    Ok(variants.into_iter().map(|(name, files)| Variant { name: name.to_owned(), files }).collect())
}

fn stands_for<'a>(editable: &'a Workspace, file: &Path) -> Option<&'a str> {
    only_one(editable, |_| true)
        .or_else(|| only_one(editable, |path| path.file_name() == file.file_name()))
        .or_else(|| only_one(editable, |path| path.extension() == file.extension()))
}

fn only_one(editable: &Workspace, fits: impl Fn(&Path) -> bool) -> Option<&str> {
    let mut fitting = editable.paths().into_iter().filter(|path| fits(path.as_ref()));
    fitting.next().filter(|_| fitting.next().is_none())
}
