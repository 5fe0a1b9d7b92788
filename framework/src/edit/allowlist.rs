//! Which paths may be edited.

use std::sync::OnceLock;

use globset::{Glob, GlobBuilder, GlobMatcher};

/// Globs over paths from the repository root. `*` stays within a folder and `**` crosses folders.
#[derive(Clone, Debug, Default)]
pub struct PathPatterns(Vec<Pattern>);

#[derive(Clone, Debug)]
struct Pattern {
    glob: Glob,
    /// Compiled on first need, which for a plain path never comes.
    matcher: OnceLock<GlobMatcher>,
}

impl Pattern {
    /// What comes before its first wildcard, and whether it has one.
    fn literal_start(&self) -> (&str, bool) {
        let glob = self.glob.glob();
        glob.find(['*', '?', '[', '{']).map_or((glob, false), |wildcard| (&glob[..wildcard], true))
    }

    fn is_match(&self, path: &str) -> bool {
        match self.literal_start() {
            (plain, false) => path == plain,
            (start, true) => {
                path.starts_with(start) && self.matcher.get_or_init(|| self.glob.compile_matcher()).is_match(path)
            }
        }
    }
}

impl PathPatterns {
    pub fn new(patterns: &[String]) -> Result<Self, String> {
        let compile = |pattern: &String| {
            let relative = pattern.strip_prefix("./").unwrap_or(pattern);
            if relative.contains('\\') {
                return Err(format!("`{pattern}` has a backslash; separate folders with `/`"));
            }
            if relative.is_empty() || relative.starts_with('/') || relative.split('/').any(|part| part == "..") {
                return Err(format!("`{pattern}` must be a path inside the repository, written from its root"));
            }
            let glob = if relative.ends_with('/') { format!("{relative}**") } else { relative.to_owned() };
            let built = GlobBuilder::new(&glob).literal_separator(true).build();
            built.map(|glob| Pattern { glob, matcher: OnceLock::new() }).map_err(|error| error.to_string())
        };
        patterns.iter().map(compile).collect::<Result<_, _>>().map(Self)
    }

    pub fn matches(&self, path: &str) -> bool {
        self.0.iter().any(|glob| glob.is_match(path))
    }

    pub fn written(&self) -> Vec<&str> {
        self.0.iter().map(|pattern| pattern.glob.glob()).collect()
    }

    /// Whether a match could lie below `folder`, so that walking a large tree can skip the rest.
    pub fn may_match_below(&self, folder: &str) -> bool {
        let folder = format!("{folder}/");
        self.0.iter().map(Pattern::literal_start).any(|(literal, has_wildcard)| {
            literal.starts_with(&folder) || (has_wildcard && folder.starts_with(literal))
        })
    }

    /// The patterns that match none of `paths`.
    pub fn unmatched<'a>(&'a self, paths: &[&str]) -> Vec<&'a str> {
        let unused = self.0.iter().filter(|glob| !paths.iter().any(|path| glob.is_match(path)));
        unused.map(|pattern| pattern.glob.glob()).collect()
    }
}

/// `editable_files`, narrowed by `policy_dir_glob` and by the files that are never editable.
#[derive(Clone, Debug)]
pub struct Allowlist {
    patterns: PathPatterns,
    within: Option<PathPatterns>,
}

impl Allowlist {
    pub fn new(editable_files: &[String], policy_dir_glob: Option<&str>) -> Result<Self, String> {
        let folder = |glob: &str| PathPatterns::new(&[format!("{}/", glob.trim_end_matches('/')), glob.to_owned()]);
        Ok(Self { patterns: PathPatterns::new(editable_files)?, within: policy_dir_glob.map(folder).transpose()? })
    }

    pub fn patterns(&self) -> &PathPatterns {
        &self.patterns
    }

    pub fn permits(&self, path: &str) -> bool {
        self.patterns.matches(path) && self.is_in_policy_dir(path) && !is_protected(path)
    }

    /// Whether a file may be added at a path that a model has made up.
    pub fn permits_new(&self, path: &str) -> bool {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        let is_name =
            |part: &str| (1..=100).contains(&part.len()) && !part.starts_with('.') && part.chars().all(is_plain);
        path.len() <= 400 && path.split('/').all(is_name) && self.permits(path)
    }

    pub fn is_in_policy_dir(&self, path: &str) -> bool {
        self.within.as_ref().is_none_or(|within| within.matches(path))
    }
}

/// Whether a file is kept from models, whatever pattern matches it.
pub fn is_protected(path: &str) -> bool {
    // Lower case, because the user's file system may not tell `.GIT` from `.git`.
    let path = path.to_lowercase();
    path.split('/').any(|part| part.starts_with(".git") || part == "policy-manager.toml" || part == "game.toml")
        || path.starts_with("runs/")
        || is_secret_file(&path)
}

/// Whether a file's name says that it holds secrets. Such a file reaches neither a model nor a checkout.
pub fn is_secret_file(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_example = [".example", ".sample", ".template"].iter().any(|ending| name.ends_with(ending));
    name == ".env" || name == ".envrc" || (name.starts_with(".env.") && !is_example)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn the_shortcuts_agree_with_a_compiled_glob(
            pattern in r"(a|b|a/|b/|\*|\*\*|\*\*/|\?|\[ab\]|\{a,b/\}|,|é){1,4}",
            paths in prop::collection::vec("(a|b|é|,|a/a|b/b|a/b){1,3}", 20),
        ) {
            let Ok(patterns) = PathPatterns::new(&[pattern]) else { return Ok(()) };
            let compiled = patterns.0[0].glob.compile_matcher();
            for path in paths {
                prop_assert_eq!(patterns.matches(&path), compiled.is_match(&path), "{}", path);
            }
        }
    }

    #[test]
    fn no_glob_reaches_config_git_files_or_secrets() {
        let everything = Allowlist::new(&["**".into()], None).unwrap();
        for path in
            ["policy-manager.toml", "games/a/game.toml", ".gitignore", ".github/ci.yml", "a/.GIT/x", "a/.env", "runs/x"]
        {
            assert!(!everything.permits(path), "{path}");
        }
        assert!(everything.permits("games/a/brain.py"));
    }

    #[test]
    fn a_star_stays_in_its_folder_and_the_policy_dir_narrows() {
        let list = Allowlist::new(&["./bot/*.py".into(), "*/wiki/**/*.md".into()], Some("bot")).unwrap();
        let permitted =
            ["bot/a.py", "bot/deep/a.py", "bot/wiki/a.md", "other/wiki/a.md"].map(|path| list.permits(path));
        assert_eq!(permitted, [true, false, true, false]);
    }

    #[test]
    fn walks_skip_only_folders_that_cannot_match() {
        let patterns = PathPatterns::new(&["games/a/brain.py".into(), "lib/w*/x.md".into()]).unwrap();
        let entered =
            ["games", "games/a", "games/ab", "lib/wiki", "vendor"].map(|folder| patterns.may_match_below(folder));
        assert_eq!(entered, [true, true, false, true, false]);
    }

    #[test]
    fn patterns_that_leave_the_repository_are_errors() {
        for pattern in ["../x", "/etc/x", "a\\b.py", "", "a[b"] {
            assert!(PathPatterns::new(&[pattern.into()]).is_err(), "{pattern}");
        }
    }
}
