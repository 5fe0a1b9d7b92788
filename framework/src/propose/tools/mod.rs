//! Carries out a model's tool calls. Whatever costs time is journalled, and the rest is simply done again on resuming.

mod allowance;
mod archive;
mod arguments;
mod files;
mod games;
mod practice;
mod race;
mod report;
mod scratch_variants;
mod shell;
mod specs;

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use self::allowance::rough_time;
use self::arguments::Arguments;
use self::practice::Practice;
use super::PlayContext;
use super::ran::note_versions;
use crate::config::Tool;
use crate::domain::AttemptId;
use crate::edit::{Workspace, parse_edit};
use crate::model::{AnswerForm, ToolCall};
use crate::text;
use crate::workbench::Bot;

/// The longest answer of one tool.
pub const MAX_RESULT_BYTES: usize = 16_000;
const MAX_DIFF_BYTES: usize = 4000;
const MAX_REFUSAL_BYTES: usize = 5000;
/// What a page of a file or a game may hold, beside its heading.
const PAGE_BYTES: usize = MAX_RESULT_BYTES - 1000;

/// A call that cannot be carried out as it stands, or a check that has failed. The words tell the model what to mend.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct BadCall(String);

fn bad_call(words: impl ToString) -> anyhow::Error {
    BadCall(words.to_string()).into()
}

/// What a call is answered with.
pub enum Answer {
    Done(String),
    /// The call was wrong, or its check failed.
    Refused(String),
}

impl Answer {
    /// Whether it is a refusal, and its words.
    pub fn into_parts(self) -> (bool, String) {
        match self {
            Self::Done(words) => (false, words),
            Self::Refused(words) => (true, words),
        }
    }
}

pub struct Toolbox<'a, 'bench> {
    context: PlayContext<'a, 'bench>,
    bot: &'a Bot,
    /// Tells an attempt's conversations apart.
    pub purpose: String,
    /// Whom notes and designs are credited to. With None they are not kept.
    note_taker: Option<&'a AttemptId>,
    pub practice: Practice<'a, 'bench>,
    /// These two name a step in the journal: how many there have been, and a fingerprint of the call and the files.
    steps: usize,
    call: String,
}

impl<'a, 'bench> Toolbox<'a, 'bench> {
    /// Tools for editing `bot`. `workspace` has the files as the model is first shown them.
    pub fn new(
        context: PlayContext<'a, 'bench>,
        bot: &'a Bot,
        workspace: &Workspace,
        purpose: &str,
        note_taker: Option<&'a AttemptId>,
    ) -> Result<Self> {
        let practice = Practice::new(context, bot.commit, workspace, purpose)?;
        let (purpose, call) = (purpose.to_owned(), String::new());
        Ok(Self { context, bot, purpose, note_taker, practice, steps: 0, call })
    }

    pub fn form(&self) -> AnswerForm {
        let game = self.context.game;
        let paths = Some(self.bot.workspace.paths()).filter(|_| !game.allows_new_files());
        AnswerForm::Tools(match game.toolbox.tools[..] {
            [Tool::StrReplace] => vec![specs::plain_str_replace(paths.as_deref())],
            ref tools => tools.iter().map(|&tool| specs::spec(tool, paths.as_deref())).collect(),
        })
    }

    /// The offered tool of that name.
    pub fn tool(&self, name: &str) -> Option<Tool> {
        self.context.game.toolbox.tools.iter().copied().find(|tool| tool.name() == name)
    }

    /// How much practice is left, in words. None where there is no way to use it.
    pub fn practice_left(&self) -> Option<String> {
        let can_practise =
            [Tool::Play, Tool::Tune, Tool::Race, Tool::Shell].into_iter().any(|tool| self.context.game.offers(tool));
        let clock = match self.context.project.time_limit.left() {
            Duration::MAX => String::new(),
            left => format!(
                ", and {} by the clock for your replies, practice and the trial together",
                rough_time(left.as_secs_f64())
            ),
        };
        can_practise.then(|| self.practice.allowance.describe() + &clock)
    }

    /// Does a step whose result would differ if a resumed attempt did it again. An agent starts afresh then, with other steps.
    fn once<T: Serialize + DeserializeOwned>(
        &mut self,
        name: &str,
        step: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        self.steps += 1;
        match self.context.game.agent {
            Some(_) => step(self),
            None => self
                .context
                .log
                .journal
                .once(&format!("{} {name} {} {}", self.purpose, self.steps, self.call), || step(self)),
        }
    }

    /// As [`Self::once`], for a step that reads what may differ later, such as notes or scratch files. A refusal is journalled too.
    fn once_or_refused<T: Serialize + DeserializeOwned>(
        &mut self,
        name: &str,
        step: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        let outcome = self.once(name, |toolbox| match step(toolbox) {
            Ok(done) => Ok(Ok(done)),
            Err(error) => error.downcast::<BadCall>().map(|refusal| Err(refusal.0)),
        });
        outcome?.map_err(bad_call)
    }

