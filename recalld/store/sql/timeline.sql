-- name: weeks
-- How many of a project's episodes began or ended in each week.
SELECT date_trunc('week', at + %(offset)s, 'UTC') AT TIME ZONE 'UTC', count(DISTINCT e.id)
FROM episodes e JOIN sessions s ON s.number = e.session, unnest(ARRAY[e.started_at, e.ended_at]) at
WHERE s.project = %(project)s GROUP BY 1;

-- name: activity
-- As `activity` of sessions.sql, for episodes.
SELECT replace(id::text, '-', ''), array_agg(last_at ORDER BY last_at) FROM (
    SELECT e.id, max(m.at) AS last_at
    FROM episodes e JOIN messages m ON m.session = e.session AND m.at BETWEEN e.started_at AND e.ended_at
    WHERE e.id = ANY (%(ids)s::uuid[]) AND m.kind <> 'system' AND m.at >= %(since)s AND m.at < %(until)s
    GROUP BY e.id, date_bin('15 minutes', m.at, 'epoch')
) quarters GROUP BY id;

-- name: edited_files
SELECT path, count(*) AS episodes, max(e.ended_at) AS last_at
FROM episodes e JOIN sessions s ON s.number = e.session, unnest(e.files) path
WHERE s.project = %(project)s AND strpos(lower(path), lower(%(part)s)) > 0
GROUP BY path ORDER BY last_at DESC, path LIMIT %(limit)s;
