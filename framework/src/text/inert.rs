//! Makes a model's words harmless where a forge reads them.

use regex::regex;

/// Rewrites what would notify a person, close or link an issue, skip CI or pass for a trailer.
///
/// A commit message has no code spans to hide in, so the tokens themselves are broken, in ways a reader hardly notices.
pub fn inert(text: &str) -> String {
    let rewrites = [
        (regex!(r"@(\w)"), "@ $1"),
        (regex!(r"([#!])(\d)"), "$1 $2"),
        (regex!(r"(?i)\b(GH)-(\d)"), "$1 $2"),
        (regex!(r"(?i)/(issues|pulls?)/(\d)"), "/$1/ $2"),
        (regex!(r"(?i)\[([^\[\]]*\b(?:skip|no)\b[^\[\]]*)\]"), "($1)"),
        (regex!(r"\*\*\*NO_CI"), "NO_CI"),
        (regex!(r"(?i)\b(skip-checks|request-checks|[a-z-]+-by)\s*:"), "$1 -"),
    ];
    rewrites.into_iter().fold(text.to_owned(), |text, (pattern, with)| pattern.replace_all(&text, with).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mentions_closers_and_ci_marks_are_broken() {
        assert_eq!(
            inert(
                "Fixes #1, closes o/r#2, GH-3 and https://h/o/r/issues/4 for @org/team [skip ci] [CI Skip] Co-authored-by: x, a[0]"
            ),
            "Fixes # 1, closes o/r# 2, GH 3 and https://h/o/r/issues/ 4 for @ org/team (skip ci) (CI Skip) Co-authored-by - x, a[0]"
        );
    }
}
