-- name: create
INSERT INTO tokens (name, digest, read_only, projects, tenant, expires_at)
VALUES (%(name)s, %(digest)s, %(read_only)s, %(projects)s, %(tenant)s, now() + %(lasts)s::interval)
ON CONFLICT (name) DO NOTHING;

-- name: drop_expired
DELETE FROM tokens WHERE expires_at <= now();

-- name: list
SELECT t.name, t.read_only, t.tenant, t.created_at, t.used_at, t.expires_at,
    t.nats_password IS NOT NULL AS machine,
    (SELECT array_agg(coalesce(p.name, id) ORDER BY coalesce(p.name, id))
        FROM unnest(t.projects) id LEFT JOIN projects p USING (id)) AS projects
FROM tokens t WHERE coalesce(t.expires_at > now(), true) ORDER BY t.name;

-- name: revoke
WITH ended AS (DELETE FROM tokens WHERE name = %(name)s RETURNING digest)
INSERT INTO revocations SELECT digest FROM ended;

-- name: find
-- A project that was merged into another stands for that one.
SELECT t.name, t.read_only, t.tenant,
    (SELECT array_agg(coalesce(p.merged_into, id))
        FROM unnest(t.projects) id LEFT JOIN projects p USING (id)),
    coalesce(t.used_at < now() - interval '1 minute', true),
    t.nats_password IS NOT NULL
FROM tokens t WHERE t.digest = %(digest)s AND coalesce(t.expires_at > now(), true);

-- name: used
UPDATE tokens SET used_at = now() WHERE name = %(name)s;
