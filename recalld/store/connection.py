"""Connections, and telling an outage from a record that Postgres will never take."""

import selectors
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import msgspec
import psycopg
import structlog
from psycopg.rows import dict_row
from psycopg.sql import SQL, Identifier

from recalld.core.threads import backoff
from recalld.store import arrays

T = TypeVar("T")
Connection = psycopg.Connection[tuple[Any, ...]]

# SQLSTATE classes and codes. Any other may be the record's fault or the database's.
_POISON = ("21", "22", "23", "27", "44", "54", "P0")
_OUTAGES = ("08", "25", "28", "3D", "40", "53100", "53300", "55P03", "57P", "58")
_CONFLICTS = ("23505", "40001", "40P01")
_CONFLICT_ATTEMPTS = 10

# Both ends give up on a peer after a minute, or a host that died would keep its locks for hours.
_SESSION = (
    b"SET timezone = 'UTC'; SET jit = off; SET tcp_keepalives_idle = 30;"
    b" SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3"
)

log = structlog.get_logger()


def connect(url: str) -> Connection:
    """Open a connection in autocommit mode. Writers use `with connection.transaction()`."""
    connection = psycopg.connect(
        url,
        autocommit=True,
        connect_timeout=5,
        application_name="recalld",
        client_encoding="utf8",
        keepalives_idle=30,
        keepalives_interval=10,
        keepalives_count=3,
    )
    arrays.register(connection)
    connection.execute(_SESSION)
    return connection


def is_poison(error: psycopg.Error) -> bool:
    """Whether the data is plainly at fault."""
    if error.sqlstate is None:
        return isinstance(error, psycopg.DataError)
    return error.sqlstate.startswith(_POISON) and not is_conflict(error)


def is_outage(error: psycopg.Error) -> bool:
    """Whether it is plainly no record's fault, as with a lost connection or a full disk."""
    return error.sqlstate.startswith(_OUTAGES) if error.sqlstate else not is_poison(error)


def despite_conflicts(transaction: Callable[[], T]) -> T:
    """Run it again while other writers get there first."""
    for _ in range(_CONFLICT_ATTEMPTS - 1):
        try:
            return transaction()
        except psycopg.Error as error:
            if not is_conflict(error):
                raise
            log.info("transaction_conflict", error=error.diag.message_primary)
    return transaction()


def is_conflict(error: psycopg.Error) -> bool:
    """Whether another writer got there first, which trying again settles."""
    return error.sqlstate in _CONFLICTS


def fetch(connection: Connection, shape: type[T], query: bytes, **parameters: Any) -> list[T]:
    """Run a query and return each row as a `shape`, matching columns to fields by name."""
    with connection.cursor(row_factory=dict_row) as cursor:
        rows = cursor.execute(query, parameters, binary=True).fetchall()
    return [msgspec.convert(row, shape) for row in rows]


def hear(connection: Connection, seconds: float | None) -> list[psycopg.Notify]:
    """Wait up to `seconds` for notifications. psycopg's own wait wakes ten times a second."""
    if heard := list(connection.notifies(timeout=0)):
        return heard
    return list(connection.notifies(timeout=0)) if is_readable(connection, seconds) else []


def is_readable(connection: Connection, seconds: float | None = 0) -> bool:
    with selectors.PollSelector() as selector:
        selector.register(connection.fileno(), selectors.EVENT_READ)
        return bool(selector.select(seconds))


class RetryingConnection:
    """A connection for work that waits out an outage, however long, instead of failing."""

    def __init__(self, url: str, *, listen: str | None = None) -> None:
        self._url, self._listen = url, listen
        self._connection: Connection | None = None

    def run(self, work: Callable[[Connection], T]) -> T:
        """`work` must be safe to repeat."""
        failures = 0
        while True:
            try:
                if self._connection is None:
                    self._connection = connect(self._url)
                    if self._listen:
                        self._connection.execute(SQL("LISTEN {}").format(Identifier(self._listen)))
                return work(self._connection)
            except psycopg.Error as error:
                if failures % 30 == 0:
                    cause = str(error).partition("\n")[0]
                    log.warning("database_failed", error=cause, failures=failures + 1)
                self.close()
                time.sleep(backoff(failures))
                failures += 1

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None


@contextmanager
def holding(connection: Connection, lock: bytes, unlock: bytes) -> Iterator[None]:
    """Hold an advisory lock across transactions. A connection that was lost holds none."""
    connection.execute(lock)
    try:
        yield
    finally:
        if not connection.closed:
            connection.execute(unlock)
