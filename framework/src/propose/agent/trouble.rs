//! Tells an agent that could not work, which says nothing about the bot, from one that worked and gave nothing.

use regex::regex;

use super::output::AgentOutput;
use super::probe::NOT_FOUND;
use crate::domain::Fault;
use crate::sandbox::Ending;
use crate::text;

/// How a run went wrong, in words. None if it did not.
pub fn describe(ending: &Ending, output: &AgentOutput, errors: &str) -> Option<String> {
    let what = match ending {
        Ending::Exited(0) if output.error.is_none() => return None,
        Ending::Exited(0) => "failed".to_owned(),
        Ending::TimedOut(_) => format!("{ending} (`agent.timeout`)"),
        _ => ending.to_string(),
    };
    let said = text::last_words(explanation(ending, output, errors).trim());
    Some(if said.is_empty() { format!("the agent {what}") } else { format!("the agent {what}: {said}") })
}

/// For a run that went wrong and left no edit: the fault, if the attempt should wait.
pub fn fault(ending: &Ending, output: &AgentOutput, errors: &str, description: &str) -> Option<Fault> {
    // A bare number may be a score, and "connect" a game's name.
    let refusal = regex!(
        r"(?ix) (error|status|code)\W+40[123]\b | unauthori[sz]ed | authenticat | api.?key | \blog.?in\b
            | credit.balance | billing | insufficient_quota"
    );
    let outage = regex!(
        r"(?ix) (error|status|code)\W+(429|5\d\d)\b | overloaded | rate.?limit | unavailable | server.?error
            | connection | reconnecting | to.connect\b | econn | fetch.failed"
    );
    let said = text::tail(explanation(ending, output, errors), 2000);
    // One that was paid for and then gave up, at a limit of its own perhaps, would do so again at the same price.
    let never_began =
        matches!(ending, Ending::Exited(_)) && output.input_tokens == 0 && output.usd.unwrap_or(0.0) == 0.0;
    if matches!(ending, Ending::Exited(126 | 127)) {
        Some(Fault::NeedsPerson(format!("{description}. {NOT_FOUND}")))
    } else if refusal.is_match(&said) {
        Some(Fault::NeedsPerson(format!(
            "{description}. Check its key and its credit, and that `agent.env` lists the key"
        )))
    } else {
        (never_began || outage.is_match(&said)).then(|| Fault::Transient(description.to_owned()))
    }
}

/// What may explain the ending. The message of one that was stopped is about its work, and explains nothing.
fn explanation<'a>(ending: &Ending, output: &'a AgentOutput, errors: &'a str) -> &'a str {
    let has_only_message = errors.trim().is_empty() && matches!(ending, Ending::Exited(_));
    output.error.as_deref().unwrap_or(if has_only_message { &output.message } else { errors })
}
