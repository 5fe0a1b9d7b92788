//! A conversation in which every turn is traced, counted, and paid for only once.

use std::rc::Rc;

use anyhow::Result;
use serde_json::{Value, json};

use super::prompt::Opening;
use super::steps::Steps;
use crate::config::ModelConfig;
use crate::model::{AnswerForm, Conversation, Message, Model, Reply, Stop};
use crate::store::{Attempt, Spending};
use crate::text;

/// The model gave nothing that can be used. That is an outcome, not an error of the service.
pub struct Unusable(pub String);

pub struct Dialogue<'s, 'a> {
    steps: &'s Steps<'a>,
    model: Rc<Model>,
    purpose: String,
    conversation: Conversation,
    /// How many messages the trace has already.
    traced: usize,
    replies: u32,
}

impl<'s, 'a> Dialogue<'s, 'a> {
    /// `purpose` tells an attempt's conversations apart.
    pub fn new(
        steps: &'s Steps<'a>,
        config: &ModelConfig,
        purpose: &str,
        system: String,
        opening: Opening,
        answer: AnswerForm,
    ) -> Result<Self> {
        let model = steps.project.model(config)?;
        let stable_bytes = opening.stable.len();
        let conversation = Conversation {
            system,
            messages: vec![Message::User(opening.stable + &opening.rest)],
            answer,
            stable_bytes,
        };
        Ok(Self { steps, model, purpose: purpose.to_owned(), conversation, traced: 0, replies: 0 })
    }

    pub fn say(&mut self, message: Message) {
        self.conversation.messages.push(message);
    }

    pub fn trace(&self, event: &str, fields: Value) {
        self.steps.trace.record(event, fields);
    }

    pub fn warn(&self, attempt: &mut Attempt, warning: &str) {
        self.steps.warn(attempt, warning.to_owned());
    }

    /// The model's next reply. One that was cut off or refused is never passed on.
    pub fn listen(&mut self, attempt: &mut Attempt) -> Result<Result<Reply, Unusable>> {
        const MAX_PAUSES: usize = 3;
        for _ in 0..=MAX_PAUSES {
            let reply = self.exchange(attempt)?;
            match &reply.stop {
                Stop::Paused if reply.calls.is_empty() => {}
                Stop::Finished | Stop::Paused => return Ok(Ok(reply)),
                Stop::Unusable(why) => return Ok(Err(Unusable(text::one_line(why, 300)))),
            }
        }
        Ok(Err(Unusable("the model kept pausing its turn".to_owned())))
    }

    /// Asks until `read` accepts a reply's text, telling the model each time what was wrong.
    pub fn ask<T>(
        &mut self,
        attempt: &mut Attempt,
        tries: u32,
        mut read: impl FnMut(&str) -> Result<T, String>,
    ) -> Result<Result<T, Unusable>> {
        let mut last_problem = None;
        for _ in 0..tries {
            if let Some(problem) = &last_problem {
                self.say(Message::User(format!(
                    "That cannot be used, and nothing was changed: {problem}\nSend the whole JSON again, corrected."
                )));
            }
            let problem = match self.listen(attempt)?.map(|reply| read(&reply.text)) {
                Ok(Ok(answer)) => return Ok(Ok(answer)),
                Ok(Err(problem)) => problem,
                Err(unusable) => return Ok(Err(unusable)),
            };
            self.trace("refusal", json!({"purpose": self.purpose, "problem": problem}));
            // The same mistake twice will be made a third time.
            if last_problem.replace(problem.clone()) == Some(problem) {
                break;
            }
        }
        Ok(Err(Unusable(text::one_line(&last_problem.unwrap_or_default(), 300))))
    }

    fn exchange(&mut self, attempt: &mut Attempt) -> Result<Reply> {
        self.replies += 1;
        let key = format!("{} {}", self.purpose, self.replies);
        // The messages are stored with the reply, because it is valid only after exactly those.
        let (messages, reply) =
            self.steps.journal.once(&key, || Ok((self.conversation.messages.clone(), self.send()?)))?;
        self.conversation.messages = messages;
        self.warn_of_gaps(attempt, &reply);
        self.say(Message::Assistant(reply.echo.clone()));
        self.traced = self.conversation.messages.len();

        let Attempt { record, progress } = attempt;
        let usd = reply.usage.cost_usd(&self.model.config);
        progress
            .spending
            .insert(key, Spending { input_tokens: reply.usage.input, output_tokens: reply.usage.output, usd });
        record.input_tokens = progress.spending.values().map(|spent| spent.input_tokens).sum();
        record.output_tokens = progress.spending.values().map(|spent| spent.output_tokens).sum();
        record.cost_usd = progress.spending.values().map(|spent| spent.usd).sum();
        Ok(reply)
    }

    fn send(&self) -> Result<Reply> {
        let (purpose, name) = (&self.purpose, &self.model.config.name);
        let Conversation { system, messages, answer, .. } = &self.conversation;
        let mut prompt = json!({"purpose": purpose, "model": name, "messages": messages[self.traced..]});
        if self.traced == 0 {
            (prompt["system"], prompt["answer"]) = (json!(system), json!(answer));
        }
        self.trace("prompt", prompt);
        let bytes = serde_json::to_vec(&self.conversation)?.len();
        let reply = self.model.send(&self.conversation, |send| {
            self.steps.project.metered(&self.model.config, bytes, &|| {
                tracing::info!(target: "waiting", "{purpose}: waiting for {name} (reply {})", self.replies);
                send()
            })
        })?;
        self.trace(
            "reply",
            json!({"purpose": purpose, "text": reply.text, "response": reply.raw, "usage": reply.usage}),
        );
        Ok(reply)
    }

    fn warn_of_gaps(&self, attempt: &mut Attempt, reply: &Reply) {
        /// Real text has about four bytes to a token, so at this many the server cannot have read it all.
        const IMPLAUSIBLE_BYTES_PER_TOKEN: u64 = 7;
        let is_cut = || {
            let sent = serde_json::to_vec(&self.conversation).map_or(0, |json| json.len() as u64);
            sent > 16_000 && sent > reply.usage.input * IMPLAUSIBLE_BYTES_PER_TOKEN
        };
        if self.model.config.command.is_some() {
            return;
        }
        if reply.usage.estimated {
            self.steps.warn(attempt, "the model reports no token counts, so they are estimated".to_owned());
        } else if self.replies == 1 && is_cut() {
            let warning =
                "the model's server seems to have dropped part of the prompt; with Ollama, raise OLLAMA_CONTEXT_LENGTH";
            self.steps.warn(attempt, warning.to_owned());
        }
    }
}
