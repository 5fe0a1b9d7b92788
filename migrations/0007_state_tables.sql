-- What holds a game up. Each task keeps a problem of its own.
CREATE TABLE IF NOT EXISTS problems (
    game          TEXT NOT NULL,
    task          TEXT NOT NULL,
    cause         TEXT,             -- null while all is well
    failures      INTEGER NOT NULL, -- in a row
    waits_for     TEXT NOT NULL,    -- JSON
    circumstances TEXT,
    PRIMARY KEY (game, task)
) STRICT;

-- What is remembered of a game from one command to the next. Processes write different columns at the same time.
CREATE TABLE IF NOT EXISTS game_state (
    game             TEXT PRIMARY KEY,
    difficulty_rises INTEGER NOT NULL DEFAULT 0,
    raised_by        TEXT,          -- the game that caused the latest rise
    holdout_cases    TEXT,          -- a fingerprint of `inputs`
    holdout_trials   INTEGER NOT NULL DEFAULT 0,
    failing_parent   TEXT,          -- the latest parent that failed a game of a trial
    rotation         TEXT,          -- JSON: which edits the next live game gets
    watched_until    INTEGER NOT NULL DEFAULT 0 -- Unix seconds; earlier files in the game's folder have been dealt with
) STRICT;

-- The same for the whole repository, in one row.
CREATE TABLE IF NOT EXISTS repository_state (
    id               INTEGER PRIMARY KEY CHECK (id = 1),
    guessed_base     TEXT,
    collected_on     TEXT,          -- the day of the latest garbage collection
    forge_not_before TEXT,          -- RFC 3339
    forge_limits     INTEGER NOT NULL DEFAULT 0, -- rate limits that came close together
    alert_trouble    TEXT           -- JSON: why the last alert was not sent
) STRICT;

-- A key is a prefix that ends in its last dot, and a game's name, which has none. JSON that is not valid was read as absent.
CREATE TEMP VIEW old AS
SELECT key, prefix, substr(key, length(prefix) + 1) AS game, value, iif(json_valid(value), value, NULL) AS json
FROM (SELECT key, value, rtrim(key, replace(key, '.', '')) AS prefix FROM settings);

INSERT OR IGNORE INTO problems
SELECT game, task,
    nullif(max(value) FILTER (WHERE field = 'problem.'), ''),
    coalesce(max(json) FILTER (WHERE field = 'failures.') ->> '$', 0),
    coalesce(max(json) FILTER (WHERE field = 'waits_for.'), 'null'),
    max(json) FILTER (WHERE field = 'circumstances.') ->> '$'
FROM (SELECT *, iif(prefix GLOB 'watch.*', 'watching', 'cycles') AS task, replace(prefix, 'watch.', '') AS field FROM old)
WHERE field IN ('problem.', 'failures.', 'waits_for.', 'circumstances.')
GROUP BY game, task;

INSERT OR IGNORE INTO game_state
SELECT game,
    coalesce(max(json) FILTER (WHERE prefix = 'difficulty.') ->> 0, 0),
    max(json) FILTER (WHERE prefix = 'difficulty.') ->> 1,
    max(json) FILTER (WHERE prefix = 'wear.') ->> 1,
    coalesce(max(json) FILTER (WHERE prefix = 'wear.') ->> 0, 0),
    max(value) FILTER (WHERE prefix = 'failing.'),
    max(json) FILTER (WHERE prefix = 'dealer.'),
    coalesce(max(json) FILTER (WHERE prefix = 'watched.') ->> '$', 0)
FROM old
WHERE prefix IN ('difficulty.', 'wear.', 'failing.', 'dealer.', 'watched.')
GROUP BY game;

INSERT OR IGNORE INTO repository_state
SELECT 1,
    max(value) FILTER (WHERE key = 'base'),
    max(value) FILTER (WHERE key = 'collected_on'),
    max(json) FILTER (WHERE key = 'forge.not_before') ->> 0,
    coalesce(max(json) FILTER (WHERE key = 'forge.not_before') ->> 1, 0),
    max(json) FILTER (WHERE key = 'notify.trouble')
FROM old;

DROP VIEW old;
DROP TABLE settings;
