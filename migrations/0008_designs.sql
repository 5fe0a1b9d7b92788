-- Other approaches to a game's bot, which a model has kept by name.
CREATE TABLE IF NOT EXISTS designs (
    seq       INTEGER PRIMARY KEY,
    game      TEXT NOT NULL,
    name      TEXT NOT NULL,
    why       TEXT NOT NULL,
    attempt   TEXT NOT NULL,
    parent    TEXT NOT NULL, -- the bot that it was made from
    version   TEXT NOT NULL, -- a commit on that
    distance  TEXT,          -- JSON: how it played against a later bot
    is_due    INTEGER NOT NULL, -- idle cores have tuned it past the bot, and it has had no trial since
    UNIQUE (game, name)
) STRICT;

-- Each measurement of a design, for the dashboard.
CREATE TABLE IF NOT EXISTS design_history (
    seq         INTEGER PRIMARY KEY,
    game        TEXT NOT NULL,
    name        TEXT NOT NULL,
    measured_at INTEGER NOT NULL,
    distance    TEXT NOT NULL
) STRICT;
