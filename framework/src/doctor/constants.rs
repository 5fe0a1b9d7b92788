//! What would be tuned, and whether that is what the author means.

use super::{Findings, Level};
use crate::config::GameConfig;
use crate::edit::{Constant, Workspace, constants_in, warnings_in};
use crate::workbench::tunable_constants;

const LISTED: usize = 20;

pub const GUESS_ADVICE: &str = "these constants are a guess: every top-level UPPER_CASE number, which may be a code or a \
    size. Mark the real ones with a comment such as `tune: 0..10`, or name a file of them in `tune.files`; see \
    docs/constants.md";

pub(super) fn examine_constants(game: &GameConfig, workspace: &Workspace, findings: &mut Findings) {
    let constants = if game.mode.writes_code() {
        constants_in(workspace).map_err(|problem| findings.warn("constants", problem)).ok()
    } else {
        findings.unless_failed("constants", tunable_constants(workspace))
    };
    let Some(constants) = constants else { return };
    if let Some(first) = constants.first() {
        let more = constants.len().saturating_sub(LISTED);
        let rest = (more > 0).then(|| format!("and {more} more, which `policy-manager constants` lists"));
        let lines: Vec<String> = constants.iter().take(LISTED).map(Constant::describe).chain(rest).collect();
        findings.ok("constants", lines.join("\n"));
        if first.is_guess {
            // A model that writes code may never tune them.
            let will_be_tuned = !game.mode.writes_code() || game.tune_every.is_some();
            findings.add(if will_be_tuned { Level::Warning } else { Level::Ok }, "constants", GUESS_ADVICE);
        }
    }
    warnings_in(workspace).into_iter().for_each(|warning| findings.warn("constants", warning));
}
