//! `view` and `search`. They look only in what the bot has loaded, so no path from a model reaches the disk.

use std::borrow::Cow;

use anyhow::Result;
use regex::Regex;

use super::arguments::Arguments;
use super::{PAGE_BYTES, bad_call};
use crate::edit::Workspace;
use crate::text;
use crate::workbench::Bot;

const MOST_MATCHES: usize = 60;

fn visible<'a>(bot: &'a Bot, workspace: &'a Workspace) -> impl Iterator<Item = (&'a str, Cow<'a, str>)> {
    let others = bot.context.iter().chain(&bot.readable).map(|(path, content)| (path.as_str(), content.into()));
    workspace.views().map(|(path, content)| (path, content.into())).chain(others)
}

/// A page of a file. The lines have no numbers, which models would copy into their edits.
pub fn view(bot: &Bot, workspace: &Workspace, arguments: &Arguments) -> Result<String> {
    let path = arguments.path()?;
    let Some((_, content)) = visible(bot, workspace).find(|(name, _)| *name == path) else {
        let paths: Vec<&str> = visible(bot, workspace).map(|(path, _)| path).collect();
        let (path, paths) = (text::one_line(&path, 200), paths.join(", "));
        return Err(bad_call(format!("Error: `{path}` is not among the files that you can view: {paths}")));
    };
    let total = content.lines().count();
    let start = arguments.optional_number("start")?.unwrap_or(1).max(1);
    let end = arguments.optional_number("end")?.filter(|&end| end > 0).unwrap_or(total).min(total);
    if total == 0 {
        return Ok(format!("{path} is empty."));
    } else if start > end {
        return Err(bad_call(format!(
            "Error: {path} has {total} lines. Send a start and an end among them, in order."
        )));
    }
    let (mut page, mut last) = (String::new(), start);
    for (line, number) in content.split_inclusive('\n').zip(1..=end).skip(start - 1) {
        if !page.is_empty() && page.len() + line.len() > PAGE_BYTES {
            break;
        }
        page += &text::head(line, PAGE_BYTES);
        last = number;
    }
    let more = if last < end { format!(" (the page is full; go on with start = {})", last + 1) } else { String::new() };
    Ok(format!("{path}, lines {start} to {last} of {total}{more}:\n{page}"))
}

pub fn search(bot: &Bot, workspace: &Workspace, pattern: &str) -> Result<String> {
    // What is no regular expression, such as `choose(`, is meant as it stands.
    let pattern = Regex::new(pattern).or_else(|_| Regex::new(&regex::escape(pattern)));
    let pattern = pattern.map_err(|_| bad_call("Error: the pattern is too large. Send a short one."))?;
    let (mut shown, mut count) = (String::new(), 0);
    for (path, content) in visible(bot, workspace) {
        for (line, number) in content.lines().zip(1..).filter(|(line, _)| pattern.is_match(line)) {
            count += 1;
            if count <= MOST_MATCHES {
                shown += &format!("{path}:{number}: {}\n", text::head(line.trim(), 160));
            }
        }
    }
    Ok(match count {
        0 => "No line matches.".to_owned(),
        1..=MOST_MATCHES => shown,
        _ => format!("The first {MOST_MATCHES} of {count} lines that match:\n{shown}"),
    })
}
