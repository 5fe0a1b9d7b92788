//! A stored patch, with the words that changed picked out.

use std::time::Duration;

use maud::{Markup, html};
use similar::{ChangeTag, TextDiff};

/// Comparing words takes time that grows faster than the text.
const MOST_COMPARED_BYTES: usize = 2000;

pub fn diff(patch: &str) -> Markup {
    let lines: Vec<&str> = patch.lines().collect();
    html! {
        @for file in lines.chunk_by(|_, line| !line.starts_with("diff --git ")) {
            @let body = file.iter().position(|line| line.starts_with("@@")).unwrap_or(file.len());
            h3 { code { (file[0].rsplit_once(" b/").map_or(file[0], |(_, path)| path)) } }
            pre.diff tabindex="0" {
                @for run in file[body..].chunk_by(|a, b| is_change(a) && is_change(b)) { (lines_of(run)) }
            }
        }
    }
}

fn is_change(line: &str) -> bool {
    line.starts_with(['-', '+'])
}

/// Where as many lines were added as removed, each is compared with its counterpart.
fn lines_of(run: &[&str]) -> Markup {
    let removed = run.iter().take_while(|line| line.starts_with('-')).count();
    let is_paired = 2 * removed == run.len() && run.iter().map(|line| line.len()).sum::<usize>() <= MOST_COMPARED_BYTES;
    html! {
        @for (index, line) in run.iter().enumerate() {
            @let class = match line.chars().next() { Some('-') => "removed", Some('+') => "added", Some('@') => "hunk", _ => "" };
            span class=(class) {
                @if is_paired { (&line[..1]) (marked(&line[1..], &run[(index + removed) % run.len()][1..])) } @else { (line) }
                "\n"
            }
        }
    }
}

/// `line`, with the words that `other` lacks marked.
fn marked(line: &str, other: &str) -> Markup {
    let words = TextDiff::configure().timeout(Duration::from_millis(5)).diff_words(other, line);
    html! {
        @for word in words.iter_all_changes() {
            @match word.tag() {
                ChangeTag::Equal => (word.value()),
                ChangeTag::Insert => mark { (word.value()) },
                ChangeTag::Delete => {},
            }
        }
    }
}
