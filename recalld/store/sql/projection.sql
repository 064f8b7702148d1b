-- name: pending_sources
-- The journal first, as it may hold erasures; then the smallest, so live sessions precede a backfill.
SELECT source, min(seq), min(tool) = 'journal', sum(count), sum(length(body))::bigint FROM log
WHERE pending AND (%(source)s::uuid IS NULL OR source = %(source)s) GROUP BY source
ORDER BY min(tool) <> 'journal', sum(count), min(seq) LIMIT 500;

-- name: try_lock
-- The sources of these rows that no other projector has. Sources of one session update one row, so
-- two projectors would wait for each other or deadlock: with a choice, each takes whole sessions.
WITH wanted AS MATERIALIZED (
    SELECT source, envelope -> 'origin' ->> 'session' AS session FROM log
    WHERE seq = ANY (%(seqs)s) AND pending
)
SELECT source FROM wanted WHERE CASE
    WHEN %(alone)s THEN pg_try_advisory_xact_lock(2, hashtext(source::text))
    WHEN pg_try_advisory_xact_lock(17, hashtext(session))
        THEN pg_try_advisory_xact_lock(2, hashtext(source::text))
END;

-- name: lock
SELECT pg_advisory_xact_lock(2, hashtext(%(source)s::text));

-- name: pending_rows
SELECT source, seq, parent, substring(ids FROM count * 16 - 15), count, length(body) FROM log
WHERE source = ANY (%(sources)s::uuid[]) AND pending ORDER BY depth, seq;

-- name: links
SELECT seq, depth, parent, ids FROM log WHERE source = %(source)s AND depth < %(depth)s;

-- name: progress
SELECT head, state, last_at FROM sources WHERE id = %(source)s;

-- name: save_progress
-- The parser's version stays that of the first row: what an older one made is still there.
INSERT INTO sources (id, session, head, state, last_at, tool, parser_version)
VALUES (
    %(source)s,
    (SELECT number FROM sessions WHERE (session_id, tool, owner) = (%(session)s, %(tool)s, %(owner)s)),
    %(head)s, %(state)s, %(last_at)s, %(tool)s, %(parser_version)s
)
ON CONFLICT (id) DO UPDATE SET
    session = excluded.session, head = excluded.head, state = excluded.state, last_at = excluded.last_at;

-- name: receipt
WITH done AS (UPDATE log SET pending = false WHERE seq = %(seq)s)
INSERT INTO receipts (seq, source, messages, dead, unrecognised, trimmed, redactions, withheld, erased)
VALUES (
    %(seq)s, %(source)s, %(messages)s::uuid[], %(dead)s, %(unrecognised)s, %(trimmed)s,
    %(redactions)s, %(withheld)s, %(erased)s
)
ON CONFLICT (seq) DO UPDATE SET
    (messages, dead, unrecognised, trimmed, redactions, withheld, erased, at) = (
        excluded.messages, excluded.dead, excluded.unrecognised, excluded.trimmed,
        excluded.redactions, excluded.withheld, excluded.erased, now()
    );

-- name: retract_from_receipts
UPDATE receipts SET messages = ARRAY(SELECT id FROM unnest(messages) id WHERE id <> ALL (%(ids)s))
WHERE source = %(source)s AND messages && %(ids)s::uuid[];

-- name: reset
-- Take back all that was made from a source. Its dead letters stay, for their attempts.
WITH waiting AS (UPDATE log SET pending = true WHERE source = %(source)s AND NOT pending),
no_receipts AS (DELETE FROM receipts WHERE source = %(source)s),
no_usage AS (DELETE FROM usage WHERE source = %(source)s),
no_progress AS (DELETE FROM sources WHERE id = %(source)s),
gone AS (DELETE FROM messages WHERE source = %(source)s RETURNING number, session, at),
due AS (INSERT INTO episode_backlog (session, since) SELECT session, min(at) FROM gone GROUP BY session)
SELECT number FROM gone;

-- name: clear
-- Waits for running projectors and holds off new ones, as each reads `sources` first.
LOCK sources;
TRUNCATE sources, receipts, projects, sessions, messages, usage, journal,
    episodes, episode_edits, episode_terms, episode_backlog;
