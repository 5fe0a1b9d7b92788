-- What models have found out and saved for later attempts.
CREATE TABLE notes (
    seq     INTEGER PRIMARY KEY,
    game    TEXT NOT NULL,
    attempt TEXT NOT NULL,
    text    TEXT NOT NULL,
    UNIQUE (game, text)
) STRICT;
