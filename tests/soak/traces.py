"""The oracle's eyes: the database and the files, read with no code of recalld's."""

import re
import zipfile
from contextlib import suppress

import psycopg
from psycopg import sql

from tests.soak.compression import zstd
from tests.soak.oracle import Item

_ZSTD_FRAME = re.compile(rb"\x28\xb5\x2f\xfd")
_ITEMS = """
    SELECT session_id, left(text, 1000) FROM messages UNION ALL SELECT NULL, text FROM notes
"""
_WAITS = """
    SELECT pid, query, pg_blocking_pids(pid) FROM pg_stat_activity WHERE wait_event_type = 'Lock'
"""


def items(url):
    with psycopg.connect(url, connect_timeout=10, autocommit=True) as connection:
        return [Item(*row) for row in connection.execute(_ITEMS)]


def newest(url):
    """The start of the message that was stored last."""
    with psycopg.connect(url, connect_timeout=10, autocommit=True) as connection:
        query = "SELECT left(text, 1000) FROM messages ORDER BY number DESC LIMIT 1"
        return "".join(text for (text,) in connection.execute(query))


def waits(url):
    """Each backend that waits for a lock, with its statement and those that it waits for."""
    with psycopg.connect(url, connect_timeout=10, autocommit=True) as connection:
        return connection.execute(_WAITS).fetchall()


def tables(url):
    """All that each table holds, as text."""
    found = {}
    with psycopg.connect(url, connect_timeout=10, autocommit=True) as connection:
        names = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        for (name,) in names.fetchall():
            rows = connection.execute(sql.SQL("TABLE {}").format(sql.Identifier(name)))
            found[f"the table {name}"] = " ".join(
                _text(value) if isinstance(value, bytes) else str(value)
                for row in rows
                for value in row
            )
    return found


def files(folder):
    """The path and the text of each file below `folder`, one at a time."""
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):  # The servers are running.
            if path.suffix == ".recalld":
                with zipfile.ZipFile(path) as archive:
                    yield str(path), " ".join(_text(archive.read(n)) for n in archive.namelist())
            elif path.is_file():
                yield str(path), _text(path.read_bytes())


def _text(data):
    """The bytes as they are, and whatever is compressed within them."""
    parts = [data.decode("latin-1")]
    for frame in _ZSTD_FRAME.finditer(data):
        with suppress(zstd.ZstdError):  # The four bytes were no frame's, or a page cut it.
            parts.append(
                _text(zstd.ZstdDecompressor().decompress(memoryview(data)[frame.start() :]))
            )
    return " ".join(parts)
