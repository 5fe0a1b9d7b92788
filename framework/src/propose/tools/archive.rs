//! `restore`, `keep`, `show_attempt` and `note`: what passes from one attempt to another.

use anyhow::Result;
use git2::Oid;
use regex::regex;

use super::arguments::Arguments;
use super::{Toolbox, bad_call};
use crate::domain::{Attempt, Fault, Kind};
use crate::edit::Workspace;
use crate::propose::earlier::{TakenUp, take_up};
use crate::propose::{PlayContext, prompt};
use crate::store::{Design, SavedNote};
use crate::text;

const MAX_WHY_BYTES: usize = 300;

impl Toolbox<'_, '_> {
    /// It takes a version of this attempt, a design, an earlier attempt's id, or a file or folder in the scratch folder.
    pub(super) fn restore(&mut self, workspace: &mut Workspace, arguments: &Arguments) -> Result<String> {
        let name = arguments.text("version")?;
        let path = arguments.optional_text("path")?;
        let TakenUp { workspace: files, replaced, left_out } = match self.files_named(&name)? {
            Some(taken) => taken,
            None => TakenUp::whole(self.files_in_scratch(workspace, &name, path)?),
        };
        let mut words = self.practice.switch(workspace, files);
        if !replaced.is_empty() {
            let paths = replaced.join(", ");
            words += &format!(
                " The bot has since changed the same lines of {paths}. So the earlier file was taken whole, and lacks every later change to it."
            );
        }
        if !left_out.is_empty() {
            words += &format!(
                " Its change to {} is left out, since those lines are no longer editable.",
                left_out.join(", ")
            );
        }
        Ok(words)
    }

    fn files_in_scratch(&mut self, workspace: &Workspace, name: &str, path: Option<String>) -> Result<Workspace> {
        let read = |toolbox: &Self| toolbox.scratch_variants(&[name.to_owned()], workspace, path.as_deref());
        let variants = self.once_or_refused("restore", read)?;
        match &variants[..] {
            [variant] => variant.applied_to(workspace),
            _ => Err(bad_call("Error: that matches several variants. Name one, or race them.")),
        }
    }

    /// The files of a version, a design or an attempt. Any other name is a path in the scratch folder.
    pub(super) fn files_named(&mut self, name: &str) -> Result<Option<TakenUp>> {
        let (PlayContext { project, game, .. }, name) = (self.context, name.trim());
        if let Ok(workspace) = self.practice.version(name) {
            return Ok(Some(TakenUp::whole(workspace)));
        } else if name.contains(['/', '*', '.']) {
            return Ok(None);
        }
        // A later `keep` may give the name to another design, and a resumed attempt must find what it found before.
        let Some([parent, commit]) = self.once("restore", |toolbox| toolbox.find_change(name))? else {
            return Ok(None);
        };
        let change: [Oid; 2] = [parent.parse()?, commit.parse()?];
        take_up(&project.repo, game, change, &self.bot.workspace).map(Some)
    }

    /// The parent and the commit of a design or an attempt.
    fn find_change(&self, name: &str) -> Result<Option<[String; 2]>> {
        let PlayContext { project, game, .. } = self.context;
        let change = match project.store.design(&game.name, name)? {
            Some(design) => Some([design.parent, design.commit]),
            None => self.attempt(name)?.and_then(|attempt| attempt.stage.candidate().map(|it| [it.parent, it.commit])),
        };
        Ok(match change {
            Some(change) if project.repo.has(change[1])? => Some(change.map(|commit| commit.to_string())),
            _ => None,
        })
    }

