//! What an edit must gain, to be worth a bot that costs more to run.

/// Less is within what games differ by.
const MUCH_DEARER: f64 = 1.5;
/// In standard deviations of a game's score. In a game of wins and losses, that is ten more wins in a hundred.
const GAIN_A_DOUBLING: f64 = 0.2;

/// In standard deviations, for an edit that makes a game `ratio` times as dear.
pub fn gain_to_earn(ratio: f64) -> f64 {
    if ratio < MUCH_DEARER { 0.0 } else { GAIN_A_DOUBLING * ratio.log2() }
}
