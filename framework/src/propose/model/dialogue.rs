//! A conversation in which every turn is traced, counted, and paid for only once.

use std::rc::Rc;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::config::ModelConfig;
use crate::domain::{Notes, Spending};
use crate::model::{AnswerForm, Conversation, Message, Model, Reply, Stop, Usage};
use crate::project::Project;
use crate::propose::cost::{affordable, is_short_of_budget, reserve, room_for_rounds};
use crate::propose::prompt::Opening;
use crate::propose::{NoEdit, ProposalContext};
use crate::store::AttemptLog;
use crate::text;

/// How often a model is asked for one JSON reply.
pub const TRIES: u32 = 2;

pub struct Dialogue<'a> {
    project: &'a Project,
    game: &'a str,
    log: &'a AttemptLog,
    model: Rc<Model>,
    purpose: String,
    /// What its replies are journalled under.
    key: String,
    conversation: Conversation,
    opening: String,
    /// How many bytes may follow the opening.
    pub room: usize,
    /// How many messages the trace has already.
    traced: usize,
    replies: u32,
    last_asked: Option<Timestamp>,
}

impl<'a> Dialogue<'a> {
    /// Opens a conversation. `purpose` tells an attempt's conversations apart.
    pub fn new(
        &ProposalContext { project, game, log, .. }: &ProposalContext<'a, '_>,
        config: &ModelConfig,
        purpose: &str,
        system: String,
        opening: Opening,
        answer: AnswerForm,
    ) -> Result<Self> {
        let model = project.model(config)?;
        // A stored reply fits only the model and the form that it came from, and either may have been changed to end a wait.
        let form = match &answer {
            AnswerForm::Json { name, .. } => name,
            AnswerForm::Tools(_) => "str_replace",
        };
        let speaker = format!("{:?} {} {form}", config.provider, config.name);
        let first_speaker = log.journal.once(&format!("{purpose} speaker"), || Ok(speaker.clone()))?;
        let key = if speaker == first_speaker { purpose.to_owned() } else { format!("{purpose} {speaker}") };
        let (stable_bytes, opening) = (opening.stable.len(), opening.stable + &opening.rest);
        let conversation = Conversation {
            system,
            messages: vec![Message::User(opening.clone())],
            answer,
            stable_bytes,
            long_cache: false,
        };
        let (purpose, room) = (purpose.to_owned(), room_for_rounds(game, opening.len()));
        Ok(Self {
            project,
            game: &game.name,
            log,
            model,
            purpose,
            key,
            conversation,
            opening,
            room,
            traced: 0,
            replies: 0,
            last_asked: None,
        })
    }

    pub fn say(&mut self, message: Message) {
        self.conversation.messages.push(message);
    }

    pub fn tell(&mut self, words: String) {
        self.say(Message::User(words));
    }

    pub fn is_too_long(&self) -> bool {
        json_bytes(&self.conversation.messages) > json_bytes(&self.opening) + self.room
    }

    /// Whether the turns so far were held under other instructions or tools, before an upgrade or a change of config.
    /// Claude would refuse to take their reasoning back.
    pub fn is_outdated(&self) -> bool {
        let is_stored = |number| self.log.journal.has(&format!("{} {number}", self.key));
        self.model.config.is_claude()
            && is_stored(self.replies)
            && !is_stored(self.replies + 1)
            && !self.log.journal.has(&self.setup_key())
    }

    fn setup_key(&self) -> String {
        let setup = json!([self.conversation.system, self.conversation.answer]).to_string();
        format!("{} {} under {}", self.key, self.replies, text::fingerprint(setup.as_bytes()))
    }

    /// Drops every turn, and adds `recap` to the opening.
    pub fn start_afresh(&mut self, recap: &str) {
        self.conversation.messages = vec![Message::User(format!("{}{recap}", self.opening))];
        self.traced = 0;
    }

    /// Whether the day's budget may not last beyond the next reply.
    pub fn is_short_of_budget(&self) -> Result<bool> {
        let is_short = || is_short_of_budget(self.project, &self.model.config, json_bytes(&self.conversation));
        self.log.journal.once(&format!("{} budget {}", self.key, self.replies), is_short)
    }

    pub fn trace(&self, event: &str, fields: Value) {
        self.log.trace.record(event, fields);
    }

    /// The model's next reply. One that was cut off or refused is never passed on.
    pub fn listen(&mut self, notes: &mut Notes) -> Result<Reply, NoEdit> {
        const MAX_PAUSES: usize = 3;
        for _ in 0..=MAX_PAUSES {
            let reply = self.exchange(notes)?;
            match &reply.stop {
                Stop::Paused if reply.calls.is_empty() => {}
                Stop::Finished | Stop::Paused => return Ok(reply),
                Stop::Unusable(why) => return Err(self.unusable(why, &reply.text)),
            }
        }
        Err(NoEdit::Unusable("the model kept pausing its turn".to_owned()))
    }

