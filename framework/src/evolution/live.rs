//! For a harness that plays games itself: a copy of the current bot, and how hard the game should be.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use git2::Oid;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::Project;
use super::project::require_sandbox;
use crate::checkout::{copy_tree, remove_tree};
use crate::config::GameConfig;
use crate::store::{Lock, Trace};

/// A game that ends later than this after the last checkout is not taken to have been played by it.
const LONGEST_GAME: SignedDuration = SignedDuration::from_hours(24);
/// Games that end this close together began under the same bot, so a burst of them is looked up once.
const SAME_MOMENT: SignedDuration = SignedDuration::from_millis(20);
const STREAK: usize = 5;
const HIGH_RATING: f64 = 8.0;

#[derive(Serialize)]
pub struct LiveCheckout {
    pub path: PathBuf,
    pub commit: String,
    pub steps: Option<u64>,
}

impl Project {
    /// Each commit gets a folder of its own that is never changed, so a running game is never disturbed.
    pub fn checkout(&self, game: &GameConfig) -> Result<LiveCheckout> {
        let commit = self.current_bot(&game.name)?;
        let folder = self.store.checkouts_dir(&game.name);
        std::fs::create_dir_all(&folder)?;
        let _copying = Lock::wait(&folder.with_extension("lock"))?;
        let path = folder.join(commit.to_string());
        if !path.exists() {
            game.build.iter().chain(&game.setup).try_for_each(|_| require_sandbox(game).map(drop))?;
            let trace = Trace::default();
            let arena = self.arena(game, &trace)?;
            let built =
                arena.build(&arena.snapshot(commit)?, None)?.map_err(|failure| anyhow!("{}", failure.with_output()))?;
            let draft = folder.join("draft");
            remove_tree(&draft)
                .and_then(|()| copy_tree(&built.path, &draft))
                .and_then(|()| std::fs::rename(&draft, &path))?;
        }
        // Pruning goes by this.
        std::fs::File::open(&path)?.set_modified(self.now().try_into()?)?;
        let mut handed_out = self.handed_out(&game.name)?;
        handed_out.insert(0, (Timestamp::now(), commit.to_string()));
        handed_out.truncate(8);
        self.store.set_setting(&format!("checkouts.{}", game.name), &serde_json::to_string(&handed_out)?)?;
        Ok(LiveCheckout { path, commit: commit.to_string(), steps: self.steps(game)? })
    }

    /// The commit that played a game which names none: the one checked out last before it ended, else the current bot.
    pub(super) fn commit_played(&self, game: &str, ended: Timestamp) -> Result<Oid> {
        let was_in_play = |(time, _): &(Timestamp, String)| *time < ended && ended.duration_since(*time) < LONGEST_GAME;
        let is_same_moment = |(other, time, _): &(String, Timestamp, Oid)| {
            other == game && ended.duration_since(*time).abs() < SAME_MOMENT
        };
        let answer = match self.last_attribution.take().filter(is_same_moment) {
            Some(earlier) => earlier,
            None => match self.handed_out(game)?.into_iter().find(was_in_play) {
                Some((_, commit)) => (game.to_owned(), ended, commit.parse()?),
                None => (game.to_owned(), ended, self.current_bot(game)?),
            },
        };
        let commit = answer.2;
        self.last_attribution.set(Some(answer));
        Ok(commit)
    }

    fn handed_out(&self, game: &str) -> Result<Vec<(Timestamp, String)>> {
        self.store.json_setting(&format!("checkouts.{game}"))
    }

    /// The difficulty that `{steps}` has reached.
    pub fn steps(&self, game: &GameConfig) -> Result<Option<u64>> {
        let Some(start) = game.steps else { return Ok(None) };
        let (rises, _): (u64, String) = self.store.json_setting(&format!("difficulty.{}", game.name))?;
        Ok(Some(start.saturating_add(rises.saturating_mul(game.steps_increase))))
    }

    /// Raises the difficulty if the game just analysed is the fifth of a streak. A longer streak raises it no further.
    pub(super) fn escalate(&self, game: &GameConfig, game_id: &str) -> Result<()> {
        if game.steps_increase == 0 {
            return Ok(());
        }
        let key = format!("difficulty.{}", game.name);
        let (rises, raised_by): (u64, String) = self.store.json_setting(&key)?;
        let latest = self.store.analysed_games(&game.name, None, STREAK as u32 + 1)?;
        let streak =
            latest.iter().take_while(|past| past.learnings.score.is_some_and(|rating| rating >= HIGH_RATING)).count();
        if streak == STREAK && latest[0].game_id == game_id && raised_by != game_id {
            self.store.set_setting(&key, &serde_json::to_string(&(rises + 1, game_id))?)?;
            tracing::info!(
                "{STREAK} games in a row were rated {HIGH_RATING} or more, so steps rises to {}",
                self.steps(game)?.unwrap_or_default()
            );
        }
        Ok(())
    }
}
