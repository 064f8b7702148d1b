-- name: stamp
-- It differs once the episodes of these projects do.
SELECT coalesce(bit_xor(hashint8extended(number, episode_writes)), 0) FROM sessions
WHERE %(projects)s::text[] IS NULL OR project = ANY (%(projects)s);

-- name: numbers
SELECT coalesce(string_agg(int8send(e.number), '' ORDER BY e.number), '')
FROM episodes e JOIN sessions s ON s.number = e.session
WHERE %(projects)s::text[] IS NULL OR s.project = ANY (%(projects)s);

-- name: episodes
SELECT number, replace(id::text, '-', ''), session, hashtextextended(title || outcome, 0),
    (SELECT terms FROM episode_terms WHERE episode = number)
FROM episodes WHERE number = ANY (%(numbers)s::bigint[]);

-- name: vectors
SELECT digest, halfvec_send(embedding) FROM episode_vectors
WHERE model = %(model)s AND digest = ANY (%(digests)b::bigint[]);

-- name: unembedded
-- The number and size of each episode with no vector, newest first.
SELECT coalesce(string_agg(
    int8send(number) || int8send(octet_length(title) + octet_length(outcome)), ''
    ORDER BY ended_at DESC, number DESC
), '')
FROM episodes WHERE number > %(after)s AND outcome <> '' AND NOT EXISTS (
    SELECT FROM episode_vectors WHERE model = %(model)s AND digest = hashtextextended(title || outcome, 0)
);

-- name: unembedded_texts
SELECT hashtextextended(title || outcome, 0), title || E'.\n' || outcome FROM episodes
WHERE number = ANY (%(numbers)b::bigint[]) AND NOT EXISTS (
    SELECT FROM episode_vectors WHERE model = %(model)s AND digest = hashtextextended(title || outcome, 0)
);

-- name: add_vectors
-- Only those of episodes that still exist: one may have been erased while the model ran.
INSERT INTO episode_vectors (model, digest, embedding)
SELECT %(model)s, digest, embedding::halfvec
FROM unnest(%(digests)b::bigint[], %(embeddings)s::text[]) AS new (digest, embedding)
WHERE digest IN (SELECT hashtextextended(title || outcome, 0) FROM episodes)
    AND %(model)s IN (SELECT id FROM models)
ON CONFLICT DO NOTHING;

-- name: rebuilding
SELECT EXISTS (SELECT FROM log WHERE pending) OR EXISTS (SELECT FROM episode_backlog WHERE error IS NULL);

-- name: drop_unused_vectors
DELETE FROM episode_vectors v
WHERE NOT EXISTS (SELECT FROM episodes WHERE hashtextextended(title || outcome, 0) = v.digest);

-- name: passing
-- A file is named by its path or the end of it, and counts whether it was edited or only read.
SELECT replace(e.id::text, '-', '') FROM episodes e JOIN sessions s ON s.number = e.session
WHERE (%(projects)s::text[] IS NULL OR s.project = ANY (%(projects)s))
    AND (%(tool)s::text IS NULL OR s.tool = %(tool)s)
    AND (%(machine)s::text IS NULL OR s.machine = %(machine)s)
    AND (%(branch)s::text IS NULL OR coalesce(e.branch, s.branch) = %(branch)s)
    AND (%(since)s::timestamptz IS NULL OR e.ended_at >= %(since)s)
    AND (%(until)s::timestamptz IS NULL OR e.started_at < %(until)s)
    AND (%(file)s::text IS NULL OR EXISTS (
        SELECT FROM (
            SELECT unnest(e.files) UNION ALL SELECT unnest(m.files) FROM messages m
            WHERE m.session = e.session AND m.at BETWEEN e.started_at AND e.ended_at
        ) AS touched (path)
        WHERE right('/' || path, length(%(file)s) + 1) = '/' || %(file)s
            OR right(%(file)s, length(path) + 1) = '/' || path
    ));

-- name: holding
-- The episode that each message lies in. Where times are equal, the order in the source decides.
SELECT DISTINCT ON (m.id) replace(m.id::text, '-', ''), replace(e.id::text, '-', '')
FROM messages m JOIN episodes e ON e.session = m.session
    JOIN messages opening ON opening.id = e.first_message
WHERE m.id = ANY (%(ids)s::uuid[]) AND CASE
    WHEN opening.source = m.source THEN opening.position <= m.position ELSE opening.at <= m.at END
ORDER BY m.id, e.ordinal DESC;

-- name: waiting
SELECT count(DISTINCT b.session) FROM episode_backlog b JOIN sessions s ON s.number = b.session
WHERE %(projects)s::text[] IS NULL OR s.project = ANY (%(projects)s);
