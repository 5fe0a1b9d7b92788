mod weights;

fn main() {
    tetris::serve(weights::ALL);
}
