-- name: lock_projection
-- Two projectors must not each miss the other's entry about one note.
SELECT pg_advisory_xact_lock(11, 0);

-- name: lock_writers
SELECT pg_advisory_lock(11, 1);

-- name: unlock_writers
SELECT pg_advisory_unlock(11, 1);

-- name: entries
SELECT id, subject, type, machine, at, body FROM journal
WHERE topic = %(topic)s AND subject = ANY (%(subjects)s::text[]);

-- name: upsert
INSERT INTO notes (
    id, stamp, digest, at, helpful, unhelpful, anchored, kind, scope, project, tenant, origin,
    superseded_by, text, standing
) VALUES (
    %(id)s, %(stamp)s, %(digest)s, %(at)s, %(helpful)s, %(unhelpful)s, %(anchored)s, %(kind)s,
    %(scope)s, %(project)s, %(tenant)s, %(origin)s, %(superseded_by)s, %(text)s, %(standing)s::jsonb
) ON CONFLICT (id) DO UPDATE SET (
    stamp, digest, at, helpful, unhelpful, anchored, kind, scope, project, tenant, origin,
    superseded_by, text, standing
) = (
    excluded.stamp, excluded.digest, excluded.at, excluded.helpful, excluded.unhelpful,
    excluded.anchored, excluded.kind, excluded.scope, excluded.project, excluded.tenant,
    excluded.origin, excluded.superseded_by, excluded.text, excluded.standing
);

-- name: delete
DELETE FROM notes WHERE id = ANY (%(ids)s::text[]);

-- name: drop_outdated_vectors
DELETE FROM note_vectors v WHERE note = ANY (%(ids)s::text[])
AND NOT EXISTS (SELECT FROM notes WHERE id = v.note AND digest = v.digest);

-- name: damaged
SELECT DISTINCT subject FROM journal WHERE topic = 'note' AND type = 'written'
AND NOT EXISTS (SELECT FROM notes WHERE id = subject COLLATE "C");

-- name: revision
-- Changes whenever a current note does.
SELECT coalesce(bit_xor(stamp), 0) FROM notes WHERE superseded_by IS NULL;

-- name: stamps
SELECT ARRAY(SELECT stamp FROM notes WHERE superseded_by IS NULL);

-- name: by_stamp
SELECT stamp, digest, standing::text FROM notes
WHERE stamp = ANY (%(stamps)s::bigint[]) AND superseded_by IS NULL;

-- name: by_prefix
SELECT standing::text FROM notes WHERE id >= %(prefix)s AND id < %(prefix)s || 'g';

-- name: by_digest
SELECT standing::text FROM notes WHERE digest = %(digest)s AND superseded_by IS NULL
ORDER BY at, id;

-- name: anchored
SELECT standing::text FROM notes WHERE anchored AND superseded_by IS NULL;

-- name: everything
SELECT standing::text FROM notes ORDER BY at, id;

-- name: superseded
SELECT standing::text FROM notes WHERE superseded_by IS NOT NULL ORDER BY at DESC, id;

-- name: replaced_by
SELECT standing::text FROM notes WHERE superseded_by = %(id)s AND id <> %(id)s ORDER BY at, id;

-- name: by_ids
SELECT standing::text FROM notes WHERE id = ANY (%(ids)s::text[]);

-- name: by_digests
-- A current note comes after those that it shares its wording with.
SELECT standing::text FROM notes WHERE digest = ANY (%(digests)s::bigint[])
ORDER BY superseded_by IS NULL, at DESC;

-- name: projects
-- Each project with the one that it is part of, and that one's name and tenant.
SELECT p.id, target.id AS effective, target.name, p.folder, membership.tenant
FROM projects p
JOIN projects target ON target.id = coalesce(p.merged_into, p.id)
LEFT JOIN (
    SELECT DISTINCT ON (1) coalesce(merged_into, id) AS project, tenant
    FROM tenant_members JOIN projects ON id = project
    ORDER BY 1, merged_into IS NULL DESC, id, subject
) membership ON membership.project = target.id;

