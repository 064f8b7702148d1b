-- name: machines
-- Every machine that has reported or joined. One that goes on reporting is not retired after all.
SELECT name, reported_at, extract(epoch FROM now() - reported_at)::float AS quiet_seconds,
    coalesce(reported_at < retired_at + interval '1 minute', false) AS retired
FROM machines FULL JOIN (SELECT name FROM tokens WHERE nats_password IS NOT NULL) joined USING (name)
ORDER BY name;

-- name: retire
UPDATE machines SET retired_at = now() WHERE name = %(machine)s;

-- name: reinstate
UPDATE machines SET retired_at = NULL WHERE name = %(machine)s;

-- name: discard_waiting
DELETE FROM waiting_events WHERE machine = %(machine)s;
