-- name: write
INSERT INTO dead_letters AS d (
    id, source, seq, machine, tool, path, line, stage, reason, detail, payload, written_at, state
) VALUES (
    %(id)s, %(source)s, %(seq)s, %(machine)s, %(tool)s, %(path)s, %(line)s, %(stage)s, %(reason)s,
    %(detail)s, %(payload)s, %(written_at)s,
    CASE WHEN EXISTS (SELECT FROM decisions WHERE kind = 'supersede' AND subject = %(subject)s)
        THEN 'superseded'
        WHEN EXISTS (SELECT FROM decisions WHERE kind = 'dismiss' AND subject = %(subject)s)
        THEN 'dismissed' ELSE 'open' END
)
ON CONFLICT (id) DO UPDATE SET
    (seq, path, stage, reason, detail, payload) = (
        excluded.seq, excluded.path, excluded.stage, excluded.reason, excluded.detail, excluded.payload
    );

-- name: resolve
-- The records of these rows of the log that no longer fail.
DELETE FROM dead_letters
WHERE source = ANY (%(sources)s::uuid[]) AND seq = ANY (%(seqs)s) AND id <> ALL (%(failing)s::uuid[]);

-- name: resolve_source
DELETE FROM dead_letters WHERE id = ANY (%(ids)s::uuid[]);

-- name: supersede_torn
-- A torn line is superseded by another record in its place: the same line, grown or finished.
UPDATE dead_letters d SET state = 'superseded'
FROM log torn
WHERE d.source = ANY (%(sources)s::uuid[]) AND d.state <> 'superseded' AND torn.seq = d.seq
    AND torn.torn AND EXISTS (
        SELECT FROM log other
        WHERE other.source = torn.source AND (NOT other.torn OR other.seq > torn.seq)
            AND other.depth <= torn.depth AND other.depth + other.count > torn.depth
            AND torn.parent = CASE WHEN other.depth = torn.depth THEN other.parent
                ELSE substring(other.ids FROM ((torn.depth - other.depth) * 16 - 15)::int FOR 16) END
    );

-- name: rivals
-- The other records that stand where a dead line stands in its file, the latest first.
WITH dead AS (
    SELECT l.source, l.seq, l.depth + (position(uuid_send(d.id) IN l.ids) - 1) / 16 AS depth
    FROM dead_letters d JOIN log l USING (seq)
    WHERE d.id = %(id)s::uuid AND d.state <> 'superseded' AND l.parent IS NOT NULL
)
SELECT substring(other.ids FROM ((dead.depth - other.depth) * 16 + 1)::int FOR 16), other.seq > dead.seq
FROM dead JOIN log other USING (source)
WHERE other.seq <> dead.seq AND other.depth <= dead.depth AND other.depth + other.count > dead.depth
ORDER BY other.seq DESC;

-- name: supersede
-- A decision, so that it outlasts a rebuild.
WITH decided AS (INSERT INTO decisions (kind, subject) VALUES ('supersede', %(id)s::text))
UPDATE dead_letters SET state = 'superseded' WHERE id = %(id)s::text::uuid;

-- name: list
-- The path is where the file is now, if the inventory knows.
SELECT replace(d.id::text, '-', '') AS id, coalesce(i.entry ->> 'path', d.path) AS path, line, stage,
    reason, attempts, state, d.machine, tool, d.source, detail, at, written_at,
    CASE WHEN %(payloads)s THEN payload END AS payload
FROM dead_letters d LEFT JOIN inventory i USING (machine, source)
WHERE state = ANY (%(states)s) AND d.id BETWEEN %(low)s AND %(high)s
    AND (%(reason)s::text IS NULL OR reason = %(reason)s)
    AND (%(machine)s::text IS NULL OR d.machine = %(machine)s)
ORDER BY 2, line, d.id LIMIT %(limit)s;

-- name: reasons
SELECT reason, count(*), max(at) AS last_at FROM dead_letters WHERE state = %(state)s
GROUP BY reason ORDER BY count(*) DESC, reason;

-- name: unannounced
SELECT replace(id::text, '-', '') AS id, path, line, stage, reason, attempts, state, machine, tool,
    source, detail, at, written_at, payload
FROM dead_letters WHERE NOT announced ORDER BY at LIMIT 200;

-- name: announced
UPDATE dead_letters SET announced = true WHERE id = ANY (%(ids)s::uuid[]);

-- name: attempted
UPDATE dead_letters SET attempts = attempts + 1, announced = false
WHERE id = ANY (%(ids)s::uuid[]) AND state <> 'superseded' RETURNING id;

-- name: dismiss
WITH decided AS (INSERT INTO decisions (kind, subject) SELECT 'dismiss', unnest(%(subjects)s::text[]))
UPDATE dead_letters SET state = 'dismissed' WHERE id = ANY (%(subjects)s::text[]::uuid[]) AND state = 'open';

-- name: reopen
-- The new decision tells the metrics that something has changed.
WITH undone AS (
    DELETE FROM decisions WHERE kind = 'dismiss' AND subject = ANY (%(subjects)s::text[])
), decided AS (INSERT INTO decisions (kind, subject) SELECT 'reopen', unnest(%(subjects)s::text[]))
UPDATE dead_letters SET state = 'open' WHERE id = ANY (%(subjects)s::text[]::uuid[]) AND state = 'dismissed';

-- name: dismissed
SELECT subject FROM decisions WHERE kind = 'dismiss' AND subject = ANY (%(subjects)s);

-- name: outside_the_log
SELECT id, detail, payload FROM dead_letters WHERE seq IS NULL;

-- name: rewrite
UPDATE dead_letters SET detail = %(detail)s, payload = %(payload)s WHERE id = %(id)s;
