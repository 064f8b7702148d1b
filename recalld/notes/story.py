"""A note's whole story, for `recalld why`."""

from datetime import datetime

import msgspec
from msgspec.structs import asdict, replace

from recalld.history import receipts
from recalld.history.directory import Directory
from recalld.notes import events, lookup, states, views
from recalld.notes.callers import NoteReader
from recalld.notes.checkouts import readable
from recalld.notes.events import TOPIC, AnyEvent, Evidence
from recalld.notes.states import JournalRow
from recalld.notes.views import Note
from recalld.store.connection import Connection


class Happening(msgspec.Struct, frozen=True):
    type: str
    at: datetime
    what: str
    machine: str
    who: str | None
    origin: str | None
    tool: str | None
    session_id: str | None
    commit: str | None


class Story(Note, frozen=True):
    """The note, and all that is known of it."""

    history: list[Happening]
    supersedes: list[Note]
    source: str | None
    evidence: list[Evidence]
    injections: receipts.Offers
    """How often hooks offered it to an agent, and how often that is known to have arrived."""


def why(connection: Connection, reader: NoteReader, id: str) -> Story:
    directory = Directory(connection)
    note = lookup.find(connection, directory, reader, id)
    replaced = readable(directory, reader, states.load(connection, "replaced_by", id=note.id))
    shown, *older = views.show(connection, directory, reader, [note, *replaced])
    entries = states.in_order(states.rows(connection, TOPIC, [note.id])[note.id])
    history = [_happening(row, event, shown) for row, event in entries]
    offers = receipts.of_note(connection, note.id)
    return Story(
        **asdict(shown),
        history=history,
        supersedes=older,
        source=note.written.source,
        evidence=list(note.written.evidence),
        # The sessions that a wide note reached may be beyond a limited reader.
        injections=offers if reader.projects is None else replace(offers, latest=[]),
    )


def _happening(row: JournalRow, event: AnyEvent, note: Note) -> Happening:
    what = _describe(event)
    if isinstance(event, events.Superseded):
        if event.successor == note.id:
            what = "withdrawn, as its acceptance was undone"
        elif event.successor == note.superseded_by and note.successor_gone:
            what = "superseded by a note that has since been forgotten"
    if isinstance(event, events.Observed):
        commit = event.check.commit
        return Happening(row.type, row.at, what, row.machine, None, None, None, None, commit)
    by = event.by
    placed = events.Written | events.Confirmed | events.Verified
    at_commit = event.commit if isinstance(event, placed) else None
    return Happening(
        row.type, row.at, what, row.machine, by.who, by.origin, by.tool, by.session_id, at_commit
    )


def _describe(event: AnyEvent) -> str:
    match event:
        case events.Written():
            verbs = {"holds": "held", "broken": "did not hold", "unknown": "could not be checked"}
            anchors = "".join(f"; {m.anchor} {verbs[m.state]}" for m in event.anchors)
            return "written" + (f" from {event.source}" if event.source else "") + anchors
        case events.Confirmed():
            return "signed off"
        case events.Verified():
            outcome = f"failed with exit code {event.exit_code}" if event.exit_code else "passed"
            return f"`{event.command}` {outcome}"
        case events.Observed() if event.check.state == "broken":
            return f"{event.anchor} broke: {event.check.reason}"
        case events.Observed():
            return f"{event.anchor} holds on the default branch"
        case events.Superseded():
            return f"superseded by {event.successor}"
        case events.Reinstated():
            return "current again, as its successor was withdrawn"
        case events.Pinned():
            return "pinned" if event.pinned else "unpinned"
        case events.Voted(taken_back=True):
            return "an unhelpful vote was taken back"
        case events.Voted():
            return "voted helpful" if event.helpful else "voted unhelpful"
