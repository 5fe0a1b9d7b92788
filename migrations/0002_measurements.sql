-- Batches of games that a commit played on seeds which took no part in choosing it.
CREATE TABLE measurements (
    seq       INTEGER PRIMARY KEY,
    game      TEXT NOT NULL,
    commit_id TEXT NOT NULL,
    setting   TEXT NOT NULL,     -- what else the scores depend on; only batches with the same are pooled
    seeds     TEXT NOT NULL,     -- names the seeds, so that a repeat is not counted twice
    taken_at  INTEGER NOT NULL,
    games     INTEGER NOT NULL,
    mean      REAL NOT NULL,
    spread    REAL NOT NULL,     -- the sum of squared deviations from the mean
    UNIQUE (game, commit_id, setting, seeds)
) STRICT;

CREATE INDEX measurements_in_order ON measurements (game, seq);

-- So that a week's totals come from an index, without reading each record.
ALTER TABLE attempts ADD COLUMN tokens INTEGER AS ((record ->> 'input_tokens') + (record ->> 'output_tokens'));
ALTER TABLE attempts ADD COLUMN usd REAL AS (record ->> 'cost_usd');
CREATE INDEX attempts_totals ON attempts (target, kind, dry_run, outcome, tokens, usd);
