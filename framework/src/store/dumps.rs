//! A game's dump: in the database when it arrives, and soon after in a file of its own. A large one goes straight there.

use std::fs::{File, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};

use super::{Lock, Store, state_dir};
use crate::domain::{Fault, GameId};
use crate::lessons::{Dump, MAX_DUMP_MIB};
use crate::text;

/// On its way into the database a dump is copied three times, by sqlx and SQLite, and as often on its way out.
pub(super) const LARGEST_BODY_BYTES: usize = 1 << 20;

impl Store {
    /// Moves up to `most` dumps from the database to their files, and says how many.
    pub fn write_dumps(&self, game: &str, most: u32) -> Result<usize> {
        let query = "SELECT seq FROM games WHERE game = ? AND body IS NOT NULL ORDER BY seq LIMIT ?";
        let waiting: Vec<i64> = self.values(query, args![game, most])?;
        let Some(last) = waiting.last() else { return Ok(0) };
        // Whoever holds this is doing the same work, and nothing depends on who does it.
        let Some(_writing) = Lock::try_take_unsigned(&state_dir(&self.runs).join(format!("dumps-{game}.lock")))? else {
            return Ok(0);
        };
        let folder = self.runs.join(game);
        std::fs::create_dir_all(&folder)?;
        let mut drafts = Vec::new();
        let mut written_up_to = 0;
        while written_up_to < *last {
            let bodies = self.unwritten_dumps(game, written_up_to, *last)?;
            written_up_to = bodies.last().map_or(*last, |&(seq, ..)| seq);
            for (_, game_id, body) in bodies {
                let path = self.game_file(game, &game_id, "memory.json");
                let draft = folder.join(format!(".dump-{}.draft", drafts.len()));
                if !path.exists() {
                    std::fs::write(&draft, body).with_context(|| format!("cannot write {}", draft.display()))?;
                    drafts.push((draft, path));
                }
            }
        }
        // They must be on the disk before the database lets go of them. One flush for many costs far less than one each.
        #[cfg(target_os = "linux")]
        let is_flushed = drafts.len() > 20 && rustix::fs::syncfs(File::open(&folder)?).is_ok();
        #[cfg(not(target_os = "linux"))]
        let is_flushed = false;
        for (draft, path) in drafts {
            if !is_flushed {
                File::open(&draft)?.sync_data()?;
            }
            std::fs::rename(draft, path)?;
        }
        File::open(&folder)?.sync_all()?;
        self.write("UPDATE games SET body = NULL WHERE game = ? AND body IS NOT NULL AND seq <= ?", args![game, last])?;
        if waiting.len() > 20 {
            // Otherwise whichever arriving game filled the log would wait for this.
            self.checkpoint();
        }
        Ok(waiting.len())
    }

    /// The next few after `from`, up to `to`: as many as fit in a megabyte, and at least one.
    fn unwritten_dumps(&self, game: &str, from: i64, to: i64) -> Result<Vec<(i64, GameId, String)>> {
        let query = "SELECT seq, game_id, body FROM games WHERE seq IN (
                     SELECT seq FROM (
                         SELECT seq, sum(size) OVER (ORDER BY seq) - size AS before FROM (
                             SELECT seq, octet_length(body) AS size FROM games
                             WHERE game = ? AND body IS NOT NULL AND seq > ? AND seq <= ? ORDER BY seq LIMIT 40
                         )
                     ) WHERE before < 1 << 20
                 ) ORDER BY seq";
        self.rows(query, args![game, from, to])
    }

    pub fn dump(&self, game: &str, game_id: &GameId) -> Result<Dump> {
        let path = self.game_file(game, game_id, "memory.json");
        Dump::parse(&self.dump_text(game, game_id)?)
            .map_err(|error| Fault::DeadEnd(format!("cannot use {}: {error:#}", path.display())).into())
    }

    /// The dump as it was handed in, however large.
    pub fn dump_text(&self, game: &str, game_id: &GameId) -> Result<String> {
        let query = "SELECT body FROM games WHERE game = ? AND game_id = ? AND body IS NOT NULL";
        let unwritten: Option<String> = self.value(query, args![game, game_id])?;
        unwritten.map_or_else(|| read(&self.game_file(game, game_id, "memory.json")), Ok).map_err(|error| {
            // A disk may come back, but a file that someone has deleted or spoilt will not.
            let may_pass =
                error.downcast_ref::<std::io::Error>().is_some_and(|cause| cause.kind() != ErrorKind::NotFound);
            if may_pass { error } else { Fault::DeadEnd(format!("{error:#}")).into() }
        })
    }
}

fn read(path: &Path) -> Result<String> {
    // UTF-16 can grow by half when it is stored as UTF-8.
    text::read_file(path, 2 * MAX_DUMP_MIB)
}

/// Whether the file holds this dump. Most often it is the very file that was handed in, and need not be parsed again.
pub(super) fn says_the_same(path: &Path, text: &str, fingerprint: &str) -> bool {
    let Ok(there) = read(path).and_then(|there| Ok(text::plain_lines(&there)?.into_owned())) else { return false };
    there == text || Dump::parse(&there).is_ok_and(|dump| dump.fingerprint() == fingerprint)
}

/// Puts the whole text on the disk in one step. False if a file of that name came first.
pub(super) fn write_new(path: &Path, text: &str) -> Result<bool> {
    let write = || {
        let folder = path.parent().unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        let mut draft =
            tempfile::Builder::new().suffix(".draft").permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
        draft.write_all(text.as_bytes())?;
        draft.as_file().sync_data()?;
        draft.persist_noclobber(path)?;
        File::open(folder)?.sync_all()
    };
    match write() {
        Err(error) if error.kind() == ErrorKind::AlreadyExists && path.exists() => Ok(false),
        written => written.map(|()| true).with_context(|| format!("cannot write {}", path.display())),
    }
}
