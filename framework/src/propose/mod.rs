//! Learns from a game, and comes up with a candidate. Every proposer returns a [`ChangeSet`], and [`vet`] makes it a commit.

mod agent;
mod analysis;
mod author;
mod ceiling;
mod combine;
mod cost;
mod designs;
mod digest;
mod earlier;
mod idle;
mod mend;
mod model;
mod population;
mod prompt;
mod ran;
mod tools;
mod tuner;
mod vet;

use anyhow::Result;
use git2::Oid;

pub use self::agent::{agent_access, probe_agent};
pub use self::analysis::analyse;
use self::author::{Author, Brief};
pub use self::cost::{RequestSize, worst_case};
pub use self::designs::retire_designs;
pub use self::earlier::take_up;
pub use self::idle::IdleTuner;
use self::mend::{Checked, check_and_mend};
use self::tools::Toolbox;
pub use self::tuner::check_limits;
use self::vet::{commit_and_build, verdict, vet};
use crate::config::GameConfig;
use crate::domain::{Event, Notes, Plan, Proposer, Reason, Record, Revision};
use crate::edit::Workspace;
use crate::project::Project;
use crate::store::AttemptLog;
use crate::text;
use crate::workbench::{Bot, Workbench};

const REMEMBERED_EDITS: u32 = 12;
/// Of attempts with or without an edit. The one in progress is among them.
const REMEMBERED_OTHERS: u32 = 3;
const MAX_SUMMARY_BYTES: usize = 1500;
const NO_USABLE_EDIT: &str = "the model gave no usable edit";

/// An attempt's bot, and the means to try things on it.
#[derive(Clone, Copy)]
pub struct ProposalContext<'a, 'bench> {
    pub project: &'a Project,
    pub game: &'a GameConfig,
    pub bench: &'a Workbench<'bench>,
    pub log: &'a AttemptLog,
    pub plan: &'a Plan,
    pub parent: Oid,
}

/// The same without an attempt, which is all that the tools and a search need.
#[derive(Clone, Copy)]
struct PlayContext<'a, 'bench> {
    project: &'a Project,
    game: &'a GameConfig,
    bench: &'a Workbench<'bench>,
    log: &'a AttemptLog,
    parent: Oid,
    seed: u64,
}

impl<'a, 'bench> ProposalContext<'a, 'bench> {
    fn for_play(self) -> PlayContext<'a, 'bench> {
        let Self { project, game, bench, log, plan, parent } = self;
        PlayContext { project, game, bench, log, parent, seed: plan.seed }
    }

    fn toolbox(self, bot: &'a Bot, workspace: &Workspace, purpose: &str) -> Result<Toolbox<'a, 'bench>> {
        Toolbox::new(self.for_play(), bot, workspace, purpose, (!self.plan.dry_run).then_some(&self.plan.id))
    }
}

/// The editable files as a proposer wants them, which may be as they were, and its account of that.
struct ChangeSet {
    workspace: Workspace,
    summary: String,
}

/// Why there is no edit to go on with. It is no `std::error::Error`, so that `?` cannot turn an outcome into a fault.
enum NoEdit {
    /// The model or the agent gave nothing that can be used, for this reason. Another may do better.
    Unusable(String),
    /// The edit may not be tried at all, and the attempt ends with this event.
    Refused(Box<Event>),
    Fault(anyhow::Error),
}

impl From<anyhow::Error> for NoEdit {
    fn from(error: anyhow::Error) -> Self {
        Self::Fault(error)
    }
}

impl NoEdit {
    /// Ends the stage. `lead` comes before the reason why a reply was unusable.
    fn into_event(self, lead: &str) -> Result<Event> {
        match self {
            Self::Unusable(why) => Ok(Event::ended(Reason::UnusableReply(format!("{lead}: {why}")))),
            Self::Refused(event) => Ok(*event),
            Self::Fault(error) => Err(error),
        }
    }
}

/// The Propose stage: makes a candidate, and builds and checks it.
pub fn propose(context: &ProposalContext, notes: &mut Notes) -> Result<Event> {
    let lead = if context.game.races() { "no candidate could be raced; the last" } else { NO_USABLE_EDIT };
    make_candidate(context, notes).or_else(|no_edit| no_edit.into_event(lead))
}

