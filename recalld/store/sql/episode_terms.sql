-- name: texts
-- `said` is its follow-up prompts and the replies that end its turns.
SELECT number, title, left(ask, 2000), outcome, files[:50], detail::text, array_to_string(ARRAY(
        (SELECT left(text, 600) FROM messages m
        WHERE m.session = e.session AND m.at > e.started_at AND m.at <= e.ended_at
            AND kind = 'prompt' AND subagent IS NULL ORDER BY m.at LIMIT 20)
        UNION ALL (SELECT left(text, 2000) FROM messages WHERE id = ANY (ARRAY(
            SELECT jsonb_array_elements_text(detail -> 'conclusions')::uuid LIMIT 20
        )))
    ), E'\n') AS said
FROM episodes e WHERE number = ANY (%(numbers)b::bigint[]);

-- name: absent
SELECT ARRAY(
    SELECT number FROM episodes
    WHERE number > %(after)s
        AND NOT EXISTS (SELECT FROM episode_terms WHERE episode = number AND episode > %(after)s)
    ORDER BY number LIMIT %(limit)s
), (SELECT coalesce(max(number), 0) FROM episodes);

-- name: add
-- Only those of episodes that still exist. An erasure waits for the lock, and so sweeps them too.
INSERT INTO episode_terms (episode, terms)
SELECT number, terms
FROM unnest(%(numbers)b::bigint[], %(terms)b::bytea[]) AS new (number, terms) JOIN episodes USING (number)
ORDER BY number FOR KEY SHARE OF episodes SKIP LOCKED
ON CONFLICT DO NOTHING;

-- name: sweep
DELETE FROM episode_terms WHERE NOT EXISTS (SELECT FROM episodes WHERE number = episode);
