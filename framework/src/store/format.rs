//! How an attempt is stored: as its record, and the rest as JSON beside it. Add fields with a default, and rename none.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use git2::Oid;
use serde::{Deserialize, Serialize};

use crate::domain::{
    Attempt, AttemptId, Candidate, Decision, Evidence, Explanation, Notes, Outcome, Plan, Publication, PullState,
    ReasonCode, Record, Revision, SearchLimits, SeededPair, Spending, Stage, Work,
};

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StageName {
    #[default]
    Play,
    Analyse,
    Propose,
    Check,
    Trial,
    Experiment,
    Publish,
    Audit,
    Tidy,
    Done,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    stage: StageName,
    seed: u64,
    retrials: u64,
    pub tree: Option<String>,
    diff: String,
    pairs: Vec<SeededPair>,
    pull: PullState,
    revision: Option<Revision>,
    ending: Option<(Outcome, String)>,
    ending_code: Option<ReasonCode>,
    approved: bool,
    rejection: Option<String>,
    rejection_code: Option<ReasonCode>,
    spending: BTreeMap<String, Spending>,
    practice_games: BTreeMap<String, usize>,
    long_search: Option<SearchLimits>,
    skips_analysis: bool,
    may_rest: bool,
    no_worse: Option<f64>,
    continues: Option<AttemptId>,
    design: Option<String>,
}

impl Progress {
    pub fn of(Attempt { plan, notes, stage, decision, publication, .. }: &Attempt) -> Self {
        let mut progress = Self {
            stage: match stage {
                Stage::Play { .. } => StageName::Play,
                Stage::Queued | Stage::Analyse { .. } => StageName::Analyse,
                Stage::Propose { .. } | Stage::Revise { .. } => StageName::Propose,
                Stage::Check { .. } => StageName::Check,
                Stage::Gate { .. } => StageName::Trial,
                Stage::Experiment { .. } => StageName::Experiment,
                Stage::Publish { .. } => StageName::Publish,
                Stage::Audit { .. } => StageName::Audit,
                Stage::Tidy { .. } => StageName::Tidy,
                Stage::Done { .. } => StageName::Done,
            },
            seed: plan.seed,
            retrials: plan.retrials,
            tree: stage.candidate().map(|candidate| candidate.tree.to_string()),
            diff: stage.diff().to_owned(),
            pairs: stage.pairs().to_vec(),
            pull: publication.as_ref().map(|publication| publication.pull.clone()).unwrap_or_default(),
            approved: *decision == Some(Decision::Approved),
            spending: notes.spending.clone(),
            practice_games: notes.practice_games.clone(),
            long_search: plan.long_search,
            skips_analysis: plan.skips_analysis,
            may_rest: plan.may_rest,
            no_worse: plan.no_worse,
            continues: plan.continues.clone(),
            design: plan.design.clone(),
            ..Self::default()
        };
        if let Stage::Revise { revision, .. } = stage {
            progress.revision = Some(revision.clone());
        }
        if let Stage::Tidy { ending: Explanation { code, words }, .. } = stage {
            (progress.ending, progress.ending_code) =
                (code.outcome().map(|outcome| (outcome, words.clone())), Some(*code));
        }
        if let Some(Decision::Withdrawn(Explanation { code, words })) = decision {
            (progress.rejection, progress.rejection_code) = (Some(words.clone()), Some(*code));
        }
        progress
    }

    pub fn into_attempt(mut self, record: Record) -> Result<Attempt> {
        let standing =
            Explanation { code: record.reason_code.context("it has no reason")?, words: record.reason.clone() };
        let stage = self.take_stage(&record, &standing)?;
        let decision = match (self.rejection, self.approved) {
            // What was decided before a merge says nothing about its audit.
            _ if self.stage == StageName::Audit => None,
            (Some(words), _) => Some(Decision::Withdrawn(Explanation {
                code: self.rejection_code.unwrap_or(ReasonCode::TurnedDown),
                words,
            })),
            (None, approved) => approved.then_some(Decision::Approved),
        };
        let plan = Plan {
            id: record.id,
            kind: record.kind,
            game: record.game,
            game_id: record.game_id,
            game_ids: record.game_ids,
            target: record.week_branch,
            started_at: record.started_at,
            seed: self.seed,
            retrials: self.retrials,
            dry_run: record.dry_run,
            reverts: record.reverts,
            long_search: self.long_search,
            skips_analysis: self.skips_analysis,
            may_rest: self.may_rest,
            no_worse: self.no_worse,
            continues: self.continues.take(),
            design: self.design.take(),
        };
        let notes = Notes {
            mode: record.mode,
            model: record.model,
            summary: record.summary,
            spending: self.spending,
            practice_games: self.practice_games,
            practised: record.practised,
            elapsed_s: record.elapsed_s,
            game_score: record.game_score,
            biggest_mistake: record.biggest_mistake,
            warnings: record.warnings,
            search: record.search,
            combines: record.combines,
            experiment: record.experiment,
        };
        let pause = Some(standing).filter(|now| self.stage != StageName::Done && now.code != ReasonCode::InProgress);
        let publication = record.branch.map(|branch| Publication { branch, url: record.pr_url, pull: self.pull });
        Ok(Attempt { plan, notes, stage, pause, decision, publication })
    }

    fn take_stage(&mut self, record: &Record, standing: &Explanation) -> Result<Stage> {
        let Record { parent, commit, .. } = *record;
        let candidate = parent.zip(commit).map(|(parent, commit)| Candidate {
            parent,
            commit,
            tree: self.tree.take().and_then(|tree| tree.parse().ok()).unwrap_or(Oid::ZERO_SHA1),
            files: record.files_changed.clone(),
            bytes_added: record.bytes_added,
            diff: std::mem::take(&mut self.diff),
        });
        let evidence = record.trial.clone().map(|report| Evidence::Trial {
            report: report.into(),
            pairs: std::mem::take(&mut self.pairs),
            notes_only: record.notes_only,
        });
        let work = |candidate: Option<Candidate>, evidence| match candidate {
            Some(candidate) => Work::Candidate(candidate, evidence),
            None => parent.map_or(Work::Nothing, Work::Parent),
        };
        let (parent, no_commit) = (parent.context("it has no parent"), "it has no commit");
        Ok(match (self.stage, self.revision.take()) {
            (StageName::Play, _) => Stage::Play { parent: parent? },
            (StageName::Analyse, _) => parent.map_or(Stage::Queued, |parent| Stage::Analyse { parent }),
            (StageName::Propose, None) => Stage::Propose { parent: parent? },
            (StageName::Propose, Some(revision)) => {
                Stage::Revise { candidate: candidate.context(no_commit)?, revision }
            }
            (StageName::Check, _) => Stage::Check { candidate: candidate.context(no_commit)? },
            (StageName::Trial, _) => Stage::Gate { candidate: candidate.context(no_commit)? },
            (StageName::Experiment, _) => Stage::Experiment { candidate: candidate.context(no_commit)? },
            (StageName::Publish, _) => Stage::Publish {
                candidate: candidate.context(no_commit)?,
                evidence: evidence.unwrap_or(Evidence::Unmeasured),
            },
            (StageName::Audit, _) => Stage::Audit { candidate: candidate.context(no_commit)? },
            (StageName::Tidy, _) => {
                let ((_, words), code) = self.ending.take().zip(self.ending_code).context("it has no ending")?;
                Stage::Tidy { ending: Explanation { code, words }, work: work(candidate, evidence) }
            }
            (StageName::Done, _) => Stage::Done { ending: standing.clone(), work: work(candidate, evidence) },
        })
    }
}
