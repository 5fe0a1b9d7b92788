//! Results, on stdout.

use std::io::{ErrorKind, Write};

use anyhow::{Context, Result};
use serde::Serialize;

use super::progress;
use crate::text;

pub struct Output {
    pub json: bool,
}

impl Output {
    /// Prints `value` on one line with `--json`, and otherwise `words`.
    pub fn result(&self, value: &impl Serialize, words: String) -> Result<()> {
        if self.json {
            print(&progress::redactor().json(serde_json::to_value(value)?).to_string())
        } else {
            self.words(&words)
        }
    }

    /// Prints words for a person. With `--json` there are none.
    pub fn words(&self, words: &str) -> Result<()> {
        if self.json {
            Ok(())
        } else {
            print(&text::printable(&progress::redactor().text(words.trim_end_matches('\n'))))
        }
    }
}

fn print(line: &str) -> Result<()> {
    progress::clear();
    match writeln!(std::io::stdout(), "{line}") {
        // The reader has seen enough, as in `history | head`. Every step is stored, so stopping here loses nothing.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => std::process::exit(0),
        written => written.context("cannot write to stdout"),
    }
}