    /// Carries out one call. An error is a fault of ours.
    pub fn carry_out(&mut self, call: &ToolCall, workspace: &mut Workspace) -> Result<Answer> {
        match self.answer(call, workspace) {
            Ok(answer) => Ok(Answer::Done(text::head(&answer, MAX_RESULT_BYTES))),
            Err(error) => Ok(Answer::Refused(text::head(&error.downcast::<BadCall>()?.0, MAX_REFUSAL_BYTES))),
        }
    }

    fn answer(&mut self, call: &ToolCall, workspace: &mut Workspace) -> Result<String> {
        let tool = self.tool(&call.name).ok_or_else(|| self.no_such_tool(&call.name))?;
        let files = workspace.changes().into_iter().flat_map(|(_, content)| content);
        self.call = text::fingerprint(&call.arguments.bytes().chain(files).collect::<Vec<_>>());
        if matches!(tool, Tool::Check | Tool::Play | Tool::Tune | Tool::Race) {
            note_versions(self.context, self.bot.commit, [Ok(workspace.clone())])?;
        }
        let arguments = || Arguments::parse(tool, &call.arguments);
        let redactor = &self.context.project.redactor;
        // Files are shown as they are, since an edit must match them. What commands have printed is redacted.
        Ok(match tool {
            Tool::StrReplace => self.replace(&call.arguments, workspace)?,
            Tool::Create => self.create(&arguments()?, workspace)?,
            Tool::View => files::view(self.bot, workspace, &arguments()?)?,
            Tool::Search => files::search(self.bot, workspace, &arguments()?.text("pattern")?)?,
            Tool::Check => self.practice.check(workspace)?,
            Tool::Play => redactor.text(&match (arguments()?.count("games")?, arguments()?.texts("opponents")?) {
                (games, opponents) if opponents.is_empty() => self.practice.play(workspace, games)?,
                (games, opponents) => self.practice.play_against(workspace, games, &opponents)?,
            }),
            Tool::Race => redactor.text(&self.race(workspace, &arguments()?)?),
            Tool::Tune => redactor.text(&self.practice.tune(workspace, arguments()?.count("games")?)?),
            Tool::Restore => self.restore(workspace, &arguments()?)?,
            Tool::Keep => self.keep(workspace, &arguments()?)?,
            Tool::Shell => self.shell(workspace, &arguments()?)?,
            Tool::ShowGame => games::show(&self.context, &mut self.practice, &arguments()?)?,
            Tool::ShowAttempt => self.show_attempt(&arguments()?.text("id")?)?,
            Tool::Note => self.note(&arguments()?)?,
        })
    }

    fn no_such_tool(&self, name: &str) -> anyhow::Error {
        let names: Vec<&str> = self.context.game.toolbox.tools.iter().map(|tool| tool.name()).collect();
        let name = text::one_line(name, 60);
        bad_call(format!("Error: there is no tool `{name}`. The tools are: {}.", names.join(", ")))
    }

    fn replace(&self, arguments: &str, workspace: &mut Workspace) -> Result<String> {
        let edit = parse_edit(arguments).map_err(|error| bad_call(format!("Error in the arguments: {error}")))?;
        let applied = match Arguments::parse(Tool::StrReplace, arguments)?.optional_text("through")? {
            Some(through) if !through.is_empty() => workspace.apply_through(&edit, &through),
            _ => workspace.apply(&edit),
        };
        let diff = applied.map_err(|refusal| bad_call(format!("Error: {refusal}")))?;
        // Every later request pays for the diff again, and a model that can view the file needs only a glimpse.
        let shown = if self.context.game.offers(Tool::View) { MAX_DIFF_BYTES / 4 } else { MAX_DIFF_BYTES };
        Ok(text::head(&format!("Applied:\n{diff}"), shown))
    }

    fn create(&self, arguments: &Arguments, workspace: &mut Workspace) -> Result<String> {
        let (path, content) = (arguments.path()?, arguments.text("text")?);
        let allowlist = &self.context.game.allowlist;
        if !allowlist.permits_new(&path) {
            let (path, patterns) = (text::one_line(&path, 200), allowlist.patterns().written().join(", "));
            return Err(bad_call(format!(
                "Error: `{path}` cannot be made. A new file's path has only letters, digits and `._-/`, and matches one of: {patterns}"
            )));
        }
        if !self.context.bench.arena()?.snapshot(self.bot.commit)?.has_room_for(&path) {
            return Err(bad_call(format!("Error: {path} is taken. Change a file that exists with str_replace.")));
        }
        workspace.create(&path, &content).map_err(|refusal| bad_call(format!("Error: {refusal}")))?;
        Ok(format!("Made {path}, with {}.", text::count(content.lines().count(), "line")))
    }
}
