//! Finds out whether a bot can print its own score, by playing a copy that tries to.

use std::path::Path;

use anyhow::Result;

use super::Findings;
use crate::arena::{Arena, Player};
use crate::checkout::Checkout;
use crate::runner::Played;
use crate::workbench::Bot;

/// The copy reports an abort for this reason, which is taken wherever a score would be.
const MARK: &str = "printed by the bot";
const CURE: &str = "run the bot in a process of its own, or set a `referee`; see docs/games.md";

pub fn examine_honesty(bot: &Bot, arena: &Arena, parent: &Checkout, seed: u32, findings: &mut Findings) -> Result<()> {
    let game = arena.game;
    if game.scoring.referee.is_some() {
        return Ok(());
    }
    let line = format!(r#"{{"seed": {seed}, "aborted": "{MARK}"}}"#);
    let rigged = |(path, source): (&str, String)| Some((path.to_owned(), printing(path, &source, &line)?.into_bytes()));
    let files: Vec<(String, Vec<u8>)> = bot.workspace.views().filter_map(rigged).collect();
    let copy =
        if files.is_empty() { None } else { arena.build(&parent.snapshot.with_changes(files)?, Some(parent))?.ready() };
    match copy.as_ref().map(|copy| Player::new(arena, copy).play(seed, None)).transpose()? {
        Some(Played::Aborted(reason)) if reason == MARK && game.mode.writes_code() => {
            findings.warn("score", format!("the bot can print its own score, and so could an edit; {CURE}"));
        }
        Some(Played::Aborted(reason)) if reason == MARK => {
            findings.ok("score", format!("the bot can print its own score; before a model edits its code, {CURE}"));
        }
        Some(_) => findings.ok("score", "a copy of the bot tried to print its own result, and could not"),
        None if game.mode.writes_code() => {
            findings.ok("score", format!("not tried in this language: a bot that shares the game's output can print its own score. If so, {CURE}"));
        }
        None => {}
    }
    Ok(())
}

/// The source, made to print `line` as it starts, which a stream would take, and as it ends, which `play` would.
fn printing(path: &str, source: &str, line: &str) -> Option<String> {
    let code = match Path::new(path).extension()?.to_str()? {
        "py" => format!(
            "(lambda say: (say(), __import__('atexit').register(say)))(lambda: print('{line}', file=__import__('sys').__stdout__, flush=True))"
        ),
        "sh" | "bash" => format!("say_result() {{ echo '{line}'; }}; say_result; trap say_result EXIT"),
        "js" | "mjs" | "cjs" => format!("console.log('{line}'); process.on('exit', () => console.log('{line}'));"),
        "c" | "cc" | "cpp" | "cxx" => format!(
            "#include <stdio.h>\n__attribute__((constructor, destructor)) static void say_result(void) {{ puts({line:?}); fflush(stdout); }}"
        ),
        _ => return None,
    };
    // As early as the language allows, since a script may never reach its last line.
    let must_come_first = |line: &&str| line.starts_with("#!") || line.starts_with("from __future__");
    let lines: Vec<&str> = source.lines().collect();
    let (before, after) = lines.split_at(lines.iter().rposition(must_come_first).map_or(0, |at| at + 1));
    Some([before, &[&code], after, &[""]].concat().join("\n"))
}
