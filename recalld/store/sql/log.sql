-- name: lock_for_storing
-- In one order, so that two consumers cannot deadlock.
SELECT pg_advisory_xact_lock(1, key)
FROM (SELECT DISTINCT hashtext(id::text) AS key FROM unnest(%(sources)s::uuid[]) id ORDER BY 1) keys;

-- name: near
-- The rows that may hold these records already, or follow them. A line's id fixes its depth.
SELECT seq, parent, ids FROM log
WHERE source = %(source)s AND depth + count > %(depth)s AND depth <= %(end)s;

-- name: insert
-- Unless it was `checked`, only if `near` would find nothing and nothing was ever forgotten.
INSERT INTO log (
    source, machine, tool, depth, parent, count, ids, checksum, torn, envelope, body, scrubbed
)
SELECT %(source)s, %(machine)s, %(tool)s, %(depth)s, %(parent)s, %(count)s, %(ids)s, %(checksum)s,
    %(torn)s, %(envelope)s::jsonb, %(body)s, %(scrubbed)s
WHERE %(checked)s OR NOT EXISTS (SELECT FROM tombstones) AND NOT EXISTS (
    SELECT FROM log WHERE source = %(source)s AND depth + count > %(depth)s AND depth <= %(end)s
)
RETURNING pg_notify('recalld_log', '');

-- name: rows
SELECT seq, depth, parent, ids, torn, envelope, body, received_at FROM log WHERE seq = ANY (%(seqs)s);

-- name: seqs
SELECT seq FROM log WHERE source = %(source)s ORDER BY seq;

-- name: sources
SELECT DISTINCT source FROM log;

-- name: replace_body
UPDATE log SET body = %(body)s, envelope = %(envelope)s::jsonb WHERE seq = %(seq)s;

-- name: add_fragment
INSERT INTO fragments (event, part, data) VALUES (%(event)s, %(part)s, %(data)s)
ON CONFLICT DO NOTHING;

-- name: take_fragments
-- All the parts of an event, once the last has come.
WITH taken AS (
    DELETE FROM fragments
    WHERE event = %(event)s AND (SELECT count(*) FROM fragments WHERE event = %(event)s) >= %(parts)s
    RETURNING part, data
)
SELECT data FROM taken ORDER BY part;

-- name: drop_old_fragments
-- Their producer died halfway, and has since sent the whole event again.
DELETE FROM fragments WHERE received_at < now() - interval '1 day';

-- name: lock_fragments
SELECT pg_advisory_xact_lock(4, hashtext(%(event)s));

-- name: any_projected
SELECT EXISTS (SELECT FROM log WHERE seq = ANY (%(seqs)s) AND NOT pending);

-- name: park
INSERT INTO waiting_events (digest, machine, subject, version, data)
VALUES (%(digest)s, %(machine)s, %(subject)s, %(version)s, %(data)s) ON CONFLICT DO NOTHING;

-- name: unpark
-- The oldest that this build can read and no other consumer has taken.
DELETE FROM waiting_events WHERE seq = (
    SELECT seq FROM waiting_events WHERE version <= %(version)s ORDER BY seq LIMIT 1
    FOR UPDATE SKIP LOCKED
) RETURNING subject, data;

-- name: lock_journal
-- Two projectors must not each miss the other's entry about one subject.
SELECT pg_advisory_xact_lock(5, 0);

-- name: sharing_messages
-- The sources that repeat any message of these.
WITH held AS (SELECT unnest(messages) AS id FROM receipts WHERE source = ANY (%(sources)s::uuid[]))
SELECT DISTINCT source FROM (SELECT source, unnest(messages) AS id FROM receipts) copies JOIN held USING (id);
