-- Gives each earlier record its `reason_code`. This is the only place that reads a reason's words.
UPDATE attempts SET record = json_set(record, '$.reason_code', (
    SELECT CASE
        WHEN outcome IS NULL THEN CASE
            WHEN words LIKE 'waiting for %' THEN 'awaiting_forge'
            WHEN words LIKE 'waiting: today''s budget%' THEN 'over_budget'
            WHEN words LIKE 'waiting: %' THEN 'outage'
            ELSE 'in_progress' END
        WHEN outcome = 'awaiting_review' THEN CASE
            WHEN words LIKE 'changes were requested%' THEN 'cannot_revise'
            WHEN words LIKE 'waiting for %' AND words NOT LIKE 'waiting for a review;%' THEN 'blocked_by_forge'
            ELSE 'awaiting_approval' END
        WHEN outcome = 'merged' THEN CASE
            WHEN record ->> 'on_probation' THEN 'on_probation'
            WHEN words LIKE 'passed probation%' THEN 'passed_probation'
            WHEN words LIKE 'its week ended%' THEN 'probation_cut_short'
            WHEN words LIKE '%, so it was measured again: %' THEN 'audit_failed'
            WHEN record ->> 'notes_only' THEN 'notes_only'
            WHEN verdict IS NOT NULL THEN 'better'
            ELSE 'unmeasured' END
        WHEN outcome = 'reverted' THEN CASE
            WHEN words LIKE 'it was merged, but %' THEN 'branch_lost'
            WHEN kind = 'revert' THEN 'revert'
            WHEN words LIKE 'set aside%' THEN 'set_aside'
            ELSE 'undone' END
        WHEN outcome = 'rejected' THEN CASE
            WHEN words LIKE 'a reviewer %' THEN 'turned_down'
            WHEN words LIKE 'exactly this was already tried%' THEN 'already_tried'
            WHEN words LIKE 'its week ended%' THEN 'week_ended'
            WHEN words LIKE 'replaced by graduation %' THEN 'replaced'
            WHEN words LIKE 'graduation % stands, because %' THEN 'outranked'
            WHEN verdict IN ('worse', 'inconclusive', 'identical') AND words LIKE verdict || ':%' THEN verdict
            WHEN words LIKE 'the check `%' OR words LIKE 'the build `%' THEN 'check_failed'
            WHEN words LIKE 'the model gave no %' OR words LIKE 'no candidate could be raced%'
                OR words LIKE 'changes were requested%' THEN 'unusable_reply'
            WHEN words LIKE 'the candidate changes %' THEN 'not_editable'
            WHEN words LIKE 'someone pushed to %' OR words LIKE 'its pull request was pointed %' THEN 'altered'
            WHEN words LIKE '% was deleted before this could land' THEN 'branch_deleted'
            WHEN words LIKE 'the required check %' OR words LIKE 'the merge queue %' THEN 'forge_refused'
            ELSE 'conflict' END
        WHEN outcome = 'no_change' THEN CASE
            WHEN words LIKE 'the game was aborted%' THEN 'game_aborted'
            WHEN words LIKE 'dry run;%' THEN 'dry_run'
            WHEN words LIKE 'the game was analysed, but %' THEN 'too_many_open'
            WHEN words LIKE 'attempt % is on probation%' THEN 'probation_continues'
            WHEN words LIKE 'this game ended the probation%' THEN 'probation_ended'
            WHEN words LIKE '% already has this change' THEN 'already_there'
            WHEN words LIKE 'it is carried over%' THEN 'carried_over'
            ELSE 'nothing_proposed' END
        WHEN words LIKE '%Mend that with a new commit on the base branch' THEN 'parent_broken'
        ELSE 'dead_end' END
    FROM (SELECT record ->> 'reason' AS words, record ->> '$.trial.verdict' AS verdict)
)) WHERE record ->> 'reason_code' IS NULL;

CREATE INDEX IF NOT EXISTS attempts_by_reason ON attempts (game, kind, dry_run, record ->> 'reason_code');

-- So that probation finds a bot's games however many others have come since.
CREATE INDEX IF NOT EXISTS games_by_commit ON games (game, commit_id);
