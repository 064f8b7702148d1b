-- name: outdated
-- Sources that would be projected otherwise today. The journal is first, as it is small.
SELECT id FROM sources
WHERE revised OR parser_version < (%(parsers)s::jsonb ->> tool)::int
ORDER BY tool <> 'journal', last_at DESC NULLS LAST;

-- name: unscrubbed
SELECT source FROM log WHERE %(version)s <> ALL (scrubbed) GROUP BY source ORDER BY max(seq) DESC;

-- name: unscrubbed_rows
SELECT seq FROM log WHERE source = %(source)s AND (%(all)s OR %(version)s <> ALL (scrubbed))
ORDER BY seq;

-- name: mark_scrubbed
UPDATE log SET scrubbed = scrubbed || %(version)s::text
WHERE seq = ANY (%(seqs)s) AND %(version)s <> ALL (scrubbed);

-- name: mark_revised
UPDATE sources SET revised = true WHERE id = %(source)s;

-- name: made_otherwise
-- The rows that may hold these records as other rules made them. A machine replaces only its own.
SELECT seq, unread FROM log
WHERE source = %(source)s AND depth + count > %(depth)s AND depth < %(end)s
    AND (%(forced)s OR machine = %(machine)s AND (envelope ->> 'rules' <> %(rules)s OR unread <> '{}'))
ORDER BY seq;

-- name: mark_read
UPDATE log SET unread = %(unread)s::int[], scrubbed = ARRAY(
    SELECT version FROM unnest(%(scrubbed)s::text[]) version WHERE %(whole)s OR version = ANY (scrubbed)
)
WHERE seq = %(seq)s;

-- name: together
-- A source, if it is still outdated, and the others of its session that are, or that may title it.
WITH outdated AS NOT MATERIALIZED (
    SELECT *, coalesce(revised OR parser_version < (%(parsers)s::jsonb ->> tool)::int, false) AS due
    FROM sources
), own AS (
    SELECT id, session FROM outdated WHERE id = %(source)s AND due
), related AS (
    SELECT id, true AS due FROM own
    UNION SELECT o.id, o.due FROM outdated o JOIN own USING (session)
)
SELECT id FROM related, LATERAL (
    SELECT seq, envelope FROM log WHERE source = id ORDER BY depth + count LIMIT 1
) first
WHERE due OR envelope -> 'origin' ->> 'subagent' IS NULL ORDER BY seq;

-- name: sessions_of
SELECT number, project FROM sessions WHERE number IN (
    SELECT session FROM messages WHERE source = ANY (%(sources)s::uuid[])
    UNION SELECT session FROM sources WHERE id = ANY (%(sources)s::uuid[])
);

-- name: drop_emptied_sessions
WITH empty AS (
    DELETE FROM sessions s
    WHERE number = ANY (%(numbers)s) AND NOT EXISTS (SELECT FROM messages WHERE session = s.number)
        AND NOT EXISTS (
            SELECT FROM sources JOIN receipts ON receipts.source = sources.id
            WHERE sources.session = s.number AND cardinality(messages) > 0
        )
    RETURNING number
)
UPDATE sources SET session = NULL WHERE session IN (SELECT number FROM empty);

-- name: drop_emptied_projects
DELETE FROM projects p
WHERE id = ANY (%(ids)s::text[]) AND merged_into IS NULL
    AND NOT EXISTS (SELECT FROM sessions WHERE project = p.id)
    AND NOT EXISTS (SELECT FROM projects WHERE merged_into = p.id)
    AND NOT EXISTS (SELECT FROM notes WHERE project = p.id)
    AND NOT EXISTS (SELECT FROM writings WHERE project = p.id)
    AND NOT EXISTS (SELECT FROM tenant_members WHERE project = p.id);

-- name: redacted_since_rescrub
SELECT coalesce(sum(count), 0)::bigint FROM outcomes
WHERE outcome = 'redacted' AND at > ALL (SELECT at FROM outcomes WHERE outcome = 'rescrubbed');
