//! Writes new values, and leaves everything around them as it was but for the padding that keeps columns straight.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Constant;
use super::number::Notation;
use crate::edit::{Refusal, Workspace};

/// A constant, with its new literal if it has one.
type Cell<'a> = (&'a Constant, Option<String>);

/// Writes `values` over `constants`, which must come from this workspace as it now is. Returns what changed, in words.
pub fn set_constants(
    workspace: &mut Workspace,
    constants: &[Constant],
    values: &[f64],
) -> Result<Vec<String>, Refusal> {
    let (mut changes, mut files) = (Vec::new(), BTreeMap::<&str, Vec<Cell>>::new());
    for (constant, &value) in constants.iter().zip(values) {
        let value = constant.fit(value);
        let literal = (value != constant.value).then(|| constant.literal_for(value));
        changes.extend(literal.iter().map(|literal| format!("{} {} -> {literal}", constant.key, constant.literal)));
        files.entry(&constant.path).or_default().push((constant, literal));
    }
    for (path, mut cells) in files {
        cells.sort_by_key(|(constant, _)| constant.offset);
        let content = workspace.view(path)?;
        let rows = cells.chunk_by(|(a, _), (b, _)| a.line == b.line);
        workspace.replace_each(path, &rows.flat_map(|row| rewrite_row(&content, row)).collect::<Vec<_>>())?;
    }
    Ok(changes)
}

fn rewrite_row(content: &str, row: &[Cell]) -> Vec<(Range<usize>, String)> {
    // How far the rest of the line has been pushed to the right. Later padding makes up for a cell that was too wide.
    let mut drift = 0;
    let rewrite = |(constant, new): &Cell| {
        let (before, literal) = (&content[..constant.offset], new.as_ref().unwrap_or(&constant.literal));
        let code = before.trim_end_matches(' ');
        let (gap, growth) = (before.len() - code.len(), literal.len() as isize - constant.literal.len() as isize);
        let least_gap = constant.column.and_then(|column| match code.chars().next_back()? {
            ',' => Some(column.least_gap),
            ':' => Some(1),
            '(' | '[' | '{' => Some(0),
            '\n' | '\t' if constant.notation != Notation::Yaml => Some(0),
            _ => None,
        });
        let new_gap = match constant.column.zip(least_gap) {
            Some((column, least)) => {
                let excess = drift + if column.is_right_aligned { growth } else { 0 };
                gap.saturating_add_signed(-excess).max(least.min(gap))
            }
            // `a--3` and `a<-3` would be other operators.
            None if new.is_some() && literal.starts_with('-') && before.ends_with(['-', '+', '<']) => 1,
            None => gap,
        };
        drift += growth + new_gap as isize - gap as isize;
        let place = code.len()..constant.offset + constant.literal.len();
        (new.is_some() || new_gap != gap).then(|| (place, " ".repeat(new_gap) + literal))
    };
    row.iter().filter_map(rewrite).collect()
}