    /// Asks until `read` accepts a reply's text, telling the model each time what was wrong.
    pub fn ask<T>(&mut self, notes: &mut Notes, mut read: impl FnMut(&str) -> Result<T, String>) -> Result<T, NoEdit> {
        let (mut last_problem, mut words) = (None, String::new());
        for _ in 0..TRIES {
            if let Some(problem) = &last_problem {
                self.tell(format!(
                    "That cannot be used, and nothing was changed: {problem}\nSend the whole JSON again, corrected."
                ));
            }
            words = self.listen(notes)?.text;
            let problem = match read(&words) {
                Ok(answer) => return Ok(answer),
                Err(problem) => problem,
            };
            self.trace("refusal", json!({"purpose": self.purpose, "problem": problem}));
            last_problem = Some(problem);
        }
        Err(self.unusable(&last_problem.unwrap_or_default(), &words))
    }

    /// Gives up on a reply, and quotes the start of it: its own `words` often say best what is wrong.
    pub fn unusable(&self, why: &str, words: &str) -> NoEdit {
        let (why, words) = (text::one_line(why, 300), text::one_line(&self.project.redactor.text(words), 200));
        NoEdit::Unusable(if words.is_empty() {
            why
        } else {
            format!("{}; it said: {words}", why.trim_end_matches('.'))
        })
    }

    /// Asks for Claude's long cache once a round has outlasted the short one. Each such round would pay to write the whole
    /// conversation again, while the long cache only costs more for what is added.
    fn choose_cache(&mut self) {
        const SHORT_CACHE: SignedDuration = SignedDuration::from_mins(5);
        let (config, now) = (&self.model.config, self.project.now());
        let was_slow = self.last_asked.replace(now).is_some_and(|last| now.duration_since(last) > SHORT_CACHE);
        let has_rounds = matches!(self.conversation.answer, AnswerForm::Tools(_));
        self.conversation.long_cache |=
            was_slow && has_rounds && config.is_claude() && config.family().is_claude_from((4, 5));
    }

    fn exchange(&mut self, notes: &mut Notes) -> Result<Reply> {
        self.replies += 1;
        self.choose_cache();
        let key = format!("{} {}", self.key, self.replies);
        // The messages are stored with the reply, because it is valid only after exactly those.
        let (messages, reply) =
            self.log.journal.once(&key, || Ok((self.conversation.messages.clone(), self.send()?)))?;
        self.conversation.messages = messages;
        self.warn_of_gaps(notes, &reply);
        self.say(Message::Assistant(reply.echo.clone()));
        self.traced = self.conversation.messages.len();

        let usd = reply.usage.cost_usd(&self.model.config, self.project.now());
        let Usage { input, output, .. } = reply.usage;
        notes.spending.insert(key, Spending { input_tokens: input, output_tokens: output, usd });
        Ok(reply)
    }

    fn send(&self) -> Result<Reply> {
        self.log.journal.once(&self.setup_key(), || Ok(()))?;
        let (purpose, name) = (&self.purpose, &self.model.config.name);
        let Conversation { system, messages, answer, .. } = &self.conversation;
        let mut prompt = json!({"purpose": purpose, "model": name, "messages": messages[self.traced..]});
        if self.traced == 0 {
            (prompt["system"], prompt["answer"]) = (json!(system), json!(answer));
        }
        self.trace("prompt", prompt);
        let size =
            affordable(self.project, &self.model.config, json_bytes(&self.conversation), self.conversation.long_cache)?;
        // A model that is a command thinks on these very cores.
        let _offer =
            self.model.config.command.is_none().then(|| self.project.host.idle_cores.while_thinking(self.game));
        let reply = self.model.send(&self.conversation, size.max_tokens, || {
            let settle = reserve(self.project, &self.model.config, size)?;
            self.log.reporter.waiting(format_args!("{purpose}: waiting for {name} (reply {})", self.replies));
            Ok(settle)
        })?;
        let traced = json!({"purpose": purpose, "text": reply.text, "response": reply.raw, "usage": reply.usage});
        self.trace("reply", traced);
        Ok(reply)
    }

    fn warn_of_gaps(&self, notes: &mut Notes, reply: &Reply) {
        /// Real text has about four bytes to a token, so at this many the server cannot have read it all.
        const IMPLAUSIBLE_BYTES_PER_TOKEN: u64 = 7;
        let is_cut = || {
            let sent = json_bytes(&self.conversation) as u64;
            sent > 16_000 && sent > reply.usage.input * IMPLAUSIBLE_BYTES_PER_TOKEN
        };
        if self.model.config.command.is_some() {
            return;
        }
        if reply.usage.estimated && self.model.config.is_priced() {
            notes.warn("the model reports no token counts, so its cost is estimated".to_owned());
        } else if self.replies == 1 && is_cut() {
            let warning =
                "the model's server seems to have dropped part of the prompt; with Ollama, raise OLLAMA_CONTEXT_LENGTH";
            notes.warn(warning.to_owned());
        }
    }
}

fn json_bytes(value: &impl serde::Serialize) -> usize {
    serde_json::to_vec(value).map_or(0, |json| json.len())
}
