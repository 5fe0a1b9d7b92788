//! How much code a file holds, so that dropping comments or blanks does not pass for a simplification.

const COMMENT_MARKS: [&str; 7] = ["#", "//", "/*", "*/", "* ", "-- ", "\"\"\""];

/// Its characters, less white space and comments. It knows no language, so it is an estimate.
pub fn code_size(source: &str) -> usize {
    let mut is_in_docstring = false;
    let size_of = |line: &str| {
        let is_prose = is_in_docstring || COMMENT_MARKS.iter().any(|mark| line.trim_start().starts_with(mark));
        is_in_docstring ^= line.matches("\"\"\"").count() % 2 == 1;
        let code = line.split(" # ").next().and_then(|code| code.split("  // ").next()?.split("; // ").next());
        code.filter(|_| !is_prose).map_or(0, |code| code.chars().filter(|c| !c.is_whitespace() && *c != ';').count())
    };
    source.lines().map(size_of).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_layout_are_no_code() {
        let bare = code_size("def half(x):\n    return x // 2\n");
        assert_eq!(bare, 21);
        assert_eq!(code_size("# Why.\n\ndef half( x ):\n  \"\"\"Halves\n  it.\"\"\"\n  return x // 2  # down\n"), bare);
        assert_eq!(code_size("/* A\n * B\n */\nint a = 1; // why\n"), code_size("int a=1;"));
    }
}
