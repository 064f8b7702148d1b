-- name: own_prompts
SELECT replace(m.id::text, '-', ''), m.at, left(m.text, 8000)
FROM sessions s JOIN messages m ON m.session = s.number
WHERE s.session_id = %(session)s AND s.tool = %(tool)s AND m.kind = 'prompt' AND m.subagent IS NULL
    AND (s.project = %(project)s OR %(any_project)s)
ORDER BY m.at DESC, m.position DESC LIMIT 1000;

-- name: compacted
-- Whether the transcript shows a compaction that no brief has followed.
SELECT EXISTS (
    SELECT FROM sessions s JOIN messages m ON m.session = s.number
    WHERE s.session_id = %(session)s AND s.tool = %(tool)s AND m.kind = 'summary'
        AND m.subagent IS NULL AND m.at > coalesce((
            SELECT max(at) FROM injections
            WHERE session_id = %(session)s AND tool = %(tool)s AND moment IN ('start', 'compact')
        ), '-infinity')
);

-- name: capture_faults
-- Open dead letters, and the seconds for which projection has left input waiting.
SELECT (SELECT count(*) FROM dead_letters WHERE state = 'open' AND machine = %(machine)s),
    coalesce(extract(epoch FROM now() - (SELECT min(received_at) FROM log WHERE pending)), 0)::float;

-- name: citable
-- Of these episodes, those that the asking session has not had itself or inherited by a fork.
-- A lone prompt of great length is another program's doing, and matches anything.
SELECT replace(e.id::text, '-', '')
FROM episodes e JOIN sessions s ON s.number = e.session JOIN messages m ON m.id = e.first_message
WHERE e.id = ANY (%(ids)s::uuid[]) AND s.session_id IS DISTINCT FROM %(session)s
    AND (octet_length(m.text) <= 30000 OR e.files <> '{}' OR (
        SELECT count(*) FROM messages WHERE session = s.number AND kind = 'prompt' AND subagent IS NULL
    ) > 1)
    AND NOT EXISTS (
        SELECT FROM sessions f JOIN sources o ON o.session = f.number JOIN receipts r ON r.source = o.id
        WHERE f.session_id = %(session)s AND f.tool = %(tool)s AND m.id = ANY (r.messages)
    );

-- name: under_way
-- Whether the asking session has been answered before.
SELECT EXISTS (
    SELECT FROM sessions s JOIN messages m ON m.session = s.number
    WHERE s.session_id = %(session)s AND s.tool = %(tool)s AND m.kind = 'reply' AND m.subagent IS NULL
);

-- name: nearest_turns
-- For each episode, the cosines of the passages of its prompts and concluding replies.
SELECT replace(e.id::text, '-', ''), array_agg(1 - (v.embedding <=> %(vector)s::halfvec))
FROM episodes e JOIN messages m ON m.session = e.session AND m.at BETWEEN e.started_at AND e.ended_at
    JOIN passages p ON p.model = %(model)s AND p.message = m.number
    JOIN vectors v ON (v.model, v.digest) = (p.model, p.digest)
WHERE e.id = ANY (%(ids)s::uuid[]) AND m.subagent IS NULL AND m.kind IN ('prompt', 'reply')
    AND (m.kind = 'prompt' OR e.detail -> 'conclusions' ? replace(m.id::text, '-', ''))
GROUP BY e.id;

-- name: commits_with
-- The commits that have most of these terms, the shortest first. A merge has no files.
SELECT replace(w.record::text, '-', ''), w.body::text
FROM writings w JOIN projects p ON p.id = w.project,
    LATERAL (SELECT count(*) AS shared FROM unnest(%(terms)s::text[]) term WHERE term = ANY (w.terms)) c
WHERE w.kind = 'commit' AND w.terms && %(terms)s::text[] AND coalesce(p.merged_into, p.id) = %(project)s
    AND w.body ? 'files' AND shared >= %(least)s
ORDER BY shared DESC, cardinality(w.terms), w.at DESC LIMIT 30;

-- name: latest
-- The episodes that a start may tell of: the latest on the branch, and the latest of all.
SELECT replace(id::text, '-', '') FROM (
    SELECT e.id, e.ended_at, e.ordinal, coalesce(e.branch = %(branch)s, false) AS here, row_number() OVER (
        PARTITION BY coalesce(e.branch = %(branch)s, false) ORDER BY e.ended_at DESC, e.ordinal DESC
    ) AS place
    FROM episodes e JOIN sessions s ON s.number = e.session
    WHERE s.project = %(project)s AND e.ask <> ''
) ranked WHERE place <= 30 ORDER BY here DESC, place;

-- name: holding
-- The episode that each of these messages lies in.
SELECT replace(m.id::text, '-', ''), replace(e.id::text, '-', '')
FROM messages m JOIN episodes e ON e.session = m.session AND m.at BETWEEN e.started_at AND e.ended_at
WHERE m.id = ANY (%(ids)s::uuid[]);

-- name: opening
-- The episodes that opened any of these pull requests.
SELECT replace(e.id::text, '-', '') FROM episodes e JOIN sessions s ON s.number = e.session
WHERE s.project = %(project)s AND EXISTS (
    SELECT FROM jsonb_array_elements(detail -> 'pull_requests') request
    WHERE request ->> 'url' = ANY (%(addresses)s)
)
ORDER BY e.ended_at DESC LIMIT 3;

-- name: replies
-- The latest first.
SELECT left(text, 6000) FROM messages WHERE id = ANY (%(ids)s::uuid[]) AND kind = 'reply'
ORDER BY at DESC LIMIT 40;

-- name: apart
-- For each episode of a period, the time from its nearest message to a moment. A long one is mostly idle.
SELECT replace(e.id::text, '-', ''), %(at)s - nearest.at
FROM episodes e JOIN sessions s ON s.number = e.session, LATERAL (
    SELECT m.at FROM messages m WHERE m.session = e.session AND m.at BETWEEN e.started_at AND e.ended_at
    ORDER BY greatest(m.at - %(at)s, %(at)s - m.at) LIMIT 1
) nearest
WHERE s.project = %(project)s AND e.ended_at >= %(since)s AND e.started_at <= %(until)s AND e.outcome <> ''
ORDER BY greatest(nearest.at - %(at)s, %(at)s - nearest.at) LIMIT 40;
