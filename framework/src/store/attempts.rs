//! Attempts to improve a bot, each with the stage that it has reached.

use anyhow::{Context, Result, ensure};
use git2::Oid;

use super::Store;
use super::format::Progress;
use super::query::Args;
use crate::domain::{Attempt, AttemptId, GameId, Kind, Mode, Outcome, ReasonCode, Record, SearchReport, usage};

impl Store {
    /// The journal goes when the attempt ends.
    pub fn save_attempt(&self, attempt: &Attempt) -> Result<()> {
        let (record, progress) = (attempt.record(), Progress::of(attempt));
        // The file goes first: a crash in between repeats the step, whereas the other order could leave it stale.
        self.write_record_file(&record)?;
        let has_used_its_games =
            record.is_in_play() || record.outcome.is_some_and(|outcome| outcome != Outcome::Failed);
        if has_used_its_games && !record.dry_run {
            self.leave_queue(&record.game, &record.game_ids)?;
        }
        let query = "INSERT INTO attempts (kind, target, id, game, game_id, outcome, dry_run, tree, record, progress)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
             ON CONFLICT (id) DO UPDATE SET target = excluded.target,
                 outcome = excluded.outcome, tree = excluded.tree, record = excluded.record, progress = excluded.progress";
        let Record { id, game, game_id, week_branch: target, dry_run, .. } = &record;
        let (kind, outcome, tree) = (record.kind.name(), record.outcome.map(Outcome::name), &progress.tree);
        let (record, progress) = (serde_json::to_string(&record)?, serde_json::to_string(&progress)?);
        self.write(query, args![kind, target, id, game, game_id, outcome, dry_run, tree, record, progress])?;
        if !attempt.is_open() {
            let _ = std::fs::remove_file(self.journal_path(&attempt.plan));
        }
        Ok(())
    }

    /// Says how far a stage's search has come, and changes nothing else.
    pub fn note_search(&self, id: &AttemptId, search: Option<SearchReport>) -> Result<()> {
        let mut attempt = self.attempt(id)?;
        attempt.notes.search = search;
        self.save_attempt(&attempt)
    }

    /// The file shows a game's latest attempt, so an earlier one leaves it alone.
    fn write_record_file(&self, record: &Record) -> Result<()> {
        let path = self.game_file(&record.game, &record.game_id, "evolution.json");
        let later = "SELECT count(*) FROM attempts INDEXED BY attempts_by_game_id
            WHERE game_id = ?1 AND game = ?2 AND seq > (SELECT seq FROM attempts WHERE id = ?3)";
        if !path.exists() || self.one_value::<i64>(later, args![&record.game_id, &record.game, &record.id])? == 0 {
            self.write_json(&path, record)?;
        }
        Ok(())
    }

    /// The attempt whose id starts with `id`, or failing that, the latest attempt on the game of that id.
    pub fn attempt(&self, id: &str) -> Result<Attempt> {
        let by_id =
            "SELECT record, progress FROM attempts WHERE id >= ?1 AND id < ?1 || '~' AND length(?1) >= 4 LIMIT 2";
        let by_game = "SELECT record, progress FROM attempts WHERE game_id = ? ORDER BY seq DESC LIMIT 1";
        let mut found = self.attempts(by_id, args![id])?;
        ensure!(found.len() < 2, usage(format!("several attempts start with `{id}`; give more of the id")));
        if found.is_empty() {
            found = self.attempts(by_game, args![id])?;
        }
        found.pop().ok_or_else(|| usage(format!("there is no attempt `{id}`; `policy-manager history` lists them")))
    }

    pub fn attempt_if_known(&self, id: &AttemptId) -> Result<Option<Attempt>> {
        Ok(self.attempts("SELECT record, progress FROM attempts WHERE id = ?", args![id])?.pop())
    }

    /// The latest attempt that a game prompted, dry runs aside.
    pub fn attempt_on(&self, game: &str, game_id: &GameId) -> Result<Option<Attempt>> {
        let query = "SELECT record, progress FROM attempts INDEXED BY attempts_by_game_id
            WHERE game_id = ? AND game = ? AND NOT dry_run ORDER BY seq DESC LIMIT 1";
        Ok(self.attempts(query, args![game_id, game])?.pop())
    }

