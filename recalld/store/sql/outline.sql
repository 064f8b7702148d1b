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
