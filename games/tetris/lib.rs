//! Answers each line `{"seed": 7}` with the record of that game.

mod brain;
mod engine;

pub fn serve(weights: &[f64]) {
    for line in std::io::stdin().lines().map_while(Result::ok) {
        let after_key = line.split("\"seed\"").nth(1).unwrap_or_default();
        let Some(seed) = after_key.split(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse().ok()) else {
            continue;
        };
        let end = engine::play(seed, |placement| brain::value(placement, weights));
        println!(
            r#"{{"seed": {seed}, "score": {}, "pieces": {}, "summary": "No room for the {} piece.", "board": {:?}}}"#,
            end.lines,
            end.pieces,
            end.last_piece,
            engine::draw(end.board)
        );
    }
}