    /// Whether an attempt on this game id, of any game, has had the branch.
    pub fn branch_was_used(&self, game_id: &GameId, branch: &str) -> Result<bool> {
        let query = "SELECT EXISTS (SELECT 1 FROM attempts WHERE game_id = ? AND record ->> 'branch' = ?)";
        self.one_value(query, args![game_id, branch])
    }

    /// The change that landed last and still stands.
    pub fn latest_merge(&self, game: &str) -> Result<Option<Attempt>> {
        let query = "SELECT record, progress FROM attempts WHERE game = ? AND outcome = 'merged' AND +kind = 'edit' ORDER BY seq DESC LIMIT 1";
        Ok(self.attempts(query, args![game])?.pop())
    }

    /// The commits that landed changes were made to, newest first. Notes leave the bot as it was, so they do not count.
    pub fn replaced_commits(&self, game: &str) -> Result<Vec<Oid>> {
        let query = "SELECT record ->> 'parent' FROM attempts WHERE game = ? AND outcome = 'merged' AND +kind = 'edit'
                 AND NOT record ->> 'notes_only' ORDER BY seq DESC LIMIT 200";
        self.commits(query, args![game])
    }

    /// Every commit that one of the game's attempts or weeks names.
    pub fn named_commits(&self, game: &str) -> Result<Vec<Oid>> {
        let query = "SELECT id FROM (
            SELECT coalesce(record ->> 'commit', record ->> 'parent') AS id FROM attempts WHERE game = ?1
            UNION SELECT start_commit FROM weeks WHERE game = ?1 UNION SELECT version FROM designs WHERE game = ?1
        ) WHERE id NOT NULL";
        self.commits(query, args![game])
    }

    /// The offers to base that are open, or whose landing the line has not merged back yet. Oldest first.
    pub fn unsettled_offers(&self, game: &str) -> Result<Vec<Attempt>> {
        let query = "SELECT record, progress FROM attempts WHERE kind = 'graduation' AND game = ? AND NOT is_merged_back
            AND (outcome IS NULL OR outcome IN ('awaiting_review', 'merged') OR record ->> 'reason_code' = 'already_there')
            ORDER BY seq";
        self.attempts(query, args![game])
    }

    pub fn note_offers_merged_back(&self, game: &str) -> Result<()> {
        let update = "UPDATE attempts SET is_merged_back = 1
            WHERE kind = 'graduation' AND game = ? AND outcome IN ('merged', 'no_change') AND NOT is_merged_back";
        self.execute(update, args![game])
    }

    /// How many edits have lost their trials since one landed.
    pub fn trials_lost_in_a_row(&self, game: &str) -> Result<u32> {
        let query = "SELECT count(*) FROM attempts INDEXED BY attempts_by_reason
                 WHERE game = ?1 AND kind = 'edit' AND dry_run = 0
                 AND record ->> 'reason_code' IN ('worse', 'inconclusive', 'identical') AND seq > coalesce((
                     SELECT seq FROM attempts WHERE game = ?1 AND outcome = 'merged' AND +kind = 'edit'
                     AND NOT record ->> 'notes_only' ORDER BY seq DESC LIMIT 1
                 ), 0)";
        self.one_value(query, args![game])
    }

    /// The edits that stand merged on a branch, oldest first.
    pub fn merged_into(&self, branch: &str) -> Result<Vec<Attempt>> {
        let query = "SELECT record, progress FROM attempts INDEXED BY attempts_totals
            WHERE target = ? AND kind = 'edit' AND dry_run = 0 AND outcome = 'merged' ORDER BY seq";
        self.attempts(query, args![branch])
    }

    /// How many of the latest `most` edits were made after the last one in `tune` mode.
    pub fn edits_since_tuning(&self, game: &str, most: u32) -> Result<u32> {
        let query = "SELECT record ->> 'mode' FROM attempts INDEXED BY attempts_in_order
                 WHERE game = ? AND kind = 'edit' AND NOT dry_run AND outcome != 'failed' ORDER BY seq DESC LIMIT ?";
        let modes: Vec<String> = self.values(query, args![game, most])?;
        Ok(modes.iter().take_while(|mode| *mode != Mode::Tune.name()).count() as u32)
    }

    /// Attempts that are in progress or under review, oldest first.
    pub fn open_attempts(&self, game: &str) -> Result<Vec<Attempt>> {
        let query = "SELECT record, progress FROM attempts WHERE seq IN (
                SELECT seq FROM attempts WHERE game = ?1 AND outcome IS NULL
                UNION ALL SELECT seq FROM attempts WHERE game = ?1 AND outcome = 'awaiting_review'
            ) ORDER BY seq";
        self.attempts(query, args![game])
    }

    /// The edits that `checkout` hands out, oldest first.
    pub fn edits_in_play(&self, game: &str) -> Result<Vec<Attempt>> {
        let query = "SELECT record, progress FROM attempts INDEXED BY attempts_by_outcome
            WHERE game = ? AND outcome IS NULL AND progress ->> 'stage' = 'experiment' ORDER BY seq";
        self.attempts(query, args![game])
    }

    /// The latest edits that left play to make room, newest first.
    pub fn edits_awaiting_room(&self, game: &str, limit: u32) -> Result<Vec<Attempt>> {
        let query = "SELECT record, progress FROM attempts INDEXED BY attempts_by_reason
            WHERE game = ? AND kind = 'edit' AND dry_run = 0 AND record ->> 'reason_code' = 'made_room' ORDER BY seq DESC LIMIT ?";
        self.attempts(query, args![game, limit])
    }

    /// The edits that had this tree as their candidate, oldest first, but for those refused as repeats.
    pub fn records_with_tree(&self, game: &str, tree: Oid) -> Result<Vec<Record>> {
        let query = "SELECT record FROM attempts INDEXED BY attempts_by_tree WHERE game = ? AND tree = ?
            AND kind = 'edit' AND NOT dry_run AND record ->> 'reason_code' IS NOT 'already_tried' ORDER BY seq";
        self.records(query, args![game, tree.to_string()])
    }

    pub fn latest_of_kind(&self, kind: Kind, game: &str) -> Result<Option<Attempt>> {
        let query = "SELECT record, progress FROM attempts WHERE kind = ? AND game = ? ORDER BY seq DESC LIMIT 1";
        Ok(self.attempts(query, args![kind.name(), game])?.pop())
    }

    /// The game's latest offer to base, if its trial or its checks kept it from being published.
    pub fn held_back_offer(&self, game: &str) -> Result<Option<Record>> {
        let latest = self.latest_of_kind(Kind::Graduation, game)?.map(|offer| offer.record());
        Ok(latest.filter(|offer| matches!(offer.reason_code, Some(ReasonCode::Worse | ReasonCode::CheckFailed))))
    }

    /// The latest promotions of all games, newest first.
    pub fn promotions(&self) -> Result<Vec<Attempt>> {
        let query = "SELECT record, progress FROM attempts WHERE kind = 'promotion' ORDER BY seq DESC LIMIT 500";
        self.attempts(query, args![])
    }

    /// The records of all attempts meant for a branch, oldest first.
    pub fn records_for(&self, branch: &str) -> Result<Vec<Record>> {
        self.records("SELECT record FROM attempts WHERE target = ? ORDER BY seq", args![branch])
    }

    fn attempts(&self, query: &'static str, args: Args) -> Result<Vec<Attempt>> {
        let parse = |(record, progress): (String, String)| {
            serde_json::from_str::<Progress>(&progress)?.into_attempt(serde_json::from_str(&record)?)
        };
        self.rows(query, args)?.into_iter().map(|row| parse(row).context("a stored attempt is damaged")).collect()
    }

    pub(super) fn records(&self, query: &'static str, args: Args) -> Result<Vec<Record>> {
        let rows: Vec<String> = self.values(query, args)?;
        rows.iter().map(|json| serde_json::from_str(json).context("a stored record is damaged")).collect()
    }
}
