-- name: add_to_backlog
INSERT INTO episode_backlog (session, since)
SELECT * FROM unnest(%(sessions)s::bigint[], %(times)s::timestamptz[]);

-- name: add_outdated
-- Sessions whose episodes older rules made, or are absent, and those that failed before.
WITH retried AS (UPDATE episode_backlog SET error = NULL, at = now() WHERE error IS NOT NULL)
INSERT INTO episode_backlog (session, since)
SELECT session, '-infinity' FROM (
    SELECT session FROM episodes WHERE version < %(version)s
    UNION SELECT number FROM sessions s
    WHERE NOT EXISTS (SELECT FROM episodes WHERE session = s.number)
        AND EXISTS (SELECT FROM messages WHERE session = s.number AND kind <> 'system')
    EXCEPT SELECT session FROM episode_backlog WHERE since = '-infinity'
) outdated;

-- name: lock_due
-- One session that no other writer has. The latest first, so that live ones precede a backfill.
SELECT session FROM (
    SELECT session FROM episode_backlog LEFT JOIN sessions ON number = session
    WHERE error IS NULL AND (%(session)s::bigint IS NULL OR session = %(session)s)
    GROUP BY session ORDER BY max(ended_at) DESC LIMIT 20
) due
WHERE pg_try_advisory_xact_lock(16, (session %% 2147483647)::integer) LIMIT 1;

-- name: all_due
SELECT DISTINCT session FROM episode_backlog
WHERE error IS NULL AND (%(session)s::bigint IS NULL OR session = %(session)s) ORDER BY session;

-- name: state
SELECT count(DISTINCT session) FILTER (WHERE error IS NULL) AS waiting,
    extract(epoch FROM now() - greatest(
        min(at) FILTER (WHERE error IS NULL), (SELECT made_at FROM episodes ORDER BY number DESC LIMIT 1)
    ))::float8 AS idle_seconds,
    count(DISTINCT session) FILTER (WHERE error IS NOT NULL) AS failed, max(error) AS error
FROM episode_backlog LEFT JOIN sessions ON number = session
WHERE %(machine)s::text IS NULL OR machine = %(machine)s;

-- name: take
-- How many of its episodes began before the first change, and how many it has. No row if none came.
WITH taken AS (DELETE FROM episode_backlog WHERE session = %(session)s RETURNING since)
SELECT (SELECT count(*) FROM episodes WHERE session = %(session)s AND started_at < first),
    (SELECT count(*) FROM episodes WHERE session = %(session)s)
FROM (SELECT min(since) AS first FROM taken) change WHERE first IS NOT NULL;

-- name: restart
-- The latest episode, up to this one, that starts after all before it have ended.
SELECT ordinal, started_at FROM (
    SELECT ordinal, started_at, bool_and(version = %(version)s) OVER () AS current,
        max(ended_at) OVER (ORDER BY ordinal ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS ended,
        min(started_at) OVER (ORDER BY ordinal DESC) AS begun
    FROM episodes WHERE session = %(session)s
) held
WHERE current AND ordinal <= %(ordinal)s AND ended < started_at AND started_at = begun
ORDER BY ordinal DESC LIMIT 1;

-- name: fail
INSERT INTO episode_backlog (session, since, error) VALUES (%(session)s, '-infinity', %(error)s);

-- name: session
SELECT session_id, tool, folder, ARRAY(
    SELECT DISTINCT envelope -> 'repository' ->> 'folder'
    FROM sources, LATERAL (SELECT envelope FROM log WHERE source = id ORDER BY depth + count LIMIT 1) first
    WHERE session = s.number AND envelope -> 'repository' ->> 'folder' IS NOT NULL ORDER BY 1
) AS roots
FROM sessions s WHERE number = %(session)s;

-- name: entries
-- Nothing reads the middle of a long prompt. `outputs` has the text of the results that matter.
SELECT uuid_send(source), encode(uuid_send(id), 'hex'), kind,
    CASE WHEN kind = 'prompt' AND octet_length(text) > 80000 THEN left(text, 10000) || right(text, 10000)
        WHEN kind = 'system' OR kind = 'tool_result' AND tool_name IS NOT NULL THEN '' ELSE text END,
    at, subagent, branch, tool_name, files, exit_code, call, failed
FROM messages WHERE session = %(session)s AND at >= coalesce(%(since)s::timestamptz, '-infinity')
ORDER BY source, position;

-- name: outputs
SELECT encode(uuid_send(id), 'hex'), text FROM messages
WHERE id = ANY (%(ids)s::uuid[]) AND tool_name IS NOT NULL;

-- name: delete
WITH gone AS (
    DELETE FROM episodes WHERE session = %(session)s AND ordinal >= %(ordinal)s RETURNING id, number
), terms AS (DELETE FROM episode_terms WHERE episode = ANY (ARRAY(SELECT number FROM gone)))
DELETE FROM episode_edits WHERE episode IN (SELECT id FROM gone);

-- name: insert
INSERT INTO episodes (
    session, started_at, ended_at, id, first_message, last_message, ordinal, version, unfinished,
    branch, title, ask, outcome, files, keys, detail
) VALUES (
    %(session)s, %(started_at)s, %(ended_at)s, %(id)s, %(first_message)s, %(last_message)s,
    %(ordinal)s, %(version)s, %(unfinished)s, %(branch)s, %(title)s, %(ask)s, %(outcome)s,
    %(files)s, %(keys)s::bigint[], %(detail)s::jsonb
);

-- name: copy_edits
COPY episode_edits (episode, message, path, added, removed, taken_back) FROM STDIN (FORMAT binary);

-- name: finish
-- Where nobody asked for anything, the session's opening says more than a reply does.
WITH titled AS (
    UPDATE sessions s SET episode_writes = episode_writes + 1, episode_title = (
        SELECT e.title FROM episodes e WHERE session = s.number AND (ask <> '' OR s.opening IS NULL)
        ORDER BY ordinal LIMIT 1
    )
    WHERE number = %(session)s
)
SELECT pg_notify(%(channel)s, '');
