//! A bot's files at one commit: those a model may edit, and those it only reads.

use anyhow::{Result, ensure};
use git2::Oid;

use super::scorer::judging_files;
use crate::arena::{Cases, Pool};
use crate::config::{GameConfig, Tool};
use crate::domain::usage;
use crate::edit::{
    Constant, EditLimits, PathPatterns, Workspace, constants_in, is_data_file, is_protected, warnings_in,
};
use crate::repo::Repo;
use crate::text;

/// For a file that is read in parts.
const LARGE_FILE_KIB: usize = 2048;

pub struct Bot {
    pub commit: Oid,
    pub workspace: Workspace,
    /// Paths with their text.
    pub context: Vec<(String, String)>,
    pub wiki: Vec<(String, String)>,
    /// Not shown unless the model asks.
    pub readable: Vec<(String, String)>,
    /// What a pattern names but is left out, and why.
    pub left_out: Vec<String>,
    /// Files that `editable_files` matches, and that score or test the bot. They are in `context`.
    pub judging_files: Vec<String>,
}

impl Bot {
    pub fn load(repo: &Repo, game: &GameConfig, commit: Oid) -> Result<Self> {
        let wrong = |problem: String| usage(format!("games/{}/game.toml: {problem}", game.name));
        let (mut editable, mut left_out) = (Vec::new(), Vec::new());
        let found = find(repo, game, commit, game.allowlist.patterns(), "editable_files", &mut left_out, wrong)?;
        for (path, content) in found {
            if game.allowlist.permits(&path) {
                editable.push((path, content));
            } else if !game.allowlist.is_in_policy_dir(&path) {
                return Err(wrong(format!(
                    "`editable_files` matches {path}, which lies outside `policy_dir_glob`; narrow one or widen the other"
                )));
            } else {
                left_out.push(format!("{path} is never editable"));
            }
        }
        let advice = format!("nothing in `editable_files` can be edited: {}", left_out.join("; "));
        ensure!(!editable.is_empty(), wrong(advice));
        let paths: Vec<&str> = editable.iter().map(|(path, _)| path.as_str()).collect();
        let judging_files = judging_files(repo, game, commit, &paths);
        let (judging, editable): (Vec<_>, Vec<_>) =
            editable.into_iter().partition(|(path, _)| judging_files.contains(path));
        let mut limits = EditLimits { deleted_lines: game.max_deleted_lines, ..EditLimits::default() };
        if game.offers(Tool::View) {
            limits.file_kib = LARGE_FILE_KIB;
        }
        let workspace = Workspace::new(editable, limits).map_err(wrong)?;
        let parameter_files = parameter_files(game, &workspace.paths()).map_err(wrong)?;
        let workspace = workspace.with_parameter_files(parameter_files);

        let mut context = Vec::new();
        for (path, content) in find(repo, game, commit, &game.context_files, "context_files", &mut left_out, wrong)? {
            let content = page_text(&content)
                .map_err(|error| wrong(format!("cannot show {path} from `context_files`: {error}")))?;
            context.extend(Some((path, content)).filter(|(path, _)| !workspace.paths().contains(&path.as_str())));
        }
        for (path, content) in judging.into_iter().filter(|(path, _)| !game.context_files.matches(path)) {
            context.extend(page_text(&content).map(|content| (path, content)));
        }
        let folder = wiki_folder(repo, game.wiki_dir.as_deref(), commit)?;
        if game.wiki_dir.is_some() && (!repo.has_path(commit, folder)? || repo.bytes_of(commit, folder)?.is_some()) {
            left_out.push(format!("`wiki_dir` is {folder}, which is not a committed folder"));
        }
        let pages = repo.files(commit, &PathPatterns::new(&[format!("{folder}/**/*.md")]).map_err(wrong)?)?;
        let is_shown = |path: &str| workspace.paths().contains(&path) || context.iter().any(|(shown, _)| shown == path);
        let pages = pages.into_iter().filter(|page| !page.path.ends_with("/README.md") && !is_shown(&page.path));
        let mut wiki: Vec<_> = pages.filter_map(|page| Some((page.path, page_text(&page.content?).ok()?))).collect();
        // What earlier games proved comes first, in case the rest is cut.
        wiki.sort_by_key(|(path, _)| !path.ends_with("promoted-patterns.md") && !path.ends_with("common-mistakes.md"));

        let mut readable = Vec::new();
        let found = find(repo, game, commit, &game.readable_files, "readable_files", &mut left_out, wrong)?;
        for (path, content) in found.into_iter().filter(|(path, _)| !is_shown(path) && !is_protected(path)) {
            // A pattern such as `src/**` is meant for the text among its files.
            if content.len() <= LARGE_FILE_KIB << 10 {
                readable.extend(page_text(&content).map(|content| (path, content)));
            } else {
                left_out.push(format!("{path} is too large to read, at over {LARGE_FILE_KIB} KiB"));
            }
        }
        Ok(Self { commit, workspace, context, wiki, readable, left_out, judging_files })
    }
}

