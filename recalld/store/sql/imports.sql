-- name: sessions
SELECT tool, session_id, project FROM sessions;

-- name: held_messages
SELECT id FROM messages WHERE id = ANY (%(ids)b::uuid[]);

-- name: sessions_with_erasures
-- Of those that were captured here. Their tombstones go by names that an export does not have.
SELECT DISTINCT tool, envelope -> 'origin' ->> 'session'
FROM receipts JOIN log USING (seq)
WHERE erased > 0 AND NOT starts_with(envelope -> 'origin' ->> 'name', %(imported)s);
