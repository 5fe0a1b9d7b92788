-- Each combination of edits that `checkout` has handed out. A game counts for the deal whose commit it names.
CREATE TABLE IF NOT EXISTS deals (
    seq       INTEGER PRIMARY KEY,
    game      TEXT NOT NULL,
    commit_id TEXT NOT NULL UNIQUE,
    bot       TEXT NOT NULL,     -- the commit that the edits were made to
    tree      TEXT NOT NULL,     -- names its copy's folder
    pair      INTEGER NOT NULL,  -- shared with the deal that has the opposite choices
    edits_on  TEXT NOT NULL,     -- JSON: the edits' names
    edits_off TEXT NOT NULL,
    dealt_at  INTEGER NOT NULL
) STRICT;
CREATE INDEX IF NOT EXISTS deals_in_order ON deals (game, seq);

-- What `[notify]` has been told, or is still to be.
CREATE TABLE IF NOT EXISTS alerts (
    seq     INTEGER PRIMARY KEY,
    key     TEXT UNIQUE,         -- names the event; null once a condition has passed, so that it can be told again
    payload TEXT NOT NULL,
    is_sent INTEGER NOT NULL DEFAULT 0
) STRICT;
