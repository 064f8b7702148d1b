-- name: invite
INSERT INTO invites (digest, name, expires_at, projects, tenant)
VALUES (%(digest)s, %(name)s, now() + %(lasts)s, %(projects)s, %(tenant)s) RETURNING expires_at;

-- name: invitation
-- Only the database's clock counts.
SELECT name, used_at, expires_at, expires_at <= now() FROM invites WHERE digest = %(digest)s
FOR UPDATE;

-- name: use_invite
UPDATE invites SET used_at = now() WHERE digest = %(digest)s;

-- name: withdraw_invites
UPDATE invites SET expires_at = now()
WHERE name = %(name)s AND used_at IS NULL AND expires_at > now();

-- name: name_taken
SELECT FROM tokens WHERE name = %(name)s AND coalesce(expires_at > now(), true);

-- name: admit
UPDATE tokens t SET nats_password = %(password)s, projects = i.projects, tenant = i.tenant
FROM invites i WHERE t.name = i.name AND i.digest = %(digest)s;

-- name: passwords
SELECT name, nats_password FROM tokens WHERE nats_password IS NOT NULL ORDER BY name;

-- name: project_named
SELECT coalesce(merged_into, id) FROM projects WHERE %(name)s IN (name, id);

-- name: project_in_folder
SELECT coalesce(merged_into, id) FROM projects WHERE id = 'path:' || %(folder)s OR folder = %(folder)s
ORDER BY id = 'path:' || %(folder)s DESC, id LIMIT 1;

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
