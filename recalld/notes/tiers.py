"""Tiers: use, votes and age decide how readily a note is offered. They never touch its trust."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from recalld.notes.states import SQL, NoteState
from recalld.store.connection import Connection

Tier = Literal[1, 2, 3]

PLACES = 8
"""How many notes use can bring into tier 1, for each project, each tenant and everywhere."""
_PROMOTION = {
    "vote": 5,
    "most_reads": 20,
    "merit": 10,
    "lately": timedelta(days=30),
    "places": PLACES,
}
_REJECTED = -2
_READS_TO_LEAVE_ARCHIVE = 3
_USUAL_LIFE = timedelta(days=180)
_SHORT_LIVES = {"state": timedelta(days=30), "summary": timedelta(days=60)}


class Use(NamedTuple):
    reads: int = 0
    used_at: datetime | None = None
    promoted: bool = False


UNUSED = Use()


def tier(note: NoteState, use: Use, now: datetime) -> Tier:
    written, votes = note.written, note.helpful - note.unhelpful
    if note.superseded_by:
        return 3
    if note.pinned or use.promoted:
        return 1
    if votes <= _REJECTED:
        return 2 if note.sign_off else 3
    wanted = votes > 0 or note.sign_off or use.reads >= _READS_TO_LEAVE_ARCHIVE
    if written.by.origin == "import" and not wanted:
        return 3
    if written.kind == "correction":
        return 1 if written.correction and written.correction.severity == "critical" else 2
    last = max(note.at, use.used_at or note.at, note.sign_off.at if note.sign_off else note.at)
    return 3 if now - last > _SHORT_LIVES.get(written.kind, _USUAL_LIFE) else 2


def uses(connection: Connection, ids: Collection[str]) -> dict[str, Use]:
    found = connection.execute(SQL["use"], {"ids": list(ids)}).fetchall() if ids else []
    return {id: Use(*use) for id, *use in found}


def count_reads(connection: Connection, ids: Collection[str]) -> None:
    """Count notes that were given in answer to something.

    Those that every session starts with are not to be counted, or they would never leave tier 1.
    """
    if ids:
        connection.execute(SQL["count_use"], {"ids": list(ids), "reads": 1})


def renew(connection: Connection, id: str) -> None:
    """Count a note's age from now."""
    connection.execute(SQL["count_use"], {"ids": [id], "reads": 0})


def move(connection: Connection) -> None:
    """Give the places in tier 1 to the notes that have earned them of late."""
    connection.execute(SQL["promote"], _PROMOTION)
