//! The engine by itself: scripted stages and a store in memory, with no git, processes or HTTP.

use anyhow::{Result, anyhow};
use git2::Oid;
use jiff::Timestamp;

use super::driver::step_through;
use super::transition::apply;
use crate::domain::{
    Attempt, AttemptId, Candidate, Decision, Event, Evidence, ExperimentReport, Fault, GameId, Mode, Outcome, Plan,
    Publication, Reason, ReasonCode, Revision, Stage, Work,
};
use crate::store::Progress;
use crate::text::Redactor;

fn commit(byte: u8) -> Oid {
    Oid::from_bytes(&[byte; 20]).unwrap()
}

fn candidate(parent: u8) -> Candidate {
    let (tree, diff, files) = (commit(0), "+A = 2".to_owned(), vec!["bot.py".to_owned()]);
    Candidate { parent: commit(parent), commit: commit(parent + 100), tree, files, bytes_added: 1, diff }
}

fn revision() -> Revision {
    Revision { of: commit(101), summary: "Bolder".to_owned(), comments: "Go further".to_owned() }
}

fn attempt_at(stage: Stage) -> Attempt {
    let (id, game_id, target) = (AttemptId::new("abcdef"), GameId::new("7"), "policy/g/2026-W52".to_owned());
    Attempt::new(Plan { id, game: "g".to_owned(), game_id, target, seed: 1, ..Plan::default() }, Mode::Json, stage)
}

fn published(stage: Stage) -> Attempt {
    Attempt { publication: Some(Publication::default()), ..attempt_at(stage) }
}

fn every_stage() -> Vec<Stage> {
    let (parent, work) = (commit(1), Work::Candidate(candidate(1), None));
    vec![
        Stage::Queued,
        Stage::Play { parent },
        Stage::Analyse { parent },
        Stage::Propose { parent },
        Stage::Revise { candidate: candidate(1), revision: revision() },
        Stage::Check { candidate: candidate(1) },
        Stage::Gate { candidate: candidate(1) },
        Stage::Experiment { candidate: candidate(1) },
        Stage::Publish { candidate: candidate(1), evidence: Evidence::Unmeasured },
        Stage::Audit { candidate: candidate(1) },
        Stage::Tidy { ending: Reason::Better(String::new()).into(), work: work.clone() },
        Stage::Done { ending: Reason::Better(String::new()).into(), work },
    ]
}

fn name(stage: &Stage) -> &'static str {
    stage.into()
}

