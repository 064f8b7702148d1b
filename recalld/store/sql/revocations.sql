-- name: revoked
SELECT digest FROM revocations;

-- name: used
SELECT encode(digest, 'hex'), used_at FROM invites WHERE used_at IS NOT NULL;

-- name: expired
SELECT digest FROM invites WHERE used_at IS NULL AND expires_at <= now();

-- name: standing
-- A restore makes the table of migrations anew, so that dates this database.
SELECT (SELECT min(applied_at) FROM migrations), ARRAY(SELECT digest FROM tokens);

-- name: absent
SELECT digest FROM tokens WHERE created_at >= %(since)s AND digest <> ALL (%(standing)s::bytea[]);

-- name: apply
WITH listed AS (INSERT INTO revocations SELECT unnest(%(revoked)s::bytea[]) ON CONFLICT DO NOTHING),
ended AS (DELETE FROM tokens WHERE digest = ANY (%(revoked)s::bytea[]))
UPDATE invites SET expires_at = least(expires_at, now()) WHERE digest = ANY (%(revoked)s::bytea[]);

-- name: use
UPDATE invites SET used_at = given.at
FROM unnest(%(digests)s::text[], %(times)s::timestamptz[]) AS given (digest, at)
WHERE invites.digest = decode(given.digest, 'hex') AND used_at IS NULL;
