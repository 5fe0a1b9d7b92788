//! Which games of a batch a model is shown: the latest, the worst, and a typical one.

use anyhow::Result;
use serde_json::{Value, json};

use super::steps::Steps;
use crate::arena::Player;
use crate::domain::Record;
use crate::lessons::{Dump, digest};
use crate::runner::Played;
use crate::text;

/// Where the dump of a game that was played here keeps the rest of its batch.
const BATCH: &str = "batch_played_with_it";

impl Steps<'_> {
    /// Plays the rest of `first`'s batch, and adds the two games that are worth reading to it.
    pub(super) fn play_batch(
        &self,
        player: &mut Player,
        seeds: impl Iterator<Item = u32>,
        first: &mut Value,
    ) -> Result<()> {
        let mut batch = vec![(Value::Null, first["score"].as_f64().unwrap_or_default())];
        for seed in seeds.take(self.game.analysis_games - 1) {
            if let Played::Scored { score, mut dump } = player.play(seed, None)? {
                dump["seed"] = json!(seed);
                batch.push((dump, score));
            }
        }
        if let Some([worst, typical]) = self.worst_and_typical(&mut batch) {
            first[BATCH] = json!({"games": batch.len(), "worst": worst, "typical": typical});
        }
        Ok(())
    }

    /// `latest` is the newest of the attempt's games.
    pub(super) fn digest_of(&self, record: &Record, mut latest: Dump) -> Result<String> {
        let (store, budget) = (&self.project.store, self.game.prompt.digest_bytes);
        let played_here = latest.content.as_object_mut().and_then(|fields| fields.shift_remove(BATCH));
        let mut queued =
            if record.game_ids.len() > 1 { store.scores_of(&record.game, &record.game_ids)? } else { Vec::new() };
        // None stands for the latest game itself.
        let (size, picks) = match (played_here, self.worst_and_typical(&mut queued)) {
            (Some(batch), _) => {
                let pick = |key: &str| Dump::of(Some(batch[key].clone()).filter(Value::is_object)?).ok();
                (batch["games"].as_u64().unwrap_or(0) as usize, ["worst", "typical"].map(pick))
            }
            (_, Some(ids)) => {
                (queued.len(), ids.map(|id| store.dump(&record.game, &id).ok().filter(|_| id != record.game_id)))
            }
            _ => return Ok(self.project.redactor.text(&digest(&latest, budget))),
        };
        let mut title = "The latest game, which is the one to rate".to_owned();
        let mut others = Vec::new();
        for (role, pick) in
            [format!("worst of {}", text::count(size, "game")), "most typical".to_owned()].iter().zip(picks)
        {
            match pick {
                Some(dump) => others.push((format!("The {role}"), dump)),
                None => title += &format!(", and the {role}"),
            }
        }
        let share = budget / (others.len() + 1);
        let shown = [(title, latest)].into_iter().chain(others);
        let shown =
            shown.map(|(title, dump)| format!("{title}:\n{}", digest(&dump, share.saturating_sub(title.len() + 4))));
        Ok(self.project.redactor.text(&shown.collect::<Vec<_>>().join("\n\n")))
    }

    fn worst_and_typical<T: Clone>(&self, games: &mut [(T, f64)]) -> Option<[T; 2]> {
        games.sort_by(|(_, a), (_, b)| self.game.merit(*a).total_cmp(&self.game.merit(*b)));
        (games.len() > 1).then(|| [0, games.len() / 2].map(|index| games[index].0.clone()))
    }
}
