-- name: put
INSERT INTO writings AS w (source, kind, name, record, seq, line, at, tool, machine, project, terms, body)
VALUES (
    %(source)s, %(kind)s, %(name)s, %(record)s, %(seq)s, %(line)s, %(at)s, %(tool)s, %(machine)s,
    %(project)s, %(terms)s, %(body)s::jsonb
)
ON CONFLICT (source, kind, name) DO UPDATE SET
    (record, seq, line, at, terms, body) = (
        excluded.record, excluded.seq, excluded.line, excluded.at, excluded.terms, excluded.body
    )
WHERE (w.seq, w.line) <= (excluded.seq, excluded.line);

-- name: reset
WITH writings AS (DELETE FROM writings WHERE source = %(source)s),
folds AS (DELETE FROM folds WHERE source = %(source)s)
DELETE FROM model_answers WHERE source = %(source)s;

-- name: clear
TRUNCATE writings, folds, model_answers;

-- name: damaged
SELECT DISTINCT source FROM unnest(%(sources)s::uuid[], %(logged)s::int[]) g (source, logged)
WHERE NOT EXISTS (SELECT FROM log WHERE source = g.source AND pending)
    AND logged > (SELECT count(*) FROM writings WHERE source = g.source)
        + (SELECT coalesce(sum(erased + dead), 0) FROM receipts WHERE source = g.source);

-- name: records
SELECT record, source FROM writings WHERE record BETWEEN %(low)s AND %(high)s LIMIT 2;

-- name: matching
-- The shortest first: all of them hold every term, and a short text is most about them.
SELECT replace(w.record::text, '-', ''), w.tool, w.machine, shown.name, shown.id, w.body::text
FROM writings w JOIN projects p ON p.id = w.project
    JOIN projects shown ON shown.id = coalesce(p.merged_into, p.id)
WHERE w.terms @> %(terms)s::text[]
    AND (%(projects)s::text[] IS NULL OR shown.id = ANY (%(projects)s))
    AND (%(kinds)s::text[] IS NULL OR w.kind = ANY (%(kinds)s))
    AND (%(tool)s::text IS NULL OR w.tool = %(tool)s)
    AND (%(machine)s::text IS NULL OR w.machine = %(machine)s)
    AND (%(since)s::timestamptz IS NULL OR w.at >= %(since)s)
    AND (%(until)s::timestamptz IS NULL OR w.at < %(until)s)
ORDER BY cardinality(w.terms), w.at DESC, w.record LIMIT %(limit)s;

-- name: with_pairs
-- Those with both terms of the most and the rarest pairs: which pairs, and how many items have each.
WITH held AS (
    SELECT w.ctid AS stored, shown.name, shown.id, place, count(*) OVER (PARTITION BY place) AS holders
    FROM unnest(%(firsts)s::text[], %(seconds)s::text[]) WITH ORDINALITY pair (one, other, place)
        CROSS JOIN LATERAL (
            SELECT ctid, project, kind, tool, machine, at FROM writings
            WHERE terms @> ARRAY[one, other] OFFSET 0
        ) w
        JOIN projects p ON p.id = w.project JOIN projects shown ON shown.id = coalesce(p.merged_into, p.id)
    WHERE (%(projects)s::text[] IS NULL OR shown.id = ANY (%(projects)s))
        AND (%(kinds)s::text[] IS NULL OR w.kind = ANY (%(kinds)s))
        AND (%(tool)s::text IS NULL OR w.tool = %(tool)s)
        AND (%(machine)s::text IS NULL OR w.machine = %(machine)s)
        AND (%(since)s::timestamptz IS NULL OR w.at >= %(since)s)
        AND (%(until)s::timestamptz IS NULL OR w.at < %(until)s)
), best AS (
    SELECT stored, name, id, array_agg(place) AS places, array_agg(holders) AS counts
    FROM held GROUP BY stored, name, id ORDER BY sum(1 / sqrt(holders)) DESC, stored LIMIT %(limit)s
)
SELECT places, counts, replace(w.record::text, '-', ''), w.tool, w.machine, best.name, best.id, w.body::text
FROM best JOIN writings w ON w.ctid = best.stored ORDER BY cardinality(w.terms), w.at DESC, w.record;

-- name: commits
SELECT DISTINCT ON (w.at, w.name, shown.id) shown.id AS project_id, shown.name AS project, w.body AS item
FROM writings w JOIN projects p ON p.id = w.project
    JOIN projects shown ON shown.id = coalesce(p.merged_into, p.id)
WHERE w.kind = 'commit' AND (%(projects)s::text[] IS NULL OR shown.id = ANY (%(projects)s))
    AND (%(since)s::timestamptz IS NULL OR w.at >= %(since)s AND w.at < %(until)s)
    AND (%(prefix)s::text IS NULL OR starts_with(w.name, %(prefix)s)
        OR w.record BETWEEN %(low)s::uuid AND %(high)s::uuid)
ORDER BY w.at, w.name, shown.id;

-- name: put_gathering
INSERT INTO gatherings AS g (source, place, state) VALUES (%(source)s, %(place)s, %(state)s::jsonb)
ON CONFLICT (source, place) DO UPDATE SET state = excluded.state WHERE g.state <> excluded.state;

-- name: drop_other_gatherings
DELETE FROM gatherings WHERE state ->> 'tool' = %(tool)s AND place <> ALL (%(places)s);

-- name: gatherings
SELECT state::text FROM gatherings ORDER BY state ->> 'tool', place;
