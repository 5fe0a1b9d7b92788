//! The rules: a 10 x 10 board, seven equally likely pieces that drop straight down, and no preview.

/// A bit for each cell. Row `r` (0 is the bottom) has bits `12r + 1` to `12r + 10`, and a spare one on each side.
pub type Board = u128;

pub const SIZE: usize = 10;
pub const ROW: u32 = 12;
pub const ONE_ROW: Board = 0x7FE;
pub const LEFT_WALL: Board = 0x001_001_001_001_001_001_001_001_001_001;
pub const RIGHT_WALL: Board = LEFT_WALL << 11;
pub const CELLS: Board = LEFT_WALL * ONE_ROW;

/// Each piece's name and its rows, from the top.
const PIECES: [(char, &str); 7] = [
    ('I', "####"),
    ('O', "##/##"),
    ('T', "###/.#."),
    ('S', ".##/##."),
    ('Z', "##./.##"),
    ('J', "#../###"),
    ('L', "..#/###"),
];

/// One way to play a piece, and what it leaves once full rows are gone.
pub struct Placement {
    pub board: Board,
    pub heights: [u32; SIZE],
    /// The height of the piece's middle, before any row is cleared.
    pub landing_height: f64,
    pub lines: u32,
    /// How many of the piece's own cells were in those lines.
    pub cells_cleared: u32,
}

pub struct Ending {
    pub lines: u64,
    pub pieces: u64,
    pub last_piece: char,
    pub board: Board,
}

#[derive(PartialEq)]
struct Shape {
    cells: Board,
    height: u32,
    /// For each column, its lowest cell and the row above its highest.
    columns: Vec<(u32, u32)>,
}

/// Plays the placement of the highest `value` until a piece fits nowhere.
pub fn play(seed: u64, value: impl Fn(&Placement) -> f64) -> Ending {
    let rotations = PIECES.map(|(_, rows)| rotations_of(rows));
    let (mut random, mut lines, mut pieces) = (seed, 0, 0);
    let (mut board, mut heights) = (0, [0; SIZE]);
    loop {
        let piece = (next_random(&mut random) % 7) as usize;
        let mut best: Option<(f64, Placement)> = None;
        for shape in &rotations[piece] {
            for column in 0..=SIZE - shape.columns.len() {
                let Some(placement) = place(board, heights, shape, column) else { continue };
                let worth = value(&placement);
                if best.as_ref().is_none_or(|(most, _)| worth > *most) {
                    best = Some((worth, placement));
                }
            }
        }
        let Some((_, chosen)) = best else { return Ending { lines, pieces, last_piece: PIECES[piece].0, board } };
        (board, heights) = (chosen.board, chosen.heights);
        lines += u64::from(chosen.lines);
        pieces += 1;
    }
}

/// None if the piece would stick out of the board.
fn place(board: Board, mut heights: [u32; SIZE], shape: &Shape, column: usize) -> Option<Placement> {
    let rests = shape.columns.iter().zip(&heights[column..]).map(|((low, _), height)| height.saturating_sub(*low));
    let row = rests.max().filter(|row| row + shape.height <= SIZE as u32)?;
    let piece = shape.cells << (row * ROW + column as u32);
    let mut board = board | piece;
    // Adding one to a full row carries into the spare bit beside it.
    let mut full = (board + (LEFT_WALL << 1)) & RIGHT_WALL;
    let (lines, cells_cleared) = (full.count_ones(), (piece & (full - (full >> 10))).count_ones());
    while full != 0 {
        let start = full.ilog2() - 11;
        board = (board & ((1 << start) - 1)) | (board >> (start + ROW) << start);
        full ^= 1 << full.ilog2();
    }
    if lines == 0 {
        heights[column..].iter_mut().zip(&shape.columns).for_each(|(height, (_, top))| *height = row + top);
    } else {
        heights =
            std::array::from_fn(|at| (board & LEFT_WALL << (at + 1)).checked_ilog2().map_or(0, |top| top / ROW + 1));
    }
    let landing_height = f64::from(row) + f64::from(shape.height - 1) / 2.0;
    Some(Placement { board, heights, landing_height, lines, cells_cleared })
}

fn rotations_of(rows: &str) -> Vec<Shape> {
    let in_row =
        |(y, row): (usize, &str)| row.match_indices('#').map(|(x, _)| (x as u32, y as u32)).collect::<Vec<_>>();
    let mut cells: Vec<(u32, u32)> = rows.rsplit('/').enumerate().flat_map(in_row).collect();
    let mut shapes = Vec::new();
    for _ in 0..4 {
        let (right, top) = cells.iter().fold((0, 0), |(right, top), &(x, y)| (x.max(right), y.max(top)));
        let extent = |column| {
            let in_column = cells.iter().filter(|(x, _)| *x == column);
            in_column.fold((u32::MAX, 0), |(low, above), &(_, y)| (y.min(low), (y + 1).max(above)))
        };
        let bits = cells.iter().map(|(x, y)| 1 << (y * ROW + x + 1)).sum();
        let shape = Shape { cells: bits, height: top + 1, columns: (0..=right).map(extent).collect() };
        if !shapes.contains(&shape) {
            shapes.push(shape);
        }
        cells = cells.iter().map(|&(x, y)| (y, right - x)).collect();
    }
    shapes
}

/// SplitMix64.
fn next_random(state: &mut u64) -> u64 {
    *state = state.wrapping_add(0x9E37_79B9_7F4A_7C15);
    let mixed = (*state ^ (*state >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    mixed ^ (mixed >> 31)
}

/// The rows, from the top.
pub fn draw(board: Board) -> Vec<String> {
    let cell = |row: u32, column: u32| if board >> (row * ROW + column) & 1 == 1 { '#' } else { '.' };
    (0..SIZE as u32).rev().map(|row| (1..=SIZE as u32).map(|column| cell(row, column)).collect()).collect()
}
