-- name: counts
-- Messages of each kind, for each session that said something itself.
SELECT s.number, s.tool, p.name, m.kind, m.count, m.first_at, m.last_at
FROM sessions s LEFT JOIN projects p ON p.id = s.project CROSS JOIN LATERAL (
    SELECT kind, count(*), min(at) AS first_at, max(at) AS last_at
    FROM messages WHERE session = s.number GROUP BY kind
) m
WHERE %(projects)s::text[] IS NULL OR s.project = ANY (%(projects)s);

-- name: tokens
-- Each request once, in the session that made it, however many forks repeat it.
SELECT u.tool, p.name, u.model, date_trunc('week', u.at + %(offset)s, 'UTC') AT TIME ZONE 'UTC',
    sum(input)::bigint, sum(output)::bigint, sum(cache_read)::bigint, sum(cache_write)::bigint
FROM (SELECT DISTINCT ON (id) * FROM usage ORDER BY id, copied, output DESC, session_id) u
    JOIN sessions s USING (session_id, tool, owner) LEFT JOIN projects p ON p.id = s.project
WHERE %(projects)s::text[] IS NULL OR s.project = ANY (%(projects)s)
GROUP BY 1, 2, 3, 4;

-- name: injected
SELECT s.tool, p.name, date_trunc('week', m.at + %(offset)s, 'UTC') AT TIME ZONE 'UTC', m.text
FROM messages m JOIN sessions s ON s.number = m.session LEFT JOIN projects p ON p.id = s.project
WHERE m.kind = 'system' AND strpos(m.text, %(tag)s) > 0
    AND (%(projects)s::text[] IS NULL OR s.project = ANY (%(projects)s))
ORDER BY m.at, m.id;

-- name: offered
SELECT i.id, s.tool, p.name, date_trunc('week', i.at + %(offset)s, 'UTC') AT TIME ZONE 'UTC'
FROM injections i JOIN sessions s USING (session_id, tool) LEFT JOIN projects p ON p.id = s.project
WHERE %(projects)s::text[] IS NULL OR s.project = ANY (%(projects)s);

-- name: work
-- What happened in each session within a period. Agents name their editing tools alike.
SELECT p.name AS project, s.session_id, s.tool, s.machine, s.branch, s.folder,
    coalesce(s.title, s.episode_title, s.opening, '') AS title, m.first_at, m.last_at, m.prompts, m.tool_calls,
    ARRAY(
        SELECT file FROM messages CROSS JOIN unnest(files) file
        WHERE session = s.number AND at >= %(since)s AND at < %(until)s AND kind = 'tool_call'
            AND tool_name ~* 'edit|write|patch|replace|create|delete'
        GROUP BY file ORDER BY count(*) DESC, file
    ) AS edited,
    CASE WHEN s.started_at < %(since)s THEN (
        SELECT left(text, 2000) FROM messages
        WHERE session = s.number AND at >= %(since)s AND at < %(until)s AND kind = 'prompt'
            AND subagent IS NULL
        ORDER BY at, position LIMIT 1
    ) END AS resumed_with,
    (
        SELECT left(text, 4000) FROM messages
        WHERE session = s.number AND at >= %(since)s AND at < %(until)s AND kind = 'reply'
            AND subagent IS NULL
        ORDER BY at DESC, position DESC LIMIT 1
    ) AS last_reply
FROM sessions s LEFT JOIN projects p ON p.id = s.project CROSS JOIN LATERAL (
    SELECT min(at) AS first_at, max(at) AS last_at,
        count(*) FILTER (WHERE kind = 'prompt' AND subagent IS NULL) AS prompts,
        count(*) FILTER (WHERE kind = 'tool_call') AS tool_calls
    FROM messages
    WHERE session = s.number AND at >= %(since)s AND at < %(until)s AND kind <> 'system'
) m
WHERE (%(projects)s::text[] IS NULL OR s.project = ANY (%(projects)s))
    AND s.ended_at >= %(since)s AND s.started_at < %(until)s AND m.first_at IS NOT NULL
ORDER BY m.first_at, s.session_id, s.tool;

-- name: active
-- An episode that was taken up again days later did nothing on the days between.
SELECT replace(e.id::text, '-', '') FROM episodes e JOIN sessions s ON s.number = e.session
WHERE (%(projects)s::text[] IS NULL OR s.project = ANY (%(projects)s))
    AND e.ended_at >= %(since)s AND e.started_at < %(until)s AND EXISTS (
        SELECT FROM messages
        WHERE session = e.session AND kind <> 'system' AND at BETWEEN e.started_at AND e.ended_at
            AND at >= %(since)s AND at < %(until)s
    );

-- name: clones
-- How many of a project's clones are still being read, and how many cannot be.
SELECT count(*) FILTER (WHERE (state ->> 'missing')::int > 0), count(state ->> 'error')
FROM gatherings g WHERE state ->> 'tool' = 'git' AND EXISTS (
    SELECT FROM writings w JOIN projects p ON p.id = w.project
        JOIN projects shown ON shown.id = coalesce(p.merged_into, p.id)
    WHERE w.source = g.source AND shown.name = %(project)s
);
