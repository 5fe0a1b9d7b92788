-- JSON: what the bot spent on its model in a live game.
ALTER TABLE games ADD COLUMN model_use TEXT;

-- Live games that failed. They count once the plain bot has shown that the server is up.
CREATE TABLE held_games (
    seq  INTEGER PRIMARY KEY AUTOINCREMENT,
    game TEXT NOT NULL,
    dump TEXT NOT NULL
) STRICT;
