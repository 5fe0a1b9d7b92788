//! Graduation: the offer of a line's changes to base. Whatever becomes of it, only a rejection changes the line.

use anyhow::Result;
use git2::Oid;

use super::{amend, propose_to_base, withdraw};
use crate::config::Graduate;
use crate::domain::{Attempt, Event, Kind, Outcome, Plan, Reason, ReasonCode, Stage};
use crate::line::{
    BaseMerge, Changes, attempt_of, base_tip, edits_base_lacks, fetch_base, has_reached, line_of_offer, tip_of,
};
use crate::project::{GameSession, Project};
use crate::store::Week;
use crate::text;

pub enum Offer {
    /// It is stored, and may have been made before.
    Made(Box<Attempt>),
    /// With the reason.
    None(&'static str),
}

/// Offers base all that it lacks of `week`, which stands at `tip`.
pub fn offer_line(session: &GameSession, week: &Week, tip: Oid) -> Result<Offer> {
    let &GameSession { project, game, .. } = session;
    let Project { repo, store, .. } = project;
    if game.graduate == Graduate::Never {
        return Ok(Offer::None("`graduate` is \"never\""));
    }
    let changes @ Changes { base, commit, .. } = BaseMerge::new(project, game, week, tip)?.changes()?;
    if repo.has_same_files(commit, base)? {
        for older in open_offers(project, &game.name, Some(&week.line))? {
            withdraw(session, older, Reason::Altered("the bot has nothing left that base lacks".to_owned()))?;
        }
        return Ok(Offer::None("nothing changed that base lacks"));
    }
    // To try one that was held back again and again would land it by luck in the end.
    let tree = repo.tree_of(commit)?;
    let stands = |last: &Attempt| {
        (last.is_open() || last.explanation().code == ReasonCode::Worse)
            && last.stage.candidate().is_some_and(|offered| offered.tree == tree)
    };
    if let Some(last) = store.latest_of_kind(Kind::Graduation, &game.name)?.filter(stands) {
        return Ok(Offer::Made(last.into()));
    }
    let summary = summary(session, week, &changes)?;
    Ok(Offer::Made(propose_to_base(session, Kind::Graduation, &week.offer_name(), &summary, [base, commit])?.into()))
}

fn summary(&GameSession { project, game, .. }: &GameSession, week: &Week, changes: &Changes) -> Result<String> {
    let (ids, mut each): (Vec<_>, _) = (changes.parts.iter().filter_map(attempt_of).collect(), Vec::new());
    // An edit and its revert cancel out, unless base has the edit.
    let counts = |made: &Attempt| {
        made.outcome() == Some(Outcome::Merged) || made.plan.reverts.as_ref().is_some_and(|edit| !ids.contains(edit))
    };
    for part in &changes.parts {
        match attempt_of(part).map(|id| project.store.attempt_if_known(&id)).transpose()?.flatten() {
            Some(made) if counts(&made) => each.push(text::head(&made.notes.summary, 200)),
            Some(_) => {}
            None => each.push(text::one_line(part.message.lines().next().unwrap_or_default(), 200)),
        }
    }
    let files = project.repo.changes(changes.base, changes.commit)?;
    let warning = files.iter().find(|file| !game.allowlist.permits(&file.path)).map_or_else(String::new, |file| {
        format!(" It changes {}, which is not editable, so its trial may not compare like with like.", file.path)
    });
    Ok(format!(
        "Keep the gains of {}.{warning} {}: {}",
        week.branch,
        text::count(each.len(), "change"),
        each.join(" / ")
    ))
}

/// An offer that a person has put on base by hand is over, even if they then closed it. `event` is what publishing found.
pub(super) fn unless_in_base(project: &Project, plan: &Plan, offered: Oid, event: Event) -> Result<Event> {
    match event {
        Event::Ended(..) | Event::Rebased(_) if plan.kind == Kind::Graduation => fetch_base(project)?,
        Event::Paused(_) if plan.kind == Kind::Graduation => {}
        _ => return Ok(event),
    }
    let is_in_base = project.repo.has(offered)? && has_reached(&project.repo, offered, base_tip(project)?)?;
    Ok(if is_in_base { Event::ended(Reason::AlreadyThere(plan.target.clone())) } else { event })
}

/// Withdraws the offers that `newer` replaces, now that it has passed its gate.
pub(super) fn replace_older(session: &GameSession, newer: &Attempt) -> Result<()> {
    let &GameSession { project, game, .. } = session;
    // An earlier line's offer has gains that this one lacks. But where each week is a line, those would pile up.
    let line = line_of_offer(&project.store, newer)?.filter(|_| game.carry_over);
    for older in open_offers(project, &game.name, line.as_deref())? {
        if older.plan.id == newer.plan.id {
            break;
        }
        withdraw(session, older, Reason::Replaced(newer.plan.id.clone()))?;
    }
    Ok(())
}

/// Those of one line or of all, oldest first.
pub(super) fn open_offers(Project { store, .. }: &Project, game: &str, line: Option<&str>) -> Result<Vec<Attempt>> {
    let mut offers = Vec::new();
    for offer in store.unsettled_offers(game)?.into_iter().filter(Attempt::is_open) {
        if line.is_none() || line_of_offer(store, &offer)?.as_deref() == line {
            offers.push(offer);
        }
    }
    Ok(offers)
}

/// Call it before the attempt is stored, so that no crash can come between the rejection and its effect.
pub(super) fn abandon_line_if_rejected(session: &GameSession, attempt: &Attempt) -> Result<()> {
    let is_rejected = matches!(&attempt.stage, Stage::Done { ending, .. } if ending.code == ReasonCode::TurnedDown);
    if attempt.plan.kind == Kind::Graduation
        && is_rejected
        && let Some(line) = line_of_offer(&session.project.store, attempt)?
    {
        abandon_line(session, &line)?;
    }
    Ok(())
}

/// Sends the bot back to base, and withdraws the offer of what it leaves behind.
pub fn start_afresh(session: &GameSession) -> Result<()> {
    let &GameSession { project, game, .. } = session;
    let Some(Week { line, .. }) = project.store.latest_week(&game.name)? else { return Ok(()) };
    for offer in open_offers(project, &game.name, Some(&line))? {
        withdraw(session, offer, Reason::Altered("`reset --fresh` sent the bot back to base".to_owned()))?;
    }
    abandon_line(session, &line)
}

fn abandon_line(session: &GameSession, line: &str) -> Result<()> {
    let &GameSession { project, game, .. } = session;
    let Some(last) = project.store.weeks(&game.name)?.into_iter().find(|week| week.line == line) else { return Ok(()) };
    project.store.abandon_line(line)?;
    tracing::warn!("the changes of {} are given up. They stay on that branch", last.branch);
    // This is also the way out for a line that cannot be compared with base at all.
    let edits = edits_base_lacks(project, game, &last, tip_of(project, &last)?).unwrap_or_default();
    edits.into_iter().try_for_each(|edit| amend(session, edit, Reason::Abandoned))
}
