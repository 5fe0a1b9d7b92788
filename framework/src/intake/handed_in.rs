//! Reads a game that its author hands in, as a file or a request.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use jiff::Timestamp;
use serde_json::Value;

use crate::domain::{GameId, ModelUse, usage};
use crate::lessons::{Dump, Learnings, MAX_DUMP_MIB};
use crate::text;

/// A dump that has been read and found sound.
pub struct HandedIn {
    /// Where it came from, for messages.
    pub(super) source: String,
    pub(super) text: String,
    pub(super) dump: Dump,
    pub(super) fingerprint: String,
    name: Option<String>,
    pub(super) learnings: Option<Learnings>,
    pub(super) model_use: Option<ModelUse>,
    /// It has no score because it failed, and not because its harness left that out.
    pub(super) is_known_crash: bool,
    pub(super) ended: Timestamp,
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
        let text = "Only the analysis of this game was kept.".to_owned();
        Ok(Self { learnings, ..Self::of(path.display().to_string(), text, Some(name))? })
    }

    /// The body of a request. `game_id` serves where the dump has none.
    pub fn of_request(bytes: &[u8], game_id: Option<String>) -> Result<Self> {
        let mut handed_in = as_usage(Self::of("the dump".to_owned(), text::decode(bytes).into_owned(), None))?;
        handed_in.dump.game_id =
            handed_in.dump.game_id.or(game_id.map(|id| text::head(&id, 200)).filter(|id| !id.is_empty()));
        Ok(handed_in)
    }

    /// A live game that was played here.
    pub fn of_live_game(dump: &Value) -> Result<Self> {
        let handed_in = Self::of("the game".to_owned(), format!("{dump:#}\n"), None)?;
        // A long dump is abridged as it is read.
        Ok(Self { model_use: ModelUse::from_metrics(|name| dump[name].as_f64()), is_known_crash: true, ..handed_in })
    }

    fn of(source: String, mut text: String, name: Option<String>) -> Result<Self> {
        // Stored like this, it need not be copied each time that it is read.
        text = text::plain_lines(&text).with_context(|| format!("cannot use {source}"))?.into_owned();
        let dump = Dump::parse(&text).with_context(|| format!("cannot use {source}"))?;
        let fingerprint = dump.fingerprint();
        let model_use = ModelUse::from_metrics(|name| dump.content[name].as_f64());
        // Only the text is stored.
        let dump = Dump { content: Value::Null, ..dump };
        Ok(Self {
            source,
            text,
            fingerprint,
            dump,
            name,
            learnings: None,
            model_use,
            is_known_crash: false,
            ended: Timestamp::now(),
        })
    }

    fn read_file(path: &Path) -> Result<Self> {
        let is_piped = path == Path::new("-") || (path.starts_with("/dev") && !path.starts_with("/dev/shm"));
        let text = text::read_file(if path == Path::new("-") { Path::new("/dev/stdin") } else { path }, MAX_DUMP_MIB)?;
        let stem = path.file_stem().filter(|_| !is_piped).map(|stem| stem.to_string_lossy());
        let name = stem
            .map(|stem| text::head(stem.strip_suffix("_memory").unwrap_or(&stem), 150))
            .filter(|name| !name.is_empty());
        let source = if is_piped { "standard input".to_owned() } else { path.display().to_string() };
        let mut handed_in = Self::of(source, text, name)?;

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
    pub(super) fn ids(&self) -> Vec<GameId> {
        match (&self.dump.game_id, &self.name) {
            (Some(id), _) => vec![GameId::new(id)],
            // A harness that always writes `last_game.json` is handing in a new game, not contradicting an old one.
            (None, Some(name)) => vec![GameId::new(name), GameId::new(format!("{name}-{}", &self.fingerprint[..8]))],
            (None, None) => vec![GameId::new(&self.fingerprint)],
        }
    }
}

fn read_learnings(file: &Path) -> Result<Learnings> {
    let text = text::read_file(file, 1)?;
    let text = text::plain_lines(&text).with_context(|| format!("cannot use {}", file.display()))?;
    let json = text::parse_loose_json(&text).map_err(|error| format!("it is not JSON ({error})"));
    let learnings = json.and_then(|value| Learnings::validate(&value));
    learnings.map_err(|problem| anyhow!("cannot use {}: {problem}; mend or remove it", file.display()))
}

fn as_usage<T>(result: Result<T>) -> Result<T> {
    result.map_err(|error| usage(format!("{error:#}")))
}
