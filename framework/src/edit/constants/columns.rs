//! Finds the tables whose author has lined up their columns.

use super::site::{Lines, Site};

/// The share of cells that must stand under a cell of the row above. A few that are too wide do not spoil a table.
const LINED_UP: f64 = 0.7;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Column {
    pub is_right_aligned: bool,
    /// The fewest spaces to leave after a comma: none if the author does without them somewhere.
    pub least_gap: usize,
}

/// One entry for each of `sites`, which are in order.
pub fn columns(content: &str, lines: &Lines, sites: &[Site]) -> Vec<Option<Column>> {
    let rows: Vec<&[Site]> = sites.chunk_by(|a, b| a.line == b.line).collect();
    let is_same_table = |a: &&[Site], b: &&[Site]| a.len() > 1 && b.len() > 1 && a[0].line + 1 == b[0].line;
    let column_of_each = |table: &[&[Site]]| {
        std::iter::repeat_n(alignment(content, lines, table), table.iter().map(|row| row.len()).sum())
    };
    rows.chunk_by(is_same_table).flat_map(column_of_each).collect()
}

fn alignment(content: &str, lines: &Lines, rows: &[&[Site]]) -> Option<Column> {
    let start = |site: &Site| site.offset - lines.start(site.line);
    let end = |site: &Site| start(site) + site.number.length();
    let lined_up = |edge: &dyn Fn(&Site) -> usize| -> usize {
        let has_above = |above: &[Site], site| above.binary_search_by_key(&edge(site), edge).is_ok();
        rows.windows(2).map(|pair| pair[1].iter().filter(|site| has_above(pair[0], site)).count()).sum()
    };
    let (left, right) = (lined_up(&start), lined_up(&end));
    let cells: usize = rows.iter().skip(1).map(|row| row.len()).sum();
    let is_tight = rows.iter().copied().flatten().any(|site| content[..site.offset].ends_with(','));
    (cells > 0 && left.max(right) as f64 >= LINED_UP * cells as f64)
        .then_some(Column { is_right_aligned: right >= left, least_gap: usize::from(!is_tight) })
}
