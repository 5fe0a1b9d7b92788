//! Learns from a game, and comes up with a candidate. Every proposer returns a [`ChangeSet`], and [`vet`] makes it a commit.

mod agent;
mod analysis;
mod author;
mod ceiling;
mod combine;
mod constants;
mod cost;
mod dialogue;
mod digest;
mod effort;
mod findings;
mod json;
mod outline;
mod pages;
mod population;
mod prompt;
mod recap;
mod roster;
mod segment;
mod space;
mod tool_use;
mod toolbox;
mod tune;
#[cfg(test)]
mod tuner_benchmark;
mod vet;

use anyhow::Result;
use git2::Oid;

pub use self::agent::{agent_variables, end_on_secret, probe_agent};
pub use self::analysis::analyse;
use self::author::{Author, Brief};
pub use self::cost::{most_for_request, worst_case};
use self::dialogue::Unusable;
pub use self::tune::check_limits;
use self::vet::{Vetted, first_crash, vet};
use crate::config::{GameConfig, ModelConfig};
use crate::domain::{Event, Mode, Notes, Plan, Reason, Record, Revision, usage};
use crate::edit::Workspace;
use crate::project::Project;
use crate::store::{AttemptLog, Listing};
use crate::text;
use crate::workbench::{Bot, Workbench};

/// How often a model is asked for one JSON reply.
const TRIES: u32 = 2;
const REMEMBERED_ATTEMPTS: u32 = 12;
const MAX_SUMMARY_BYTES: usize = 1500;

/// The bot to improve, and the means to try things on it.
#[derive(Clone, Copy)]
pub struct ProposalContext<'a, 'bench> {
    pub project: &'a Project,
    pub game: &'a GameConfig,
    pub bench: &'a Workbench<'bench>,
    pub log: &'a AttemptLog,
    pub plan: &'a Plan,
    pub parent: Oid,
}

/// The editable files as a proposer wants them, which may be as they were, and its account of that.
struct ChangeSet {
    workspace: Workspace,
    summary: String,
}

/// A mode's account of what it staged in the workspace.
type Proposal = Result<String, Unusable>;

pub fn propose(context: &ProposalContext, notes: &mut Notes) -> Result<Event> {
    let &ProposalContext { project, game, bench, plan, parent, .. } = context;
    bench.parent(parent)?;
    let bot = Bot::load(&project.repo, game, parent)?;
    if notes.mode == Mode::Tune {
        let tuned = tune::tune(context, notes, &bot.workspace)?;
        return Ok(vet(context, notes, parent, &tuned)?.into());
    }
    let recent = recent_attempts(context)?;
    if let Some(combined) = combine::combine(&project.repo, plan, notes, &recent, &bot.workspace)? {
        return Ok(vet(context, notes, parent, &combined)?.into());
    }
    // A stage that is repeated counts its search again.
    (notes.mode, notes.search) = (game.mode, None);
    let brief = Brief::gather(context, &bot, &recent)?;
    let (change, vetted) = if game.races() {
        match population::evolve(context, notes, &brief)? {
            Ok(finalist) => vet(context, notes, parent, &finalist).map(|vetted| (finalist, vetted))?,
            Err(Unusable(why)) => return Ok(unusable(format!("no candidate could be raced; the last: {why}"))),
        }
    } else {
        let mut author = Author::main(*context, notes, "proposal", &brief, "")?;
        match author.draft(notes, bot.workspace.clone())? {
            Ok(draft) => vet_or_mend(context, notes, parent, &mut author, draft)?,
            Err(Unusable(why)) => return Ok(unusable(format!("the model gave no usable edit: {why}"))),
        }
    };
    if matches!(vetted, Vetted::Sound(_))
        && let Some(tuned) = tune::tune_new_constants(context, notes, &bot.workspace, &change.workspace)?
    {
        let idea = text::head(notes.summary.trim_end_matches('.'), MAX_SUMMARY_BYTES - 300);
        let tuned = ChangeSet { summary: format!("{idea}. {}", tuned.summary), ..tuned };
        return Ok(vet(context, notes, parent, &tuned)?.into());
    }
    Ok(vetted.into())
}

