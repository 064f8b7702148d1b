-- name: any
SELECT EXISTS (SELECT FROM tombstones);

-- name: among
SELECT id FROM tombstones WHERE id = ANY (%(ids)b::uuid[]);

-- name: await_projectors
-- Each holds a weaker lock on this table for the length of its step.
LOCK sources IN SHARE ROW EXCLUSIVE MODE;

-- name: add
INSERT INTO tombstones SELECT unnest(%(ids)b::uuid[]) ON CONFLICT DO NOTHING;

-- name: keep_states
UPDATE tombstones t SET state = given.state
FROM unnest(%(ids)b::uuid[], %(states)b::bytea[]) AS given (id, state) WHERE t.id = given.id;

-- name: states
SELECT id, state FROM tombstones WHERE id = ANY (%(ids)b::uuid[]) AND state IS NOT NULL;

-- name: untitle
-- Their titles come back with their records, if those are not the forgotten ones.
UPDATE sessions SET title = NULL, opening = NULL, moved_to = NULL
WHERE number IN (SELECT session FROM sources WHERE id = ANY (%(sources)s::uuid[]));

-- name: drop_empty_sessions
-- Sessions with nothing left to show.
WITH empty AS (
    DELETE FROM sessions s
    WHERE NOT EXISTS (SELECT FROM messages WHERE session = s.number)
        AND NOT EXISTS (
            SELECT FROM sources JOIN receipts ON receipts.source = sources.id
            WHERE sources.session = s.number AND cardinality(messages) > 0
        )
        AND session_id NOT IN (SELECT envelope -> 'origin' ->> 'session' FROM log WHERE pending)
    RETURNING number
)
UPDATE sources SET session = NULL WHERE session IN (SELECT number FROM empty);

-- name: projects
SELECT id FROM projects;

-- name: drop_empty_projects
-- Of those that were forgotten. One that has been worked in since then stays.
WITH used AS (
    SELECT coalesce(merged_into, id) AS id FROM projects WHERE id IN (
        SELECT project FROM sessions UNION SELECT project FROM notes
        UNION SELECT project FROM tenant_members
    )
)
DELETE FROM projects
WHERE coalesce(merged_into, id) = ANY (%(ids)s::text[])
    AND coalesce(merged_into, id) NOT IN (SELECT id FROM used);

-- name: sweep
DELETE FROM note_use WHERE NOT EXISTS (SELECT FROM journal WHERE topic = 'note' AND subject = note);
DELETE FROM note_vectors WHERE NOT EXISTS (SELECT FROM journal WHERE topic = 'note' AND subject = note);
DELETE FROM fragments WHERE received_at < now() - interval '1 minute';

-- name: count
SELECT count(*) FROM tombstones;

-- name: erased_sources
SELECT DISTINCT source FROM receipts WHERE source = ANY (%(sources)s::uuid[]) AND erased > 0;

-- name: source_tools
SELECT DISTINCT source, tool FROM log;

-- name: titled
SELECT DISTINCT ON (source, envelope ->> 'title') source, envelope::text FROM log
WHERE envelope ->> 'title' IS NOT NULL;

-- name: held_messages
SELECT id FROM messages WHERE id = ANY (%(ids)b::uuid[]);

-- name: sources_holding
-- A join, as `&&` compares every pair.
SELECT DISTINCT source FROM receipts, unnest(messages) AS held (id)
WHERE held.id IN (SELECT unnest(%(ids)b::uuid[]));

-- name: sources_titled
-- A fork may be named after a prompt that it does not hold.
SELECT sources.id
FROM sources JOIN sessions ON number = session, unnest(%(quotes)s::text[]) AS quote
WHERE strpos(title, quote) > 0;

-- name: session_sources
SELECT DISTINCT source FROM log
WHERE (envelope -> 'origin' ->> 'session', tool) IN (
    SELECT session_id, tool FROM sessions WHERE number = ANY (%(sessions)s)
) OR envelope -> 'repository' ->> 'identity' IN (
    SELECT id FROM projects WHERE %(project)s::text IN (id, merged_into)
);

-- name: session_messages
SELECT id FROM messages WHERE session = ANY (%(sessions)s);

-- name: sessions_before
SELECT number FROM sessions
WHERE ended_at < %(before)s AND (%(projects)s::text[] IS NULL OR project = ANY (%(projects)s));

-- name: inherited_by_others
-- The messages of these sessions that the transcripts of other sessions hold too.
SELECT m.id, s.id
FROM sources s JOIN receipts r ON r.source = s.id CROSS JOIN unnest(r.messages) AS held (id)
    JOIN messages m ON m.id = held.id
