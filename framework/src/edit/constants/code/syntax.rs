//! What differs between languages: mostly how comments and strings are written.

type Words = &'static [&'static str];

#[derive(Clone, Copy, Default)]
pub struct Syntax {
    pub line_comments: Words,
    pub block_comment: Option<(&'static str, &'static str)>,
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
}

impl Syntax {
    pub fn of(path: &str) -> Self {
        let plain = Self::default();
        let hash = Self { line_comments: &["#"], long_quotes: &["\"\"\"", "'''"], ..plain };
        let c = Self {
            line_comments: &["//"],
            block_comment: Some(("/*", "*/")),
            has_generics: true,
            has_directives: true,
            ..plain
        };
        let functional = Self { has_lone_apostrophes: true, ..plain };
        match path.rsplit_once('.').map_or("", |(_, ending)| ending).to_ascii_lowercase().as_str() {
            "py" | "pyx" | "pyi" | "toml" | "rb" | "cr" | "r" | "jl" | "nim" | "gd" | "ex" | "exs" | "pl" => hash,
            "sh" | "bash" | "zsh" | "yaml" | "yml" => {
                Self { comments_follow_a_space: true, lists_with_spaces: true, long_quotes: &[], ..hash }
            }
            "ini" | "cfg" => Self { line_comments: &["#", ";"], ..plain },
            "c" | "h" | "cc" | "cpp" | "cxx" | "hh" | "hpp" | "cu" | "d" | "zig" | "json" | "jsonc" => c,
            "java" | "kt" | "kts" | "cs" | "swift" | "scala" | "dart" => Self { long_quotes: &["\"\"\""], ..c },
            "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "tsx" => {
                Self { long_quotes: &["`"], has_regex_literals: true, ..c }
            }
            "go" => Self { long_quotes: &["`"], ..c },
            "rs" => Self { long_quotes: &["\""], has_lone_apostrophes: true, ..c },
            "lua" => Self { line_comments: &["--"], block_comment: Some(("--[[", "]]")), ..plain },
            "hs" | "elm" => Self { line_comments: &["--"], block_comment: Some(("{-", "-}")), ..functional },
            "ml" | "fs" | "fsx" | "pas" => {
                Self { line_comments: &["//"], block_comment: Some(("(*", "*)")), ..functional }
            }
            "clj" | "cljs" | "lisp" | "scm" | "rkt" => {
                Self { line_comments: &[";"], lists_with_spaces: true, ..functional }
            }
            "erl" => Self { line_comments: &["%"], ..plain },
            "f90" | "f95" => Self { line_comments: &["!"], ..plain },
            "vb" => Self { line_comments: &["'"], ..plain },
            _ => Self { line_comments: &["//", "#"], ..c },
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
    is_control(word) || WORDS.contains(&word)
}