#[test]
fn these_are_all_the_transitions() {
    let events = [
        Event::ParentChosen(commit(2)),
        Event::Played,
        Event::Analysed,
        Event::Checked(candidate(1)),
        Event::Passed(candidate(1), Evidence::Unmeasured),
        Event::Admitted(candidate(1)),
        Event::Rebased(candidate(2)),
        Event::RevisionRequested(revision()),
        Event::Landed(candidate(1)),
        Event::LandedUnmeasured(candidate(2)),
        Event::FoundMerged,
        Event::Tidied,
        Event::paused(Reason::Outage(String::new())),
        Event::ended(Reason::WeekEnded),
        Event::Amended(Reason::SetAside(String::new()).into()),
        Event::Reopened(candidate(2)),
        Event::Recalled,
    ];
    let row = |stage: Stage| {
        let moves = events.iter().filter_map(|event| {
            let mut attempt = published(stage.clone());
            let is_taken = apply(&mut attempt, event.clone(), &Redactor::default()).is_ok();
            assert!(is_taken || attempt == published(stage.clone()));
            is_taken.then(|| format!("{} {}", <&str>::from(event), name(&attempt.stage)))
        });
        format!("{}: {}\n", name(&stage), moves.collect::<Vec<_>>().join(", "))
    };
    insta::assert_snapshot!(every_stage().into_iter().map(row).collect::<String>(), @r"
    Queued: ParentChosen Analyse, Paused Queued, Ended Tidy
    Play: ParentChosen Play, Played Analyse, Paused Play, Ended Tidy
    Analyse: ParentChosen Analyse, Analysed Propose, Paused Analyse, Ended Tidy
    Propose: ParentChosen Propose, Checked Gate, Paused Propose, Ended Tidy
    Revise: Checked Gate, Paused Revise, Ended Tidy
    Check: Checked Gate, Rebased Check, Paused Check, Ended Tidy
    Gate: Passed Publish, Admitted Experiment, Rebased Check, Paused Gate, Ended Tidy
    Experiment: Passed Publish, Rebased Check, RevisionRequested Revise, Landed Tidy, Paused Experiment, Ended Tidy
    Publish: Admitted Experiment, Rebased Check, RevisionRequested Revise, Landed Tidy, LandedUnmeasured Audit, Paused Publish, Ended Tidy
    Audit: Paused Audit, Ended Tidy
    Tidy: FoundMerged Publish, Tidied Done, Paused Tidy
    Done: Amended Done, Reopened Check
    ");
}

#[test]
fn an_unpublished_candidate_can_be_proposed_again_on_a_new_parent_and_then_meets_fresh_seeds() {
    let mut attempt = attempt_at(Stage::Gate { candidate: candidate(1) });
    apply(&mut attempt, Event::ParentChosen(commit(2)), &Redactor::default()).unwrap();
    assert_eq!((attempt.stage, attempt.plan.retrials), (Stage::Propose { parent: commit(2) }, 1));
}

#[test]
fn evidence_does_not_outlive_its_commit_and_an_approval_and_an_experiment_outlive_only_a_rebase() {
    for (event, keeps_approval) in [(Event::Rebased(candidate(2)), true), (Event::RevisionRequested(revision()), false)]
    {
        let mut attempt = published(Stage::Publish { candidate: candidate(1), evidence: Evidence::Unmeasured });
        attempt.decision = Some(Decision::Approved);
        attempt.notes.experiment = Some(ExperimentReport::default());
        apply(&mut attempt, event, &Redactor::default()).unwrap();
        assert_eq!((attempt.stage.evidence(), attempt.plan.retrials), (None, 1));
        assert_eq!([attempt.decision.is_some(), attempt.notes.experiment.is_some()], [keeps_approval; 2]);
    }
}

#[test]
fn every_stage_comes_back_from_the_store_as_it_went_in() {
    for stage in every_stage() {
        let mut attempt = published(stage);
        attempt.pause = attempt.is_open().then(|| Reason::OverBudget("spent".to_owned()).into());
        attempt.decision = attempt.stage.is_unjudged().then(|| Decision::Withdrawn(Reason::WeekEnded.into()));
        assert_eq!(stored(&attempt), attempt);
    }
}

fn stored(attempt: &Attempt) -> Attempt {
    let json = serde_json::to_string(&(attempt.record(), Progress::of(attempt))).unwrap();
    let (record, progress): (_, Progress) = serde_json::from_str(&json).unwrap();
    progress.into_attempt(record).unwrap()
}

/// An attempt's life through every stage: it is revised, rebased, merged in a race, and audited.
fn long_life(attempt: &mut Attempt) -> Event {
    match (attempt.stage.clone(), attempt.plan.retrials) {
        (Stage::Queued, _) => Event::ParentChosen(commit(1)),
        (Stage::Play { .. }, _) => Event::Played,
        (Stage::Analyse { .. }, _) => Event::Analysed,
        (Stage::Propose { .. } | Stage::Revise { .. }, _) => Event::Checked(candidate(1)),
        (Stage::Check { candidate }, _) => Event::Checked(candidate),
        (Stage::Gate { candidate } | Stage::Experiment { candidate }, _) => {
            Event::Passed(candidate, Evidence::Unmeasured)
        }
        (Stage::Publish { .. }, 0) => {
            attempt.publication = Some(Publication::default());
            Event::RevisionRequested(revision())
        }
        (Stage::Publish { .. }, 1) => Event::Rebased(candidate(2)),
        (Stage::Publish { .. }, _) => Event::LandedUnmeasured(candidate(3)),
        (Stage::Audit { .. }, _) => Event::ended(Reason::Better("by a mile".to_owned())),
        (Stage::Tidy { .. } | Stage::Done { .. }, _) => Event::Tidied,
    }
}

/// Runs until the attempt ends, with `fault` in place of one stage or save. Returns each outcome that was ever stored.
fn live_through(start: Stage, failing_call: usize, fault: fn() -> anyhow::Error) -> (Attempt, Vec<Outcome>, usize) {
    let (mut kept, mut outcomes, calls) = (attempt_at(start), Vec::new(), std::cell::Cell::new(0));
    let call = || if calls.replace(calls.get() + 1) == failing_call { Err(fault()) } else { Ok(()) };
    while kept.is_open() {
        let _ = step_through(
            kept.clone(),
            |attempt| call().map(|()| long_life(attempt)),
            |attempt| -> Result<()> {
                call()?;
                outcomes.extend(attempt.outcome());
                kept = stored(attempt);
                Ok(())
            },
            &Redactor::default(),
        );
    }
    kept.notes.elapsed_s = 0.0;
    (kept, outcomes, calls.get())
}

#[test]
fn a_fault_at_any_stage_or_save_changes_nothing_in_the_end() {
    let faults: [fn() -> anyhow::Error; 6] = [
        || anyhow!("the disk is full"),
        || Fault::Transient("down".to_owned()).into(),
        || Fault::RateLimited(Timestamp::UNIX_EPOCH).into(),
        || Fault::Budget("spent".to_owned()).into(),
        || anyhow::Error::from(Fault::NeedsPerson("bad key".to_owned())).context("cannot ask"),
        || Fault::Usage("a typo".to_owned()).into(),
    ];
    for start in [Stage::Queued, Stage::Play { parent: commit(1) }] {
        let (expected, outcomes, calls) = live_through(start.clone(), usize::MAX, faults[0]);
        assert_eq!((outcomes, calls), (vec![Outcome::Merged], 27));
        for (call, fault) in (0..calls).flat_map(|call| faults.map(|fault| (call, fault))) {
            let (attempt, outcomes, _) = live_through(start.clone(), call, fault);
            assert_eq!((attempt, outcomes), (expected.clone(), vec![Outcome::Merged]), "{} at call {call}", fault());
        }
    }
}

fn code_after(attempt: Attempt, fault: impl Fn() -> Fault) -> ReasonCode {
    let run = |attempt: &mut Attempt| match attempt.stage {
        Stage::Tidy { .. } => Ok(Event::Tidied),
        _ => Err(fault().into()),
    };
    step_through(attempt, run, |_| Ok(()), &Redactor::default()).unwrap().record.reason_code.unwrap()
}

#[test]
fn a_lasting_fault_ends_only_an_attempt_that_has_nothing_to_lose() {
    let ended_by = |fault: fn(String) -> Fault| -> Vec<&str> {
        let stages = every_stage().into_iter().take(10);
        let fails = |stage: &Stage| code_after(attempt_at(stage.clone()), || fault(String::new())).outcome().is_some();
        stages.filter(fails).map(|stage| name(&stage)).collect()
    };
    assert_eq!(ended_by(Fault::BrokenParent), ["Queued", "Play", "Analyse"]);
    assert_eq!(
        ended_by(Fault::DeadEnd),
        ["Queued", "Play", "Analyse", "Propose", "Check", "Gate", "Experiment", "Publish"]
    );
}

#[test]
fn a_review_outlasts_a_fault_and_a_withdrawal_waits_for_a_look_at_the_forge() {
    let down = || Fault::Transient("down".to_owned());
    let mut waiting = published(Stage::Publish { candidate: candidate(1), evidence: Evidence::Unmeasured });
    waiting.pause = Some(Reason::AwaitingApproval(String::new()).into());
    waiting.decision = Some(Decision::Withdrawn(Reason::WeekEnded.into()));
    assert_eq!(code_after(waiting.clone(), down), ReasonCode::AwaitingApproval);
    let unjudged = Attempt { stage: Stage::Gate { candidate: candidate(1) }, pause: None, ..waiting };
    assert_eq!(code_after(unjudged, down), ReasonCode::WeekEnded);
}