WHERE m.session = ANY (%(sessions)s) AND s.session <> ALL (%(sessions)s) AND m.source <> s.id;

-- name: session_projects
SELECT DISTINCT name FROM sessions JOIN projects ON id = project WHERE number = ANY (%(sessions)s) ORDER BY 1;

-- name: session_items
SELECT concat_ws(':', 'session', tool, session_id) FROM sessions WHERE number = ANY (%(sessions)s);

-- name: session_subjects
-- What was written for these sessions or drawn from them. A note that was only written in one stays.
SELECT DISTINCT topic, subject
FROM journal, jsonb_path_query(
    CASE WHEN topic <> 'note' OR body ->> 'scope' = 'session' THEN body ELSE body -> 'evidence' END,
    'lax $.**.session_id'
) AS named
WHERE named #>> '{}' IN (SELECT session_id FROM sessions WHERE number = ANY (%(sessions)s));

-- name: quoting_subjects
WITH quotes AS MATERIALIZED (
    SELECT DISTINCT topic, subject, item ->> 'session_id' AS session_id, item ->> 'quote' AS quote
    FROM journal, jsonb_path_query(body, 'lax $.**.evidence[*]') AS item
)
SELECT DISTINCT topic, subject
FROM quotes JOIN messages ON messages.session_id = quotes.session_id
WHERE messages.id = ANY (%(ids)b::uuid[]) AND quote <> '' AND strpos(text, quote) > 0;

-- name: project_sessions
SELECT number FROM sessions WHERE project = %(project)s;

-- name: project_subjects
SELECT topic, subject FROM journal
WHERE body -> 'repository' ->> 'identity' IN (SELECT id FROM projects WHERE %(project)s IN (id, merged_into))
    AND topic <> 'note'
UNION SELECT 'note', id::text FROM notes WHERE project IN (SELECT id FROM projects WHERE %(project)s IN (id, merged_into));

-- name: messages_by_id
SELECT id, text FROM messages WHERE id BETWEEN %(low)s AND %(high)s LIMIT 2;

-- name: messages_matching
SELECT id FROM messages WHERE strpos(lower(text), lower(%(text)s)) > 0;

-- name: subjects_by_id
SELECT DISTINCT topic, subject FROM journal WHERE topic = 'note' AND starts_with(subject, %(prefix)s) LIMIT 2;

-- name: subject_sources
SELECT DISTINCT source FROM journal WHERE subject = ANY (%(subjects)s);

-- name: samples
(SELECT 'note', text FROM notes WHERE id::text = ANY (%(subjects)s) LIMIT 5)
UNION ALL (SELECT kind, text FROM messages WHERE id = ANY (%(ids)b::uuid[]) ORDER BY kind <> 'prompt', at LIMIT 5);

-- name: other_journals
SELECT DISTINCT machine FROM journal WHERE subject = ANY (%(subjects)s) AND machine <> %(own)s ORDER BY 1;

-- name: other_erasures
SELECT DISTINCT ON (id) subject, type, body, id, at FROM journal
WHERE topic = 'erasure' AND id <> ALL (%(held)s::text[]);

-- name: waiting
SELECT count(*) FROM waiting_events;

-- name: repeats
-- Messages that stay although they hold a note's text, such as the call that wrote it.
SELECT count(DISTINCT messages.id)
FROM (SELECT text FROM notes WHERE id = ANY (%(subjects)s) LIMIT 5) note
JOIN messages ON strpos(messages.text, note.text) > 0
WHERE messages.id <> ALL (%(ids)b::uuid[]);

-- name: repeating_notes
-- Notes that stay although they hold the text of one that goes, such as its later version.
SELECT DISTINCT other.id::text
FROM (SELECT text FROM notes WHERE id = ANY (%(subjects)s) LIMIT 5) note
JOIN notes other ON strpos(lower(other.text), lower(note.text)) > 0
WHERE other.id <> ALL (%(subjects)s) ORDER BY 1 LIMIT 10;

-- name: delete_letters
DELETE FROM dead_letters WHERE id = ANY (%(ids)s::uuid[]);

-- name: older_transactions
SELECT 1 FROM pg_stat_activity
WHERE pid <> pg_backend_pid() AND datname = current_database()
    AND greatest(age(backend_xmin), age(backend_xid)) > age(%(mark)s::xid)
LIMIT 1;

-- name: tables
SELECT oid::regclass::text FROM pg_class
WHERE relkind = 'r' AND relnamespace = current_schema()::regnamespace ORDER BY 1;
