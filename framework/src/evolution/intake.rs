//! How a game comes in: as a file from its author, or played here.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use serde_json::{Value, json};

use super::Project;
use super::steps::{BrokenParent, Next, Steps, parent_of};
use crate::arena::{Played, Player, Purpose};
use crate::config::{GameConfig, usage};
use crate::knowledge::{Dump, Learnings, MAX_DUMP_MIB};
use crate::store::{Admission, Attempt, Stage};
use crate::text;

/// Seeds that the parent gets to finish a game on, before it counts as unable to play.
pub const SAMPLE_TRIES: usize = 5;

/// A dump from a file, read and found sound.
pub struct HandedIn {
    path: String,
    text: String,
    dump: Dump,
    name: Option<String>,
    learnings: Option<Learnings>,
}

impl HandedIn {
    /// `-` reads standard input. The file is only ever read.
    pub fn read(path: &Path) -> Result<Self> {
        Self::read_file(path).map_err(|error| usage(format!("{error:#}")))
    }

    fn read_file(path: &Path) -> Result<Self> {
        let is_piped = path == Path::new("-") || path.starts_with("/dev");
        let text = text::read_file(if path == Path::new("-") { Path::new("/dev/stdin") } else { path }, MAX_DUMP_MIB)?;
        let dump = Dump::parse(&text).with_context(|| format!("cannot use {}", path.display()))?;
        let stem = path.file_stem().filter(|_| !is_piped).map(|stem| stem.to_string_lossy());
        let name = stem
            .map(|stem| text::head(stem.strip_suffix("_memory").unwrap_or(&stem), 150))
            .filter(|name| !name.is_empty());

        let names = dump.game_id.iter().chain(&name).filter(|name| !name.contains('/'));
        let beside =
            names.map(|name| path.with_file_name(format!("{name}_learnings.json"))).find(|file| file.is_file());
        let read_learnings = |file: std::path::PathBuf| {
            let text = text::read_file(&file, 1)?;
            let learnings = text::parse_loose_json(&text)
                .map_err(|error| error.to_string())
                .and_then(|value| Learnings::validate(&value));
            learnings.map_err(|problem| anyhow!("cannot use {}: {problem}; mend or remove it", file.display()))
        };
        Ok(Self {
            path: path.display().to_string(),
            learnings: beside.map(read_learnings).transpose()?,
            text,
            dump,
            name,
        })
    }
}

impl Project {
    /// Stores a game and returns its id. The caller holds the game's lock.
    pub(super) fn admit(&self, game: &GameConfig, handed_in: &HandedIn) -> Result<String> {
        let HandedIn { path, text, name, learnings, .. } = handed_in;
        let mut dump = handed_in.dump.clone();
        dump.commit = match &dump.commit {
            Some(named) => {
                let unknown = |_: &_| {
                    tracing::warn!("{path} names a commit that is not in this repository, so its score counts for none")
                };
                self.repo.resolve(named).inspect_err(unknown).ok().map(|commit| commit.to_string())
            }
            None => Some(self.current_bot(game)?.to_string()),
        };
        if dump.score.is_none() && self.store.recent_games(&game.name, 5)?.iter().any(|earlier| earlier.score.is_some())
        {
            tracing::warn!("{path} has no `score`, though earlier games had one");
        }
        let fingerprint = dump.fingerprint();
        // A harness that always writes `last_game.json` is handing in a new game, not contradicting an old one.
        let ids = match (&dump.game_id, name) {
            (Some(id), _) => vec![id.clone()],
            (None, Some(name)) => vec![name.clone(), format!("{name}-{}", &fingerprint[..8])],
            (None, None) => vec![fingerprint],
        };
        for id in &ids {
            if self.store.admit_game(&game.name, id, &dump, text, self.now())? != Admission::Conflict {
                learnings.iter().try_for_each(|learnings| self.store.save_learnings(&game.name, id, learnings))?;
                return Ok(id.clone());
            }
        }
        Err(usage(format!(
            "cannot use {path}: the game `{}` is already stored, with other content; give this one its own `game_id`",
            ids[0]
        )))
    }
}

impl Steps<'_> {
    /// Has the parent play the game that this attempt will learn from.
    pub(super) fn play_sample(&self, attempt: &mut Attempt) -> Result<Next> {
        let content = self.journal.once("sample", || self.play_until_finished(attempt))?;
        let text = format!("{content:#}\n");
        let dump = Dump { commit: Some(parent_of(attempt)?.to_string()), ..Dump::of(content)? };
        self.project.store.admit_game(&self.game.name, &attempt.record.game_id, &dump, &text, self.project.now())?;
        Ok(Next::Go(Stage::Analyse))
    }

    fn play_until_finished(&self, attempt: &Attempt) -> Result<Value> {
        let parent = self.parent_checkout(attempt)?;
        let mut player = Player::new(self.arena()?, &parent);
        let (mut errors, mut last_trouble) = (Vec::new(), String::new());
        for seed in Purpose::Sample.game_seeds(attempt.progress.seed).take(SAMPLE_TRIES) {
            tracing::info!(target: "progress", "playing a game to learn from");
            match player.play(seed, None)? {
                Played::Scored { score, mut dump } => {
                    let facts = [
                        ("game_id", json!(attempt.record.game_id)),
                        ("commit", json!(attempt.record.parent)),
                        ("score", json!(score)),
                    ];
                    facts.into_iter().chain([("seed", json!(seed))]).for_each(|(key, value)| dump[key] = value);
                    if !errors.is_empty() {
                        // A crash is the most useful thing that a model can be shown.
                        dump["errors_in_earlier_games"] = json!(errors);
                    }
                    return Ok(self.project.redactor.json(dump));
                }
                Played::Failed(failure) => {
                    errors.push(failure.with_output());
                    last_trouble = failure.to_string();
                }
                Played::Aborted(reason) => last_trouble = format!("the game was aborted: {reason}"),
            }
        }
        if errors.is_empty() {
            bail!("{SAMPLE_TRIES} games in a row were aborted; last, {last_trouble}");
        }
        bail!(BrokenParent(format!(
            "the parent finished none of {SAMPLE_TRIES} games, before any edit: {last_trouble}"
        )))
    }
}
