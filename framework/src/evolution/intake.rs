//! How a game comes in: as a file from its author, or played here.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::Project;
use super::steps::{BrokenParent, Next, Steps, parent_of};
use crate::arena::{Player, Purpose};
use crate::domain::usage;
use crate::lessons::{Dump, Learnings, MAX_DUMP_MIB};
use crate::runner::Played;
use crate::store::{Admission, Attempt, NewGame, Stage};
use crate::text;

/// Seeds that the parent gets to finish a game on, before it counts as unable to play.
pub const SAMPLE_TRIES: usize = 5;

/// A dump that has been read and found sound.
pub struct HandedIn {
    /// Where it came from, for messages.
    source: String,
    text: String,
    dump: Dump,
    fingerprint: String,
    name: Option<String>,
    learnings: Option<Learnings>,
    ended: Timestamp,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Arrival {
    /// It waits for an attempt.
    Queued,
    /// It is only remembered.
    Unqueued,
    /// It is from before this service, and belongs to no week.
    Imported,
}

pub struct Admitted {
    pub game_id: String,
    pub admission: Admission,
    source: String,
}

impl Admitted {
    pub fn unless_conflicting(self) -> Result<Self> {
        let Self { game_id, source, .. } = &self;
        let conflict = || {
            usage(format!(
                "cannot use {source}: the game `{game_id}` is already stored, with other content; give this one its own `game_id`"
            ))
        };
        if self.admission == Admission::Conflict { Err(conflict()) } else { Ok(self) }
    }
}

impl HandedIn {
    /// `-` reads standard input. The file is only ever read.
    pub fn read(path: &Path) -> Result<Self> {
        as_usage(Self::read_file(path))
    }

    /// A game of which only `<game_id>_learnings.json` is left.
    pub fn read_analysis_alone(path: &Path) -> Result<Self> {
        let name =
            path.file_name().unwrap_or_default().to_string_lossy().trim_end_matches("_learnings.json").to_owned();
        let learnings = Some(as_usage(read_learnings(path))?);
        Ok(Self {
            learnings,
            ..Self::of(path.display().to_string(), "Only the analysis of this game was kept.".to_owned(), Some(name))?
        })
    }

    /// The body of a request. `game_id` serves where the dump has none.
    pub fn of_request(bytes: &[u8], game_id: Option<String>) -> Result<Self> {
        let text = text::decode(bytes).context("cannot use the dump");
        let mut handed_in = as_usage(text.and_then(|text| Self::of("the dump".to_owned(), text, None)))?;
        handed_in.dump.game_id =
            handed_in.dump.game_id.or(game_id.map(|id| text::head(&id, 200)).filter(|id| !id.is_empty()));
        Ok(handed_in)
    }

    fn of(source: String, text: String, name: Option<String>) -> Result<Self> {
        let dump = Dump::parse(&text).with_context(|| format!("cannot use {source}"))?;
        let fingerprint = dump.fingerprint();
        // Only the text is stored. The parsed form is freed here, by the thread that made it, and not by the store's.
        let dump = Dump { content: Value::Null, ..dump };
        Ok(Self { source, text, fingerprint, dump, name, learnings: None, ended: Timestamp::now() })
    }

    fn read_file(path: &Path) -> Result<Self> {
        let is_piped = path == Path::new("-") || path.starts_with("/dev");
        let text = text::read_file(if path == Path::new("-") { Path::new("/dev/stdin") } else { path }, MAX_DUMP_MIB)?;
        let stem = path.file_stem().filter(|_| !is_piped).map(|stem| stem.to_string_lossy());
        let name = stem
            .map(|stem| text::head(stem.strip_suffix("_memory").unwrap_or(&stem), 150))
            .filter(|name| !name.is_empty());
        let mut handed_in = Self::of(path.display().to_string(), text, name)?;

        let names = handed_in.dump.game_id.iter().chain(&handed_in.name).filter(|name| !name.contains('/'));
        let beside =
            names.map(|name| path.with_file_name(format!("{name}_learnings.json"))).find(|file| file.is_file());
        handed_in.learnings = beside.map(|file| read_learnings(&file)).transpose()?;
        let written = path.metadata().and_then(|file| file.modified()).ok().filter(|_| !is_piped);
        // A file's time comes from a coarser clock, which can lag by a few milliseconds.
        let written = written.and_then(|time| Timestamp::try_from(time + Duration::from_millis(10)).ok());
        Ok(Self { ended: written.unwrap_or(handed_in.ended), ..handed_in })
    }

