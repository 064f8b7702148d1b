"""A history many times as large in minutes, where capture would take an hour.

Each copy of a captured history has its own sessions, messages, episodes, segments and vectors, in
the same projects. So every project grows, and so do the postings of every word. A copy's vectors
are blends of two of the first history's. Copies have no records in the log.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from recalld.search.index import segments
from recalld.store.connection import Connection, connect

_STEP = 1 << 28  # Between the numbers of one copy and the next.


def _numbered(*columns: str) -> dict[str, str]:
    return {column: f"{column} + %(copy)s::bigint * {_STEP}" for column in columns}


def _named(*columns: str) -> dict[str, str]:
    return {column: f"md5({column}::text || %(copy)s::text)::uuid" for column in columns}


_BLEND = "l2_normalize(embedding + lead(embedding, %(copy)s, embedding) OVER ())"
_CHANGES = {
    "sessions": _numbered("number") | _named("session_id"),
    "messages": _numbered("number", "session") | _named("id", "source", "session_id"),
    "episodes": _numbered("number", "session") | _named("id", "first_message", "last_message"),
    "episode_terms": _numbered("episode"),
    "vectors": {"digest": "digest # %(copy)s", "embedding": _BLEND},
}
_PASSAGES = f"""
INSERT INTO passages (model, message, digest, signs)
SELECT model, message + copy::bigint * {_STEP}, v.digest,
    substring(varbit_send(binary_quantize(embedding)) FROM 5)
FROM (SELECT message, digest # copy AS digest, copy
    FROM passages, generate_series(1, %(copies)s) AS copy) AS p
JOIN vectors v USING (digest) ORDER BY 2 DESC"""
_INDEXES = """
SELECT CASE WHEN conname IS NULL THEN format('DROP INDEX %%s', indexrelid::regclass)
        ELSE format('ALTER TABLE %%s DROP CONSTRAINT %%I', indrelid::regclass, conname) END,
    CASE WHEN conname IS NULL THEN pg_get_indexdef(indexrelid)
        ELSE format('ALTER TABLE %%s ADD CONSTRAINT %%I %%s', indrelid::regclass, conname,
            pg_get_constraintdef(c.oid)) END
FROM pg_index LEFT JOIN pg_constraint c ON conindid = indexrelid
WHERE indrelid = %(table)s::regclass"""


def multiply(database_url: str, times: int) -> None:
    with connect(database_url) as connection:
        connection.execute("SET statement_timeout = 0; SET jit = off")
        connection.execute("SET work_mem = '512MB'; SET maintenance_work_mem = '512MB'")
        with connection.transaction():
            connection.execute(f"LOCK index_segments, passages, {', '.join(_CHANGES)}")
            for table, changes in _CHANGES.items():
                _copy_rows(connection, table, changes, times)
            with _without_indexes(connection, "passages"):
                connection.execute(_PASSAGES, {"copies": times - 1})
            _copy_segments(connection, times)
            for table in ("sessions", "messages", "episodes"):
                sequence = f"pg_get_serial_sequence('{table}', 'number')"
                connection.execute(f"SELECT setval({sequence}, {times * _STEP})")
        connection.execute("VACUUM ANALYZE")


@contextmanager
def _without_indexes(connection: Connection, table: str) -> Iterator[None]:
    statements = connection.execute(_INDEXES, {"table": table}).fetchall()
    for drop, _ in statements:
        connection.execute(drop)
    yield
    for _, create in statements:
        connection.execute(create)


def _copy_rows(connection: Connection, table: str, changes: dict[str, str], times: int) -> None:
    connection.execute(f"CREATE TEMPORARY TABLE original AS TABLE {table}")
    columns = connection.execute("TABLE original LIMIT 0").description or []
    values = ", ".join(changes.get(column.name, f'"{column.name}"') for column in columns)
    insert = f"INSERT INTO {table} OVERRIDING SYSTEM VALUE SELECT {values} FROM original"
    with _without_indexes(connection, table):
        for copy in range(1, times):
            connection.execute(insert, {"copy": copy})
    connection.execute("DROP TABLE original")


def _copy_segments(connection: Connection, times: int) -> None:
    blocks = "INSERT INTO index_blocks SELECT %s, block, data FROM index_blocks WHERE segment = %s"
    for original in segments.list_segments(connection):
        documents = segments.read_documents(connection, original).copy()
        for copy in range(1, times):
            documents["number"] += _STEP
            documents["session"] += _STEP
            segment = segments.Segment(
                original.id ^ copy, original.size, original.postings, original.bits
            )
            segments.write_documents(connection, segment, documents)
            connection.execute(blocks, [segment.id, original.id])
