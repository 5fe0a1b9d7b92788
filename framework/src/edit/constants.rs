//! A bot's named numbers: top-level `UPPER_CASE = number` in Python, Rust, JavaScript, C and TOML.

use std::sync::LazyLock;

use regex::Regex;

use super::{Refusal, Workspace, guards};

#[derive(Clone, Debug, PartialEq)]
pub struct Constant {
    /// The name, preceded by the path where two files use the same one.
    pub key: String,
    pub path: String,
    pub value: f64,
    pub is_integer: bool,
    /// From a `tune: LOW..HIGH` comment.
    pub bounds: Option<(f64, f64)>,
    /// The trailing comment, without its `tune:` mark.
    pub comment: String,
    /// What the declared type can hold.
    type_range: (f64, f64),
    /// The number as it is written.
    pub literal: String,
    offset: usize,
}

impl Constant {
    /// The lowest and highest value that may be written.
    pub fn range(&self) -> (f64, f64) {
        let (low, high) = self.bounds.unwrap_or(self.type_range);
        let (low, high) = (low.max(self.type_range.0), high.min(self.type_range.1));
        if self.is_integer { (low.ceil(), high.floor()) } else { (low, high) }
    }

    /// The nearest value that this constant can take. Its present value always qualifies.
    pub fn fit(&self, value: f64) -> f64 {
        if value == self.value || !value.is_finite() {
            return self.value;
        }
        let (low, high) = self.range();
        // Adding zero turns -0 into 0.
        if self.is_integer { value.round() } else { value }.clamp(low, high) + 0.0
    }

    fn literal_for(&self, value: f64) -> String {
        // `{:?}` keeps the `.0` that makes a float a float in Rust, C and TOML.
        if self.is_integer { format!("{value:.0}") } else { format!("{value:?}") }
    }
}

static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x) ^
        (?: \#define \s+ (?<macro>[A-Z][A-Z0-9_]*) \s+
          | (?<prefix>(?:[a-z][a-z0-9_:]*(?:\([a-z]+\))?\s+)*) (?<name>[A-Z][A-Z0-9_]*) \s* (?::\s*(?<type>[\w\[\].]+)\s*)? = \s* )
        \(?
        (?<number> [-+]? (?:[0-9][0-9_]*(?:\.[0-9_]*)?|\.[0-9]+) (?:[eE][-+]?[0-9]+)? )
        (?<suffix> [fiu](?:8|16|32|64|128|size) | [fFuUlL]{0,3} ) \)? \s* ;? \s*
        (?: (?:\#|//|/\*) (?<comment>.*?) (?:\*/)? )? \s* $";
    Regex::new(pattern).expect("a valid pattern")
});

static MARK: LazyLock<Regex> = LazyLock::new(|| {
    let number = r"[-+]?(?:[0-9][0-9_]*(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?";
    Regex::new(&format!(r"(?i)\btune:\s*(?:(?<off>off)\b|(?<low>{number})\s*\.\.\s*(?<high>{number}))?"))
        .expect("a valid pattern")
});

/// The constants that may be changed. The error names a `tune:` comment that makes no sense.
pub fn constants_in(workspace: &Workspace) -> Result<Vec<Constant>, String> {
    let mut found: Vec<Constant> = Vec::new();
    for (path, content) in workspace.views().filter(|(path, _)| !path.ends_with(".md") && !path.ends_with(".txt")) {
        let mut offset = 0;
        let mut closer = None;
        for (index, (line, in_scope)) in guards::lines_in_scope(&content).enumerate() {
            if in_scope && closer.is_none() {
                let at_line = |problem| format!("{path}, line {}: {problem}", index + 1);
                if let Some(constant) = declared(path, line, offset).map_err(at_line)? {
                    // Of two assignments the later one counts.
                    found.retain(|earlier| earlier.path != path || earlier.key != constant.key);
                    found.push(constant);
                }
            }
            closer = open_block_after(path, line, closer);
            offset += line.len();
        }
    }
    if found.iter().any(|constant| constant.bounds.is_some()) {
        found.retain(|constant| constant.bounds.is_some());
    }
    let names: Vec<String> = found.iter().map(|constant| constant.key.clone()).collect();
    for constant in &mut found {
        if names.iter().filter(|name| **name == constant.key).count() > 1 {
            constant.key = format!("{}:{}", constant.path, constant.key);
        }
    }
    Ok(found)
}