/// The Revise stage: has the author answer a reviewer. `number` counts the attempt's revisions.
pub fn revise(context: &ProposalContext, notes: &mut Notes, revision: &Revision, number: u32) -> Result<Event> {
    make_revision(context, notes, revision, number).or_else(|no_edit| no_edit.into_event(NO_USABLE_EDIT))
}

fn make_candidate(context: &ProposalContext, notes: &mut Notes) -> Result<Event, NoEdit> {
    let &ProposalContext { project, game, bench, plan, parent, .. } = context;
    bench.parent(parent)?;
    let bot = Bot::load(&project.repo, game, parent)?;
    if let Some(name) = &plan.design {
        return vet(context, notes, &designs::as_change(context, name, &bot.workspace)?);
    } else if notes.mode.proposer() == Proposer::Tuner {
        let tuned = tuner::tune(context, notes, &bot.workspace)?;
        return vet(context, notes, &tuned);
    }
    let recent = recent_attempts(context)?;
    if let Some(combined) = combine::combine(&project.repo, plan, notes, &recent, &bot.workspace)? {
        return vet(context, notes, &combined);
    }
    // A stage that is repeated counts its search again.
    (notes.mode, notes.search) = (game.mode, None);
    let brief = Brief::gather(context, &bot, &recent)?;
    let (event, change) = if game.races() {
        let finalist = population::evolve(context, notes, &brief)?;
        (vet(context, notes, &finalist)?, finalist)
    } else {
        let mut author = Author::main(*context, notes, "proposal", &brief, "")?;
        let draft = author.draft(notes, bot.workspace.clone())?;
        vet_or_mend(context, notes, parent, &mut author, draft)?
    };
    if matches!(event, Event::Checked(_))
        && let Some(tuned) = tuner::tune_new_constants(context, notes, &bot.workspace, &change.workspace)?
    {
        let idea = text::head(notes.summary.trim_end_matches('.'), MAX_SUMMARY_BYTES - 300);
        return vet(context, notes, &ChangeSet { summary: format!("{idea}. {}", tuned.summary), ..tuned });
    }
    Ok(event)
}

fn make_revision(
    context: &ProposalContext,
    notes: &mut Notes,
    revision: &Revision,
    number: u32,
) -> Result<Event, NoEdit> {
    let &ProposalContext { project, game, bench, parent, .. } = context;
    bench.parent(parent)?;
    let bot = Bot::load(&project.repo, game, revision.of)?;
    notes.mode = game.mode;
    let brief = Brief::gather(context, &bot, &recent_attempts(context)?)?;
    let request = prompt::revision_request(&revision.summary, &revision.comments);
    let mut author = Author::main(*context, notes, &format!("revision {number}"), &brief, &request)?;
    let ChangeSet { workspace, summary } = author.draft(notes, bot.workspace.clone())?;
    if workspace.changes().is_empty() {
        let why = format!("changes were requested, and the model made none: {}", text::one_line(&summary, 300));
        return Ok(Event::ended(Reason::UnusableReply(why)));
    }
    let idea = text::head(revision.summary.trim_end_matches('.'), MAX_SUMMARY_BYTES / 2);
    let draft = ChangeSet { workspace, summary: format!("{idea}. Revised after review: {summary}") };
    Ok(vet_or_mend(context, notes, revision.of, &mut author, draft)?.0)
}

/// As [`vet`], for a draft whose author may mend it. `start` is the commit whose files were edited.
fn vet_or_mend(
    context: &ProposalContext,
    notes: &mut Notes,
    start: Oid,
    author: &mut Author,
    draft: ChangeSet,
) -> Result<(Event, ChangeSet), NoEdit> {
    let check = |notes: &mut Notes, change: &ChangeSet| commit_and_build(context, notes, start, change);
    let Checked { change, made, built, was_mended } = check_and_mend(context, notes, author, draft, |_| true, check)?;
    Ok((verdict(made, built, if was_mended { "" } else { ", and the model did not mend it" }), change))
}

fn recent_attempts(ProposalContext { project, game, .. }: &ProposalContext) -> Result<Vec<Record>> {
    let mut recent = project.store.recent_edits(&game.name, REMEMBERED_EDITS, REMEMBERED_OTHERS)?;
    recent.retain(|record| !record.dry_run && !record.kind.is_for_base());
    Ok(recent)
}
