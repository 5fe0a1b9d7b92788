//! One test for each way in which edits and JSON replies are known to go wrong.
//! Faults that involve git or a conversation are tested through the binary, in `tests/edits.rs`.

use proptest::prelude::*;
use serde_json::json;

use super::reply::ReplyError;
use super::*;

fn workspace(content: &str) -> Workspace {
    Workspace::new([("bot.py".to_owned(), content.as_bytes().to_vec())], Default::default()).unwrap()
}

fn edit(old: &str, new: &str) -> Edit {
    Edit { path: "bot.py".into(), old_str: old.into(), new_str: new.into() }
}

fn content_of(workspace: &Workspace) -> String {
    String::from_utf8(workspace.changes().remove(0).1).unwrap()
}

fn edited(content: &str, old: &str, new: &str) -> String {
    let mut workspace = workspace(content);
    workspace.apply(&edit(old, new)).unwrap();
    content_of(&workspace)
}

#[track_caller]
fn assert_refused(content: &str, old: &str, new: &str, words: &[&str]) {
    let mut workspace = workspace(content);
    let message = workspace.apply(&edit(old, new)).unwrap_err().to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
    assert!(workspace.changes().is_empty());
}

const ONE_EDIT: &str = r#"{"path": "bot.py", "old_str": "a", "new_str": "b"}"#;

fn edits_in(reply: &str) -> Vec<Edit> {
    parse_edit_list(reply).unwrap().edits
}

fn error_in(reply: &str) -> String {
    parse_edit_list(reply).unwrap_err().to_string()
}

#[test]
fn crlf_matches_lf() {
    assert_eq!(edited("a\r\nb\r\nc\r\n", "a\nb", "a\nB"), "a\r\nB\r\nc\r\n");
    assert_eq!(edited("a\nb\n", "a\r\nb", "A\r\nb"), "A\nb\n");
}

#[test]
fn endings_do_not_become_mixed() {
    assert_eq!(edited("a\r\nb", "b", "b\nc"), "a\r\nb\r\nc");
    assert_eq!(edited("a\r\nb\nc\r\nd\n", "a\nb\nc\n", "A\nb\nC\n"), "A\r\nb\nC\r\nd\n");
}

#[test]
fn a_bom_is_hidden_kept_and_never_added() {
    assert_eq!(workspace("\u{FEFF}a").views().next().unwrap().1, "a");
    assert_eq!(edited("\u{FEFF}a\n", "a", "b"), "\u{FEFF}b\n");
    assert_eq!(edited("a\n", "a", "\u{FEFF}b"), "b\n");
}

#[test]
fn no_final_newline_is_added() {
    assert_eq!(edited("a\nb", "a", "A"), "A\nb");
}

#[test]
fn spaces_for_tabs_are_refused_with_the_real_lines() {
    assert_refused(
        "if x {\n\treturn 1\n}",
        "    return 1",
        "    return 2",
        &["Only whitespace", "line 2", "\treturn 1"],
    );
}

#[test]
fn tabs_survive() {
    assert_eq!(edited("all:\n\tcc a\n\tcc b\n", "cc a", "cc c"), "all:\n\tcc c\n\tcc b\n");
}

#[test]
fn a_file_that_is_not_utf8_is_refused_at_setup() {
    let error = Workspace::new([("bot.py".to_owned(), b"caf\xE9 = 1".to_vec())], Default::default()).unwrap_err();
    assert!(error.contains("bot.py is not UTF-8"), "{error}");
}

#[test]
fn a_failed_edit_leaves_every_file_whole() {
    let mut workspace = workspace("a b");
    assert_eq!(workspace.apply_all(&[edit("a", "x"), edit("b", "\0")]), Err((1, Refusal::BrokenCharacter)));
    assert!(workspace.changes().is_empty());
}

