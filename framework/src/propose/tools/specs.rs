//! The tools as a model is told of them.

use serde_json::{Value, json};

use crate::config::Tool;
use crate::edit::edit_properties;
use crate::model::ToolSpec;
use crate::text::object_schema;

/// A tool's description and schema. `paths` are the files that can be edited, where no new ones can be made.
pub fn spec(tool: Tool, paths: Option<&[&str]>) -> ToolSpec {
    let (text, count) = (json!({"type": "string"}), json!({"type": "integer"}));
    let texts = json!({"type": "array", "items": text});
    let (description, schema) = match tool {
        Tool::StrReplace => {
            let mut schema = object_schema(edit_properties(paths));
            schema["properties"]["through"] = text;
            (
                "Replaces the one occurrence of old_str in a file with new_str, and returns the diff. An empty new_str \
                 deletes. To replace a long stretch or a whole file without copying it, give its first line as old_str and \
                 its last lines as through, which must match once after that.",
                schema,
            )
        }
        Tool::Create => (
            "Makes a new editable file, or writes anew one that you made.",
            object_schema(json!({"path": text, "text": text})),
        ),
        Tool::View => (
            "Shows a file as it is now, or its lines from start to end (counted from 1).",
            only_first_required(json!({"path": text, "start": count, "end": count})),
        ),
        Tool::Search => (
            "Lists the lines that match a regular expression, with their numbers, in every file that you can view.",
            object_schema(json!({"pattern": text})),
        ),
        Tool::Check => ("Runs the build and the checks on your edit so far.", object_schema(json!({}))),
        Tool::Play => (
            "Plays your edit so far beside its parent on practice seeds, and names this version (v1, v2, ...). Gives the \
             difference with its interval, errors, time, the games' other figures, and the best and worst games. Every \
             version plays the same seeds, so the parent's games are paid for once. Playing a version again adds new \
             seeds. Before any edit it plays the parent alone. With opponents it plays only those, for a closer look.",
            only_first_required(json!({"games": count, "opponents": texts})),
        ),
        Tool::ShowGame => (
            "Shows a page of a game's whole record, with what the bot wrote to stderr. id is a recent game's, or \
             VERSION:SEED for a practice game, as in v2:417 or parent:417. A version alone, as in v2, lists all its games \
             with the last line of each one's stderr: print figures there to gather them. find jumps to the first place \
             with that text, and offset to that byte. A practice game that was neither among the best nor the worst is \
             played again, which uses up one game.",
            only_first_required(json!({"id": text, "find": text, "offset": count})),
        ),
        Tool::ShowAttempt => ("Shows an earlier attempt's diff and its result.", object_schema(json!({"id": text}))),
        Tool::Tune => (
            "Searches for better values in your edit so far, and writes them into it. You state the options in a comment on their \
             line, and it tries far more of them than you could: `tune: LOW..HIGH` for a number with a smooth effect, `tune: any \
             LOW..HIGH` for one whose neighbours say nothing of it (a step, an offset, a multiplier of a hash), and `tune: min | max | \
             sum` for a choice among pieces of text, exactly one of which is on that line. A range covers every number of its line, \
             so give each its own. With no such comment it takes the top-level UPPER_CASE numbers that show an effect. It needs \
             hundreds of games for each, or thousands if games are noisy. What stays marked goes on being tuned while you think.",
            object_schema(json!({"games": count})),
        ),
        Tool::Race => (
            "Ranks many variants at once, beside your edit so far. All play a few seeds, and the best third goes on each time, so \
             allow about 100 games for each. A variant is a version, a design, or a glob in $SCRATCH such as try/*, which a script of \
             yours has filled. Each matching file stands for the editable file (path says which, if that is unclear), and each \
             folder holds several under their own paths. The best become versions that you can restore. Your files stay as they are.",
            {
                let mut schema = object_schema(json!({"variants": texts, "games": count}));
                schema["properties"]["path"] = text;
                schema
            },
        ),
        Tool::Restore => (
            "Puts the files back as they were in a named version, or in `parent`: as you first saw them. It also takes a design's \
             name or an earlier attempt's id, and makes that change to today's bot. And it takes a file that your script has \
             written, such as $SCRATCH/best.py, as the editable file (path says which, if that is unclear), so you need not type it.",
            only_first_required(json!({"version": text, "path": text})),
        ),
        Tool::Keep => (
            "Saves your files as a design: another approach, which later attempts can restore and advance, whether or not it \
             is ahead yet. It replaces a design of the same name. why says what it does differently, and what to try next.",
            object_schema(json!({"name": text, "why": text})),
        ),
        Tool::Shell => (
            "Runs a shell command in a fresh copy of the repository with your edit so far, and shows its output. Use it to \
             trace a game, to profile, or to run an analysis. The copy has the parent's build products, so build first. It is \
             thrown away afterwards, with any process that still runs, and changes nothing in your edit. Only the folder $SCRATCH lasts, also for later \
             attempts. There is no network. It uses up practice time, and is stopped after two minutes unless you give other seconds. \
             With background it returns at once, costs no practice time, and runs whenever the cores are free, above all while you \
             think: so keep a search or a training run going that saves its best to $SCRATCH. There is one such job at a time, \
             for up to an hour. It pauses while your edit is judged, and goes on in the next attempt. So submit its best so far \
             instead of waiting for it, and leave a note of where it saves.",
            only_first_required(json!({"command": text, "seconds": count, "background": {"type": "boolean"}})),
        ),
        Tool::Note => (
            "Saves one finding, in up to 600 bytes, for those who work on this bot after you: a fact about the game, or an \
             idea that failed and why. It is kept whatever becomes of your edit. withdraw is the number of an \
             earlier note that has proved wrong; with that, text may be empty.",
            only_first_required(json!({"text": text, "withdraw": count})),
        ),
    };
    ToolSpec { name: tool.name(), description, schema }
}

/// `str_replace` where it is the only tool. Every argument is required, so a provider can enforce them.
pub fn plain_str_replace(paths: Option<&[&str]>) -> ToolSpec {
    let description = "Replaces the one occurrence of old_str in a file with new_str, and returns the diff. An empty new_str deletes.";
    ToolSpec { name: Tool::StrReplace.name(), description, schema: object_schema(edit_properties(paths)) }
}

/// Arguments that the tool would take.
pub fn example(tool: Tool) -> &'static str {
    match tool {
        Tool::StrReplace => r#"{"path": "bot.py", "old_str": "A = 1", "new_str": "A = 2"}"#,
        Tool::Create => r#"{"path": "bot/search.py", "text": "..."}"#,
        Tool::View => r#"{"path": "bot.py", "start": 1, "end": 200}"#,
        Tool::Search => r#"{"pattern": "def choose"}"#,
        Tool::Check => "{}",
        Tool::Play | Tool::Tune => r#"{"games": 200}"#,
        Tool::ShowGame => r#"{"id": "v1:417", "find": "stderr", "offset": 0}"#,
        Tool::Race => r#"{"variants": ["try/*", "v2"], "games": 5000}"#,
        Tool::ShowAttempt => r#"{"id": "3fa9c01b2e"}"#,
        Tool::Restore => r#"{"version": "v1"}"#,
        Tool::Keep => r#"{"name": "beam-search", "why": "..."}"#,
        Tool::Shell => r#"{"command": "ls $SCRATCH"}"#,
        Tool::Note => r#"{"text": "..."}"#,
    }
}

fn only_first_required(properties: Value) -> Value {
    let mut schema = object_schema(properties);
    schema["required"] = json!([schema["required"][0]]);
    schema
}
