-- name: lock
-- Whoever deletes segments holds this until commit. Adding and searching never wait for it.
SELECT pg_advisory_xact_lock(hashtext('recalld.index'));

-- name: try_lock
SELECT pg_try_advisory_xact_lock(hashtext('recalld.index'));

-- name: hold_lock
SELECT pg_advisory_lock(hashtext('recalld.index'));

-- name: release_lock
SELECT pg_advisory_unlock(hashtext('recalld.index'));

-- name: add_segment
INSERT INTO index_segments (id, size, postings, bits, documents)
VALUES (%(id)s, %(size)s, %(postings)s, %(bits)s, %(documents)b);

-- name: add_blocks
COPY index_blocks (segment, block, data) FROM STDIN (FORMAT binary);

-- name: drop_segments
WITH blocks AS (DELETE FROM index_blocks WHERE segment = ANY (%(ids)s::bigint[]))
DELETE FROM index_segments WHERE id = ANY (%(ids)s::bigint[]);

-- name: drop_stray_blocks
DELETE FROM index_blocks WHERE segment NOT IN (SELECT id FROM index_segments);

-- name: clear
WITH blocks AS (DELETE FROM index_blocks),
    removals AS (DELETE FROM index_removals),
    passages AS (DELETE FROM passages)
DELETE FROM index_segments;

-- name: add_removals
INSERT INTO index_removals SELECT unnest(%(numbers)b::bigint[]) ON CONFLICT DO NOTHING;

-- name: drop_removals
DELETE FROM index_removals WHERE number = ANY (%(numbers)b::bigint[]);

-- name: removals
-- Lists of numbers travel as one string of big-endian integers, which numpy reads in place.
SELECT coalesce(string_agg(int8send(number), ''), '') FROM index_removals;

-- name: message_numbers
SELECT coalesce(string_agg(int8send(number), ''), '') FROM messages;

-- name: segments
SELECT id, size, postings, bits FROM index_segments ORDER BY size DESC, id;

-- name: broken_segments
-- Those that have lost a block.
SELECT id FROM index_segments
WHERE 1 << bits <> (SELECT count(*) FROM index_blocks WHERE segment = id);

-- name: documents
SELECT documents FROM index_segments WHERE id = %(id)s;

-- name: block_range
SELECT data FROM index_blocks
WHERE segment = %(segment)s AND block BETWEEN %(first)s AND %(last)s
ORDER BY block;

-- name: blocks
SELECT segment, block, (
    SELECT data FROM index_blocks b WHERE (b.segment, b.block) = (wanted.segment, wanted.block)
)
FROM unnest(%(segments)s::bigint[], %(blocks)s::integer[]) AS wanted (segment, block);

-- name: read_all_blocks
-- It brings them into the page cache in order. A search reads hundreds, and one by one.
SELECT sum(get_byte(data, 0)) FROM index_blocks;

-- name: messages
SELECT number, session, kind, at, convert_to(text, 'UTF8') AS text,
    subagent IS NOT NULL AS subagent, tool_name
FROM messages WHERE number = ANY (%(numbers)b::bigint[]) ORDER BY number;
