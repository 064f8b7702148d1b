"""The figures of the memory as a whole, which belong to no one machine."""

from collections import Counter

import msgspec

from recalld.core.settings import Settings
from recalld.distil import inbox, status
from recalld.notes import states, trust
from recalld.notes.states import NoteState
from recalld.search import vectors
from recalld.store.connection import Connection
from recalld.store.queries import queries

SQL = queries("monitoring")
NOTE_STATES = ("unverified", "confirmed", "stale", "superseded")


class Totals(msgspec.Struct, frozen=True):
    notes: dict[str, int]
    """By one of `NOTE_STATES`."""
    notes_read: int
    embeddings: vectors.Progress
    distilled: status.Figures
    inbox: int


def read_totals(connection: Connection, settings: Settings) -> Totals:
    [(notes_read,)] = connection.execute(SQL["notes_read"])
    return Totals(
        notes=Counter(map(_state, states.load(connection, "everything"))),
        notes_read=notes_read,
        embeddings=vectors.progress(connection, settings),
        distilled=status.figures(connection, None),
        inbox=inbox.waiting(connection, None),
    )


def _state(note: NoteState) -> str:
    """As last seen on the default branch, since a scrape looks at no checkout."""
    if note.superseded_by:
        return "superseded"
    judged = trust.judge(note, [trust.check(recorded, None) for recorded in note.anchors])
    return "stale" if judged.stale else "confirmed" if judged.earned_by else "unverified"