/// Writes `values` over `constants`, which must come from this workspace as it now is. Returns what changed, in words.
pub fn set_constants(
    workspace: &mut Workspace,
    constants: &[Constant],
    values: &[f64],
) -> Result<Vec<String>, Refusal> {
    let mut changes = Vec::new();
    // Last first, so that the offsets of the others stay true.
    for (constant, &value) in constants.iter().zip(values).rev() {
        let value = constant.fit(value);
        if value != constant.value {
            let literal = constant.literal_for(value);
            workspace.replace_at(&constant.path, constant.offset, &constant.literal, &literal)?;
            changes.insert(0, format!("{} {} -> {literal}", constant.key, constant.literal));
        }
    }
    Ok(changes)
}

fn declared(path: &str, line: &str, line_offset: usize) -> Result<Option<Constant>, String> {
    let Some(parts) = DECLARATION.captures(line) else { return Ok(None) };
    let part = |name: &str| parts.name(name).map_or("", |found| found.as_str());
    let parse = |number: &str| number.replace('_', "").parse::<f64>().ok().filter(|value| value.is_finite());
    let (Some(number), Some(value)) = (parts.name("number"), parse(part("number"))) else { return Ok(None) };
    // In Python `//` divides, and in C a leading zero means octal.
    let is_division = path.ends_with(".py") && line[number.end()..].trim_start().starts_with("//");
    let digits = number.as_str().trim_start_matches(['-', '+']);
    let is_whole = !digits.contains(['.', 'e', 'E']);
    if is_division || (is_whole && digits.len() > 1 && digits.starts_with('0')) {
        return Ok(None);
    }

    let types = format!("{} {} {}", part("prefix"), part("type"), part("suffix"));
    let is_float_type = types.split([' ', '[', ']']).any(|word| ["float", "double", "f32", "f64"].contains(&word));
    let is_integer = is_whole && !is_float_type;
    let mut constant = Constant {
        key: format!("{}{}", part("macro"), part("name")),
        path: path.to_owned(),
        value,
        is_integer,
        bounds: None,
        comment: MARK.replace(part("comment"), "").trim_matches([' ', '\t', ';', ',']).to_owned(),
        type_range: if is_integer { integer_range(&types) } else { (-f64::from(f32::MAX), f64::from(f32::MAX)) },
        literal: number.as_str().to_owned(),
        offset: line_offset + number.start(),
    };
    // A number beyond what can be written back exactly, such as the largest 64-bit integer, is a sentinel and no weight.
    if !(constant.type_range.0..=constant.type_range.1).contains(&value) {
        return Ok(None);
    }
    if let Some(mark) = MARK.captures(part("comment")) {
        if mark.name("off").is_some() {
            return Ok(None);
        }
        let bound = |name| mark.name(name).and_then(|found| parse(found.as_str()));
        constant.bounds = bound("low").zip(bound("high"));
        let (low, high) = constant.range();
        if constant.bounds.is_none() || low >= high {
            let advice = if is_integer && constant.bounds.is_some() {
                " (this one is an integer: write it as 1.0 to allow fractions)"
            } else {
                ""
            };
            return Err(format!("write `tune: off`, or `tune: LOW..HIGH` with room between the two{advice}"));
        }
    }
    Ok(Some(constant))
}

fn integer_range(types: &str) -> (f64, f64) {
    let has = |test: &dyn Fn(&str) -> bool| types.split_whitespace().any(test);
    let unsigned = has(&|word| word.starts_with(['u', 'U']) || word.ends_with("size_t"));
    let width =
        [8, 16, 32].into_iter().find(|bits| has(&|word| word.trim_end_matches("_t").ends_with(&bits.to_string())));
    // Beyond 2^53 a float no longer counts in ones.
    let size = 2f64.powi(width.unwrap_or(53));
    if unsigned { (0.0, size - 1.0) } else { (-size / 2.0, size / 2.0 - 1.0) }
}

