//! Small gains that were each inconclusive get another chance together, on fresh seeds.

use crate::domain::{Kind, Outcome, Record};
use crate::edit::Workspace;
use crate::evolution::steps::Steps;
use crate::store::Attempt;
use crate::text;

impl Steps<'_> {
    /// Stages the near misses among `recent` in `workspace` and says what they were, if two or more fit together.
    pub(super) fn combine(
        &self,
        attempt: &mut Attempt,
        recent: &[Record],
        workspace: &mut Workspace,
    ) -> Option<String> {
        let had_its_chance = |record: &Record| {
            recent.iter().any(|later| {
                later.combines.contains(&record.id)
                    && later.outcome != Some(Outcome::Failed)
                    && later.id != attempt.record.id
            })
        };
        let is_near_miss = |record: &&Record| {
            (record.kind, record.outcome) == (Kind::Edit, Some(Outcome::Rejected))
                && record.week_branch == attempt.record.week_branch
                && record.trial.as_ref().is_some_and(|trial| trial.is_near_miss())
                && record.combines.is_empty()
                && !had_its_chance(record)
        };
        let mut misses: Vec<&Record> = recent.iter().filter(is_near_miss).collect();
        if misses.len() < 2 {
            return None;
        }
        let gain = |record: &Record| record.trial.as_ref().map_or(0.0, |trial| trial.gain);
        misses.sort_by(|a, b| gain(b).total_cmp(&gain(a)));
        let mut together = workspace.clone();
        misses.retain(|miss| self.repeat(miss, &together).map(|with_it| together = with_it).is_some());
        if misses.len() < 2 {
            return None;
        }
        *workspace = together;
        attempt.record.combines = misses.iter().map(|miss| miss.id.clone()).collect();
        let ideas: Vec<String> = misses.iter().map(|miss| text::head(&miss.summary, 300)).collect();
        Some(format!("Combine {} changes that each came close. {}", ideas.len(), ideas.join(" / ")))
    }

    /// None on a conflict, and where git has collected the commit.
    fn repeat(&self, earlier: &Record, workspace: &Workspace) -> Option<Workspace> {
        let mut workspace = workspace.clone();
        for path in &earlier.files_changed {
            let text_at =
                |commit: &Option<String>| self.project.repo.text_of(commit.as_ref()?.parse().ok()?, path).ok();
            workspace.repeat_change(path, &text_at(&earlier.parent)?, &text_at(&earlier.commit)?)?;
        }
        Some(workspace)
    }
}
