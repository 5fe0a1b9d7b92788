//! Lays out files and text from outside for a prompt, within a number of bytes.

use super::outline::outline;
use crate::edit::Workspace;
use crate::text;

/// Every file whole if they fit in `budget` bytes. Otherwise the smallest are, and the rest are outlined.
pub fn editable_pages(workspace: &Workspace, budget: usize) -> String {
    let files: Vec<(&str, String)> = workspace.views().collect();
    if files.iter().map(|(_, content)| content.len()).sum::<usize>() <= budget {
        return files.iter().map(|(path, content)| page(path, content)).collect();
    }
    let mut by_size: Vec<_> = files.iter().collect();
    by_size.sort_by_key(|(_, content)| content.len());
    let (mut shown, mut outlined) = (String::new(), Vec::new());
    for (path, content) in by_size {
        match shown.len() + content.len() <= budget / 2 {
            true => shown += &page(path, content),
            false => outlined.push((path, content)),
        }
    }
    let total: usize = outlined.iter().map(|(_, content)| content.len()).sum();
    for (path, content) in outlined {
        let title =
            format!("{path} is too long to show ({} lines). In outline, with line numbers:", content.lines().count());
        shown += &page(&title, &outline(content, budget / 3 * content.len() / total.max(1)));
    }
    text::head(&shown, budget)
}

pub fn section(title: &str, body: &str) -> String {
    if body.is_empty() { String::new() } else { format!("# {title}\n{body}\n") }
}

/// As many pages as fit in `budget` bytes, the last one cut short.
pub fn pages(pages: &[(String, String)], mut budget: usize) -> String {
    let mut shown = String::new();
    for (path, content) in pages {
        let kept = text::head(content, budget);
        budget -= kept.len();
        if !kept.is_empty() {
            shown += &page(path, &kept);
        }
    }
    shown
}

fn page(path: &str, content: &str) -> String {
    format!("{path}\n{}", fenced(content))
}

/// The content in a fence that nothing inside can close.
pub fn fenced(content: &str) -> String {
    let longest_run = content.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}\n{}\n{fence}\n", content.strip_suffix('\n').unwrap_or(content))
}
