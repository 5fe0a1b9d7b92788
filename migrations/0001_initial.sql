CREATE TABLE settings (
    key   TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT;

CREATE TABLE games (
    seq         INTEGER PRIMARY KEY,
    game        TEXT NOT NULL,
    game_id     TEXT NOT NULL,
    file        TEXT,            -- the name of its dump's file, which differs from the id where that is not safe as one
    fingerprint TEXT NOT NULL,
    score       REAL,
    commit_id   TEXT,
    received_at INTEGER,         -- Unix seconds; null for an imported game, which belongs to no week
    queued      INTEGER NOT NULL,
    learnings   TEXT,            -- JSON; null until analysed
    body        TEXT,            -- the dump, until it has been written to its file
    UNIQUE (game, game_id)
) STRICT;
CREATE INDEX games_in_order ON games (game, seq);
CREATE INDEX games_by_file ON games (game, file);
CREATE INDEX games_by_time ON games (game, received_at, score);
CREATE INDEX games_queued ON games (game, seq) WHERE queued;
CREATE INDEX games_analysed ON games (game, seq) WHERE learnings IS NOT NULL;
CREATE INDEX games_unwritten ON games (game, seq) WHERE body IS NOT NULL;

CREATE TABLE weeks (
    seq          INTEGER PRIMARY KEY,
    game         TEXT NOT NULL,
    branch       TEXT NOT NULL UNIQUE,
    started_at   INTEGER NOT NULL,
    start_commit TEXT NOT NULL,
    carried      TEXT,           -- the graduation whose changes it began with
    is_reported  INTEGER NOT NULL DEFAULT 0,
    closed_at    INTEGER
) STRICT;

CREATE TABLE attempts (
    seq      INTEGER PRIMARY KEY,
    id       TEXT NOT NULL UNIQUE,
    game     TEXT NOT NULL,
    game_id  TEXT NOT NULL,
    kind     TEXT NOT NULL,
    target   TEXT NOT NULL,      -- the branch that it is meant for
    outcome  TEXT,               -- null while in progress
    dry_run  INTEGER NOT NULL,
    tree     TEXT,               -- the candidate's
    record   TEXT NOT NULL,      -- JSON: the evolution record
    progress TEXT NOT NULL       -- JSON: the stage reached, and what resuming or showing it needs
) STRICT;
CREATE INDEX attempts_in_order ON attempts (game, seq);
CREATE INDEX attempts_by_game_id ON attempts (game_id);
CREATE INDEX attempts_by_outcome ON attempts (game, outcome);
CREATE INDEX attempts_by_kind ON attempts (kind, game);
CREATE INDEX attempts_by_target ON attempts (target);
CREATE INDEX attempts_by_tree ON attempts (game, tree);

-- What each day has cost, reservations included.
CREATE TABLE spending (
    day    TEXT PRIMARY KEY,
    usd    REAL NOT NULL DEFAULT 0.0,
    tokens INTEGER NOT NULL DEFAULT 0,
    games  INTEGER NOT NULL DEFAULT 0
) STRICT;
