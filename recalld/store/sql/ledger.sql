-- name: summaries
SELECT source, sum(count)::bigint, bit_xor(checksum) FROM log
WHERE source = ANY (%(sources)b::uuid[]) GROUP BY source;

-- name: published
-- The latest row of each source that this machine published. What is gathered is in no file.
SELECT source, max(seq) FROM log
WHERE machine = %(machine)s AND tool NOT IN ('git', 'github', 'distil') GROUP BY source;

-- name: progress
SELECT coalesce(sum(count), 0), coalesce(sum(count) FILTER (WHERE pending), 0) FROM log
WHERE machine = %(machine)s;

-- name: parked
-- Events from a newer version, which have left the queue but wait for an upgrade.
SELECT count(*) FROM waiting_events WHERE machine = %(machine)s;

-- name: envelopes
SELECT envelope::text FROM log WHERE seq = ANY (%(seqs)s);

-- name: ids
SELECT ids FROM log WHERE source = %(source)s;

-- name: rules
-- A row that is only partly read again also counts under '', which is older than any rules.
SELECT rules, array_agg(DISTINCT source) FROM (
    SELECT envelope ->> 'rules' AS rules, source FROM log WHERE machine = %(machine)s
    UNION ALL SELECT '', source FROM log WHERE machine = %(machine)s AND unread <> '{}'
) made GROUP BY rules;

-- name: made_by
SELECT envelope ->> 'rules', unread, ids FROM log WHERE source = %(source)s AND machine = %(machine)s;

-- name: entries
SELECT source, entry::text FROM inventory WHERE machine = %(machine)s;

-- name: lost_entries
SELECT machine, source, entry::text FROM inventory WHERE entry ? 'lost';

-- name: put_entries
INSERT INTO inventory (machine, source, entry)
SELECT %(machine)s, unnest(%(sources)s::uuid[]), unnest(%(entries)s::text[])::jsonb
ON CONFLICT (machine, source) DO UPDATE SET entry = excluded.entry;

-- name: drop_entries
DELETE FROM inventory WHERE machine = %(machine)s AND source = ANY (%(sources)s::uuid[]);

-- name: put_report
INSERT INTO machines (name, report) VALUES (%(machine)s, %(report)s::jsonb)
ON CONFLICT (name) DO UPDATE SET report = excluded.report, reported_at = now();

-- name: report
SELECT report::text FROM machines WHERE name = %(machine)s;

-- name: latest_envelopes
SELECT envelope::text FROM log WHERE seq IN (SELECT max(seq) FROM log GROUP BY source) ORDER BY seq;

-- name: writes
SELECT pg_postmaster_start_time(), pg_snapshot_xmax(snapshot)::text::bigint
FROM pg_current_snapshot() AS snapshot WHERE pg_snapshot_xmin(snapshot) = pg_snapshot_xmax(snapshot);

-- name: log_stamp
-- It changes with any row that came from a file, as each write gives a row another xmin.
SELECT (count(*), sum(xmin::text::bigint), max(seq))::text FROM log
WHERE tool NOT IN ('git', 'github', 'distil');

-- name: inventory_stamp
SELECT (count(*), sum(xmin::text::bigint))::text FROM inventory WHERE machine = %(machine)s;
