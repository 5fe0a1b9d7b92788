//! Turns a game's dump into learnings, once for each game.

use anyhow::Result;

use super::dialogue::{Dialogue, Unusable};
use super::steps::{Next, Steps, parent_of};
use super::{FULL, prompt};
use crate::config::ModelConfig;
use crate::domain::Outcome;
use crate::edit::find_json;
use crate::lessons::{Dump, Learnings};
use crate::model::AnswerForm;
use crate::store::{Attempt, Stage};

pub const TRIES: u32 = 2;

impl Steps<'_> {
    pub(super) fn analyse(&self, attempt: &mut Attempt) -> Result<Next> {
        let (store, name, game_id) = (&self.project.store, &self.game.name, attempt.record.game_id.clone());
        let played = self.at_hand.played.take();
        let was_played_now = played.is_some();
        let (dump, known) = match played {
            Some(dump) => (dump, None),
            None => {
                store.write_dumps(name, 100)?;
                (store.dump(name, &game_id)?, store.learnings(name, &game_id)?)
            }
        };
        attempt.record.game_score = dump.score;
        if dump.is_aborted {
            return Ok(Next::End(Outcome::NoChange, "the game was aborted, so it counts for nothing".to_owned()));
        }
        if attempt.record.parent.is_none() {
            self.project.choose_parent(self.game, &mut attempt.record)?;
        }
        // No tokens are spent on a bot that cannot be improved until it is mended.
        self.parent_checkout(attempt)?;
        if !was_played_now && self.needs_trial(attempt) && !self.journal.has("sample") && store.has_just_failed(name)? {
            self.journal.once("sample", || self.play_until_finished(attempt))?;
        }
        let learnings = match (known, &self.project.settings.analysis_model) {
            // An interrupted analysis is read back from the journal, so that its cost is counted.
            (Some(known), _) if !known.is_empty() && !self.journal.has("analysis 1") => known,
            (_, Some(model)) if !attempt.progress.skips_analysis => self.ask_analyst(attempt, model, dump)?,
            _ => Learnings::default(),
        };
        store.save_learnings(name, &game_id, &learnings)?;
        self.project.escalate(self.game, &game_id)?;
        attempt.record.biggest_mistake = self.project.redactor.text(&learnings.biggest_mistake);
        let published = store
            .open_attempts(name)?
            .iter()
            .filter(|open| open.progress.stage == Stage::Publish && !open.record.kind.is_for_base())
            .count();
        if published >= self.project.most_open(self.game) && !attempt.record.dry_run {
            return Ok(Next::End(Outcome::NoChange, format!("the game was analysed, but {FULL}")));
        }
        Ok(self.watch_probation(attempt)?.unwrap_or(Next::Go(Stage::Propose)))
    }

    fn ask_analyst(&self, attempt: &mut Attempt, model: &ModelConfig, dump: Dump) -> Result<Learnings> {
        let bot = self.bot(parent_of(attempt)?)?;
        let scores = self.project.store.earlier_scores(&self.game.name, 10)?;
        let system = prompt::analysis_system(self.game, &attempt.record.game_id, &bot);
        let request = prompt::analysis_request(self.game, &bot, self.digest(&attempt.record, Some(dump))?, &scores);
        let form = AnswerForm::Json { name: "learnings", schema: Learnings::schema() };
        let read = |reply: &str| {
            Learnings::validate(&find_json(reply, Learnings::has_shape).map_err(|error| error.to_string())?)
        };
        let answer = Dialogue::new(self, model, "analysis", system, request, form)?.ask(attempt, TRIES, read)?;
        Ok(answer.unwrap_or_else(|Unusable(why)| {
            self.warn(attempt, format!("the game was not analysed: {why}"));
            Learnings::default()
        }))
    }
}
