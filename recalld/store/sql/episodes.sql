-- name: find
SELECT replace(e.id::text, '-', '') AS id, e.number, e.session, e.ordinal, s.session_id, s.tool,
    p.name AS project, s.project AS project_id, s.machine, s.folder, e.started_at, e.ended_at, e.branch,
    e.title, e.ask, e.outcome, e.unfinished, e.files, e.detail,
    replace(first_message::text, '-', '') AS first_message,
    replace(last_message::text, '-', '') AS last_message, (
        SELECT min(answer) FROM model_answers
        WHERE question = replace('episode:' || e.id::text || ':' || e.last_message::text, '-', '')
    ) AS worded
FROM episodes e JOIN sessions s ON s.number = e.session LEFT JOIN projects p ON p.id = s.project
WHERE (%(projects)s::text[] IS NULL OR s.project = ANY (%(projects)s))
    AND (%(sessions)s::bigint[] IS NULL OR e.session = ANY (%(sessions)s))
    AND (%(ids)s::uuid[] IS NULL OR e.id = ANY (%(ids)s))
    AND (%(low)s::uuid IS NULL OR e.id BETWEEN %(low)s AND %(high)s)
    AND (%(keys)s::bigint[] IS NULL OR e.keys && %(keys)s::bigint[])
    AND (%(branch)s::text IS NULL OR e.branch = %(branch)s)
    AND (%(since)s::timestamptz IS NULL OR e.ended_at >= %(since)s)
    AND (%(until)s::timestamptz IS NULL OR e.started_at < %(until)s)
ORDER BY e.ended_at DESC, e.ordinal DESC, e.id LIMIT %(limit)s;

-- name: edits
SELECT replace(episode::text, '-', ''), path, replace(message::text, '-', ''), added, removed, taken_back
FROM episode_edits WHERE episode = ANY (%(ids)s::uuid[]) ORDER BY path, message;

-- name: edits_with_lines
SELECT replace(episode::text, '-', '') AS episode, replace(message::text, '-', '') AS message, m.at,
    path, added, taken_back
FROM episode_edits d JOIN episodes e ON e.id = d.episode JOIN sessions s ON s.number = e.session
    JOIN messages m ON m.id = d.message
WHERE added || taken_back && %(marks)s::bigint[]
    AND (%(projects)s::text[] IS NULL OR s.project = ANY (%(projects)s))
ORDER BY m.at DESC, message, path LIMIT %(limit)s;

-- name: repository_commits
-- A rebase changes a commit's hash, and keeps its subject and the time at which it was written.
SELECT DISTINCT ON (place) place, w.body::text
FROM unnest(%(hashes)s::text[], %(subjects)s::text[]) WITH ORDINALITY made (hash, subject, place)
    JOIN writings w ON w.kind = 'commit' AND (
        starts_with(w.name, hash)
        OR w.at BETWEEN %(since)s AND %(until)s AND split_part(w.body ->> 'text', E'\n', 1) = subject
    )
    JOIN projects p ON p.id = w.project
WHERE coalesce(p.merged_into, p.id) = %(project)s
ORDER BY place, coalesce(starts_with(w.name, hash), false) DESC, w.at;

-- name: joined_machines
SELECT name FROM tokens WHERE nats_password IS NOT NULL;

-- name: project_folders
SELECT folder FROM projects WHERE %(project)s IN (id, merged_into) ORDER BY merged_into NULLS FIRST;
