-- name: find
-- Sessions with more than commands and notices of their own, newest first; or any session, by a prefix of its id.
SELECT s.number, s.session_id, s.tool, p.name AS project,
    coalesce(s.title, CASE WHEN NOT %(as_captured)s THEN s.episode_title END, s.opening, '') AS title,
    s.started_at, s.ended_at, s.machine, s.account, s.folder, s.branch, s.moved_to
FROM sessions s LEFT JOIN projects p ON p.id = s.project
WHERE (%(projects)s::text[] IS NULL OR s.project = ANY (%(projects)s))
    AND (%(numbers)s::bigint[] IS NULL OR s.number = ANY (%(numbers)s))
    AND CASE WHEN %(prefix)s::text IS NULL THEN EXISTS (
            SELECT FROM messages WHERE session = s.number AND kind <> 'system'
        )
        ELSE starts_with(s.session_id, %(prefix)s) END
ORDER BY s.ended_at DESC, s.session_id, s.tool LIMIT %(limit)s OFFSET %(offset)s;

-- name: own_order
SELECT id, source, position, at, kind, call FROM messages WHERE session = %(session)s ORDER BY source, position;

-- name: inherited_order
-- Messages in this session's files that belong to the session it was forked from.
SELECT DISTINCT m.id, m.source, m.position, m.at, m.kind, m.call
FROM sources s JOIN receipts r ON r.source = s.id CROSS JOIN unnest(r.messages) made (id)
    JOIN messages m ON m.id = made.id
WHERE s.session = %(session)s AND m.session <> %(session)s ORDER BY m.source, m.position;

-- name: messages
SELECT replace(id::text, '-', '') AS id, session_id, kind, text, at, subagent, branch, tool_name,
    files, exit_code, call, failed
FROM unnest(%(ids)b::uuid[]) WITH ORDINALITY wanted (id, place) JOIN messages USING (id)
ORDER BY place;

-- name: conversation
SELECT id FROM messages
WHERE id = ANY (%(ids)b::uuid[]) AND kind IN ('prompt', 'reply', 'summary') AND subagent IS NULL;

-- name: headings
-- `octet_length` reads a long text's header only.
SELECT replace(id::text, '-', '') AS id, kind, at, subagent, tool_name, exit_code, failed, call,
    octet_length(text) AS size, kind = 'system' AND strpos(text, %(tag)s) > 0 AS injected
FROM unnest(%(ids)b::uuid[]) WITH ORDINALITY wanted (id, place) JOIN messages USING (id)
ORDER BY place;

-- name: calls
SELECT replace(id::text, '-', ''), tool_name, text, files FROM messages
WHERE id = ANY (%(ids)b::uuid[]) AND kind = 'tool_call' AND tool_name IS NOT NULL;

-- name: delegations
-- Each subagent's first prompt, and the calls that may have started one. Agents name those alike.
(SELECT DISTINCT ON (subagent) subagent, NULL, left(text, %(characters)s) FROM messages
WHERE id = ANY (%(ids)b::uuid[]) AND kind = 'prompt' AND subagent IS NOT NULL ORDER BY subagent, at, position)
UNION ALL
(SELECT NULL, replace(id::text, '-', ''), text FROM messages
WHERE id = ANY (%(ids)b::uuid[]) AND kind = 'tool_call' AND tool_name ~* '^task$|agent$' ORDER BY at, position);

-- name: message_within
SELECT 1 FROM messages m JOIN sessions s ON s.number = m.session
WHERE m.id = %(id)s::uuid AND s.project = ANY (%(projects)s);

-- name: extent
-- The revision changes with any message. `octet_length` reads a long text's header only.
SELECT count(*), concat_ws('-', count(*), sum(number), sum(octet_length(text))) FROM messages
WHERE session = %(session)s;

-- name: active
-- Sessions with more than commands and notices in a period, by their last message in it.
SELECT * FROM (
    SELECT number, CASE WHEN ended_at < %(until)s THEN ended_at
        ELSE (SELECT max(at) FROM messages WHERE session = s.number AND at < %(until)s) END AS last_at
    FROM sessions s
    WHERE (%(projects)s::text[] IS NULL OR project = ANY (%(projects)s))
        AND (%(tool)s::text IS NULL OR tool = %(tool)s) AND ended_at >= %(since)s AND started_at < %(until)s
    ORDER BY last_at DESC, number
) s
WHERE EXISTS (
    SELECT FROM messages WHERE session = s.number AND kind <> 'system' AND at >= %(since)s AND at < %(until)s
) ORDER BY last_at DESC, number LIMIT %(limit)s;

-- name: activity
-- The last message of each quarter of an hour, which lies within one day in every time zone.
SELECT session, array_agg(last_at ORDER BY last_at) FROM (
    SELECT session, max(at) AS last_at FROM messages
    WHERE session = ANY (%(sessions)s) AND kind <> 'system' AND at >= %(since)s AND at < %(until)s
    GROUP BY session, date_bin('15 minutes', at, 'epoch')
) quarters GROUP BY session;

-- name: texts
SELECT replace(id::text, '-', '') AS id, coalesce(left(text, %(limit)s::int), text) AS text,
    length(text) AS length, coalesce(length(text) > %(limit)s::int, false) AS cut
FROM messages WHERE id = ANY (%(ids)b::uuid[]);
