//! Carries out a model's tool calls. Whatever costs time is journalled, and the rest is simply done again on resuming.

mod arguments;
mod files;
mod games;
mod practice;
mod report;
mod specs;

use anyhow::Result;

use self::arguments::Arguments;
use self::practice::Practice;
use super::{PlayContext, prompt};
use crate::config::Tool;
use crate::domain::{AttemptId, Fault, Kind};
use crate::edit::{Workspace, parse_edit};
use crate::model::{AnswerForm, ToolCall};
use crate::store::SavedNote;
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
    /// Whom notes are credited to. With None they are not kept.
    note_taker: Option<&'a AttemptId>,
    pub practice: Practice<'a, 'bench>,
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
        Ok(Self { context, bot, purpose: purpose.to_owned(), note_taker, practice })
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

    /// How many practice games are left. None where nothing can be played.
    pub fn games_left(&self) -> Option<usize> {
        let game = self.context.game;
        (game.offers(Tool::Play) || game.offers(Tool::Tune)).then(|| self.practice.games_left())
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
        let arguments = || Arguments::parse(tool, &call.arguments);
        let redactor = &self.context.project.redactor;
        // Files are shown as they are, since an edit must match them. What commands have printed is redacted.
        Ok(match tool {
            Tool::StrReplace => self.replace(&call.arguments, workspace)?,
            Tool::Create => self.create(&arguments()?, workspace)?,
            Tool::View => files::view(self.bot, workspace, &arguments()?)?,
            Tool::Search => files::search(self.bot, workspace, &arguments()?.text("pattern")?)?,
            Tool::Check => self.practice.check(workspace)?,
            Tool::Play => redactor.text(&self.practice.play(workspace, arguments()?.count("games")?)?),
            Tool::Tune => redactor.text(&self.practice.tune(workspace, arguments()?.count("games")?)?),
            Tool::Restore => self.practice.restore(workspace, &arguments()?.text("version")?)?,
            Tool::ShowGame => games::show(&self.context, &mut self.practice, &arguments()?)?,
            Tool::ShowAttempt => self.show_attempt(&arguments()?.text("id")?)?,
            Tool::Note => self.note(&arguments()?.text("text")?)?,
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

    fn show_attempt(&self, id: &str) -> Result<String> {
        let PlayContext { project, game, .. } = self.context;
        let attempt = match project.store.attempt(id.trim()) {
            Err(error) if !Fault::is_usage(&error) => return Err(error),
            found => found.ok().filter(|attempt| attempt.plan.game == game.name && attempt.plan.kind == Kind::Edit),
        };
        let attempt =
            attempt.ok_or_else(|| bad_call("Error: there is no such attempt. Use an id from the memory above."))?;
        let record = attempt.record();
        // `editable_files` may have been narrowed since.
        let may_show = record.files_changed.iter().all(|path| game.allowlist.permits(path));
        let diff = if may_show { attempt.stage.diff() } else { "(it changed a file that is no longer editable)" };
        Ok(prompt::describe_attempt(&record, diff))
    }

    fn note(&self, words: &str) -> Result<String> {
        let PlayContext { project, game, log, .. } = self.context;
        let (words, most) = (text::one_line(words, usize::MAX), SavedNote::MAX_BYTES);
        if words.is_empty() || words.len() > most {
            let bytes = words.len();
            return Err(bad_call(format!(
                "Error: a note has 1 to {most} bytes, and this has {bytes}. Send one finding."
            )));
        }
        if let Some(note_taker) = self.note_taker {
            let key = format!("note {}", text::fingerprint(words.as_bytes()));
            log.journal.once(&key, || project.store.save_note(&game.name, note_taker, &words))?;
        }
        Ok("Saved.".to_owned())
    }
}