    pub(super) fn keep(&mut self, workspace: &Workspace, arguments: &Arguments) -> Result<String> {
        let PlayContext { project, game, parent, .. } = self.context;
        let (name, why) = (arguments.text("name")?.trim().to_lowercase(), arguments.text("why")?);
        if !regex!(r"^[a-z][a-z0-9_-]{0,39}$").is_match(&name) || regex!(r"^(parent|tuned|v\d+)$").is_match(&name) {
            return Err(bad_call(
                "Error: a design's name is a word such as beam-search, and is neither tuned nor a version's.",
            ));
        } else if why.trim().is_empty() {
            return Err(bad_call("Error: say why too: what it does differently, and what to try next."));
        } else if workspace.changes().is_empty() {
            return Err(bad_call("Error: these files are the bot as it is. Edit them first."));
        }
        let Some(attempt) = self.note_taker.cloned() else { return Ok("Kept.".to_owned()) };
        let dropped = self.once("keep", |toolbox| {
            let message = format!("{}: The design {name}\n", game.name);
            let commit = project.repo.commit_files(toolbox.bot.commit, parent, &workspace.changes(), &message)?;
            project.repo.hold(&game.name, &[commit])?;
            let why = text::one_line(&why, MAX_WHY_BYTES);
            project.store.save_design(
                &game.name,
                project.now(),
                &Design {
                    name: name.clone(),
                    why,
                    attempt,
                    parent,
                    commit,
                    distance: toolbox.practice.distance_of(workspace),
                    is_due: false,
                },
            )
        })?;
        let dropped = dropped.map(|other| format!(" {other}, which promised least, has made room for it."));
        Ok(format!("Kept as {name}.{}", dropped.unwrap_or_default()))
    }

    pub(super) fn show_attempt(&self, id: &str) -> Result<String> {
        let missing = || bad_call("Error: there is no such attempt. Use an id from the memory above.");
        let attempt = self.attempt(id.trim())?.ok_or_else(missing)?;
        let record = attempt.record();
        // `editable_files` may have been narrowed since.
        let may_show = record.files_changed.iter().all(|path| self.context.game.allowlist.permits(path));
        let diff = if may_show { attempt.stage.diff() } else { "(it changed a file that is no longer editable)" };
        Ok(prompt::describe_attempt(&record, diff))
    }

    fn attempt(&self, id: &str) -> Result<Option<Attempt>> {
        let PlayContext { project, game, .. } = self.context;
        match project.store.attempt(id) {
            Err(error) if !Fault::is_usage(&error) => Err(error),
            found => Ok(found.ok().filter(|attempt| attempt.plan.game == game.name && attempt.plan.kind == Kind::Edit)),
        }
    }

    pub(super) fn note(&mut self, arguments: &Arguments) -> Result<String> {
        let PlayContext { project, game, .. } = self.context;
        let (withdrawn, most) =
            (arguments.optional_number("withdraw")?.filter(|&number| number > 0), SavedNote::MAX_BYTES);
        let words = if withdrawn.is_some() {
            arguments.optional_text("text")?.unwrap_or_default()
        } else {
            arguments.text("text")?
        };
        let words = text::one_line(&words, usize::MAX);
        if (words.is_empty() && withdrawn.is_none()) || words.len() > most {
            let bytes = words.len();
            return Err(bad_call(format!(
                "Error: a note has 1 to {most} bytes, and this has {bytes}. Send one finding."
            )));
        }
        let Some(note_taker) = self.note_taker else { return Ok("Saved.".to_owned()) };
        self.once_or_refused("note", |_| {
            let (store, mut answer) = (&project.store, Vec::new());
            let is_withdrawn = |note: &SavedNote| Some(note.number as usize) == withdrawn && !note.is_a_persons();
            if withdrawn.is_some() && !store.notes(&game.name)?.iter().any(is_withdrawn) {
                return Err(bad_call("Error: no note has that number. Each is shown in brackets."));
            }
            // The new note is saved first, so that it cannot get the number of the one that it corrects.
            let saved =
                (!words.is_empty()).then(|| store.save_note(&game.name, Some(note_taker), &words)).transpose()?;
            if let Some(number) = withdrawn.map(|number| number as i64).filter(|&number| Some(number) != saved) {
                store.withdraw_note(&game.name, number)?;
                answer.push(format!("Withdrawn [{number}]."));
            }
            answer.extend(saved.map(|number| format!("Saved. It is note [{number}].")));
            Ok(answer.join(" "))
        })
    }
}
