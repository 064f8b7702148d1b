-- name: tallies
-- What the log holds of each source. `senders` are the machines that published any of it.
WITH dead AS (
    SELECT seq, count(*) FILTER (WHERE state <> 'superseded') AS dead,
        count(*) FILTER (WHERE state = 'superseded') AS superseded
    FROM dead_letters GROUP BY seq
), rows AS (
    SELECT l.source, l.machine, l.tool, l.pending, l.received_at, r.unrecognised, r.trimmed,
        r.redactions, r.withheld, r.erased, l.count AS logged, l.count - coalesce(d.superseded, 0) AS count,
        CASE WHEN l.pending THEN 0 ELSE coalesce(d.dead, 0) END AS dead
    FROM log l LEFT JOIN receipts r USING (seq) LEFT JOIN dead d USING (seq)
)
SELECT source, min(tool), array_agg(DISTINCT machine) AS senders, sum(logged),
    sum(count)::bigint, coalesce(sum(count) FILTER (WHERE pending), 0)::bigint, sum(dead)::bigint,
    coalesce(sum(unrecognised), 0), coalesce(sum(trimmed), 0), coalesce(sum(redactions), 0),
    coalesce(sum(withheld), 0), coalesce(sum(erased), 0),
    coalesce(sum(count - dead) FILTER (
        WHERE NOT pending AND received_at > now() - interval '24 hours'
    ), 0)::bigint
FROM rows GROUP BY source;

-- name: unprojected
-- Records that the log calls projected, though rows that they became are not there.
WITH whole_sessions AS (
    SELECT number FROM sessions WHERE project IS NULL OR project IN (SELECT id FROM projects)
), absent AS (
    SELECT seq, count(*) AS count FROM (SELECT seq, unnest(messages) AS id FROM receipts) made
    WHERE NOT EXISTS (
        SELECT FROM messages m JOIN whole_sessions s ON s.number = m.session WHERE m.id = made.id
    )
    GROUP BY seq
), dead AS (
    SELECT seq, count(*) AS count FROM dead_letters GROUP BY seq
), entries AS (
    SELECT seq, count(*) AS count FROM journal GROUP BY seq
), gaps AS (
    SELECT l.source, least(l.count - coalesce(dead.count, 0), CASE
        WHEN r.seq IS NULL OR s.id IS NULL THEN l.count
        WHEN s.session IS NOT NULL AND s.session NOT IN (SELECT number FROM sessions) THEN l.count
        WHEN l.tool = 'journal' THEN l.count - r.erased - coalesce(entries.count, 0) - coalesce(dead.count, 0)
        ELSE coalesce(absent.count, 0) + greatest(r.dead - coalesce(dead.count, 0), 0)
    END) AS count
    FROM log l LEFT JOIN receipts r USING (seq) LEFT JOIN sources s ON s.id = l.source
        LEFT JOIN absent USING (seq) LEFT JOIN dead USING (seq) LEFT JOIN entries USING (seq)
    WHERE NOT l.pending
)
SELECT source, sum(count)::bigint FROM gaps WHERE count > 0 GROUP BY source;

-- name: sessionless
-- Projected sources that made no session of their own, with the one that they added to, if any.
SELECT s.id, (
    SELECT x.session_id FROM receipts r
        JOIN messages m ON m.id = r.messages[cardinality(r.messages)]
        JOIN sessions x ON x.number = m.session
    WHERE r.source = s.id ORDER BY r.seq DESC LIMIT 1
)
FROM sources s WHERE s.session IS NULL;

-- name: drop_orphans
-- Receipts and dead letters of log rows that are no longer there.
WITH receipts AS (DELETE FROM receipts r WHERE NOT EXISTS (SELECT FROM log WHERE seq = r.seq))
DELETE FROM dead_letters d WHERE seq IS NOT NULL AND NOT EXISTS (SELECT FROM log WHERE seq = d.seq);

-- name: paces
-- For each machine, seconds since a record of it was last stored, since any was last projected,
-- and that its oldest pending row has waited.
SELECT machine, extract(epoch FROM now() - max(received_at))::float,
    extract(epoch FROM now() - (SELECT max(at) FROM receipts))::float,
    extract(epoch FROM now() - min(received_at) FILTER (WHERE pending))::float
