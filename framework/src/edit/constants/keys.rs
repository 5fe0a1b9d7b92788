//! Keys such as `pst.P[12]`. They follow from names and places in tables, so new values and moved lines keep them.

use std::collections::{HashMap, HashSet};

use regex::regex;

use super::Constant;
use crate::text;

const PART_BYTES: usize = 60;
const KEY_BYTES: usize = 200;

/// `parent.name`, or `parent[3]` where the name is a number.
pub fn member(parent: &str, name: &str) -> String {
    // These separate the parts of a key, and the keys of a summary.
    let separates = |c: char| c.is_whitespace() || c.is_control() || ".,:".contains(c);
    let name = text::head(name.trim_matches(['"', '\'', '`']), PART_BYTES).replace(separates, "_");
    let key = match name.as_str() {
        "" => format!("{parent}_"),
        _ if name.parse::<i64>().is_ok() => format!("{parent}[{name}]"),
        _ if parent.is_empty() => name,
        _ => format!("{parent}.{name}"),
    };
    text::head(&key, KEY_BYTES)
}

pub fn cell(parent: &str, index: usize) -> String {
    text::head(&format!("{parent}[{index}]"), KEY_BYTES)
}

/// The name of the table that a key is in, or the key itself.
pub fn root(key: &str) -> &str {
    key.split(['.', '[']).next().unwrap_or(key)
}

/// Tells one file's namesakes apart: by their class or function where that helps, and else by their order.
pub fn distinguish_in_file(constants: &mut [Constant], content: &str) {
    let namesakes = namesakes(constants);
    if namesakes.is_empty() {
        return;
    }
    let owners = owners(content);
    for group in namesakes {
        let of_group: Vec<&str> = group.iter().map(|&at| owners[constants[at].line - 1]).collect();
        if of_group.iter().any(|owner| *owner != of_group[0]) {
            for (&at, owner) in group.iter().zip(of_group).filter(|(_, owner)| !owner.is_empty()) {
                constants[at].key = format!("{}.{}", member("", owner), constants[at].key);
            }
        }
    }
    let mut taken: HashSet<String> = constants.iter().map(|constant| constant.key.clone()).collect();
    for group in self::namesakes(constants) {
        let name = constants[group[0]].key.clone();
        let free = (1..).map(|number| format!("{name}.{number}")).filter(|key| taken.insert(key.clone()));
        group.into_iter().zip(free).for_each(|(at, key)| constants[at].key = key);
    }
}

pub fn distinguish_across_files(constants: &mut [Constant]) {
    for at in namesakes(constants).into_iter().flatten() {
        constants[at].key = format!("{}:{}", constants[at].path, constants[at].key);
    }
}

/// The places of each key that occurs more than once.
fn namesakes(constants: &[Constant]) -> Vec<Vec<usize>> {
    let mut places: HashMap<&str, Vec<usize>> = HashMap::new();
    constants.iter().enumerate().for_each(|(at, constant)| places.entry(&constant.key).or_default().push(at));
    let mut groups: Vec<_> = places.into_values().filter(|group| group.len() > 1).collect();
    groups.sort();
    groups
}

/// For each line, the class or function that its indentation puts it in, or nothing.
fn owners(content: &str) -> Vec<&str> {
    let header = regex!(
        r"(?-u)^(?:\w+(?:\(\w+\))? +)*?(?:class|struct|namespace|object|impl|mod|def|fn|fun|func|function) +(\w+)"
    );
    let mut open: Vec<(usize, &str)> = Vec::new();
    let owner = |line| {
        let words = str::trim_start(line);
        let indentation = str::len(line) - words.len();
        let is_aside = words.is_empty()
            || words.starts_with(['{', '#', '/', ')'])
            || ["public:", "private:", "protected:"].contains(&words);
        if !is_aside {
            open.truncate(open.partition_point(|&(outer, _)| outer < indentation));
            open.extend(header.captures(words).and_then(|header| Some((indentation, header.get(1)?.as_str()))));
        }
        open.last().map_or("", |&(_, name)| name)
    };
    content.lines().map(owner).collect()
}
