//! What takes the place of a conversation's rounds once they are too long to send.
//!
//! They are dropped all at once, and not one by one: any change to an earlier turn ends a provider's cache there, and
//! makes it refuse the reasoning that came after.

use crate::config::Tool;
use crate::edit::Workspace;
use crate::model::ToolCall;
use crate::propose::prompt::{fenced, section};
use crate::text;

const WORDS_BYTES: usize = 800;

pub struct Recap {
    first_shown: Workspace,
    steps: String,
}

impl Recap {
    pub fn new(first_shown: Workspace) -> Self {
        Self { first_shown, steps: String::new() }
    }

    pub fn add_words(&mut self, words: &str) {
        self.steps += &format!("You said: {}\n", text::one_line(words, WORDS_BYTES));
    }

    /// Records a call. What can be read again is left out, and what cost games is kept.
    pub fn add_call(&mut self, tool: Option<Tool>, call: &ToolCall, result: &str, is_error: bool) {
        let (arguments_bytes, result_bytes) = match tool {
            _ if is_error => (100, 100),
            Some(Tool::Note | Tool::Keep) => (WORDS_BYTES, 0),
            Some(Tool::Play | Tool::Tune | Tool::Race | Tool::Restore | Tool::Check | Tool::Shell) => (100, 500),
            _ => (100, 0),
        };
        let (arguments, result) =
            (text::one_line(&call.arguments, arguments_bytes), text::one_line(result, result_bytes));
        self.steps += &format!("{} {arguments} {result}\n", text::one_line(&call.name, 20));
    }

    /// The recap, within about three quarters of `room` bytes, so that several more rounds fit.
    pub fn write(&self, workspace: &Workspace, version: Option<&str>, latest: &str, room: usize) -> String {
        let (diff, named) = (workspace.diff_from(&self.first_shown), version.map(|name| format!(", which is {name}")));
        let edit = match diff.len() {
            0 => "The files are as shown above.\n".to_owned(),
            bytes if bytes <= room / 3 => fenced(&diff),
            _ => format!(
                "Only its start fits here, so read a file before you edit it.\n{}",
                fenced(&text::head(&diff, room / 3))
            ),
        };
        let parts = [
            section("Your work so far, cut short to save room", &fenced(&text::tail(&self.steps, room / 6))),
            section(&format!("Your edit so far{}", named.unwrap_or_default()), &edit),
            section("The latest results", &text::ends(latest, room / 4)),
        ];
        format!("\n\n{}Go on from there.", parts.concat())
    }
}
