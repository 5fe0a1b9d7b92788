//! What the `practice` command can be asked. Each request is one of the toolbox's calls.

use serde_json::json;

use crate::config::{GameConfig, Tool};
use crate::model::ToolCall;

#[rustfmt::skip]
const FORMS: [(Tool, &str); 9] = [
    (Tool::Play, "`practice N` plays N more games of your edit so far, beside its parent on the same seeds, and names this version. \
                  `practice N OPPONENT...` plays only those opponents."),
    (Tool::Check, "`practice check` runs the build and the checks on your edit so far."),
    (Tool::ShowGame, "`practice show ID [OFFSET]` prints a page of a game's record, with its stderr. ID is a recent game's, or \
                      a practice game's such as v1:417."),
    (Tool::ShowAttempt, "`practice attempt ID` prints an earlier attempt's diff and result."),
    (Tool::Note, "`practice note TEXT` saves a finding for your successor, who starts afresh. `practice withdraw N` takes \
                  back the note [N]."),
    (Tool::Tune, "`practice tune N` spends N games on what comments mark, and writes the best into your files: `tune: LOW..HIGH` \
                  for a smooth number, `tune: any LOW..HIGH` for one whose neighbours say nothing of it, and `tune: min | max | sum` \
                  for a choice among pieces of text, one of which is on that line."),
    (Tool::Race, "`practice race N VARIANT...` spends N games on ranking many variants beside your edit so far. Each is a version, a design, \
                  or a quoted glob in $SCRATCH such as 'try/*': files that stand for the editable file, or folders with several."),
    (Tool::Restore, "`practice restore NAME` sets your files to a version such as v1 or parent, a design, or an earlier attempt's edit."),
    (Tool::Keep, "`practice keep NAME WHY` saves your files as a design: another approach, which later attempts can advance."),
];

/// A line for each request that this game allows.
pub fn usage(game: &GameConfig) -> String {
    FORMS.iter().filter(|(tool, _)| game.offers(*tool)).map(|(_, form)| format!("- {form}\n")).collect()
}

/// The call that a request stands for. None for anything that [`usage`] does not list.
pub fn parse(game: &GameConfig, request: &str) -> Option<ToolCall> {
    let (tool, arguments) = match request.split_whitespace().collect::<Vec<_>>()[..] {
        ["check"] => (Tool::Check, json!({})),

        ["show" | "show_game", id] => (Tool::ShowGame, json!({"id": id})),
        ["show" | "show_game", id, offset] => {
            (Tool::ShowGame, json!({"id": id, "offset": offset.parse::<u32>().ok()?}))
        }
        ["tune", games] => (Tool::Tune, json!({"games": games})),
        ["restore", name] => (Tool::Restore, json!({"version": name})),
        ["keep", name, ref why @ ..] => (Tool::Keep, json!({"name": name, "why": why.join(" ")})),
        ["withdraw", number] => {
            (Tool::Note, json!({"withdraw": number.trim_matches(['[', ']']).parse::<u32>().ok().filter(|&n| n > 0)?}))
        }
        ["attempt", id] => (Tool::ShowAttempt, json!({"id": id})),
        ["note", ref words @ ..] => (Tool::Note, json!({"text": words.join(" ")})),
        ["race", games, ref variants @ ..] => (Tool::Race, json!({"games": games, "variants": variants})),
        ["play", games, ref opponents @ ..] | [games, ref opponents @ ..] => {
            (Tool::Play, json!({"games": games.parse::<u32>().ok().filter(|&n| n > 0)?, "opponents": opponents}))
        }
        [] => return None,
    };
    let call = ToolCall { id: String::new(), name: tool.name().to_owned(), arguments: arguments.to_string() };
    game.offers(tool).then_some(call)
}
