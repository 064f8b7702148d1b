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
