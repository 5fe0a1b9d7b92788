//! A file that is too large for a prompt, as the lines that begin its parts.

use regex::regex;

use crate::text;

/// Lines with their numbers, in about `budget` bytes. Where they are too many, evenly spaced ones are kept.
pub fn outline(content: &str, budget: usize) -> String {
    let begins_a_part = regex!(
        r"(?x)
            ^(?:\ {0,4}|\t) (?:[\w()]+\ ){0,3} (?:def|class|fn|fun|func|function|struct|enum|impl|trait|interface|namespace)\b
          | ^(?:\ {0,4}|\t) (?:public|private|protected|static)\b .* \(
          | ^[A-Za-z_] .* [({\[:] \s* $
          | ^[A-Za-z_] [^=]* \) \s* $
          | ^\#{1,3}\ [A-Z]"
    );
    let beginnings = content.lines().zip(1..).filter(|(line, _)| begins_a_part.is_match(line));
    let lines: Vec<String> =
        beginnings.map(|(line, number)| format!("{number}: {}\n", text::head(line.trim_end(), 100))).collect();
    let step = lines.iter().map(String::len).sum::<usize>().div_ceil(budget.max(1)).max(1);
    text::head(&lines.into_iter().step_by(step).collect::<String>(), budget)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_definitions_in_several_languages_and_spans_the_file() {
        let code = "class A:\n    def go(self):\n        if x:\n            y()\nint main(int n) {\n  if (n) {\n    pub fn f() {\n";
        assert_eq!(
            outline(code, 1000),
            "1: class A:\n2:     def go(self):\n5: int main(int n) {\n7:     pub fn f() {\n"
        );
        let long: String = (0..5000).map(|number| format!("def f{number}():\n    pass\n")).collect();
        let thinned = outline(&long, 2000);
        assert!(thinned.len() <= 2000 && thinned.starts_with("1: def f0") && thinned.contains("def f49"), "{thinned}");
    }
}
