//! A fixed set of input files. Their content sorts them into those that choose a candidate and those that judge it, so
//! adding or renaming files never moves one to the other side.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use git2::{ObjectType, Oid};
use rand::RngExt;
use rand::seq::SliceRandom;

use super::{PRACTICE_SEEDS, Purpose};
use crate::config::GameConfig;
use crate::domain::usage;
use crate::edit::{PathPatterns, is_protected};
use crate::repo::HiddenFiles;
use crate::runner::CaseFiles;
use crate::text::{self, Fingerprint};

const MOST_FILES: usize = 20_000;
/// With fewer to judge, only a large gain can be shown.
const ENOUGH_TO_JUDGE: usize = 40;

/// Another file may have the content of a shorter case by chance, and is taken for its copy only under the same name.
const TELLING_BYTES: u64 = 64;

pub struct Case {
    /// From the repository's root.
    pub name: String,
    pub path: PathBuf,
}

pub struct Cases {
    choosing: Vec<Case>,
    judging: Vec<Case>,
    /// Files that are the same as another, and are left out. With whether that one judges.
    repeats: Vec<(Case, bool)>,
    /// Changes with the content of any case.
    pub fingerprint: String,
}

impl Cases {
    /// None for a game without `inputs`.
    pub fn of(root: &Path, game: &GameConfig) -> Result<Option<Self>> {
        game.inputs.as_ref().map(|pattern| Self::find(root, pattern, game)).transpose()
    }

    fn find(root: &Path, pattern: &PathPatterns, game: &GameConfig) -> Result<Self> {
        let wrong = |problem: String| usage(format!("games/{}/game.toml: `inputs` {problem}", game.name));
        let mut names = Vec::new();
        list(root, "", pattern, &mut names);
        ensure!(names.len() <= MOST_FILES, wrong(format!("matches over {MOST_FILES} files; narrow it")));
        let advice = "matches no file; make the cases first. Write a glob from the repository root, as \"in/*\"".into();
        ensure!(!names.is_empty(), wrong(advice));
        names.sort();
        let mut by_content: BTreeMap<String, Vec<Case>> = BTreeMap::new();
        for name in names {
            let (path, mut content) = (root.join(&name), Fingerprint::default());
            File::open(&path)
                .and_then(|mut file| std::io::copy(&mut file, &mut content))
                .with_context(|| format!("cannot read {name}"))?;
            by_content.entry(content.finish()).or_default().push(Case { name, path });
        }
        let fingerprint = text::fingerprint(by_content.keys().cloned().collect::<String>().as_bytes());
        let mut cases = Self { choosing: Vec::new(), judging: Vec::new(), repeats: Vec::new(), fingerprint };
        // A check may run the bot on one case, or a model be shown one as an example. Such a case cannot judge.
        let in_the_open: Vec<&str> =
            game.commands().chain(game.context_files.written()).chain(game.readable_files.written()).collect();
        for (content, mut alike) in by_content {
            let is_named = alike.iter().any(|case| in_the_open.iter().any(|words| words.contains(&case.name)));
            // No single bit of a fingerprint is well mixed for short files that are much alike.
            let judges = !is_named && content.bytes().map(u8::count_ones).sum::<u32>() % 2 == 1;
            cases.repeats.extend(alike.drain(1..).map(|case| (case, judges)));
            (if judges { &mut cases.judging } else { &mut cases.choosing }).extend(alike);
        }
        let advice = format!(
            "is too small a set: {}. Make 200 different files or more, or use `input_generator`",
            cases.describe()
        );
        ensure!(!cases.choosing.is_empty() && cases.judging.len() >= 2, wrong(advice));
        Ok(cases)
    }

    pub fn describe(&self) -> String {
        let repeats = Some(self.repeats.len()).filter(|&repeats| repeats > 0);
        let repeats = repeats.map(|repeats| format!("; {repeats} more repeat another, and are left out"));
        let (choose, judge) = (text::count(self.choosing.len(), "case"), self.judging.len());
        format!("{choose} to choose a candidate, and {judge} to judge it{}", repeats.unwrap_or_default())
    }

    pub fn to_choose(&self) -> usize {
        self.choosing.len()
    }

