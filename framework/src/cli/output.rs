//! Results, on stdout.

use std::io::{ErrorKind, Write};

use anyhow::{Context, Result};
use serde::Serialize;

use super::progress::Console;
use crate::text;

pub struct Output<'a> {
    pub json: bool,
    pub console: &'a Console,
}

impl Output<'_> {
    /// Prints `value` on one line with `--json`, and otherwise `words`.
    pub fn result(&self, value: &impl Serialize, words: String) -> Result<()> {
        if self.json {
            self.print(&self.console.redactor().json(serde_json::to_value(value)?).to_string())
        } else {
            self.words(&words)
        }
    }

    /// Prints words for a person. With `--json` there are none.
    pub fn words(&self, words: &str) -> Result<()> {
        let words = self.console.redactor().text(words.trim_end_matches('\n'));
        if self.json { Ok(()) } else { self.print(&text::printable(&words)) }
    }

    fn print(&self, line: &str) -> Result<()> {
        self.console.clear();
        match writeln!(std::io::stdout(), "{line}") {
            // The reader has seen enough, as in `history | head`. Every step is stored, so stopping here loses nothing.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => std::process::exit(0),
            written => written.context("cannot write to stdout"),
        }
    }
}
