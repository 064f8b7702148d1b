-- name: unhurried
-- A prompt does not wait for the disk. A power cut may cost the last receipt.
SET LOCAL synchronous_commit = off;

-- name: add
INSERT INTO injections (
    id, at, machine, tool, session_id, subagent, moment, refused, items, reasons, state, watched
) VALUES (
    %(id)s, %(at)s, %(machine)s, %(tool)s, %(session)s, %(subagent)s, %(moment)s,
    %(refused)s, %(items)s, %(reasons)s,
    CASE WHEN %(watched)s THEN 'pending' ELSE 'unverifiable' END, %(watched)s
);

-- name: withdraw
DELETE FROM injections WHERE id = %(id)s AND machine = %(machine)s AND state <> 'delivered';

-- name: end_context
UPDATE injections SET in_context = false
WHERE session_id = %(session)s AND tool = %(tool)s AND in_context
    AND subagent IS NOT DISTINCT FROM %(subagent)s;

-- name: in_context
-- The candidates that this context has had already, itself or from the session it was forked from.
-- What went missing on the way may be offered again.
SELECT DISTINCT item FROM injections i, unnest(items) item
WHERE items && %(items)s::text[] AND item = ANY (%(items)s) AND in_context AND tool = %(tool)s
    AND subagent IS NOT DISTINCT FROM %(subagent)s AND state <> 'missing'
    AND (session_id = %(session)s OR message IN (
        SELECT unnest(r.messages)
        FROM sessions s JOIN sources o ON o.session = s.number JOIN receipts r ON r.source = o.id
        WHERE s.session_id = %(session)s AND s.tool = %(tool)s
    ));

-- name: voted_down
SELECT DISTINCT item FROM injections, unnest(voted_down) item
WHERE voted_down <> '{}' AND voted_down && %(items)s::text[] AND item = ANY (%(items)s);

-- name: vote
-- It returns a row only if the vote has changed.
UPDATE injections SET voted_down = CASE WHEN %(down)s THEN voted_down || %(item)s::text
    ELSE array_remove(voted_down, %(item)s) END
WHERE id = %(id)s AND (%(item)s = ANY (voted_down)) <> %(down)s RETURNING id;

-- name: offered_lately
SELECT EXISTS (
    SELECT FROM injections WHERE items @> ARRAY[%(item)s::text] AND recorded_at > now() - %(period)s
);

-- name: settle
-- Look again in the sessions that have grown. A marker is missing once the model has answered
-- without it, though it may still turn up.
WITH grown AS MATERIALIZED (
    SELECT session_id, tool, s.number, size
    FROM (
        SELECT session_id, tool, array_agg(looked_at) AS sizes FROM injections WHERE watched GROUP BY 1, 2
    ) waiting JOIN sessions s USING (session_id, tool),
        LATERAL (SELECT count(*) AS size FROM messages WHERE session = s.number) counted
    WHERE size <> ANY (sizes)
), markers AS MATERIALIZED (
    SELECT g.number, m.id, m.number AS place,
        (regexp_matches(m.text, 'rcl-[0-9a-f]{12}', 'g'))[1] AS marker
    FROM grown g JOIN messages m ON m.session = g.number AND m.kind = 'system'
), looks AS (
    SELECT i.id, g.size,
        (SELECT id FROM markers WHERE marker = i.id AND number = g.number ORDER BY place LIMIT 1) AS found,
        EXISTS (SELECT FROM messages WHERE session = g.number AND at > i.at AND kind = 'reply'
            AND (i.subagent IS NULL) = (subagent IS NULL)) AS answered
    FROM injections i JOIN grown g USING (session_id, tool) WHERE i.watched
    ORDER BY i.id FOR UPDATE OF i
)
UPDATE injections i SET looked_at = size, message = found, watched = found IS NULL,
    state = CASE WHEN found IS NOT NULL THEN 'delivered' WHEN answered THEN 'missing' ELSE 'pending' END
FROM looks WHERE looks.id = i.id;

-- name: give_up
-- As for a container whose transcripts are not captured, or a session that ended at once.
UPDATE injections
SET watched = false, state = CASE state WHEN 'pending' THEN 'unverifiable' ELSE state END
WHERE watched AND recorded_at < now() - interval '7 days';

-- name: totals
SELECT machine, tool, count(*) AS offered,
    count(*) FILTER (WHERE state = 'delivered') AS delivered,
    count(*) FILTER (WHERE state = 'pending') AS pending,
    count(*) FILTER (WHERE state = 'missing') AS missing,
    count(*) FILTER (WHERE state = 'unverifiable') AS unverifiable
FROM injections
WHERE (%(machine)s::text IS NULL OR machine = %(machine)s)
    AND (%(since)s::timestamptz IS NULL OR recorded_at >= %(since)s)
GROUP BY 1, 2 ORDER BY 1, 2;

-- name: of_session
SELECT id, at, moment, state, tool, machine, session_id, subagent, refused, items, reasons, voted_down,
    replace(message::text, '-', '') AS message_id
FROM injections WHERE session_id = %(session)s AND tool = %(tool)s ORDER BY at;

-- name: of_items
SELECT id, at, moment, state, tool, machine, session_id, subagent, refused, items, reasons, voted_down,
    replace(message::text, '-', '') AS message_id
FROM injections WHERE items && %(items)s::text[] ORDER BY at DESC;

-- name: episodes_of
-- As receipts name them. An episode's title and outcome may quote any of its messages.
SELECT DISTINCT 'episode:' || replace(e.id::text, '-', '')
FROM messages m JOIN episodes e ON e.session = m.session AND m.at BETWEEN e.started_at AND e.ended_at
WHERE m.id = ANY (%(ids)s::uuid[]);

-- name: copies
-- By marker and not by receipt, as one block may be in several messages.
SELECT DISTINCT m.id
FROM injections i JOIN sessions s USING (session_id, tool) JOIN messages m ON m.session = s.number
WHERE i.items && %(items)s::text[] AND m.kind = 'system' AND strpos(m.text, i.id) > 0;

-- name: sweep
-- The receipts of forgotten sessions.
DELETE FROM injections i WHERE state IN ('delivered', 'missing')
    AND NOT EXISTS (SELECT FROM sessions WHERE session_id = i.session_id AND tool = i.tool);

-- name: count_calls
INSERT INTO hook_calls AS c (machine, tool, outcome, count)
VALUES (%(machine)s, %(tool)s, %(outcome)s, %(count)s)
ON CONFLICT (machine, tool, outcome) DO UPDATE SET count = c.count + excluded.count, last_at = now();

-- name: calls
SELECT tool, outcome, count, last_at, last_at > now() - interval '24 hours' AS today
FROM hook_calls WHERE machine = %(machine)s ORDER BY tool, last_at;

-- name: unhooked
-- For each agent, the sessions that began well after its last hook, if there ever was one,
-- and after it was last connected.
SELECT s.tool, count(*), min(c.last_at)
FROM sessions s LEFT JOIN (
    SELECT tool, max(last_at) AS last_at FROM hook_calls WHERE machine = %(machine)s GROUP BY tool
) c USING (tool)
WHERE s.machine = %(machine)s AND s.tool = ANY (%(tools)s) AND s.opening IS NOT NULL
    AND (c.last_at IS NULL OR s.started_at > c.last_at + interval '5 minutes')
    AND s.started_at > coalesce((%(connected)s::jsonb ->> s.tool)::timestamptz, '-infinity')
GROUP BY s.tool ORDER BY s.tool;
