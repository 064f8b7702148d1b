"""Listing notes, finding one by its id, and counting them."""

from collections.abc import Callable, Collection, Iterator
from datetime import UTC, datetime

import msgspec

from recalld.core.text import storable
from recalld.history.directory import Directory
from recalld.notes import tiers, trust, views
from recalld.notes.cache import cached_notes
from recalld.notes.callers import NoteReader
from recalld.notes.checkouts import reach, readable
from recalld.notes.events import SEVERITIES
from recalld.notes.states import SQL, NoteState, load
from recalld.notes.triggers import CommandLine
from recalld.notes.views import Note
from recalld.store.connection import Connection, fetch
from recalld.store.ids import the_one


class Usage(msgspec.Struct, frozen=True):
    origin: str
    written: int
    read: int
    """How many of them were read at least once."""
    reads: int
    helpful: int
    unhelpful: int
    superseded: int


def current(
    connection: Connection,
    reader: NoteReader,
    *,
    kinds: Collection[str] | None = None,
    tier: int | None = None,
    limit: int | None = None,
    keep: Callable[[NoteState], bool] | None = None,
) -> list[Note]:
    """The notes that are not superseded, most important first. `tier` is the last to include."""
    directory = Directory(connection)
    notes = cached_notes(connection).within(reach(directory, reader), reader.session_id)
    notes = [n for n in filter(keep, notes) if not kinds or n.written.kind in kinds]
    uses, now = tiers.uses(connection, [note.id for note in notes]), datetime.now(UTC)
    tier_of = {n.id: tiers.tier(n, uses.get(n.id, tiers.UNUSED), now) for n in notes}

    def importance(note: NoteState) -> tuple[bool, int, int, bool]:
        correction = note.written.correction
        severity = SEVERITIES.index(correction.severity) if correction else len(SEVERITIES)
        return tier_of[note.id] == 3 or severity > 0, tier_of[note.id], severity, not note.pinned

    wanted = sorted((n for n in notes if tier_of[n.id] <= (tier or 3)), key=importance)
    return views.show(connection, directory, reader, wanted[:limit])


def superseded(connection: Connection, reader: NoteReader) -> list[Note]:
    directory = Directory(connection)
    notes = readable(directory, reader, load(connection, "superseded"))
    return views.show(connection, directory, reader, notes)


def triggered(connection: Connection, reader: NoteReader, command: str) -> list[Note]:
    """The corrections with a trigger that `command` runs."""
    line = CommandLine(command)

    def is_triggered(note: NoteState) -> bool:
        correction = note.written.correction
        return bool(correction and any(map(line.runs, correction.triggers)))

    return current(connection, reader, keep=is_triggered)


def anchored_paths(note: NoteState) -> list[str]:
    pairs = (recorded.anchor.split(":", 1) for recorded in note.anchors if ":" in recorded.anchor)
    return [
        rest if kind == "file" else rest.partition(":")[0] for kind, rest in pairs if kind != "dep"
    ]


def find(
    connection: Connection, directory: Directory, reader: NoteReader, prefix: str
) -> NoteState:
    """A note that is out of the reader's reach does not exist."""
    found = load(connection, "by_prefix", prefix=storable(prefix).lower()) if prefix else []
    matches = readable(directory, reader, found)
    return the_one(matches, "note", prefix, "recalld notes --all")


def get(connection: Connection, reader: NoteReader, prefix: str) -> Note:
    """A note by its id or a unique prefix of it, superseded or not."""
    directory = Directory(connection)
    note = find(connection, directory, reader, prefix)
    return views.show(connection, directory, reader, [note])[0]


def usage(connection: Connection, projects: Collection[str] | None) -> list[Usage]:
    """Written against read, for each origin, over the notes that reach these projects."""
    ids, tenants = Directory(connection).reach(projects)
    within = None if ids is None else list(ids)
    return fetch(connection, Usage, SQL["usage"], projects=within, tenants=list(tenants))


def export(connection: Connection) -> Iterator[dict[str, object]]:
    """Every note, oldest first, with its trust as it is on record: no checkout is looked at."""
    directory, now = Directory(connection), datetime.now(UTC)
    notes = load(connection, "everything")
    uses = tiers.uses(connection, [note.id for note in notes])
    for note in notes:
        checks = [trust.check(recorded, None) for recorded in note.anchors]
        shown = views.view(note, checks, directory, uses.get(note.id, tiers.UNUSED), now)
        written = note.written
        extra = {"repository": written.repository, "source": written.source}
        baselines = {recorded.anchor: recorded.baseline for recorded in note.anchors}
        extra_fields = msgspec.to_builtins(
            extra | {"evidence": written.evidence, "baselines": baselines}
        )
        yield {"type": "note"} | msgspec.to_builtins(shown) | extra_fields
