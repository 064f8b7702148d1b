-- name: marker
-- What tells, for next to nothing, whether the figures may have changed. The snapshot moves with
-- any write to the server. The second column moves with what a person expects to see at once.
SELECT pg_current_snapshot()::text, concat_ws(
    ' ', (SELECT max(seq) FROM decisions), (SELECT max(at) FROM outcomes),
    (SELECT count(*) FROM dead_letters WHERE state = 'open'), EXISTS (SELECT FROM log WHERE pending),
    (SELECT count(*) FROM waiting_events)
);

-- name: findings
-- It changes with anything that a machine's reconciler files, but for the time of its report.
SELECT concat_ws(
    ' ', (SELECT md5((report - 'at')::text) FROM machines WHERE name = %(machine)s),
    count(*), sum(xmin::text::bigint)
) FROM inventory WHERE machine = %(machine)s;

-- name: notes_read
SELECT count(*) FROM notes JOIN note_use ON note = id WHERE reads > 0;

-- name: projected_up_to
SELECT coalesce((SELECT min(seq) - 1 FROM log WHERE pending), (SELECT max(seq) FROM log), 0);

-- name: latencies
-- Seconds from a file's last write to its being searchable, for what was written `since`.
-- A torn line is held back on purpose, so it does not count.
-- A clock that is plainly wrong is corrected by what its last report showed.
WITH clocks AS (
    SELECT name, (report ->> 'installed_at')::timestamptz AS installed_at,
        CASE WHEN abs(extract(epoch FROM ahead)) > 10 THEN ahead ELSE '0' END AS ahead
    FROM machines, LATERAL (SELECT (report ->> 'at')::timestamptz - reported_at AS ahead) clock
)
SELECT l.machine, greatest(extract(epoch FROM r.at - (written_at - ahead)), 0)::float
FROM log l JOIN receipts r USING (seq) JOIN clocks ON name = l.machine,
    LATERAL (SELECT (l.envelope ->> 'modified_at')::timestamptz AS written_at) file
WHERE l.seq > %(after)s AND l.seq <= %(up_to)s AND l.received_at >= %(since)s AND NOT l.torn
    AND l.tool <> ALL (%(gathered)s) AND written_at >= greatest(%(since)s + ahead, installed_at);
