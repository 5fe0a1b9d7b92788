-- Weeks that continue one another form a line, which is named after its first branch.
ALTER TABLE weeks ADD COLUMN line TEXT NOT NULL DEFAULT '';
ALTER TABLE weeks ADD COLUMN is_abandoned INTEGER NOT NULL DEFAULT 0;
ALTER TABLE weeks ADD COLUMN end_commit TEXT;

UPDATE weeks SET line = (
    SELECT branch FROM weeks AS first WHERE game = weeks.game AND seq <= weeks.seq
        AND (carried IS NULL OR seq = (SELECT min(seq) FROM weeks AS oldest WHERE game = first.game))
    ORDER BY seq DESC LIMIT 1
);
UPDATE weeks SET is_abandoned = closed_at NOT NULL AND EXISTS (
    SELECT 1 FROM attempts WHERE kind = 'graduation' AND record ->> 'reason_code' = 'turned_down'
        AND game_id = replace(replace(branch, 'policy/', 'graduation-'), '/', '-')
);
-- Stands in for a branch that was deleted after its week.
UPDATE weeks SET end_commit = (
    SELECT record ->> 'commit' FROM attempts WHERE target = branch AND record ->> 'commit' NOT NULL
        AND (outcome = 'merged' OR record ->> 'reason_code' = 'revert') ORDER BY seq DESC LIMIT 1
) WHERE closed_at NOT NULL;
ALTER TABLE weeks DROP COLUMN carried;
ALTER TABLE weeks DROP COLUMN is_reported;

-- The commits that were seen as base's tip. History cannot tell them from a person's commits on the line.
CREATE TABLE base_tips (
    game      TEXT NOT NULL,
    commit_id TEXT NOT NULL,
    PRIMARY KEY (game, commit_id)
) STRICT, WITHOUT ROWID;

INSERT OR IGNORE INTO base_tips
    SELECT game, seen.value FROM weeks JOIN settings ON settings.key = 'bases.' || branch, json_each(settings.value) AS seen;
INSERT OR IGNORE INTO base_tips
    SELECT substr(key, 6), substr(value, instr(value, ' ') + 1) FROM settings WHERE key GLOB 'week.*';
DELETE FROM settings WHERE key GLOB 'bases.*' OR key GLOB 'week.*' OR key GLOB 'checkouts.*';

-- Whether a graduation's landing on base has been merged back into the line.
ALTER TABLE attempts ADD COLUMN is_merged_back INTEGER NOT NULL DEFAULT 0;
UPDATE attempts SET is_merged_back = 1 WHERE kind = 'graduation' AND outcome IN ('merged', 'no_change')
    AND seq < (SELECT max(seq) FROM attempts AS later WHERE kind = 'graduation' AND game = attempts.game);

-- The first release stored no code for an ending that was being tidied. It gets the likeliest for its outcome.
UPDATE attempts SET progress = json_set(progress, '$.ending_code', CASE progress ->> '$.ending[0]'
    WHEN 'merged' THEN CASE
        WHEN record ->> 'on_probation' THEN 'on_probation' WHEN record ->> 'notes_only' THEN 'notes_only'
        WHEN record ->> 'trial' NOT NULL THEN 'better' ELSE 'unmeasured' END
    WHEN 'reverted' THEN iif(kind = 'revert', 'revert', 'undone')
    WHEN 'rejected' THEN 'turned_down' WHEN 'no_change' THEN 'nothing_proposed' ELSE 'dead_end' END
) WHERE progress ->> 'stage' = 'tidy' AND progress ->> 'ending_code' IS NULL;

-- An edit that was on its way to probation goes before its gate again.
UPDATE attempts SET progress = json_set(progress, '$.stage', 'trial')
    WHERE record ->> 'on_probation' AND progress ->> 'stage' = 'publish';

-- What a version of the bot made of one held-out seed.
CREATE TABLE results (
    game     TEXT NOT NULL,
    rules    TEXT NOT NULL,      -- a hash of all but the bot that a score depends on
    bot      TEXT NOT NULL,      -- a hash of the editable files
    opponent TEXT NOT NULL,      -- the same of the version that it played against; empty if none
    seed     INTEGER NOT NULL,
    result   TEXT NOT NULL,      -- JSON: the score, each game of a match, failures, time and metrics
    PRIMARY KEY (game, rules, bot, opponent, seed)
) STRICT, WITHOUT ROWID;

-- The strength of each version that has been the current bot, as worked out from its results.
CREATE TABLE strengths (
    seq         INTEGER PRIMARY KEY,
    game        TEXT NOT NULL,
    config      TEXT NOT NULL,   -- the part of the rules that comes from game.toml
    rules       TEXT NOT NULL,
    bot         TEXT NOT NULL,
    measured_at INTEGER NOT NULL,
    strength    TEXT NOT NULL    -- JSON
) STRICT;

CREATE INDEX strengths_in_order ON strengths (game, seq);

-- Each time that `checkout` has handed out a copy.
CREATE TABLE checkouts (
    seq        INTEGER PRIMARY KEY,
    game       TEXT NOT NULL,
    commit_id  TEXT NOT NULL,
    tree       TEXT NOT NULL,    -- names its copy's folder
    handed_at  INTEGER NOT NULL, -- Unix seconds
    machine_ms INTEGER NOT NULL, -- the same moment by the clock that files are dated by
    state      TEXT NOT NULL     -- outstanding, reported, or ambiguous: a game came back that may have been another's
) STRICT;

CREATE INDEX checkouts_in_order ON checkouts (game, seq);
CREATE INDEX checkouts_outstanding ON checkouts (game, handed_at) WHERE state = 'outstanding';

INSERT INTO checkouts (game, commit_id, tree, handed_at, machine_ms, state)
    SELECT game, commit_id, tree, dealt_at, 0,
        iif(EXISTS (SELECT 1 FROM games WHERE game = deals.game AND commit_id = deals.commit_id), 'reported', 'outstanding')
    FROM deals ORDER BY seq;

ALTER TABLE deals RENAME TO variants;
ALTER TABLE variants DROP COLUMN tree;
ALTER TABLE variants DROP COLUMN dealt_at;
DELETE FROM variants WHERE commit_id = bot;

-- The commit of the line that played, where no edit was switched on.
ALTER TABLE games ADD COLUMN plain_bot TEXT;
UPDATE games SET plain_bot = coalesce((SELECT bot FROM variants WHERE commit_id = games.commit_id), commit_id)
    WHERE NOT EXISTS (SELECT 1 FROM variants WHERE commit_id = games.commit_id AND edits_on != '[]');
CREATE INDEX games_of_plain_bots ON games (game, plain_bot, score) WHERE plain_bot NOT NULL;