DELETE FROM dead_letters WHERE seq IS NOT NULL;
UPDATE log SET pending = true WHERE NOT pending;

-- name: pending
SELECT coalesce(sum(count), 0) FROM log WHERE pending AND (%(source)s::uuid IS NULL OR source = %(source)s);

-- name: arrived
SELECT coalesce(max(seq), %(seq)s), coalesce(sum(count), 0) FROM log WHERE pending AND seq > %(seq)s;

-- name: held
SELECT uuid_send(id), session, session_id, copied, revision
FROM messages WHERE id = ANY (%(ids)s::uuid[]);

-- name: numbers
SELECT array_agg(nextval('messages_number_seq')) FROM generate_series(1, %(count)s);

-- name: copy_messages
COPY messages (
    number, session, position, revision, at, id, source, exit_code, copied, session_id, subagent,
    kind, branch, tool_name, files, text, call, failed
) FROM STDIN (FORMAT binary);

-- name: take_usage
-- These requests' rows, to be written again with what is new. `each` spares a scan of the table.
DELETE FROM usage USING unnest(%(sources)s::uuid[], %(ids)s::uuid[]) AS new (source, id)
WHERE (usage.source, usage.id) = (new.source, new.id) AND usage.source = ANY (%(each)s::uuid[])
RETURNING uuid_send(usage.source), uuid_send(usage.id), at, input, output, cache_read, cache_write,
    copied, session_id, tool, owner, model;

-- name: copy_usage
COPY usage (
    source, id, at, input, output, cache_read, cache_write, copied, session_id, tool, owner, model
) FROM STDIN (FORMAT binary);

-- name: delete_messages
WITH gone AS (DELETE FROM messages WHERE id = ANY (%(ids)s::uuid[]) RETURNING number, session, at),
due AS (INSERT INTO episode_backlog (session, since) SELECT session, min(at) FROM gone GROUP BY session)
SELECT number, session FROM gone;

-- name: open_session
-- The session's own transcript says where it belongs; a subagent or a copy only fills blanks.
INSERT INTO sessions AS s (
    session_id, tool, owner, machine, account, project, folder, started_at, ended_at
) VALUES (
    %(session)s, %(tool)s, %(owner)s, %(machine)s, %(account)s, %(project)s, %(folder)s, %(at)s, %(at)s
)
ON CONFLICT (session_id, tool, owner) DO UPDATE SET
    project = CASE WHEN %(leads)s THEN coalesce(excluded.project, s.project)
        ELSE coalesce(s.project, excluded.project) END,
    folder = CASE WHEN %(leads)s THEN coalesce(excluded.folder, s.folder)
        ELSE coalesce(s.folder, excluded.folder) END
RETURNING number;

-- name: retitle
UPDATE sessions SET title = %(title)s
WHERE (session_id, tool, owner) = (%(session)s, %(tool)s, %(owner)s)
    AND title IS DISTINCT FROM %(title)s;

-- name: move
UPDATE sessions SET moved_to = %(folder)s
WHERE (session_id, tool, owner) = (%(session)s, %(tool)s, %(owner)s);

-- name: refresh_sessions
-- Derived from the messages alone, so the order in which they came does not matter.
UPDATE sessions s SET
    started_at = coalesce((SELECT min(at) FROM messages WHERE session = s.number), started_at),
    ended_at = coalesce((SELECT max(at) FROM messages WHERE session = s.number), ended_at),
    branch = (SELECT branch FROM messages WHERE session = s.number ORDER BY at DESC, position DESC LIMIT 1),
    opening = coalesce((
        SELECT left(text, 200) FROM messages
        WHERE session = s.number AND kind = 'prompt' AND subagent IS NULL ORDER BY at, position LIMIT 1
    ), (
        -- With nothing typed: a subagent's task, a plan handed over, or what a subagent was told.
        SELECT left(text, 200) FROM messages
        WHERE session = s.number
            AND (kind IN ('prompt', 'summary') OR kind = 'system' AND subagent IS NOT NULL)
        ORDER BY kind <> 'prompt', kind <> 'summary', at, position LIMIT 1
    ))
WHERE number = ANY (%(numbers)s);
