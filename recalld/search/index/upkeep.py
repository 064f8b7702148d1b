"""Merging segments, dropping what was removed, and checking the index against `messages`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from psycopg.pq import TransactionStatus

from recalld.search.index import segments, writer
from recalld.search.index.segments import PLACE, SQL, Array, Postings, Segment
from recalld.store.connection import Connection, fetch

_MAX_POSTINGS = 8 << 20
_SLICE_BITS = 7  # A merge holds 2^7 blocks in memory at a time, whatever the segments' size.
_FAN_IN = range(4, 257)
_TINY = 4096
_TOLERATED_REMOVALS = 2000
_REPAIR_BATCH = 2000


@contextmanager
def snapshot(connection: Connection) -> Iterator[None]:
    """Read one state of the index while others merge it. An open transaction is used as it is."""
    idle = connection.info.transaction_status == TransactionStatus.IDLE
    with connection.transaction():
        if idle:
            connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        yield


def tidy(connection: Connection) -> bool:
    """Do one bounded step of merging. Returns whether another call may find more to do."""
    with connection.transaction():
        ((locked,),) = connection.execute(SQL["try_lock"])
        if not locked:
            return False
        removed = segments.read_numbers(connection, SQL["removals"])
        if group := _mergeable(segments.list_segments(connection)):
            _merge(connection, group, removed)
            return True
        if len(removed) > _TOLERATED_REMOVALS:
            _drop_some(connection, removed)
            return True
        return False


def purge(connection: Connection) -> None:
    """Rewrite every segment that holds a removed document, so that no trace of its words stays."""
    with connection.transaction():
        connection.execute(SQL["lock"])
        removed = segments.read_numbers(connection, SQL["removals"])
        for segment in _holding(connection, removed):
            _merge(connection, [segment], removed)
        connection.execute(SQL["drop_removals"], {"numbers": removed.tolist()})


def unsearchable(connection: Connection) -> int:
    """How many messages the index lacks, or lists although their rows have vanished."""
    with snapshot(connection):
        return sum(map(len, _differences(connection)))


def repair(connection: Connection) -> None:
    """Make the index agree with `messages` again."""
    # The lock outlives the snapshot, so that two repairs cannot both add a message.
    connection.execute(SQL["hold_lock"])
    try:
        with snapshot(connection):
            broken = _broken(connection)
            absent, vanished = _differences(connection)
        with connection.transaction():
            connection.execute(SQL["drop_segments"], {"ids": list(broken)})
            connection.execute(SQL["drop_stray_blocks"])
            writer.remove(connection, vanished.tolist())
            _reindex(connection, absent)
    finally:
        if not connection.broken:
            connection.execute(SQL["release_lock"])


def _broken(connection: Connection) -> set[int]:
    return {segment for (segment,) in connection.execute(SQL["broken_segments"])}


def _differences(connection: Connection) -> tuple[Array, Array]:
    """The numbers that are only in `messages`, and those that are only in the index."""
    broken = _broken(connection)
    listed = [
        segments.read_documents(connection, segment)["number"].copy()
        for segment in segments.list_segments(connection)
        if segment.id not in broken
    ]
    indexed = np.concatenate([np.empty(0, np.int64), *listed])
    indexed = indexed[~np.isin(indexed, segments.read_numbers(connection, SQL["removals"]))]
    stored = segments.read_numbers(connection, SQL["message_numbers"])
    return stored[~np.isin(stored, indexed)], indexed[~np.isin(indexed, stored)]


def _reindex(connection: Connection, numbers: Array) -> None:
    if np.isin(numbers, segments.read_numbers(connection, SQL["removals"])).any():
        purge(connection)  # Rows that were put back would otherwise stay hidden.
    numbers = np.sort(numbers)
    for start in range(0, len(numbers), _REPAIR_BATCH):
        batch = numbers[start : start + _REPAIR_BATCH].tolist()
        writer.add(connection, fetch(connection, writer.Document, SQL["messages"], numbers=batch))


def _mergeable(listed: Sequence[Segment]) -> list[Segment]:
    """The most small segments that fit in one, provided that the largest at least doubles.

    So a posting is rewritten a logarithmic number of times, and few segments are left.
    """
    ascending = sorted(listed, key=lambda segment: segment.postings + segment.size)
    size = postings = best = 0
    for count, segment in enumerate(ascending[: _FAN_IN[-1]], 1):
        balanced = segment.postings <= postings + _TINY
        size += segment.size
        postings += segment.postings
        if size > segments.MAX_DOCUMENTS or postings > _MAX_POSTINGS:
            break
        if balanced and count in _FAN_IN:
            best = count
    return ascending[:best]


def _holding(connection: Connection, numbers: Array) -> list[Segment]:
    """The segments that hold any of `numbers`, those with most first."""
    held = {
        segment: np.isin(segments.read_documents(connection, segment)["number"], numbers).sum()
        for segment in (segments.list_segments(connection) if len(numbers) else ())
    }
    return sorted(filter(held.get, held), key=lambda segment: -held[segment])


def _drop_some(connection: Connection, removed: Array) -> None:
    if holding := _holding(connection, removed):
        _merge(connection, holding[:1], removed)
    else:
        connection.execute(SQL["drop_removals"], {"numbers": removed.tolist()})


def _merge(connection: Connection, group: Sequence[Segment], removed: Array) -> None:
    """Replace `group` by one segment that leaves out the removed documents."""
    tables = [segments.read_documents(connection, segment) for segment in group]
    documents = np.concatenate(tables)
    gone = np.isin(documents["number"], removed)
    connection.execute(SQL["drop_removals"], {"numbers": documents["number"][gone].tolist()})
    kept = np.flatnonzero(~gone)
    kept = kept[np.argsort(documents["number"][kept], kind="stable")]
    if _broken(connection) & {segment.id for segment in group}:
        _reindex(connection, documents["number"][kept])
    elif len(kept):
        places = np.full(len(documents), -1)
        places[kept] = np.arange(len(kept))
        moves = np.split(places, np.cumsum([len(table) for table in tables[:-1]], dtype=int))
        _write_merged(connection, dict(zip(group, moves, strict=True)), documents[kept])
    connection.execute(SQL["drop_segments"], {"ids": [segment.id for segment in group]})


def _write_merged(connection: Connection, moves: dict[Segment, Array], documents: Array) -> None:
    """`moves` gives each old document's new place, or -1."""
    expected = sum(old.postings * int((new >= 0).sum()) // old.size for old, new in moves.items())
    merged = Segment.new(len(documents), expected)
    bits = max(merged.bits - _SLICE_BITS, 0)
    width = 1 << (merged.bits - bits)
    written = 0
    for part in range(1 << bits):
        pieces = []
        for old, new in moves.items():
            keys, counts = segments.read_postings(connection, old, part, bits)
            places = new[keys.astype(np.uint16)]
            live = places >= 0
            pieces.append(((keys & ~PLACE | places.astype(np.uint64))[live], counts[live]))
        keys, counts = map(np.concatenate, zip(*pieces, strict=True))
        order = np.argsort(keys, kind="stable")
        blocks = range(part * width, (part + 1) * width)
        segments.write_postings(connection, merged, Postings(keys[order], counts[order]), blocks)
        written += len(keys)
    segments.write_documents(
        connection, Segment(merged.id, merged.size, written, merged.bits), documents
    )
