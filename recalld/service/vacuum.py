"""Clearing the files in which Postgres and NATS keep what was deleted."""

import asyncio
import time

import psycopg
from psycopg import sql

from recalld.core import queue
from recalld.core.instance import Instance
from recalld.store.connection import Connection
from recalld.store.queries import queries

SQL = queries("erasure")

_PATIENCE_SECONDS = 15


def clear(instance: Instance, connection: Connection, nats_url: str | None) -> list[str]:
    """Rewrite the tables and the streams. Return what could not be cleared."""
    left = [*_outwait_readers(connection), *_rewrite_tables(connection)]
    [(superuser,)] = connection.execute("SELECT current_setting('is_superuser')::bool")
    if superuser:
        left += _outwait_readers(connection)  # The old statistics hold samples of the text.
        for statement in (b"VACUUM FULL pg_statistic", b"SELECT pg_switch_wal()", b"CHECKPOINT"):
            connection.execute(statement)
    if instance.settings.database_url or not superuser:
        left.append("your Postgres's write-ahead log, archives and replicas")
    try:
        if nats_url:
            asyncio.run(_compact_streams(nats_url, instance.identity.machine))
    except queue.OUTAGES as error:
        left.append(f"the queue's files, as NATS did not answer ({error!r})")
    return list(dict.fromkeys(left))


def _outwait_readers(connection: Connection) -> list[str]:
    """A rewrite keeps each deleted row that a transaction from before may still see."""
    [(mark,)] = connection.execute("SELECT pg_current_xact_id()::xid::text")
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while connection.execute(SQL["older_transactions"], {"mark": mark}).fetchone():
        if time.monotonic() > deadline:
            return ["deleted rows that a long transaction can still see, until `recalld rescrub`"]
        time.sleep(0.05)
    return []


def _rewrite_tables(connection: Connection) -> list[str]:
    """It gives way to a long reader, such as a backup: all other readers would queue behind it."""
    left = []
    connection.execute("SET lock_timeout = '5s'")
    try:
        for (table,) in connection.execute(SQL["tables"]).fetchall():
            try:
                connection.execute(sql.SQL("VACUUM (FULL, ANALYZE) {}").format(sql.SQL(table)))
            except (
                psycopg.errors.LockNotAvailable,
                psycopg.errors.DeadlockDetected,
                psycopg.errors.DiskFull,
            ) as error:
                cause = error.diag.message_primary
                left.append(f"free space in the table {table} ({cause}), until `recalld rescrub`")
    finally:
        if not connection.closed:
            connection.execute("RESET lock_timeout")
    return left


async def _compact_streams(url: str, machine: str) -> None:
    """Only what has been acknowledged goes, so an event that arrives meanwhile is safe."""
    client = await queue.connect(url, machine, patient=False)
    try:
        jetstream = client.jetstream()
        await queue.ensure_streams(jetstream)
        await jetstream.purge_stream(queue.DEAD_STREAM)
        state = (await jetstream.stream_info(queue.CAPTURE_STREAM)).state
        if state.first_seq > 1:
            await jetstream.purge_stream(queue.CAPTURE_STREAM, seq=state.first_seq)
    finally:
        await client.close()
