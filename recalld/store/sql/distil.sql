-- name: threads
-- All that can be distilled, newest first. A mark changes with the thread, and outlasts a rebuild.
WITH threads AS (
    SELECT concat_ws(':', 'session', s.tool, s.session_id) AS name, s.session_id AS input,
        s.number AS session, NULL::uuid AS source, s.project, s.folder, s.tool, s.ended_at AS at,
        made.count::text AS mark
    FROM sessions s JOIN (
        SELECT session, sum(cardinality(messages)) AS count
        FROM sources JOIN receipts ON receipts.source = sources.id GROUP BY session
    ) made ON made.session = s.number
    WHERE s.opening IS NOT NULL
    UNION ALL
    SELECT concat_ws(':', tool, source, part), source::text, NULL, source, project, NULL, part,
        max(at), count(*) || '.' || max(seq)
    FROM writings CROSS JOIN LATERAL (
        SELECT CASE kind WHEN 'commit' THEN '' WHEN 'document' THEN name
            ELSE split_part(name, '/', 1) END AS part
    ) parts
    GROUP BY tool, source, part, project
)
SELECT t.name, t.input, t.session, t.source, t.tool AS part, t.mark, t.at, p.id AS project,
    p.name AS project_name, p.folder AS project_folder, coalesce(t.folder, p.folder) AS folder
FROM threads t LEFT JOIN projects own ON own.id = t.project
    LEFT JOIN projects p ON p.id = coalesce(own.merged_into, own.id)
    LEFT JOIN folds f ON f.thread = t.name
WHERE (%(projects)s::text[] IS NULL OR p.id = ANY (%(projects)s))
    AND CASE WHEN %(sources)s::uuid[] IS NOT NULL THEN f.source = ANY (%(sources)s)
        ELSE f.mark IS DISTINCT FROM t.mark OR f.state ->> 'judge' IS NULL
            AND (%(has_model)s OR (f.state -> 'version')::integer IS DISTINCT FROM %(version)s) END
ORDER BY t.at DESC, t.name;

-- name: entries
-- Of a tool's result only the start is needed, where the client records an approval or a choice.
SELECT source, replace(id::text, '-', ''), kind,
    left(text, CASE kind WHEN 'tool_result' THEN 4000 WHEN 'thinking' THEN 0 ELSE %(limit)s + 1 END),
    at, subagent, branch, tool_name, files, exit_code, call, failed
FROM messages WHERE session = %(session)s AND kind <> 'system' ORDER BY source, position;

-- name: written_turns
-- Commits in the order that they came, so that a late one does not start the fold over.
SELECT replace(record::text, '-', ''), body::text FROM writings
WHERE source = %(source)s AND CASE kind WHEN 'commit' THEN %(part)s = '' WHEN 'document' THEN name = %(part)s
    ELSE split_part(name, '/', 1) = %(part)s END
ORDER BY CASE WHEN kind <> 'commit' THEN at END, seq, line;

-- name: files
-- The files that a session touched, those nearest in time to a turn first.
SELECT file FROM messages CROSS JOIN unnest(files) file
WHERE session = %(session)s AND files <> '{}'
GROUP BY file ORDER BY min(abs(extract(epoch FROM at - %(at)s))), file LIMIT 20;

-- name: state
SELECT state::text FROM folds WHERE thread = %(thread)s;

-- name: put_fold
INSERT INTO folds (source, thread, project, mark, state)
VALUES (%(source)s, %(thread)s, %(project)s, %(mark)s, %(state)s::jsonb)
ON CONFLICT (source) DO UPDATE SET
    (project, mark, state) = (excluded.project, excluded.mark, excluded.state);

-- name: findings
SELECT f.thread, p.id, p.name, (f.state -> 'held')::text
FROM folds f LEFT JOIN projects own ON own.id = f.project
    LEFT JOIN projects p ON p.id = coalesce(own.merged_into, own.id)
WHERE f.state ? 'held' AND (%(projects)s::text[] IS NULL OR p.id = ANY (%(projects)s));

