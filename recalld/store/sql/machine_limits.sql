-- name: of_machine
SELECT projects, tenant FROM machine_limits WHERE name = %(machine)s;

-- name: take_from_invite
WITH earlier AS (
    DELETE FROM machine_limits m USING invites i
    WHERE i.digest = %(digest)s AND m.name = i.name AND i.projects IS NULL AND i.tenant IS NULL
)
INSERT INTO machine_limits
SELECT name, projects, tenant FROM invites
WHERE digest = %(digest)s AND (projects IS NOT NULL OR tenant IS NOT NULL)
ON CONFLICT (name) DO UPDATE SET projects = excluded.projects, tenant = excluded.tenant;

-- name: name_had_others
SELECT (
    EXISTS (SELECT FROM machines WHERE name = %(name)s) OR EXISTS (SELECT FROM log WHERE machine = %(name)s)
) AND NOT EXISTS (
    SELECT FROM machine_limits WHERE name = %(name)s
        AND (projects <@ %(projects)s::text[] OR tenant = %(tenant)s::text)
);

-- name: foreign_sources
-- A source's first rows may name no project yet. A journal has none, and belongs to its machine.
SELECT source FROM log WHERE source = ANY (%(sources)s::uuid[]) GROUP BY source
HAVING NOT coalesce(
    bool_and(envelope -> 'repository' ->> 'identity' = ANY (%(projects)s::text[]))
        FILTER (WHERE tool <> 'journal'),
    bool_and(tool = 'journal' AND machine = %(machine)s)
);

-- name: foreign_session
SELECT FROM sessions WHERE (session_id, tool) = (%(session)s, %(tool)s)
    AND NOT coalesce(project = ANY (%(projects)s::text[]), false);

-- name: notes
SELECT id::text, coalesce(project = ANY (%(projects)s::text[]), false) FROM notes
WHERE id::text = ANY (%(ids)s::text[]);

-- name: messages
SELECT m.id FROM messages m JOIN sessions s ON s.number = m.session
WHERE m.id = ANY (%(ids)b::uuid[]) AND s.project = ANY (%(projects)s::text[]);