/// Follows strings and comments that span lines, where a declaration is only prose. Returns the mark that ends one.
fn open_block_after(path: &str, mut line: &str, mut closer: Option<&'static str>) -> Option<&'static str> {
    let uses_hash_comments = path.ends_with(".py") || path.ends_with(".toml");
    let (blocks, line_comment): (&[(&str, &str)], _) =
        if uses_hash_comments { (&[("\"\"\"", "\"\"\""), ("'''", "'''")], "#") } else { (&[("/*", "*/")], "//") };
    loop {
        if let Some(mark) = closer {
            let Some((_, rest)) = line.split_once(mark) else { return closer };
            line = rest;
        }
        let (at, opener, mark) =
            blocks.iter().filter_map(|&(open, close)| Some((line.find(open)?, open, close))).min()?;
        if line[..at].contains(line_comment) || line[..at].matches('"').count() % 2 == 1 {
            return None;
        }
        line = &line[at + opener.len()..];
        closer = Some(mark);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn workspace(path: &str, content: &str) -> Workspace {
        Workspace::new([(path.to_owned(), content.as_bytes().to_vec())], Default::default()).unwrap()
    }

    fn set(path: &str, content: &str, values: &[f64]) -> String {
        let mut workspace = workspace(path, content);
        let constants = constants_in(&workspace).unwrap();
        assert_eq!(constants.len(), values.len(), "{constants:?}");
        set_constants(&mut workspace, &constants, values).unwrap();
        String::from_utf8(workspace.changes().remove(0).1).unwrap()
    }

    #[test]
    fn each_language_keeps_its_form_and_integers_stay_integers() {
        for (path, before, after) in [
            ("a.py", "A = 1.0  # why\r\n", "A = -2.6  # why\r\n"),
            ("a.py", "A: int = 1_000", "A: int = -3"),
            ("a.py", "A: Final[float] = 1", "A: Final[float] = -2.6"),
            ("a.rs", "pub(crate) const A: f64 = 1e-3; // why", "pub(crate) const A: f64 = -2.6; // why"),
            ("a.rs", "const A: usize = 4;", "const A: usize = 0;"),
            ("a.rs", "static A: f32 = 1.0f32;", "static A: f32 = -2.6f32;"),
            ("a.js", "export const A = .5;", "export const A = -2.6;"),
            ("a.c", "#define A (1.5f) /* why */", "#define A (-2.6f) /* why */"),
            ("a.c", "static const unsigned int A = 7u;", "static const unsigned int A = 0u;"),
            ("a.toml", "[w]\nA = +3", "[w]\nA = -3"),
        ] {
            assert_eq!(set(path, before, &[-2.6]), after);
        }
    }

    #[test]
    fn only_top_level_plain_numbers_count() {
        let content =
            "\"\"\"Docs\nA = 1\n\"\"\"\nB = 2 * 3\nc = 1\n    D = 1\nE = 0x10\nF = 7 // 2\nG = 6  # tune: off\nH = 1\n";
        assert_eq!(set("a.py", content, &[5.0]), content.replace("H = 1", "H = 5"));
        assert_eq!(
            set("a.c", "/*\n#define A 1\n*/\n#define M 0644\n#define B 1", &[2.0]),
            "/*\n#define A 1\n*/\n#define M 0644\n#define B 2"
        );
    }

    #[test]
    fn one_bounded_constant_leaves_the_unmarked_alone() {
        assert_eq!(
            set("a.py", "A = 1\nB = 0.5 # greed; tune: -1..1.5\n", &[9.0]),
            "A = 1\nB = 1.5 # greed; tune: -1..1.5\n"
        );
    }

    #[test]
    fn a_senseless_mark_is_an_error_with_its_line() {
        for mark in ["5..1", "lots", "0.1..0.9"] {
            let error = constants_in(&workspace("a.py", &format!("\nA = 1 # tune: {mark}"))).unwrap_err();
            assert!(error.starts_with("a.py, line 2"), "{error}");
        }
    }

    #[test]
    fn a_name_in_two_files_is_told_apart_by_path() {
        let files = ["a.py", "b.py", "notes.md"].map(|path| (path.to_owned(), b"A = 1".to_vec()));
        let constants = constants_in(&Workspace::new(files, Default::default()).unwrap()).unwrap();
        assert_eq!(constants.iter().map(|c| c.key.as_str()).collect::<Vec<_>>(), ["a.py:A", "b.py:A"]);
    }

    proptest! {
        #![proptest_config(crate::seeded_cases())]

        #[test]
        fn written_values_read_back(a in -1e30..1e30f64, b in -1e9..1e9f64, c in -1e-9..1e-9f64) {
            let written = set("a.py", "A = 0.5\r\nB = 3  # é\nC = 1.", &[a, b, c]);
            let read: Vec<f64> = constants_in(&workspace("a.py", &written)).unwrap().iter().map(|c| c.value).collect();
            prop_assert_eq!(read, [a, b.round(), c]);
        }

        #[test]
        fn what_is_found_is_where_it_is_said_to_be(content in "([A-C]|é| = |[0-9]|\\.|-|e|#|tune: |\n|'''){0,40}") {
            for constant in constants_in(&workspace("a.py", &content)).unwrap_or_default() {
                prop_assert!(content[constant.offset..].starts_with(&constant.literal));
            }
        }
    }
}
