//! Tells an agent that could not work, which says nothing about the bot, from one that worked and gave nothing.
//!
//! An attempt that waits runs its agent again. So the first question is whether the run was paid for, and not what it
//! printed: its standard error holds the words of every game and tool that it ran.

use std::time::Duration;

use super::output::AgentOutput;
use super::probe::NOT_FOUND;
use crate::domain::Fault;
use crate::model::{Complaint, is_error_message};
use crate::sandbox::Ending;
use crate::text;

/// A program that cannot reach its model says so within this time.
const FALSE_START: Duration = Duration::from_secs(60);

/// A run that went wrong.
pub struct Trouble<'a> {
    pub description: String,
    /// Whether its model may have done any work.
    pub was_paid: bool,
    ending: &'a Ending,
    output: &'a AgentOutput,
    explanation: &'a str,
}

impl<'a> Trouble<'a> {
    /// None if the run went well. `has_worked` says whether it was seen to edit or to practise.
    pub fn of(
        ending: &'a Ending,
        output: &'a AgentOutput,
        errors: &'a str,
        lasted: Duration,
        has_worked: bool,
    ) -> Option<Self> {
        let has_exited = matches!(ending, Ending::Exited(_));
        let is_error = output.error.is_some() || (!output.has_tokens() && ends_in_provider_error(&output.message));
        let what = match ending {
            Ending::Exited(0) if !is_error => return None,
            Ending::Exited(0) => "failed".to_owned(),
            Ending::TimedOut(_) => format!("{ending} (`agent.timeout`)"),
            _ => ending.to_string(),
        };
        // The message of one that was stopped is about its work, and explains nothing.
        let message_explains = has_exited && (errors.trim().is_empty() || ends_in_provider_error(&output.message));
        let explanation =
            output.error.as_deref().unwrap_or(if message_explains { &output.message } else { errors }).trim();
        let description = match text::last_words(explanation) {
            said if said.is_empty() => format!("the agent {what}"),
            said => format!("the agent {what}: {said}"),
        };
        let shows_work =
            has_worked || output.was_answered || output.has_tokens() || output.usage.billed_usd > Some(0.0);
        let never_began = output.error.is_some() || (has_exited && lasted < FALSE_START);
        Some(Self { description, was_paid: shows_work || !never_began, ending, output, explanation })
    }

    /// For a run that left no edit: the fault, if the attempt should wait. One that was paid for waits only if it ended
    /// by itself with its provider's error, and `may_pay_again`.
    pub fn fault(&self, may_pay_again: bool) -> Option<Fault> {
        let (description, complaint) = (&self.description, Complaint::of(&text::tail(self.explanation, 2000)));
        let blames_provider = matches!(self.ending, Ending::Exited(_))
            && if self.output.error.is_some() { complaint.is_some() } else { ends_in_provider_error(self.explanation) };
        if self.was_paid && !(blames_provider && may_pay_again) {
            None
        } else if matches!(self.ending, Ending::Exited(126 | 127)) {
            Some(Fault::NeedsPerson(format!("{description}. {NOT_FOUND}")))
        } else if complaint == Some(Complaint::Account) {
            let advice = "Check its login and its credit";
            Some(Fault::NeedsPerson(format!("{description}. {advice}")))
        } else {
            Some(Fault::Transient(description.clone()))
        }
    }
}

/// Whether plain text ends with an error that only a provider gives. A game's server can refuse a connection too.
fn ends_in_provider_error(words: &str) -> bool {
    let last_line = words.trim().lines().last().unwrap_or_default();
    is_error_message(last_line) && matches!(Complaint::of(last_line), Some(Complaint::Busy | Complaint::Account))
}
