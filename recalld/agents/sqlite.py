"""Reading an agent's SQLite store while the agent is using it."""

import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from hashlib import blake2b
from pathlib import Path
from typing import Any
from urllib.parse import quote

from recalld.agents.base import BusyError, UnreadableError
from recalld.core.events import Reason

HOT_BYTES = 8 << 20
"""How much of a store's most recent content is digested whenever the store changes."""

_WAIT_SECONDS = 0.1
_BUSY = {sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL}
_CORRUPT = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB}
_WAL_FORMAT = slice(18, 20), b"\x02\x02"

# Closing any descriptor of a file drops this process's POSIX locks on it, so one thread
# must not peek at a store's header while another is reading that store.
_ONE_READER = threading.RLock()


class Store:
    """Each call is a transaction of its own, so no lock outlives it. Text comes as bytes."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def all(self, query: str, *parameters: object) -> list[Any]:
        return self._connection.execute(query, parameters).fetchall()

    def one(self, query: str, *parameters: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.all(query, *parameters)
        return rows[0][0] if rows else None

    def head(self, table: str, column: str, rowid: int, limit: int) -> tuple[int, bytes]:
        """The size and the start of a value, without reading the pages that hold the rest."""
        try:
            with self._connection.blobopen(table, column, rowid, readonly=True) as blob:
                return len(blob), blob.read(limit)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_ERROR:
                raise
            return 0, b""  # NULL, or replaced since its rowid was read

    def columns(self, table: str) -> set[str]:
        """Empty if there is no such table."""
        return {text(name) for (name,) in self.all("SELECT name FROM pragma_table_info(?)", table)}

    def require(self, table: str, *columns: str) -> None:
        found = self.columns(table)
        if not found:
            tables = self.all("SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name")
            names = ", ".join(text(name) for (name,) in tables)
            detail = f"unknown schema: there is no table {table}, only {names or 'nothing'}"
            raise UnreadableError(Reason.UNKNOWN_SCHEMA, detail)
        if missing := [column for column in columns if column not in found]:
            detail = f"unknown schema: table {table} has no column {', '.join(missing)}"
            raise UnreadableError(Reason.UNKNOWN_SCHEMA, detail)

    def is_blank(self) -> bool:
        """Whether the agent has made the file but no table yet."""
        return not self.all("SELECT 1 FROM sqlite_master LIMIT 1")


@contextmanager
def opened(path: Path) -> Iterator[Store]:
    """Open a store read-only. Leave the block before yielding anything to a caller."""
    path = path.resolve()
    with _ONE_READER:
        before = signature(path)
        # To read a closed WAL store, SQLite would make -wal and -shm files and leave them
        # behind. `immutable` makes none and takes no lock, so a write is looked for afterwards.
        unlocked = _is_closed_wal_store(path)
        uri = f"file:{quote(os.fsencode(path))}?mode=ro{'&immutable=1' if unlocked else ''}"
        failure = None
        try:
            with closing(sqlite3.connect(uri, timeout=_WAIT_SECONDS, uri=True)) as connection:
                connection.text_factory = bytes
                yield Store(connection)
        except sqlite3.Error as error:
            failure = error
        if unlocked and signature(path)[0] != before[0]:
            raise BusyError(f"{path} was written while it was being read") from failure
        if failure:
            raise _explained(failure, path) from failure


def signature(path: Path) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Changes whenever a store or its write-ahead log is written."""
    log = Path(f"{path}-wal")
    try:
        return _written(path), _written(log)
    except FileNotFoundError:
        return _written(path), ()


def text(value: object) -> str:
    """A column as a string; NULL is empty."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if value is None else str(value)


def raw(value: object) -> bytes:
    """A column as bytes; NULL is empty."""
    return value if isinstance(value, bytes) else text(value).encode()


class Stamp:
    """A digest of query results that is the same in every process."""

    def __init__(self, *columns: object) -> None:
        self._digest = blake2b(digest_size=12)
        self.add([columns])

    def add(self, rows: Iterable[Iterable[object]]) -> int:
        """Take in more rows, and tell how many bytes they held."""
        size = 0
        for row in rows:
            for column in map(raw, row):
                self._digest.update(len(column).to_bytes(4))
                self._digest.update(column)
                size += len(column)
        return size

    def __str__(self) -> str:
        return self._digest.hexdigest()


def _written(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


def _is_closed_wal_store(path: Path) -> bool:
    if Path(f"{path}-wal").exists():
        return False
    where, mark = _WAL_FORMAT
    with path.open("rb", buffering=0) as file:
        return file.read(where.stop)[where] == mark


def _explained(error: sqlite3.Error, path: Path) -> Exception:
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT)
    if code & 0xFF in _BUSY or code == sqlite3.SQLITE_READONLY_RECOVERY:
        return BusyError(f"{path} is locked: {error}")
    if code & 0xFF in _CORRUPT:
        return UnreadableError(Reason.CORRUPT_STORE, f"the SQLite store is corrupt: {error}")
    if code == sqlite3.SQLITE_ERROR:
        return UnreadableError(Reason.UNKNOWN_SCHEMA, f"unknown schema: {error}")
    return UnreadableError(Reason.UNREADABLE_SOURCE, f"SQLite cannot read the store: {error}")
