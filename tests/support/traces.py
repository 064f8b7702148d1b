"""Searching every place where recalld keeps anything, in whatever encoding it keeps it."""

import re
import zipfile
from contextlib import suppress

import numpy as np

from recalld.core.compression import zstd
from recalld.core.events import unpack
from recalld.search.index.segments import PLACE, PostingBlock
from recalld.search.index.terms import term_hash, terms

_ZSTD_FRAME = re.compile(rb"\x28\xb5\x2f\xfd")


def in_database(connection, text):
    """The tables that hold `text`: plainly, as bytes, in the log's bodies or as index terms."""
    needle, found = text.lower(), set()
    tables = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    for (table,) in tables.fetchall():
        rows = connection.execute(f'SELECT * FROM "{table}"').fetchall()
        if needle in repr(rows).lower():
            found.add(table)
    bodies = [unpack(body) for (body,) in connection.execute("SELECT body FROM log")]
    if needle in repr(bodies).lower():
        found.add("log")
    if _indexed(connection, text):
        found.add("index_blocks")
    return found


def _indexed(connection, text):
    blocks = connection.execute("SELECT data FROM index_blocks").fetchall()
    heads = [PostingBlock.decode(data).heads & ~PLACE for (data,) in blocks]
    hashes = set(np.concatenate(heads).tolist()) if heads else set()
    return all(term_hash(term) in hashes for term in terms(text))


def in_files(folder, text):
    """The top-level names in `folder` below which a file holds `text`, compressed or not."""
    found = set()
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        with suppress(FileNotFoundError):  # The servers are running.
            if holds(path, text):
                found.add(path.relative_to(folder).parts[0])
    return found


def holds(path, text):
    if path.suffix == ".recalld":
        with zipfile.ZipFile(path) as archive:
            return any(_holds(archive.read(name), text.encode()) for name in archive.namelist())
    return _holds(path.read_bytes(), text.encode())


def _holds(data, needle):
    if needle in data:
        return True
    for frame in _ZSTD_FRAME.finditer(data):
        with suppress(zstd.ZstdError):  # The four bytes were no frame's, or a page cut it.
            if _holds(zstd.ZstdDecompressor().decompress(data[frame.start() :]), needle):
                return True
    return False