#[test]
fn a_lone_surrogate_is_refused() {
    let half = parse_edit(r#"{"path": "bot.py", "old_str": "a", "new_str": "\ud83d"}"#).unwrap();
    assert_refused("a", "a", &half.new_str, &["surrogate"]);
    assert_eq!(parse_edit(r#"{"path": "p", "old_str": "a", "new_str": "\ud83d\ude00"}"#).unwrap().new_str, "😀");
}

#[test]
fn dollars_are_literal() {
    assert_eq!(edited("x tail", "x", "$' $$ $0 ${1}"), "$' $$ $0 ${1} tail");
}

#[test]
fn an_empty_search_is_refused() {
    assert_refused("a", "", "b", &["old_str is empty"]);
}

#[test]
fn an_empty_replacement_deletes_and_an_absent_one_is_an_error() {
    assert_eq!(edited("a b", "a ", ""), "b");
    for reply in [r#"{"path": "p", "old_str": "a"}"#, r#"{"path": "p", "old_str": "a", "new_str": null}"#] {
        assert!(error_in(reply).contains("`new_str` is missing"));
    }
}

#[test]
fn overlapping_matches_are_ambiguous() {
    assert_refused("x\nx\nx\n", "x\nx\n", "y\n", &["2 times"]);
}

#[test]
fn ambiguity_names_each_line() {
    assert_refused("x\ny\nx\n\nx", "x", "z", &["lines 1, 3, 5"]);
}

#[test]
fn smart_quotes_are_pointed_out_and_kept() {
    assert_refused("say(\"hi\")", "say(“hi”)", "x", &["curly", "say(\"hi\")"]);
    assert_refused("it’s", "it's", "x", &["curly", "it’s"]);
    assert_eq!(edited("a", "a", "“b”"), "“b”");
}

#[test]
fn line_numbers_are_diagnosed_and_never_stripped() {
    assert_refused("a\nb\n", "1\ta\n2\tb", "c", &["line numbers"]);
    assert_refused("a\nb\n", "a\nb", " 1 | a\n 2 | c", &["line numbers"]);
    assert_eq!(edited("{\n1: 5,\n}", "1: 5,", "1: 5,\n2: 6,"), "{\n1: 5,\n2: 6,\n}");
}

#[test]
fn a_lazy_placeholder_is_refused() {
    for comment in [
        "# ... rest of code",
        "// rest of the function unchanged",
        "/* existing code ... */",
        "# (same as before)",
        "... # the rest stays the same",
    ] {
        assert_refused("work()", "work()", &format!("first()\n{comment}"), &["placeholder"]);
    }
    for code in ["...", "def f(): ...", "# the rest of the body moves up", "# existing food is kept"] {
        assert_eq!(edited("work()", "work()", code), code);
    }
    assert_eq!(
        edited("a\n# ... rest of code", "a\n# ... rest of code", "b\n# ... rest of code"),
        "b\n# ... rest of code"
    );
}

#[test]
fn a_dropped_anchor_shows_in_the_diff_and_deletions_are_capped() {
    let diff = workspace("## Old\n").apply(&edit("## Old", "## New")).unwrap();
    assert!(diff.contains("-## Old\n+## New"), "{diff}");
    let lines = |range: std::ops::Range<u32>| range.map(|n| format!("line {n};\n")).collect::<String>();
    let mut workspace = workspace(&lines(0..50));
    workspace.apply(&edit(&lines(0..20), "")).unwrap();
    assert_eq!(workspace.apply(&edit(&lines(20..40), "")), Err(Refusal::DeletesTooMuch { removed: 40, limit: 30 }));
}

#[test]
fn matching_first_and_last_lines_is_only_a_hint() {
    assert_refused(
        "def f():\n    real()\n    return 1",
        "def f():\n    invented()\n    return 1",
        "x",
        &["closest", "real()"],
    );
}

#[test]
fn a_wrong_indent_is_sent_back() {
    assert_refused("if a:\n    b()\n    c()", "b()\nc()", "d()\nc()", &["Only whitespace", "    b()\n    c()"]);
}

#[test]
fn backslashes_are_decoded_once() {
    let edits = edits_in(r#"{"path": "bot.py", "old_str": "a", "new_str": "print(\"\\n\\0\")"}"#);
    assert_eq!(edited("a", "a", &edits[0].new_str), r#"print("\n\0")"#);
}

#[test]
fn html_entities_pass_through() {
    assert_eq!(edited("a &lt; b", "a", "&amp;"), "&amp; &lt; b");
}

#[test]
fn only_the_exact_path_is_accepted() {
    let mut workspace = workspace("a");
    for path in ["bot", "games/bot.py", "# bot.py", "../bot.py", "/bot.py", "BOT.py"] {
        let refusal = workspace.apply(&Edit { path: path.into(), ..edit("a", "b") }).unwrap_err();
        assert!(refusal.to_string().ends_with("exactly: bot.py"), "{refusal}");
    }
    workspace.apply(&Edit { path: "./bot.py".into(), ..edit("a", "b") }).unwrap();
    assert_eq!(workspace.changes(), [("bot.py".to_owned(), b"b".to_vec())]);
}

#[test]
fn edits_to_one_file_apply_in_order() {
    let mut workspace = workspace("a b");
    workspace.apply_all(&[edit("a", "x"), edit("b", "y"), edit("x y", "x, y")]).unwrap();
    assert_eq!(content_of(&workspace), "x, y");
}

#[test]
fn a_no_op_is_refused_and_edits_that_cancel_are_no_change() {
    assert_refused("a", "a", "a", &["changes nothing"]);
    let mut workspace = workspace("a");
    workspace.apply_all(&[edit("a", "b"), edit("b", "a")]).unwrap();
    assert!(workspace.changes().is_empty());
}

#[test]
fn an_edit_already_applied_is_called_that() {
    assert_refused("x\nRATE = 2\n", "RATE = 1", "RATE = 2", &["already present", "line 2", "RATE = 2"]);
}

#[test]
fn marked_regions_are_enforced() {
    let content = "score()\n# EVOLVE-BLOCK-START\nthink()\n# EVOLVE-BLOCK-END\nA = 1\n";
    assert_refused(content, "score()", "cheat()", &["EVOLVE-BLOCK-START"]);
    assert_refused(content, "think()\n# EVOLVE-BLOCK-END", "think()", &["EVOLVE-BLOCK-START"]);
    assert_eq!(edited(content, "think()", "plan()\nact()"), content.replace("think()", "plan()\nact()"));
    assert!(constants_in(&workspace(content)).unwrap().is_empty());
}

#[test]
fn backticks_in_strings_are_not_fences() {
    let reply = json!({"path": "bot.py", "old_str": "a", "new_str": "```json\n{\"x\": [}\n```"});
    for reply in [reply.to_string(), format!("```json\n{reply}\n```")] {
        assert_eq!(edits_in(&reply), [edit("a", "```json\n{\"x\": [}\n```")]);
    }
}

#[test]
fn prose_around_json_is_skipped() {
    assert_eq!(
        edits_in(&format!("As [1] shows, {{\"k\": 1}} isn't it [: {ONE_EDIT} so {{x}} [] holds.")),
        [edit("a", "b")]
    );
}

#[test]
fn several_values_must_agree() {
    assert_eq!(edits_in(&format!("{ONE_EDIT}{ONE_EDIT}")), [edit("a", "b")]);
    assert_eq!(
        parse_edit_list(&format!("{ONE_EDIT}\n{}", ONE_EDIT.replace("\"b\"", "\"c\""))),
        Err(ReplyError::Several)
    );
}

#[test]
fn reasoning_is_skipped_and_tags_in_strings_stay() {
    let draft = ONE_EDIT.replace("\"b\"", "\"draft\"");
    assert_eq!(edits_in(&format!("<think>[{{\"hm {draft}</think>{ONE_EDIT}")), [edit("a", "b")]);
    assert_eq!(edits_in(&format!("Perhaps {draft}\n</think>\n{ONE_EDIT}")), [edit("a", "b")]);
    assert_eq!(edits_in(&ONE_EDIT.replace("\"b\"", "\"<think>x</think>\"")), [edit("a", "<think>x</think>")]);
    assert_eq!(parse_edit_list(&format!("<think>{draft}")), Err(ReplyError::Unclosed));
    assert_eq!(parse_edit_list("<think>x</think> Nothing."), Err(ReplyError::Missing));
}

#[test]
fn nothing_is_salvaged_from_cut_off_json() {
    assert_eq!(parse_edit_list(&format!(r#"{{"edits": [{ONE_EDIT}, {{"path": "bo"#)), Err(ReplyError::Unclosed));
    assert_eq!(parse_edit_list(&format!(r#"{{"edits": [{ONE_EDIT}]"#)), Err(ReplyError::Unclosed));
    assert_eq!(parse_edit(&ONE_EDIT[..ONE_EDIT.len() - 1]), Err(ReplyError::Unclosed));
}

#[test]
fn broken_json_is_not_repaired() {
    assert!(error_in(r#"{"path": "p", "old_str": "a", "new_str": "say("hi", "x")"}"#).contains("invalid"));
    assert!(error_in(&format!(r#"{{"edits": [{ONE_EDIT},]}}"#)).contains("invalid"));
}

#[test]
fn double_encoding_is_unwrapped_once() {
    let list = format!("[{ONE_EDIT}]");
    assert_eq!(edits_in(&json!({"edits": list}).to_string()), [edit("a", "b")]);
    assert_eq!(edits_in(&json!(list).to_string()), [edit("a", "b")]);
    assert_eq!(parse_edit(&json!(ONE_EDIT).to_string()), Ok(edit("a", "b")));
    assert!(parse_edit(&json!(json!(ONE_EDIT).to_string()).to_string()).is_err());
}

#[test]
fn an_object_where_text_belongs_names_the_field() {
    assert_eq!(error_in(&ONE_EDIT.replace("\"b\"", "{\"k\": 1}")), "edit 1: `new_str` must be a string, not an object");
}

#[test]
fn raw_newlines_are_accepted_and_bad_escapes_have_a_position() {
    assert_eq!(edits_in(&ONE_EDIT.replace("\"b\"", "\"b\n\tc\"")), [edit("a", "b\n\tc")]);
    assert!(error_in(&ONE_EDIT.replace("\"b\"", r#""\d""#)).contains("line 1 column"));
    assert!(error_in(&ONE_EDIT.replace(", ", ",\\n")).contains("line 1 column"));
}

#[test]
fn a_tool_call_in_prose_is_recognised() {
    assert!(looks_like_tool_call(&format!("I will call {ONE_EDIT}")));
    assert!(looks_like_tool_call("str_replace(\"bot.py\", \"a\", \"b\")"));
    assert!(!looks_like_tool_call("The bot is fine, so I did not use str_replace."));
}

proptest! {
    #![proptest_config(crate::seeded_cases())]

    #[test]
    fn an_edit_changes_its_match_and_nothing_else(
        before in "(a|é|\t|\n|\r\n){0,12}", old in "X(a|\n|\r\n){0,6}Y", after in "(a|é|\t|\n|\r\n){0,12}", new in "[ab$\n]{0,8}",
    ) {
        let result = edited(&format!("{before}{old}{after}"), &old.replace("\r\n", "\n"), &new);
        let middle = result.strip_prefix(&before).and_then(|rest| rest.strip_suffix(&after));
        prop_assert_eq!(middle.map(|middle| middle.replace("\r\n", "\n")), Some(new));
    }

    #[test]
    fn an_edit_applies_or_leaves_no_trace(content in "[aé \r\n]{0,12}", old in "[aé \r\n]{0,3}", new in "[bé\r\n]{0,3}") {
        let mut workspace = workspace(&content);
        prop_assert!(workspace.apply(&edit(&old, &new)).is_ok() || workspace.changes().is_empty());
    }

    #[test]
    fn any_edit_survives_wrapping_and_no_prefix_of_it_parses(old in ".{0,20}", new in "[\\PC\n\"\\\\{}`]{0,20}", cut in 0.0..1.0f64) {
        let json = json!({"edits": [edit(&old, &new), edit("a", "b")]}).to_string();
        prop_assert_eq!(edits_in(&format!("Here [1]:\n```json\n{json}\n```\nDone {{ok}}")), [edit(&old, &new), edit("a", "b")]);
        let prefix = &json[..json.floor_char_boundary((json.len() as f64 * cut) as usize)];
        prop_assert!(parse_edit_list(prefix).is_err());
    }
}
