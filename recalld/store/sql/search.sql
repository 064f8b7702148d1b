-- name: sessions
SELECT coalesce(string_agg(int8send(number), ''), '') FROM sessions
WHERE (%(projects)s::text[] IS NULL OR project = ANY (%(projects)s::text[]))
    AND (%(tool)s::text IS NULL OR tool = %(tool)s)
    AND (%(machine)s::text IS NULL OR machine = %(machine)s);

-- name: named_sessions
SELECT coalesce(string_agg(int8send(number), ''), '') FROM sessions
WHERE session_id = %(session_id)s;

-- name: sessions_with_file
-- The file may be named by its whole path or by any ending that starts at a folder.
SELECT coalesce(string_agg(DISTINCT int8send(session), ''), '')
FROM messages, unnest(files) AS path
WHERE files <> '{}' AND (
    right('/' || path, length(%(file)s) + 1) = '/' || %(file)s
    OR right(%(file)s, length(path) + 1) = '/' || path
    OR path = %(file)s
);

-- name: messages_on_branch
SELECT coalesce(string_agg(int8send(m.number), ''), '')
FROM messages m JOIN sessions s ON s.number = m.session
WHERE coalesce(m.branch, s.branch) = %(branch)s;

-- name: messages_containing
-- For queries of symbols alone, which the index does not hold.
SELECT coalesce(string_agg(int8send(number), ''), '') FROM messages
WHERE strpos(text, %(text)s) > 0;

-- name: texts
SELECT number, text FROM messages WHERE number = ANY (%(numbers)b::bigint[]);

-- name: hits
SELECT m.number, replace(m.id::text, '-', '') AS id, s.session_id, s.tool, p.name AS project, m.at,
    m.kind, s.machine, coalesce(m.branch, s.branch) AS branch, m.subagent,
    coalesce(s.title, s.episode_title, s.opening) AS title, m.text
FROM messages m
JOIN sessions s ON s.number = m.session
LEFT JOIN projects p ON p.id = s.project
WHERE m.number = ANY (%(numbers)b::bigint[]);

-- name: sample
-- Prose to draw questions from, in an order that depends on the seed alone.
SELECT s.session_id, left(m.text, 4000)
FROM (
    SELECT m.number FROM messages m JOIN sessions s ON s.number = m.session
    WHERE m.kind IN ('prompt', 'reply') AND octet_length(m.text) BETWEEN 40 AND 20000
        AND (%(projects)s::text[] IS NULL OR s.project = ANY (%(projects)s::text[]))
    ORDER BY md5(m.id::text || %(seed)s::text) LIMIT %(count)s OFFSET %(skip)s
) AS drawn
JOIN messages m USING (number)
JOIN sessions s ON s.number = m.session
ORDER BY md5(m.id::text || %(seed)s::text);

-- name: session_ids
SELECT DISTINCT session_id FROM sessions
WHERE session_id = %(prefix)s OR (
    starts_with(session_id, %(prefix)s)
    AND NOT EXISTS (SELECT FROM sessions WHERE session_id = %(prefix)s)
)
LIMIT 2;
