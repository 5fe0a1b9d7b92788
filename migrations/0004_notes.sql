-- What models have found out and saved for later attempts.
CREATE TABLE IF NOT EXISTS notes (
    seq     INTEGER PRIMARY KEY,
    game    TEXT NOT NULL,
    attempt TEXT NOT NULL,
    text    TEXT NOT NULL,
    UNIQUE (game, text)
) STRICT;
