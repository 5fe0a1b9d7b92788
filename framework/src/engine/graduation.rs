//! Graduation: the offer of a line's changes to base. Whatever becomes of it, only a rejection changes the line.

use anyhow::Result;
use git2::Oid;

use super::{propose_to_base, withdraw};
use crate::config::Graduate;
use crate::domain::{Attempt, Kind, Outcome, Reason, ReasonCode, Stage};
use crate::line::{BaseMerge, Changes, attempt_of, line_of_offer};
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
    let Changes { base, commit, parts } = BaseMerge::new(project, game, week, tip)?.changes()?;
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
    let mut each = Vec::new();
    for part in &parts {
        match attempt_of(part).map(|id| store.attempt_if_known(&id)).transpose()?.flatten() {
            Some(edit) if edit.outcome() == Some(Outcome::Merged) => each.push(text::head(&edit.notes.summary, 200)),
            Some(_) => {}
            None => each.push(text::one_line(part.message.lines().next().unwrap_or_default(), 200)),
        }
    }
    let summary =
        format!("Keep the gains of {}. {}: {}", week.branch, text::count(each.len(), "change"), each.join(" / "));
    Ok(Offer::Made(propose_to_base(session, Kind::Graduation, &week.offer_name(), &summary, [base, commit])?.into()))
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
pub(super) fn abandon_line_if_rejected(Project { store, .. }: &Project, attempt: &Attempt) -> Result<()> {
    let is_rejected = matches!(&attempt.stage, Stage::Done { ending, .. } if ending.code == ReasonCode::TurnedDown);
    if attempt.plan.kind == Kind::Graduation
        && is_rejected
        && let Some(line) = line_of_offer(store, attempt)?
    {
        tracing::warn!("the bot returns to base. Its changes stay on its weeks' branches");
        store.abandon_line(&line)?;
    }
    Ok(())
}
