-- name: own_sources
-- The latest envelope of each of a session's transcripts, oldest first, without its subagents'.
SELECT envelope FROM log WHERE seq IN (
    SELECT max(seq) FROM log JOIN sources ON sources.id = log.source
    WHERE sources.session = %(session)s AND envelope -> 'origin' ->> 'subagent' IS NULL
    GROUP BY log.source
) ORDER BY seq;

-- name: source_named
-- A transcript that another continues, if it is within the caller's reach.
SELECT envelope FROM log JOIN sources ON sources.id = log.source JOIN sessions s ON s.number = sources.session
WHERE log.tool = %(tool)s AND right(envelope -> 'origin' ->> 'name', length(%(name)s::text)) = %(name)s
    AND (%(projects)s::text[] IS NULL OR s.project = ANY (%(projects)s))
ORDER BY seq DESC LIMIT 1;

-- name: links
SELECT seq, parent, ids FROM log WHERE source = %(source)s AND NOT torn AND parent IS NOT NULL ORDER BY seq;

-- name: project
SELECT project FROM sessions WHERE number = %(session)s;

-- name: prose
-- What the user and the main agent said, in the order given.
SELECT kind, CASE kind WHEN 'prompt' THEN left(text, 8000) ELSE right(text, 1000) END
FROM unnest(%(ids)b::uuid[]) WITH ORDINALITY wanted (id, place) JOIN messages USING (id)
WHERE kind IN ('prompt', 'reply') AND subagent IS NULL ORDER BY place;
