"""What a context starts with: a session's, a subagent's, or what is left after compaction."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from recalld.briefs import offers
from recalld.briefs.calls import Call
from recalld.briefs.items import Item, Section, notice, of_note
from recalld.core.events import digest
from recalld.core.text import counted
from recalld.distil.inbox import worth_a_mention
from recalld.episodes import stored
from recalld.episodes.stored import StoredEpisode
from recalld.history import dead
from recalld.notes import lookup
from recalld.notes.anchors.references import position
from recalld.notes.callers import NoteReader, RemoteCheckout
from recalld.notes.states import NoteState
from recalld.notes.views import Note
from recalld.store.connection import Connection
from recalld.store.ledger import DatabaseLedger
from recalld.store.queries import queries

SQL = queries("briefs")
_RECENT_SESSIONS = 5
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
    stale = [
        n for n in anchored if n.went_stale and n.tier > 1 and (n.stale_since or since) >= since
    ]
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


def latest_work(
    connection: Connection, reader: NoteReader, project: str, call: Call, limit: int
) -> list[StoredEpisode]:
    """What is unfinished and what was last concluded, on the reader's branch and then elsewhere."""
    branch = _branch(reader)
    ids = [
        id for (id,) in connection.execute(SQL["latest"], {"project": project, "branch": branch})
    ]
    citable = {id for (id,) in connection.execute(SQL["citable"], call.context | {"ids": ids})}
    latest = stored.by_ids(connection, [project], [id for id in ids if id in citable])
    # What a session went on from was set aside, and is not waiting for anyone.
    last = [*{episode.session: episode for episode in reversed(latest)}.values()]
    last.sort(key=latest.index)
    chosen: list[StoredEpisode] = []
    for here in (True, False):
        group = [e for e in latest if (branch is not None and e.branch == branch) == here]
        recent = [episode for episode in group if episode in last][:_RECENT_SESSIONS]
        chosen += [episode for episode in recent if episode.unfinished][:1]
        chosen += [episode for episode in group if episode.outcome and not episode.unfinished][:1]
    chosen += [e for e in last if e not in chosen]
    return sorted(chosen[:limit], key=lambda e: (e.branch != branch, not e.unfinished))


def _branch(reader: NoteReader) -> str | None:
    if isinstance(reader.folder, RemoteCheckout):
        return reader.folder.position.branch
    return position(reader.folder).branch if reader.folder else None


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
    if count := worth_a_mention(connection, project):
        text = f"{counted(count, 'proposed note')} to review: `recalld inbox`."
        yield notice(id, Section.INBOX, text, "the inbox is mentioned at most once a week")
