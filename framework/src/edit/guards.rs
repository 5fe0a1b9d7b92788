//! Edits that would apply cleanly and still do damage.

use regex::regex;

use super::near_miss::has_line_number;

const REGION_START: &str = "EVOLVE-BLOCK-START";
const REGION_END: &str = "EVOLVE-BLOCK-END";

/// A comment that `new` adds in place of code, such as `# ... rest of the function unchanged`.
pub fn new_omission_comment<'a>(old: &str, new: &'a str) -> Option<&'a str> {
    let omission = regex!(
        r"(?ix)
            (?: ^\s* (?:\#|//|/\*|<!--|--|\(|\[) | \.\.\.\s* (?:\#|//) ) [\s(\[]*
            (?: (?:\.\.\.|…) [\s(\[]* (?:the\s)? (?:rest|existing|remaining|previous|other|same|unchanged|omitted|keep)\b
              | (?:keep\s)? (?:the\s)? (?:rest|remainder)\ of\ (?:the\s|this\s|your\s)?
                (?:code|file|function|method|class|implementation|logic|module)\b
              | (?:the\s)? (?:rest|everything\ else|(?:existing|remaining|previous|other|original)\ (?:code|logic|methods|functions))
                \s* (?:\.\.\.|…|(?:is\ |are\ |stays?\ |remains?\ |goes\ )?(?:the\ same|unchanged|omitted|here|as\ before))
              | (?:same\ as\ before|code\ omitted|unchanged) [\s.…)\]*/>-]* $
            )"
    );
    new.lines().find(|line| omission.is_match(line) && !old.contains(line.trim())).map(str::trim)
}

/// Whether `new` is a numbered listing, in a file that has no lines of that look (a table keyed by numbers would).
pub fn adds_line_numbers(content: &str, new: &str) -> bool {
    let number_of = |line: &str| {
        let digits = line.trim_start().split(|c: char| !c.is_ascii_digit()).next()?;
        digits.parse::<u64>().ok().filter(|_| has_line_number(line))
    };
    let Some(numbers) = new.lines().map(number_of).collect::<Option<Vec<u64>>>() else { return false };
    numbers.len() > 1
        && numbers.windows(2).all(|pair| pair[1].checked_sub(pair[0]) == Some(1))
        && !content.lines().any(has_line_number)
}

/// Each line, and whether it may be edited: all may, unless the file marks regions.
pub fn lines_in_scope(content: &str) -> impl Iterator<Item = (&str, bool)> {
    let mut inside = !content.contains(REGION_START);
    content.split_inclusive('\n').map(move |line| {
        let is_marker = line.contains(REGION_START) || line.contains(REGION_END);
        if is_marker {
            inside = line.contains(REGION_START);
        }
        (line, inside && !is_marker)
    })
}

/// Whether everything outside the marked regions, the marks included, is as it was.
pub fn stays_in_scope(before: &str, after: &str) -> bool {
    let fixed = |content| lines_in_scope(content).filter(|(_, editable)| !editable).map(|(line, _)| line);
    fixed(before).eq(fixed(after))
}
