//! What differs between languages: mostly how comments and strings are written.

use super::comments::Style;

type Words = &'static [&'static str];

#[derive(Clone, Copy, Default)]
pub struct Syntax {
    pub line_comments: Words,
    pub block_comments: &'static [Style],
    /// Whether the name leaves the language in doubt, so that its markers may be in other comments too.
    pub is_uncertain: bool,
    /// A shell's `$#`, and a `#` inside a YAML word, start no comment.
    pub comments_follow_a_space: bool,
    /// The quotes of strings that may span lines.
    pub long_quotes: Words,
    /// Whether `'` quotes one character at most, and is otherwise a lifetime or a prime.
    pub has_lone_apostrophes: bool,
    pub has_regex_literals: bool,
    pub has_generics: bool,
    pub has_directives: bool,
    /// Whether `a -1` is two values.
    pub lists_with_spaces: bool,
    /// Whether the point of `20.` ends a statement.
    pub ends_with_a_point: bool,
}

impl Syntax {
    pub fn of(path: &str) -> Self {
        let plain = Self::default();
        let hash = Self { line_comments: &["#"], long_quotes: &["\"\"\"", "'''"], ..plain };
        let c = Self {
            line_comments: &["//"],
            block_comments: &[("/*", "*/")],
            has_generics: true,
            has_directives: true,
            ..plain
        };
        let uncertain = Self { is_uncertain: true, ..plain };
        let functional = Self { has_lone_apostrophes: true, ..plain };
        match path.rsplit_once('.').map_or("", |(_, ending)| ending).to_ascii_lowercase().as_str() {
            "py" | "pyx" | "pyi" | "toml" | "rb" | "cr" | "r" | "jl" | "nim" | "gd" | "ex" | "exs" => hash,
            "pl" => Self { is_uncertain: true, ends_with_a_point: true, ..hash },
            "sh" | "bash" | "zsh" | "yaml" | "yml" => {
                Self { comments_follow_a_space: true, lists_with_spaces: true, long_quotes: &[], ..hash }
            }
            "ini" | "cfg" => Self { line_comments: &["#", ";"], ..uncertain },
            "txt" | "conf" | "properties" | "tcl" | "awk" | "mk" | "cmake" | "ps1" => {
                Self { line_comments: &["#"], lists_with_spaces: true, ..uncertain }
            }
            "c" | "h" | "cc" | "cpp" | "cxx" | "hh" | "hpp" | "cu" | "d" | "zig" | "json" | "jsonc" => c,
            "java" | "kt" | "kts" | "cs" | "swift" | "scala" | "dart" => Self { long_quotes: &["\"\"\""], ..c },
            "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "tsx" => {
                Self { long_quotes: &["`"], has_regex_literals: true, ..c }
            }
            "go" => Self { long_quotes: &["`"], ..c },
            "rs" => Self { long_quotes: &["\""], has_lone_apostrophes: true, ..c },
            "lua" => Self { line_comments: &["--"], block_comments: &[("--[[", "]]")], ..plain },
            "hs" | "elm" => Self { line_comments: &["--"], block_comments: &[("{-", "-}")], ..functional },
            "sql" | "adb" | "ads" | "vhd" | "vhdl" => Self { line_comments: &["--"], ..uncertain },
            "ml" | "mli" | "sml" | "wl" => Self { block_comments: &[("(*", "*)")], is_uncertain: true, ..functional },
            "fs" | "fsx" | "pas" | "dpr" => {
                Self { line_comments: &["//"], block_comments: &[("(*", "*)")], is_uncertain: true, ..functional }
            }
            "clj" | "cljs" | "lisp" | "el" | "scm" | "rkt" | "wat" => {
                Self { line_comments: &[";"], lists_with_spaces: true, ..functional }
            }
            "asm" | "nasm" | "s" | "red" => Self { line_comments: &[";", "//"], lists_with_spaces: true, ..uncertain },
            "erl" | "hrl" | "pro" => Self { line_comments: &["%"], ends_with_a_point: true, ..plain },
            "tex" => Self { line_comments: &["%"], ..plain },
            "m" => Self { line_comments: &["%", "//", "#"], has_lone_apostrophes: true, is_uncertain: true, ..c },
            "f" | "for" | "f90" | "f95" | "f03" | "f08" => Self { line_comments: &["!"], ..plain },
            "vb" | "vba" | "vbs" | "bas" => Self { line_comments: &["'", "REM ", "Rem ", "rem "], ..plain },
            "bat" | "cmd" => Self { line_comments: &["REM ", "Rem ", "rem ", "::"], ..plain },
            "md" | "xml" => Self { block_comments: &[("<!--", "-->")], lists_with_spaces: true, ..plain },
            _ => Self { line_comments: &["#", "//"], is_uncertain: true, ..c },
        }
    }
}

/// Words that start a statement which tests or repeats.
pub fn is_control(word: &str) -> bool {
    const WORDS: Words = &[
        "if", "elif", "elsif", "elseif", "else", "unless", "for", "foreach", "while", "until", "do", "loop", "switch",
        "match", "when", "case", "default", "try", "catch", "except", "finally",
    ];
    WORDS.contains(&word)
}

/// Words that name no value, and after which a `-` is a sign and a `[` starts a list.
pub fn is_keyword(word: &str) -> bool {
    const WORDS: Words = &[
        "return",
        "yield",
        "in",
        "is",
        "not",
        "and",
        "or",
        "then",
        "to",
        "as",
        "new",
        "lambda",
        "const",
        "var",
        "let",
        "val",
        "mut",
        "public",
        "private",
        "protected",
        "self",
        "this",
    ];
    is_control(word) || is_definer(word) || WORDS.contains(&word)
}

/// Words that stand between a name and its value or its type, as in `STEP equ 20` and `Const STEP As Integer`.
fn is_definer(word: &str) -> bool {
    const WORDS: Words = &["equ", "equiv", "defl", "db", "dw", "dd", "dq", "constant", "as"];
    WORDS.iter().any(|definer| definer.eq_ignore_ascii_case(word))
}