/// `tune.files`, each of which must name something that can be tuned.
fn parameter_files(game: &GameConfig, editable: &[&str]) -> Result<PathPatterns, String> {
    let patterns =
        PathPatterns::new(&game.tune.files).map_err(|problem| format!("`tune.files` is wrong: {problem}"))?;
    if let Some(pattern) = patterns.unmatched(editable).first() {
        return Err(format!(
            "`tune.files` lists {pattern}, which matches no editable file; commit it, and add it to `editable_files`"
        ));
    }
    let data: Vec<&str> = editable.iter().copied().filter(|path| is_data_file(path)).collect();
    if let Some(pattern) = patterns.unmatched(&data).first() {
        return Err(format!(
            "`tune.files` lists {pattern}, which is no .json, .yaml or .toml file; in code, mark each number with a \
             comment such as `tune: 0..2`"
        ));
    }
    Ok(patterns)
}

fn page_text(bytes: &[u8]) -> Result<String> {
    Ok(text::plain_lines(&text::decode(bytes))?.into_owned())
}

/// The shared wiki's folder. `wiki_dir` is the setting of that name.
pub fn wiki_folder<'a>(repo: &Repo, wiki_dir: Option<&'a str>, commit: Oid) -> Result<&'a str> {
    Ok(match wiki_dir {
        Some(folder) => folder,
        None if !repo.has_path(commit, "wiki")? && repo.has_path(commit, "framework/wiki")? => "framework/wiki",
        None => "wiki",
    })
}

/// The constants that a number-only mode would change, of which it needs at least one.
pub fn tunable_constants(workspace: &Workspace) -> Result<Vec<Constant>> {
    let constants = constants_in(workspace).map_err(usage)?;
    let advice = format!(
        "no editable file has a constant to change; {}, and commit that (see docs/constants.md), or let a [model] edit the \
         code with `mode = \"tool_use\"`",
        crate::edit::how_to_mark(workspace)
    );
    ensure!(!constants.is_empty(), usage([vec![advice], warnings_in(workspace)].concat().join("\n")));
    Ok(constants)
}

/// The regular files that match, less the `inputs` and opponents that judge. A plain path that is missing from the commit is an error.
fn find(
    repo: &Repo,
    game: &GameConfig,
    commit: Oid,
    patterns: &PathPatterns,
    key: &str,
    left_out: &mut Vec<String>,
    wrong: impl Fn(String) -> anyhow::Error,
) -> Result<Vec<(String, Vec<u8>)>> {
    let found = repo.files(commit, patterns)?;
    for pattern in patterns.unmatched(&found.iter().map(|file| file.path.as_str()).collect::<Vec<_>>()) {
        let on_disk = repo.root().join(pattern);
        let lies_in = |test: fn(&std::path::Path) -> bool| {
            on_disk.ancestors().skip(1).take_while(|folder| *folder != repo.root()).any(test)
        };
        if pattern.contains(['*', '?', '[', '{']) {
            left_out.push(format!("`{pattern}` matches no committed file"));
        } else if crate::edit::is_secret_file(pattern)
            || lies_in(|folder| folder.is_symlink() || folder.join(".git").exists())
        {
            left_out.push(format!("{pattern} is a secrets file, or lies behind a symbolic link or in a submodule"));
        } else if on_disk.is_dir() {
            return Err(wrong(format!(
                "`{key}` lists {pattern}, which is a folder; write `{pattern}/**` for the files in it"
            )));
        } else if on_disk.exists() {
            let commands = format!("git add {} && git commit", text::shell_quote(pattern));
            return Err(wrong(format!(
                "`{key}` lists {pattern}, which is not committed on the base branch; run `{commands}` (and push, if there is a forge)"
            )));
        } else {
            return Err(wrong(format!(
                "`{key}` lists {pattern}, which does not exist; paths start from the repository root"
            )));
        }
    }
    left_out.extend(
        found.iter().filter(|file| file.content.is_none()).map(|link| format!("{} is a symbolic link", link.path)),
    );
    let has_inputs = game.inputs.as_ref().is_some_and(|inputs| found.iter().any(|file| inputs.matches(&file.path)));
    let cases = if has_inputs { Cases::of(repo.root(), game)? } else { None };
    let mut hidden = cases.map(|cases| cases.hidden(repo.root())).unwrap_or_default();
    if game.seating.takes_turns && key != "editable_files" && !found.is_empty() {
        hidden.paths.extend(Pool::of(game, &repo.objects()?.snapshot(commit)?)?.hidden().paths);
    }
    let shown = found.into_iter().filter(|file| !hidden.paths.contains(std::path::Path::new(&file.path)));
    Ok(shown.filter_map(|file| Some((file.path, file.content?))).collect())
}