    /// The ids to try, in order.
    fn ids(&self) -> Vec<String> {
        match (&self.dump.game_id, &self.name) {
            (Some(id), _) => vec![id.clone()],
            // A harness that always writes `last_game.json` is handing in a new game, not contradicting an old one.
            (None, Some(name)) => vec![name.clone(), format!("{name}-{}", &self.fingerprint[..8])],
            (None, None) => vec![self.fingerprint.clone()],
        }
    }
}

fn read_learnings(file: &Path) -> Result<Learnings> {
    let json = text::parse_loose_json(&text::read_file(file, 1)?).map_err(|error| format!("it is not JSON ({error})"));
    let learnings = json.and_then(|value| Learnings::validate(&value));
    learnings.map_err(|problem| anyhow!("cannot use {}: {problem}; mend or remove it", file.display()))
}

fn as_usage<T>(result: Result<T>) -> Result<T> {
    result.map_err(|error| usage(format!("{error:#}")))
}

impl Project {
    /// Stores a game. It takes no lock, so it never waits for an evolution.
    pub fn admit(&self, game: &str, handed_in: &HandedIn, arrival: Arrival) -> Result<Admitted> {
        let HandedIn { source, text, dump, fingerprint, learnings, .. } = handed_in;
        let is_new = arrival != Arrival::Imported;
        let commit = match &dump.commit {
            Some(named) => self.repo.resolve(named).ok(),
            None => is_new.then(|| self.commit_played(game, handed_in.ended).ok()).flatten(),
        };
        if is_new && commit.is_none() && dump.commit.is_some() {
            tracing::warn!("{source} names a commit that is not in this repository, so its score counts for none");
        }
        if is_new
            && dump.score.is_none()
            && !dump.is_aborted
            && self.store.recent_games(game, 5)?.iter().any(|earlier| earlier.score.is_some())
        {
            tracing::warn!("{source} has no `score`, though earlier games had one");
        }
        let commit = commit.filter(|_| !dump.is_aborted).map(|commit| commit.to_string());
        let (received_at, is_queued) = (is_new.then(|| self.now()), arrival == Arrival::Queued && !dump.is_aborted);
        let mut admitted = Admitted { game_id: String::new(), admission: Admission::Conflict, source: source.clone() };
        for game_id in handed_in.ids() {
            let new = NewGame {
                game,
                game_id: &game_id,
                fingerprint,
                score: dump.score,
                commit: commit.clone(),
                text,
                learnings: learnings.as_ref(),
                received_at,
                is_queued,
            };
            (admitted.admission, admitted.game_id) = (self.store.admit_game(&new)?, game_id);
            if admitted.admission != Admission::Conflict {
                break;
            }
        }
        Ok(admitted)
    }

    pub fn knows(&self, game: &str, handed_in: &HandedIn) -> Result<bool> {
        Ok(self.store.fingerprint(game, &handed_in.ids()[0])?.is_some())
    }
}

impl Steps<'_> {
    /// Has the parent play the game that this attempt will learn from.
    pub(super) fn play_sample(&self, attempt: &mut Attempt) -> Result<Next> {
        let content = self.journal.once("sample", || self.play_until_finished(attempt))?;
        let text = format!("{content:#}\n");
        let (dump, commit) = (Dump::of(content)?, Some(parent_of(attempt)?.to_string()));
        let (game, game_id, received_at) = (&self.game.name, &attempt.record.game_id, Some(self.project.now()));
        self.project.store.keep_played_game(&NewGame {
            game,
            game_id,
            fingerprint: &dump.fingerprint(),
            score: dump.score,
            commit,
            text: &text,
            learnings: None,
            received_at,
            is_queued: false,
        })?;
        self.at_hand.played.set(Some(dump));
        Ok(Next::Go(Stage::Analyse))
    }

    pub(super) fn play_until_finished(&self, attempt: &Attempt) -> Result<Value> {
        let parent = self.parent_checkout(attempt)?;
        let mut player = Player::new(self.arena()?, &parent);
        let (mut errors, mut last_trouble) = (Vec::new(), String::new());
        let mut seeds = Purpose::Sample.game_seeds(attempt.progress.seed);
        for seed in seeds.by_ref().take(SAMPLE_TRIES) {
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
                    if self.project.settings.analysis_model.is_some() && !attempt.progress.skips_analysis {
                        self.play_batch(&mut player, seeds, &mut dump)?;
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
