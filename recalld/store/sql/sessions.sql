-- name: find
-- Sessions with more than commands and notices of their own, newest first; or any session, by a prefix of its id.
SELECT s.number, s.session_id, s.tool, p.name AS project,
    coalesce(s.title, CASE WHEN NOT %(as_captured)s THEN s.episode_title END, s.opening, '') AS title,
    s.started_at, s.ended_at, s.machine, s.account, s.folder, s.branch, s.moved_to
FROM sessions s LEFT JOIN projects p ON p.id = s.project
WHERE (%(projects)s::text[] IS NULL OR s.project = ANY (%(projects)s))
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
SELECT replace(id::text, '-', '') AS id, kind, at, subagent, tool_name, exit_code, failed,
    octet_length(text) AS size, kind = 'system' AND strpos(text, %(tag)s) > 0 AS injected
FROM unnest(%(ids)b::uuid[]) WITH ORDINALITY wanted (id, place) JOIN messages USING (id)
ORDER BY place;

-- name: texts
SELECT replace(id::text, '-', '') AS id, coalesce(left(text, %(limit)s::int), text) AS text,
    length(text) AS length, coalesce(length(text) > %(limit)s::int, false) AS cut
FROM messages WHERE id = ANY (%(ids)b::uuid[]);