FROM log GROUP BY machine;

-- name: waiting_events
-- Those of a retired machine trouble nobody.
SELECT machine, count(*), max(version) FROM waiting_events
WHERE machine NOT IN (SELECT name FROM machines WHERE reported_at < retired_at + interval '1 minute')
GROUP BY machine ORDER BY machine;

-- name: reported_at
SELECT reported_at FROM machines WHERE name = %(machine)s;

-- name: progress
SELECT coalesce(sum(count), 0), coalesce(sum(count) FILTER (WHERE pending), 0) FROM log;

-- name: recent_outcomes
SELECT outcome, sum(count)::bigint, (array_agg(detail ORDER BY at DESC))[1], max(at) FROM outcomes
WHERE (machine = %(machine)s OR %(hub)s AND machine NOT IN (SELECT name FROM machines))
    AND at > now() - interval '24 hours'
GROUP BY outcome;

-- name: activity
(
    SELECT max(received_at) AS at, 'captured' AS event, machine, tool, sum(count)::bigint AS count,
        (array_agg(path ORDER BY seq DESC))[1] AS detail
    FROM (
        SELECT seq, received_at, machine, tool, count, source, envelope ->> 'path' AS path
        FROM log ORDER BY seq DESC LIMIT 20 * %(limit)s
    ) latest
    WHERE NOT %(failures)s
    GROUP BY machine, tool, source, date_trunc('minute', received_at)
) UNION ALL (
    SELECT at, 'dead_letter', machine, tool, 1, concat(reason, ': ', path, ':' || line)
    FROM dead_letters WHERE state <> 'superseded' ORDER BY at DESC LIMIT %(limit)s
) UNION ALL (
    SELECT at, outcome, machine, tool, count, detail FROM outcomes
    WHERE NOT (%(failures)s AND outcome IN ('backed_up', 'restored', 'redacted', 'rescrubbed'))
    ORDER BY at DESC LIMIT %(limit)s
)
ORDER BY at DESC LIMIT %(limit)s;

-- name: letters
-- This machine's dead letters; for a hub, also those that name a machine which never reported.
-- A refused event is dated by the hub's clock and the install by the machine's, so it is never old.
SELECT tool, stage, reason, state = 'open', source IS NULL,
    source IS NOT NULL AND written_at < %(installed_at)s,
    count(*), count(*) FILTER (WHERE at > now() - interval '24 hours'), min(path)
FROM dead_letters
WHERE state <> 'superseded'
    AND (machine = %(machine)s OR source = ANY (%(sources)b::uuid[])
        OR %(hub)s AND source IS NULL AND machine NOT IN (SELECT name FROM machines))
GROUP BY 1, 2, 3, 4, 5, 6 ORDER BY 7 DESC;

-- name: any_notes
SELECT EXISTS (SELECT FROM notes);

-- name: any_pending
SELECT EXISTS (SELECT FROM log WHERE pending);

-- name: erasures
-- How much has been forgotten, and whether the log still has rows to project.
SELECT (SELECT count(*) FROM tombstones), EXISTS (SELECT FROM log WHERE pending);

-- name: timeline
-- Records by when they reached the log, and dead letters by when they failed. As in `health`, what
-- recalld gathers by itself is `uncounted`.
WITH dead AS (
    SELECT seq, count(*) AS count FROM dead_letters GROUP BY seq
), counted AS (
    SELECT l.received_at AS at, l.count - coalesce(dead.count, 0) AS captured, 0 AS errors
    FROM log l LEFT JOIN dead USING (seq)
    WHERE l.received_at >= %(since)s AND NOT l.pending AND l.tool <> ALL (%(uncounted)s)
    UNION ALL
    SELECT at, 0, 1 FROM dead_letters WHERE at >= %(since)s AND state <> 'superseded'
)
SELECT date_bin(%(step)s, at, %(since)s) AS at, sum(captured)::bigint AS captured,
    sum(errors)::bigint AS errors
FROM counted GROUP BY 1;

-- name: messages
SELECT count(*) FROM messages;
