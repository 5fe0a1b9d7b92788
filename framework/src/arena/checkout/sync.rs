//! Brings a checkout's files into line with its snapshot.
//!
//! This runs outside the sandbox, on a folder where edited code has written, so it never follows a link.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io::Write;

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::disk::{open_up, remove_tree};
use super::watch::Watch;
use super::{Checkout, copy_tree};
use crate::repo::{Kind, Objects};

/// What to do with files that are not in the snapshot.
#[derive(Clone, Copy, PartialEq)]
pub enum Leftovers {
    Keep,
    /// Products of another tree can be stale in ways that their tools miss: Python's bytecode survives a same-size edit.
    Remove,
}

/// What [`Checkout::sync`] found.
#[derive(Default)]
pub struct Survey {
    /// The outermost paths that are not in the snapshot.
    pub leftovers: Vec<PathBuf>,
    pub files_written: usize,
    intact: HashSet<PathBuf>,
}

impl Checkout {
    pub fn sync(&mut self, objects: &Objects, leftovers: Leftovers) -> Result<Survey> {
        let mut survey = Survey::default();
        // Should anything below fail, the watch is gone, and the next look is a full one.
        let mut watch = self.watch.take();
        let suspects = watch.as_mut().and_then(|watch| watch.suspects(&self.snapshot));
        match &suspects {
            None => self.survey(Path::new(""), &mut survey),
            Some(suspects) => suspects.iter().try_for_each(|path| match self.path.join(path).symlink_metadata() {
                Ok(metadata) => self.examine(path.clone(), &metadata, &mut survey),
                Err(_) => Ok(()),
            }),
        }
        .with_context(|| format!("cannot clean {}", self.path.display()))?;
        if leftovers == Leftovers::Remove {
            survey.leftovers.drain(..).try_for_each(|path| remove_tree(&self.path.join(path)))?;
        }
        let examined: Vec<_> = match &suspects {
            None => self.snapshot.files().collect(),
            Some(suspects) => suspects.iter().filter_map(|path| Some((path, self.snapshot.file(path)?))).collect(),
        };
        for (path, entry) in examined.into_iter().filter(|(path, _)| !survey.intact.contains(*path)) {
            let file = self.path.join(path);
            write(&file, entry.kind, &objects.read(entry)?)
                .with_context(|| format!("cannot write {}", file.display()))?;
            self.stamps.note(path, entry, &file.symlink_metadata()?);
            survey.files_written += 1;
        }
        self.watch = watch.filter(|_| suspects.is_some()).or_else(|| Watch::start(&self.path, &self.snapshot));
        self.watch.iter_mut().for_each(|watch| watch.leftovers.clone_from(&survey.leftovers));
        Ok(survey)
    }

    /// Dates the files as build tools expect after `donor`'s cache is copied in: as in the donor where they are the
    /// same, and newer than the cache where they differ.
    pub fn date_like(&mut self, donor: Option<&Self>) -> Result<()> {
        for (path, entry) in self.snapshot.files().filter(|(_, entry)| entry.kind != Kind::Link) {
            let twin = donor.filter(|donor| donor.snapshot.file(path).is_some_and(|twin| twin.id == entry.id));
            let time =
                twin.map_or(Ok(SystemTime::now()), |donor| donor.path.join(path).symlink_metadata()?.modified())?;
            let file = File::open(self.path.join(path))?;
            if file.metadata()?.modified()? != time {
                file.set_modified(time)?;
                self.stamps.note(path, entry, &file.metadata()?);
            }
        }
        Ok(())
    }

    /// Copies `inside` from another folder, if it is there and no link leads to it.
    pub fn copy_from(&self, folder: &Path, inside: &Path) -> Result<()> {
        let source = folder.join(inside);
        let is_direct = source.canonicalize().is_ok_and(|real| real == source);
        match self.vacancy(inside)? {
            Some(place) if is_direct => {
                copy_tree(&source, &place).with_context(|| format!("cannot copy {}", source.display()))
            }
            _ => Ok(()),
        }
    }

    pub fn link(&self, inside: &Path, target: &Path) -> Result<()> {
        Ok(self.vacancy(inside)?.map_or(Ok(()), |place| symlink(target, place))?)
    }

    /// Where to put `inside`, unless something is already there or a link lies on the way.
    fn vacancy(&self, inside: &Path) -> Result<Option<PathBuf>> {
        let place = self.path.join(inside);
        if place.exists() || inside.ancestors().any(|step| self.path.join(step).is_symlink()) {
            return Ok(None);
        }
        fs::create_dir_all(place.parent().unwrap_or(&self.path))?;
        Ok(Some(place))
    }

    fn survey(&self, folder: &Path, survey: &mut Survey) -> Result<()> {
        open_up(&self.path.join(folder))?;
        for found in fs::read_dir(self.path.join(folder))? {
            let found = found?;
            self.examine(folder.join(found.file_name()), &found.metadata()?, survey)?;
        }
        Ok(())
    }

    /// Removes whatever stands where a file or folder of the snapshot belongs, and notes the rest.
    fn examine(&self, path: PathBuf, metadata: &Metadata, survey: &mut Survey) -> Result<()> {
        match self.snapshot.file(&path) {
            Some(entry) if self.stamps.is_intact(&path, entry, metadata) => drop(survey.intact.insert(path)),
            None if !self.snapshot.has_folder(&path) => survey.leftovers.push(path),
            None if metadata.is_dir() => self.survey(&path, survey)?,
            _ => remove_tree(&self.path.join(path))?,
        }
        Ok(())
    }
}

fn write(path: &Path, kind: Kind, content: &[u8]) -> std::io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    if kind == Kind::Link {
        return symlink(OsStr::from_bytes(content), path);
    }
    let mode = if kind == Kind::Executable { 0o755 } else { 0o644 };
    File::options().write(true).create_new(true).mode(mode).open(path)?.write_all(content)
}
