"""What a context starts with: a session's, a subagent's, or what is left after compaction."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from recalld.briefs import offers
from recalld.briefs.calls import Call
from recalld.briefs.history import LONGEST_BYTES, SQL
from recalld.briefs.items import Item, Section, label, notice, of_note
from recalld.core.events import digest
from recalld.core.text import counted, one_line
from recalld.distil.inbox import waiting
from recalld.history import dead
from recalld.notes import lookup
from recalld.notes.callers import NoteReader
from recalld.notes.states import NoteState
from recalld.notes.views import Note
from recalld.store.connection import Connection
from recalld.store.ledger import DatabaseLedger

_JUST_STALE = timedelta(days=7)
_MOST_STALE = 5
_MOST_ANCHORED = 200
_BEHIND_SECONDS = 60
_INBOX_EVERY = timedelta(days=7)


def first_notes(connection: Connection, reader: NoteReader) -> list[Item]:
    """Tier 1, which has critical corrections at its head."""
    return [of_note(note, _why_first(note)) for note in lookup.current(connection, reader, tier=1)]


def just_stale(connection: Connection, reader: NoteReader) -> list[Item]:
    """A break in this checkout alone has no date, and counts for as long as it lasts."""
    anchored = lookup.current(
        connection, reader, tier=2, limit=_MOST_ANCHORED, keep=lambda note: bool(note.anchors)
    )
    since = datetime.now(UTC) - _JUST_STALE
    stale = [n for n in anchored if n.stale and n.tier > 1 and (n.stale_since or since) >= since]
    return [of_note(note, "an anchor has just broken") for note in stale[:_MOST_STALE]]


def session_notes(connection: Connection, reader: NoteReader, call: Call) -> list[Item]:
    def is_own(note: NoteState) -> bool:
        return call.session is not None and note.written.by.session_id == call.session

    own = lookup.current(connection, reader, keep=is_own)
    return [of_note(note, "it was written in this session") for note in own]


def _why_first(note: Note) -> str:
    if note.severity == "critical":
        return "it is a critical correction"
    return "it is pinned" if note.pinned else "use has earned it a place in tier 1"


def last_sessions(
    connection: Connection, project: str | None, call: Call, limit: int
) -> Iterator[Item]:
    where = {"project": project, "session": call.session, "limit": limit, "longest": LONGEST_BYTES}
    for id, tool, machine, branch, at, title, asked, said in connection.execute(
        SQL["last_sessions"], where
    ):
        parts = [f'"{one_line(title, 100)}"']
        if one_line(asked, 100) != one_line(title, 100):
            parts.append(f'Last asked: "{one_line(asked, 140)}"')
        parts.append(f'Left off: "{one_line(said, 240)}"' if said else "Left off with no answer.")
        told = label(f"{tool} on {machine}", at, branch and f"branch {branch}", f"session {id}")
        why = "it is among this project's latest sessions"
        yield Item("session", id, Section.SESSIONS, " ".join(parts), why, told, at=at, tool=tool)


def warnings(connection: Connection, machine: str) -> Iterator[Item]:
    """From the last reconcile and two cheap queries: `health` itself reads too much for a hook."""
    [(letters, waited)] = connection.execute(SQL["capture_faults"], {"machine": machine})
    report = DatabaseLedger(connection, machine).report()
    lost = sum(loss.machine == machine for loss in dead.losses(connection))
    faults = {
        f"{counted(letters, 'record')} could not be read": letters,
        f"{counted(lost, 'transcript')} lost before capture": lost,
        "it is paused": report and report.trouble,
        "part of it does not answer": report
        and report.running
        and None in (report.backlog, report.busy),
        "it is behind": max(waited, report.gap_seconds if report else 0) >= _BEHIND_SECONDS,
    }
    if found := [fault for fault, holds in faults.items() if holds]:
        text = (
            f"Capture is unhealthy ({'; '.join(found)}), so this memory may be incomplete."
            " `recalld health` tells the user how to mend it."
        )
        yield notice("capture", Section.WARNINGS, text, "`recalld health` finds a problem")


def inbox(connection: Connection, project: str | None) -> Iterator[Item]:
    id = f"inbox-{digest(project or '').hex}"
    if project is None or offers.offered_lately(connection, f"notice:{id}", _INBOX_EVERY):
        return
    if count := waiting(connection, [project]):
        text = f"{counted(count, 'proposed note')} to review: `recalld inbox`."
        yield notice(id, Section.INBOX, text, "the inbox is mentioned at most once a week")
