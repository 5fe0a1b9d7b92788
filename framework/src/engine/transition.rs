//! Every way in which an attempt can move. No I/O.

use anyhow::{Result, bail};

use crate::domain::{Attempt, Decision, Event, Evidence, Explanation, Outcome, Reason, ReasonCode, Stage, Work};
use crate::text::Redactor;

/// An event that cannot happen at the attempt's stage is an error, and changes nothing.
pub fn apply(attempt: &mut Attempt, event: Event, redactor: &Redactor) -> Result<()> {
    use Stage::*;
    let clean = |why: Explanation| Explanation { words: redactor.text(&why.words), ..why };
    let is_published = attempt.publication.is_some();
    let end = |why, work| match is_published {
        true => Tidy { ending: clean(why), work },
        false => Done { ending: clean(why), work },
    };
    let is_retrial = matches!(event, Event::Rebased(_) | Event::RevisionRequested(_) | Event::LandedUnmeasured(_))
        || matches!((&attempt.stage, &event), (Check { .. } | Gate { .. }, Event::ParentChosen(_)));
    let outdates_decision = matches!(event, Event::RevisionRequested(_) | Event::LandedUnmeasured(_));
    let is_approval = matches!((&attempt.stage, &event), (Publish { .. }, Event::Admitted(_)));

    attempt.stage = match (&attempt.stage, event) {
        (Play { .. }, Event::ParentChosen(parent)) => Play { parent },
        (Queued | Analyse { .. }, Event::ParentChosen(parent)) => Analyse { parent },
        (Propose { .. }, Event::ParentChosen(parent)) => Propose { parent },
        (Check { .. } | Gate { .. }, Event::ParentChosen(parent)) if !is_published => Propose { parent },
        (&Play { parent }, Event::Played) => Analyse { parent },
        (&Analyse { parent }, Event::Analysed) => Propose { parent },
        (Propose { .. } | Revise { .. } | Check { .. }, Event::Checked(candidate)) => Gate { candidate },
        (Gate { .. } | Publish { .. }, Event::Admitted(candidate)) => Experiment { candidate },
        (Gate { .. } | Experiment { .. }, Event::Passed(candidate, evidence)) => Publish { candidate, evidence },
        (Check { .. } | Gate { .. } | Experiment { .. } | Publish { .. }, Event::Rebased(candidate)) => {
            Check { candidate }
        }
        (Experiment { candidate } | Publish { candidate, .. }, Event::RevisionRequested(revision)) => {
            Revise { candidate: candidate.clone(), revision }
        }
        (stage @ (Experiment { .. } | Publish { .. }), Event::Landed(landed)) => {
            end(attempt.record().grounds().into(), Work::Candidate(landed, stage.evidence().cloned()))
        }
        (Publish { .. }, Event::LandedUnmeasured(candidate)) => Audit { candidate },
        (Tidy { work: Work::Candidate(candidate, evidence), ending }, Event::FoundMerged) => {
            // What a gate held against it is no ground for landing, so it counts as unmeasured, and is audited.
            let passed = evidence.clone().filter(|_| !ending.code.is_lost_trial());
            Publish { candidate: candidate.clone(), evidence: passed.unwrap_or(Evidence::Unmeasured) }
        }
        (Tidy { ending, work }, Event::Tidied) => Done { ending: ending.clone(), work: work.clone() },
        (Done { ending, work }, Event::Amended(why)) if ending.code.outcome() == Some(Outcome::Merged) => {
            Done { ending: clean(why), work: work.clone() }
        }
        (Done { ending, .. }, Event::Reopened(candidate)) if ending.code.outcome() == Some(Outcome::Merged) => {
            Check { candidate }
        }
        (Done { ending, work: Work::Candidate(candidate, _) }, Event::Recalled)
            if ending.code == ReasonCode::MadeRoom =>
        {
            let evidence = attempt.notes.experiment.as_ref().map(|report| report.describe()).unwrap_or_default();
            // It has been in live games, so it needs no second review. Its pull request was closed when it left.
            (attempt.decision, attempt.pause) = (Some(Decision::Approved), Some(Reason::InPlay(evidence).into()));
            (attempt.stage, attempt.publication) = (Experiment { candidate: candidate.clone() }, None);
            return Ok(());
        }
        (stage, Event::Paused(why)) if !matches!(stage, Done { .. }) => {
            attempt.pause = Some(clean(why));
            return Ok(());
        }
        (stage, Event::Ended(why, work)) if !matches!(stage, Tidy { .. } | Done { .. }) => {
            end(why, work.unwrap_or_else(|| stage.work()))
        }
        (stage, event) => {
            let (stage, event): (&str, &str) = (stage.into(), event.into());
            bail!("attempt {} cannot take the event {event} at the stage {stage}", attempt.plan.id)
        }
    };
    attempt.pause = None;
    attempt.plan.retrials += u64::from(is_retrial);
    attempt.decision.take_if(|_| outdates_decision);
    attempt.notes.experiment.take_if(|_| outdates_decision);
    // An approval on the forge must outlast its pull request, which ends with its week.
    if is_approval {
        attempt.decision.get_or_insert(Decision::Approved);
    }
    Ok(())
}
