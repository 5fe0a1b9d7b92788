CREATE TABLE settings (
    key   TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT;

-- The dump itself is a file beside the database.
CREATE TABLE games (
    seq         INTEGER PRIMARY KEY,
    game        TEXT NOT NULL,
    game_id     TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    score       REAL,
    commit_id   TEXT,
    received_at TEXT NOT NULL,
    learnings   TEXT,            -- JSON; null until analysed
    UNIQUE (game, game_id)
) STRICT;
CREATE INDEX games_in_order ON games (game, seq);

CREATE TABLE attempts (
    seq      INTEGER PRIMARY KEY,
    id       TEXT NOT NULL UNIQUE,
    game     TEXT NOT NULL,
    game_id  TEXT NOT NULL,
    outcome  TEXT,               -- null while in progress
    dry_run  INTEGER NOT NULL,
    tree     TEXT,               -- the candidate's
    record   TEXT NOT NULL,      -- JSON: the evolution record
    progress TEXT NOT NULL       -- JSON: the stage reached, and what resuming or showing it needs
) STRICT;
CREATE INDEX attempts_in_order ON attempts (game, seq);
CREATE INDEX attempts_by_game_id ON attempts (game_id);
CREATE INDEX attempts_by_outcome ON attempts (game, outcome);
CREATE INDEX attempts_by_tree ON attempts (game, tree);

-- What each day has cost, reservations included.
CREATE TABLE spending (
    day    TEXT PRIMARY KEY,
    usd    REAL NOT NULL DEFAULT 0.0,
    tokens INTEGER NOT NULL DEFAULT 0,
    games  INTEGER NOT NULL DEFAULT 0
) STRICT;