-- name: session_folders
-- Where this machine has worked on a project of late.
SELECT folder FROM sessions
WHERE project = %(project)s AND machine = %(machine)s AND folder IS NOT NULL
GROUP BY folder ORDER BY max(ended_at) DESC LIMIT 100;

-- name: use
SELECT note, reads, used_at, promoted FROM note_use WHERE note = ANY (%(ids)s::text[]);

-- name: count_use
INSERT INTO note_use AS u (note, reads)
SELECT DISTINCT id, %(reads)s FROM unnest(%(ids)s::text[]) id ORDER BY id
ON CONFLICT (note) DO UPDATE SET reads = u.reads + excluded.reads, used_at = now();

-- name: arrived
-- A note's age counts from its arrival, whatever the clock of its machine said.
INSERT INTO note_use (note) SELECT unnest(%(ids)s::text[]) ON CONFLICT DO NOTHING;

-- name: promote
-- The few notes of each project, of each tenant and of everywhere that are of most use.
WITH merits AS (
    SELECT n.id, coalesce(p.merged_into, n.project) AS project, n.tenant,
        %(vote)s * (helpful - unhelpful) + least(reads, %(most_reads)s) AS merit, used_at
    FROM note_use JOIN notes n ON n.id = note LEFT JOIN projects p ON p.id = n.project
    WHERE superseded_by IS NULL AND scope <> 'session' AND helpful >= unhelpful
        AND used_at > now() - %(lately)s
), chosen AS (
    SELECT id FROM (
        SELECT id, row_number() OVER (PARTITION BY project, tenant ORDER BY merit DESC, used_at DESC)
        FROM merits WHERE merit >= %(merit)s
    ) ranked WHERE row_number <= %(places)s
)
UPDATE note_use SET promoted = NOT promoted WHERE note IN (
    SELECT note FROM note_use WHERE promoted <> (note IN (SELECT id FROM chosen))
    FOR UPDATE SKIP LOCKED
);

-- name: usage
SELECT origin, count(*) AS written, count(*) FILTER (WHERE reads > 0) AS read,
    coalesce(sum(reads), 0)::bigint AS reads, sum(helpful) AS helpful, sum(unhelpful) AS unhelpful,
    count(superseded_by) AS superseded
FROM notes LEFT JOIN note_use ON note = id
WHERE %(projects)s::text[] IS NULL OR scope = 'global'
    OR project = ANY (%(projects)s::text[]) OR tenant = ANY (%(tenants)s::text[])
GROUP BY origin ORDER BY written DESC, origin;

-- name: vectors
SELECT digest, embedding FROM note_vectors
WHERE model = %(model)s AND note = ANY (%(ids)s::text[]);

-- name: unembedded
SELECT id, digest, text FROM notes n WHERE superseded_by IS NULL AND NOT EXISTS (
    SELECT FROM note_vectors WHERE note = id AND model = %(model)s AND digest = n.digest
) ORDER BY origin = 'import', at DESC LIMIT %(limit)s;

-- name: add_vector
-- The lock keeps a vector from outliving a note that is being erased.
INSERT INTO note_vectors (note, digest, model, embedding)
SELECT id, digest, %(model)s, %(embedding)s FROM notes
WHERE id = %(id)s AND digest = %(digest)s FOR SHARE
ON CONFLICT (note) DO UPDATE
SET (digest, model, embedding) = (excluded.digest, excluded.model, excluded.embedding);

-- name: delete_members
DELETE FROM tenant_members WHERE subject = ANY (%(subjects)s::text[]);

-- name: add_member
INSERT INTO tenant_members (subject, project, tenant, step)
VALUES (%(subject)s, %(project)s, %(tenant)s, %(step)s);

-- name: member
SELECT subject, step FROM tenant_members WHERE project = %(project)s ORDER BY subject LIMIT 1;

-- name: damaged_members
SELECT DISTINCT subject FROM journal j WHERE topic = 'tenant'
AND NOT EXISTS (SELECT FROM tenant_members WHERE subject = j.subject);
