//! How good a placement looks: nine features, in the order of `weights.rs`.

use crate::engine::{Board, Placement, CELLS, LEFT_WALL, ONE_ROW, RIGHT_WALL, ROW};

pub fn value(placement: &Placement, weights: &[f64]) -> f64 {
    let board = placement.board;
    let walled = board | LEFT_WALL | RIGHT_WALL;
    let at_or_below_a_cell = [1, 2, 4, 8].iter().fold(board, |cells, rows| cells | cells >> (rows * ROW));
    let holes = at_or_below_a_cell & !board;
    let well_cells = !walled & walled << 1 & walled >> 1;
    let above = board << ROW;
    let features = [
        placement.landing_height,
        f64::from(placement.lines * placement.cells_cleared),
        count((walled ^ walled >> 1) & (CELLS | LEFT_WALL)),
        // The floor counts as filled, and the space above the board as empty.
        count((board ^ (above | ONE_ROW)) & CELLS) + count(board >> (9 * ROW)),
        count(holes),
        count_runs(well_cells, |cells| cells >> ROW & !board),
        count_runs(holes << ROW & board, |cells| cells << ROW & board),
        count((holes + CELLS) & RIGHT_WALL),
        count(placement.heights.windows(2).fold(0, |seen, pair| seen | 1 << (10 + pair[0] - pair[1])) >> 8 & 0b11111),
    ];
    features.iter().zip(weights).map(|(feature, weight)| feature * weight).sum()
}

fn count(cells: Board) -> f64 {
    cells.count_ones().into()
}

/// The total length of the runs that start at `cells` and go on as far as `step` leads.
fn count_runs(mut cells: Board, step: impl Fn(Board) -> Board) -> f64 {
    let mut total = 0;
    while cells != 0 {
        total += cells.count_ones();
        cells = step(cells);
    }
    total.into()
}