/// `number` counts the attempt's revisions.
pub fn revise(context: &ProposalContext, notes: &mut Notes, revision: &Revision, number: u32) -> Result<Event> {
    let &ProposalContext { project, game, bench, parent, .. } = context;
    bench.parent(parent)?;
    let bot = Bot::load(&project.repo, game, revision.of)?;
    notes.mode = game.mode;
    let brief = Brief::gather(context, &bot, &recent_attempts(context)?)?;
    let (purpose, request) =
        (format!("revision {number}"), prompt::revision_request(&revision.summary, &revision.comments));
    let mut author = Author::main(*context, notes, &purpose, &brief, &request)?;
    let ChangeSet { workspace, summary } = match author.draft(notes, bot.workspace.clone())? {
        Ok(draft) => draft,
        Err(Unusable(why)) => return Ok(unusable(format!("the model gave no usable edit: {why}"))),
    };
    if workspace.changes().is_empty() {
        return Ok(unusable(format!(
            "changes were requested, and the model made none: {}",
            text::one_line(&summary, 300)
        )));
    }
    let idea = text::head(revision.summary.trim_end_matches('.'), MAX_SUMMARY_BYTES / 2);
    let draft = ChangeSet { workspace, summary: format!("{idea}. Revised after review: {summary}") };
    Ok(vet_or_mend(context, notes, revision.of, &mut author, draft)?.1.into())
}

/// A draft goes back to its author once if it fails its checks, and once if it fails when played.
fn vet_or_mend(
    context: &ProposalContext,
    notes: &mut Notes,
    start: Oid,
    author: &mut Author,
    mut change: ChangeSet,
) -> Result<(ChangeSet, Vetted)> {
    let mut vetted = vet(context, notes, start, &change)?;
    if let Vetted::Failed(candidate, failure) = vetted {
        let Some(mended) = author.mend(notes, &change, &failure)? else {
            let reason = Reason::CheckFailed(format!("{failure}, and the model did not mend it"));
            return Ok((change, Vetted::Refused(Some(candidate), reason)));
        };
        (vetted, change) = (vet(context, notes, start, &mended)?, mended);
    }
    let checkout = match &vetted {
        Vetted::Sound(candidate) => context.bench.candidate(candidate)?.ok(),
        _ => None,
    };
    let crash = checkout.map(|checkout| first_crash(context, &checkout)).transpose()?.flatten();
    // One that is not mended still goes before its gate, since practice decides nothing.
    match crash.map(|crash| author.mend_crash(notes, &change, &crash)).transpose()?.flatten() {
        Some(mended) => vet(context, notes, start, &mended).map(|vetted| (mended, vetted)),
        None => Ok((change, vetted)),
    }
}

fn recent_attempts(ProposalContext { project, game, .. }: &ProposalContext) -> Result<Vec<Record>> {
    let mut recent = project.store.history(Some(&game.name), Listing::Attempts, REMEMBERED_ATTEMPTS)?;
    recent.retain(|record| !record.dry_run && !record.kind.is_for_base());
    Ok(recent)
}

fn main_model<'a>(project: &'a Project, notes: &mut Notes) -> Result<&'a ModelConfig> {
    let model = project.settings.model.as_ref().ok_or_else(model_was_removed)?;
    notes.model = Some(model.name.clone());
    Ok(model)
}

fn model_was_removed() -> anyhow::Error {
    usage(
        "the [model] was removed while this attempt was in progress; put it back, or `policy-manager reject` the attempt",
    )
}

fn unusable(why: String) -> Event {
    Event::ended(Reason::UnusableReply(why))
}

/// The most requests that a proposal can take, mending included.
fn most_requests(game: &GameConfig) -> u32 {
    let mendings = 1 + u32::from(game.play.is_some());
    match game.mode {
        Mode::ToolUse => game.toolbox.max_rounds + mendings * tool_use::MENDING_ROUNDS,
        Mode::Json | Mode::Constants => (1 + mendings) * TRIES,
        Mode::Tune | Mode::Agent | Mode::Manual => 0,
    }
}

/// The schema of an object in which every property is required, as providers' strict modes demand.
fn object_schema(properties: serde_json::Value) -> serde_json::Value {
    let required: Vec<_> = properties.as_object().into_iter().flat_map(|fields| fields.keys().cloned()).collect();
    serde_json::json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

/// With `paths`, only those can be named.
fn edit_properties(paths: Option<&[&str]>) -> serde_json::Value {
    let text = serde_json::json!({"type": "string"});
    let mut properties = serde_json::json!({"path": text, "old_str": text, "new_str": text});
    paths.inspect(|&paths| properties["path"]["enum"] = paths.into());
    properties
}