-- name: tallies
SELECT (f.state - 'held')::text
FROM folds f LEFT JOIN projects own ON own.id = f.project
WHERE f.state ?| ARRAY['dropped', 'repeats', 'cut']
    AND (%(projects)s::text[] IS NULL OR coalesce(own.merged_into, own.id) = ANY (%(projects)s));

-- name: fates
SELECT replace(finding::text, '-', ''), fate, stamp, checked_at FROM finding_fates;

-- name: put_fate
INSERT INTO finding_fates (finding, fate, stamp, checked_at)
VALUES (%(finding)s, %(fate)s, %(stamp)s, now())
ON CONFLICT (finding) DO UPDATE SET
    (fate, stamp, checked_at) = (excluded.fate, excluded.stamp, excluded.checked_at);

-- name: keep_fates
DELETE FROM finding_fates WHERE finding <> ALL (%(kept)s::uuid[]);

-- name: episode_of_message
SELECT replace(e.id::text, '-', '') FROM messages m JOIN episodes e ON e.session = m.session
WHERE m.id = %(message)s AND e.started_at <= m.at ORDER BY e.ordinal DESC LIMIT 1;

-- name: verdicts
SELECT subject, type, at, body::text FROM journal WHERE topic = %(topic)s ORDER BY at, id;

-- name: answer
SELECT answer FROM model_answers WHERE source = %(source)s AND question = %(question)s;

-- name: put_answer
INSERT INTO model_answers (source, question, answer) VALUES (%(source)s, %(question)s, %(answer)s)
ON CONFLICT (source, question) DO UPDATE SET answer = excluded.answer;

-- name: use
SELECT coalesce((SELECT calls FROM model_use WHERE day = %(day)s), 0),
    (SELECT trouble FROM model_use ORDER BY day DESC LIMIT 1);

-- name: trouble
SELECT trouble FROM (SELECT trouble FROM model_use ORDER BY day DESC LIMIT 1) latest WHERE trouble <> '';

-- name: spend
INSERT INTO model_use AS u (day, calls, trouble) VALUES (%(day)s, %(calls)s, %(trouble)s)
ON CONFLICT (day) DO UPDATE SET calls = u.calls + excluded.calls, trouble = excluded.trouble;

-- name: all_is_well
UPDATE model_use SET trouble = NULL WHERE trouble IS NOT NULL;

-- name: lock
SELECT pg_advisory_lock(9, 0);

-- name: unlock
SELECT pg_advisory_unlock(9, 0);

-- name: lock_inbox
SELECT pg_advisory_lock(9, 1);

-- name: unlock_inbox
SELECT pg_advisory_unlock(9, 1);

-- name: erasures
SELECT count(*) FROM tombstones;

-- name: pulse
-- The newest row that distillation reads, whether any waits, and the records of the last minute.
WITH latest AS (SELECT seq, tool, count, received_at FROM log ORDER BY seq DESC LIMIT 200)
SELECT coalesce(max(seq), 0), EXISTS (SELECT FROM log WHERE pending),
    coalesce(sum(count) FILTER (WHERE received_at > now() - interval '1 minute'), 0)
FROM latest WHERE tool <> 'distil';

-- name: drop_letters
DELETE FROM dead_letters
WHERE source = %(source)s AND stage = 'distil' AND id <> ALL (%(kept)s::uuid[]);

-- name: derived
-- Distillation's sources that were made from these, and their dead letters.
WITH made AS (
    SELECT DISTINCT source FROM log WHERE tool = 'distil' AND envelope -> 'origin' ->> 'session' IN (
        SELECT envelope -> 'origin' ->> 'session' FROM log WHERE source = ANY (%(sources)s::uuid[])
        UNION SELECT unnest(%(sources)s::uuid[])::text
    )
)
SELECT ARRAY(SELECT source FROM made),
    ARRAY(SELECT id FROM dead_letters WHERE source IN (SELECT source FROM made) AND seq IS NULL);