    pub fn to_judge(&self) -> usize {
        self.judging.len()
    }

    pub fn size_warning(&self) -> Option<String> {
        (self.to_judge() < ENOUGH_TO_JUDGE).then(|| {
            let judges = self.to_judge();
            format!("`inputs` is too small a set: {judges} cases judge, so only a large gain can show. Make 200 files or more, or use `input_generator`")
        })
    }

    /// The files that judge, by every path from `root` that a commit may have them under, and by their content.
    pub fn hidden(&self, root: &Path) -> HiddenFiles {
        let repeats = self.repeats.iter().filter(|(_, judges)| *judges).map(|(case, _)| case);
        let behind_links = |case: &Case| Some(case.path.canonicalize().ok()?.strip_prefix(root).ok()?.to_owned());
        let paths = |case: &Case| behind_links(case).into_iter().chain([PathBuf::from(&case.name)]);
        let content = |case: &Case| {
            let name =
                case.path.file_name().filter(|_| case.path.metadata().is_ok_and(|file| file.len() < TELLING_BYTES));
            Some((Oid::hash_file(ObjectType::Blob, &case.path).ok()?, name.map(ToOwned::to_owned)))
        };
        HiddenFiles {
            paths: self.judging.iter().chain(repeats).flat_map(paths).collect(),
            contents: self.judging.iter().filter_map(content).collect(),
        }
    }

    /// Of all the files, free of links.
    pub(super) fn real_paths(&self) -> HashSet<PathBuf> {
        let all = self.choosing.iter().chain(&self.judging).chain(self.repeats.iter().map(|(case, _)| case));
        all.flat_map(|case| case.path.canonicalize()).collect()
    }

    pub(super) fn files(&self) -> CaseFiles {
        let names = |half: &Vec<Case>| half.iter().map(|case| PathBuf::from(&case.name)).collect();
        CaseFiles { halves: [&self.choosing, &self.judging].map(names), real_paths: self.real_paths() }
    }

    /// Of the half that this seed leads into.
    pub(super) fn paths_beside(&self, seed: u32) -> impl Iterator<Item = PathBuf> {
        self.half_of(seed).iter().map(|case| case.path.clone())
    }

    pub(super) fn of_seed(&self, seed: u32) -> &Case {
        let half = self.half_of(seed);
        &half[seed as usize % half.len()]
    }

    fn half_of(&self, seed: u32) -> &[Case] {
        if seed < PRACTICE_SEEDS { &self.choosing } else { &self.judging }
    }

    /// Seeds that lead through one side's cases in a random order. Only a search goes round again, with other seeds.
    pub(super) fn seeds(&self, purpose: Purpose, seed: u64) -> impl Iterator<Item = u32> + Send + use<> {
        let (judges, passes) = (purpose.judges(), if purpose.may_repeat() { usize::MAX } else { 1 });
        let count = if judges { self.to_judge() } else { self.to_choose() } as u32;
        let laps = if judges { PRACTICE_SEEDS.div_ceil(count)..(1 << 31) / count } else { 0..PRACTICE_SEEDS / count };
        let mut random = purpose.random(seed);
        (0..passes).flat_map(move |_| {
            let mut seeds: Vec<u32> = (0..count).map(|case| case + count * random.random_range(laps.clone())).collect();
            seeds.shuffle(&mut random);
            seeds
        })
    }
}

/// Stops once there are too many. A link to a folder is entered only where the pattern spells it out, as it may lead in a circle.
fn list(root: &Path, folder: &str, pattern: &PathPatterns, names: &mut Vec<String>) {
    for entry in root.join(folder).read_dir().into_iter().flatten().flatten() {
        let (Ok(name), path) = (entry.file_name().into_string(), entry.path()) else { continue };
        let name = format!("{folder}{name}");
        let is_spelt_out = || pattern.written().iter().any(|written| written.starts_with(&format!("{name}/")));
        if names.len() > MOST_FILES || is_protected(&name) {
            continue;
        } else if path.is_dir() && pattern.may_match_below(&name) && (!path.is_symlink() || is_spelt_out()) {
            list(root, &format!("{name}/"), pattern, names);
        } else if path.is_file() && pattern.matches(&name) {
            names.push(name);
        }
    }
}
