-- name: lock
-- Held until commit by whoever writes passages or deletes vectors.
SELECT pg_advisory_xact_lock(hashtext('recalld.vectors'));

-- name: models
SELECT id, name, endpoint, probe, complete, error, (
    SELECT coalesce(max(seq), 0) FROM passages WHERE model = id
) AS last
FROM models ORDER BY id DESC;

-- name: add_model
INSERT INTO models (name, endpoint) VALUES (%(name)s, %(endpoint)s) ON CONFLICT DO NOTHING;

-- name: set_probe
UPDATE models SET probe = %(probe)b WHERE id = %(model)s;

-- name: set_error
UPDATE models SET error = %(error)s
WHERE id = %(model)s AND error IS DISTINCT FROM %(error)s::text;

-- name: set_estimate
UPDATE models SET seconds_left = %(seconds)s, estimated_at = now() WHERE id = %(model)s;

-- name: set_complete
UPDATE models SET complete = true, error = NULL, seconds_left = NULL
WHERE id = %(model)s AND (NOT complete OR error IS NOT NULL OR seconds_left IS NOT NULL);

-- name: drop_models
WITH passages AS (DELETE FROM passages WHERE model = ANY (%(models)s::integer[])),
    episodes AS (DELETE FROM episode_vectors WHERE model = ANY (%(models)s::integer[])),
    vectors AS (DELETE FROM vectors WHERE model = ANY (%(models)s::integer[]))
DELETE FROM models WHERE id = ANY (%(models)s::integer[]);

-- name: progress
SELECT count(*), (
    SELECT count(*) FROM messages WHERE kind IN ('prompt', 'reply', 'summary')
        AND EXISTS (SELECT FROM passages WHERE model = %(model)s AND message = number)
), (
    SELECT seconds_left FROM models
    WHERE id = %(model)s AND error IS NULL AND estimated_at > now() - interval '1 minute'
)
FROM messages WHERE kind IN ('prompt', 'reply', 'summary');

-- name: waiting
-- The number and size of each message with no passages. Asks, summaries and the replies that end a
-- turn go first, then the replies in between and all that subagents say; each part newest first.
SELECT coalesce(
    string_agg(int8send(number) || int8send(size), '' ORDER BY minor, at DESC, number DESC), ''
)
FROM (
    SELECT number, at, least(octet_length(text), %(characters)s) AS size,
        subagent IS NOT NULL OR kind = 'reply' AND lead(kind, 1, '') OVER turns = 'reply' AS minor
    FROM messages JOIN (
        SELECT number FROM messages
        WHERE kind IN ('prompt', 'reply', 'summary') AND number > %(after)s AND NOT EXISTS (
            SELECT FROM passages WHERE model = %(model)s AND message = number AND message > %(after)s
        )
    ) AS unembedded USING (number)
    WINDOW turns AS (PARTITION BY session, subagent ORDER BY at, number)
) AS weighed;

-- name: highest_numbers
SELECT (SELECT coalesce(max(number), 0) FROM messages), (SELECT coalesce(max(number), 0) FROM episodes);

-- name: any_waiting
-- From the newest down, so that it ends at once after a new message.
SELECT (
    SELECT number FROM messages WHERE kind IN ('prompt', 'reply', 'summary')
        AND NOT EXISTS (SELECT FROM passages WHERE model = %(model)s AND message = number)
    ORDER BY number DESC LIMIT 1
) IS NOT NULL;

-- name: texts
SELECT number, left(text, %(characters)s) FROM messages
WHERE number = ANY (%(numbers)b::bigint[]);

-- name: known
SELECT digest FROM vectors WHERE model = %(model)s AND digest = ANY (%(digests)b::bigint[]);

-- name: read
SELECT place - 1, halfvec_send(embedding)
FROM unnest(%(messages)b::bigint[]) WITH ORDINALITY AS wanted (message, place)
JOIN passages p USING (message) JOIN vectors USING (model, digest)
WHERE p.model = %(model)s;

-- name: add_vectors
-- Only those of messages that still exist: one may have been erased while the model ran.
INSERT INTO vectors (model, digest, embedding)
SELECT %(model)s, digest, embedding::halfvec
FROM unnest(%(messages)b::bigint[], %(digests)b::bigint[], %(embeddings)s::text[])
    AS new (message, digest, embedding)
WHERE message IN (SELECT number FROM messages) AND %(model)s IN (SELECT id FROM models)
ON CONFLICT DO NOTHING;

-- name: add_passages
INSERT INTO passages (model, message, digest, signs)
SELECT model, message, digest, substring(varbit_send(binary_quantize(embedding)) FROM 5)
FROM unnest(%(messages)b::bigint[], %(digests)b::bigint[]) AS new (message, digest)
JOIN vectors USING (digest)
WHERE model = %(model)s AND message IN (SELECT number FROM messages)
ON CONFLICT DO NOTHING;

-- name: passages
SELECT max(seq), count(*), string_agg(int8send(message) || signs, '')
FROM (
    SELECT * FROM passages WHERE model = %(model)s AND seq > %(after)s ORDER BY seq LIMIT 50000
) AS page;

-- name: drop_stale_passages
DELETE FROM passages WHERE NOT EXISTS (SELECT FROM messages WHERE number = message);

-- name: unused_vectors
SELECT model, array_agg(digest) FROM vectors
WHERE NOT EXISTS (SELECT FROM passages p WHERE (p.model, p.digest) = (vectors.model, vectors.digest))
GROUP BY model;

-- name: drop_vectors
DELETE FROM vectors WHERE model = %(model)s AND digest = ANY (%(digests)b::bigint[]);

-- name: capturing
-- Whether records wait for projection, or pour in faster than one live session writes them.
SELECT EXISTS (SELECT FROM log WHERE pending) OR (
    SELECT coalesce(sum(count), 0) >= 100
    FROM (SELECT count, received_at FROM log ORDER BY seq DESC LIMIT 100) AS latest
    WHERE received_at BETWEEN now() - interval '2 seconds' AND now()
);

-- name: hurry
WITH cleared AS (UPDATE models SET error = NULL WHERE error IS NOT NULL)
SELECT pg_notify('recalld_messages', 'hurry');

-- name: claim
-- Those that no other embedder is working on. The locks end with `release` or with the connection.
SELECT number FROM unnest(%(numbers)b::bigint[]) AS number
WHERE pg_try_advisory_lock(hashtext('recalld.embedding'), (number %% 2147483647)::integer);

-- name: unembedded
SELECT number FROM unnest(%(numbers)b::bigint[]) AS number
WHERE NOT EXISTS (SELECT FROM passages WHERE model = %(model)s AND message = number);

-- name: release
SELECT pg_advisory_unlock_all();

-- name: latest_prompts
-- Only the start of each, as what follows is often a pasted log.
SELECT left(text, 200) FROM messages WHERE kind = 'prompt' AND subagent IS NULL
ORDER BY number DESC LIMIT %(limit)s;
