-- name: edits
-- Both halves start from an index, so the cost follows the file's history and not the project's.
WITH of_paths AS MATERIALIZED (
    SELECT id, session FROM episodes WHERE keys && %(keys)s::bigint[]
), with_lines AS MATERIALIZED (
    SELECT * FROM episode_edits WHERE added || taken_back && %(marks)s::bigint[]
), found AS (
    SELECT d.*, e.session FROM of_paths e JOIN episode_edits d ON d.episode = e.id
    WHERE d.path = ANY (%(paths)s::text[])
    UNION ALL
    SELECT d.*, e.session FROM with_lines d JOIN episodes e ON e.id = d.episode
    WHERE d.path <> ALL (%(paths)s::text[])
)
SELECT replace(episode::text, '-', '') AS episode, s.session_id,
    replace(message::text, '-', '') AS message, m.at, path, added, removed, taken_back
FROM found d JOIN sessions s ON s.number = d.session JOIN messages m ON m.id = d.message
WHERE s.project = %(project)s AND m.at <= coalesce(%(until)s::timestamptz, 'infinity')
ORDER BY path = ANY (%(paths)s::text[]) DESC, m.at DESC, message, path LIMIT %(limit)s;

-- name: around
-- An edit, and the prose of its episode. Nothing reads more than the start of a text.
SELECT replace(m.id::text, '-', '') AS id, kind, left(text, %(characters)s) AS text, at, subagent
FROM episodes e JOIN messages m ON m.session = e.session AND m.at BETWEEN e.started_at AND e.ended_at
WHERE e.id = %(episode)s AND (kind IN ('prompt', 'reply') OR m.id = %(message)s)
ORDER BY at, source, position;

-- name: before_commit
-- The agents' own words shortly before a commit, and the results of calls that ran through it.
WITH near AS MATERIALIZED (
    SELECT m.id, m.session, m.at, m.kind, m.call, m.text
    FROM sessions s JOIN messages m ON m.session = s.number AND m.at BETWEEN %(since)s AND %(until)s
    WHERE s.project = %(project)s AND s.ended_at >= %(since)s AND s.started_at <= %(at)s
        AND m.kind IN ('tool_call', 'tool_result', 'reply')
)
SELECT replace(e.id::text, '-', '') AS episode, replace(m.id::text, '-', '') AS message, m.kind,
    left(m.text, %(characters)s) AS text
FROM near m JOIN episodes e ON e.session = m.session AND m.at BETWEEN e.started_at AND e.ended_at
WHERE CASE WHEN m.kind <> 'tool_result' THEN m.at <= %(at)s ELSE m.at >= %(at)s AND m.call IN (
    SELECT call FROM near WHERE kind = 'tool_call' AND at <= %(at)s
) END
ORDER BY m.at DESC, m.id LIMIT %(limit)s;
