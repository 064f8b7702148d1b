"""Choosing and locking the rows of the log that one step of a projector takes."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple
from uuid import UUID

from recalld.consumers import log
from recalld.consumers.log import LogRow
from recalld.store.arrays import Uuids
from recalld.store.connection import Connection
from recalld.store.queries import queries

SQL = queries("projection")

_STEP_RECORDS = 6000
_STEP_BYTES = 2 * 1024**2  # Compressed.


class Waiting(NamedTuple):
    """A source with pending rows."""

    source: UUID
    seq: int
    """Of the first of them."""
    is_journal: bool
    share: float
    """How much of a step they are."""


class _Link(NamedTuple):
    seq: int
    parent: bytes | None
    head: bytes
    records: int
    size: int


def waiting(connection: Connection, only: UUID | None) -> list[Waiting]:
    """The most urgent first.

    A journal fills a step: an erasure waits for the other projectors, so it must hold no more.
    """
    rows = connection.execute(SQL["pending_sources"], {"source": only}, binary=True)
    return [
        Waiting(source, seq, is_journal, 1 if is_journal else _share(records, size))
        for source, seq, is_journal, records, size in rows
    ]


def take(connection: Connection, sources: list[Waiting]) -> dict[UUID, list[LogRow]]:
    """Lock as many of the first sources as fill a step, and read their next rows."""
    locked = _lock(connection, sources)
    links = defaultdict(list)
    which = {"sources": Uuids(source.bytes for source in locked)}
    for source, *columns in connection.execute(SQL["pending_rows"], which, binary=True):
        links[source].append(_Link(*columns))
    source_of, room = {}, 1.0
    for source in locked:
        for link in _in_turn(links[source]):
            if room > 0:
                source_of[link.seq] = source
                room -= _share(link.records, link.size)
    taken = defaultdict(list)
    for row in log.read(connection, list(source_of)):
        taken[source_of[row.seq]].append(row)
    return taken


def _share(records: int, size: int) -> float:
    return max(records / _STEP_RECORDS, size / _STEP_BYTES)


def _lock(connection: Connection, sources: list[Waiting]) -> list[UUID]:
    """Pass over those that another projector has."""
    locked: list[Waiting] = []
    left = iter(sources)
    while wanted := list(_filling(left, 1 - sum(each.share for each in locked))):
        which = {"seqs": [each.seq for each in wanted], "alone": len(sources) == 1}
        granted = {source for (source,) in connection.execute(SQL["try_lock"], which, binary=True)}
        locked += [each for each in wanted if each.source in granted]
    return [each.source for each in locked]


def _filling(sources: Iterator[Waiting], room: float) -> Iterator[Waiting]:
    while room > 0 and (each := next(sources, None)):
        room -= each.share
        yield each


def _in_turn(links: list[_Link]) -> list[_Link]:
    """In the order that they came, but never one before its parent. `links` are by depth."""
    turn_of: dict[bytes | None, int] = {}
    turns: list[tuple[int, int, _Link]] = []
    for link in links:
        turn_of[link.head] = max(link.seq, turn_of.get(link.parent, 0))
        turns.append((turn_of[link.head], len(turns), link))
    return [link for _, _, link in sorted(turns)]
