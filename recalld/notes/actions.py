"""What can be done to a note once it is written: sign-off, verification, pins and votes."""

import msgspec
from msgspec.structs import replace

from recalld.auth.access import ForbiddenError
from recalld.core.errors import RecalldError
from recalld.core.journal import Entry
from recalld.history.directory import Directory
from recalld.notes import checkouts, lookup, tiers
from recalld.notes.callers import NoteWriter, require_person
from recalld.notes.checkouts import CheckoutState, CheckoutStates
from recalld.notes.events import (
    AnyEvent,
    Confirmed,
    NoteAnchor,
    Pinned,
    Reinstated,
    Superseded,
    Verified,
    Voted,
    Written,
    entry,
)
from recalld.notes.states import NoteState, load
from recalld.notes.views import Note
from recalld.store.connection import Connection


def confirm(connection: Connection, writer: NoteWriter, id: str) -> Note:
    """Sign a note off. A symbol that has changed is taken as it is now; what is gone stays so."""
    require_person(writer.author, "sign a note off")
    directory, note = _open(connection, writer, id)
    return _record(connection, writer, note, sign_off(directory, writer, note))


class VerificationBasis(msgspec.Struct, frozen=True):
    """What a command is about to prove: the checkout as it was before the command ran."""

    id: str
    commit: str | None
    anchors: tuple[NoteAnchor, ...]


def begin_verification(connection: Connection, writer: NoteWriter, id: str) -> VerificationBasis:
    require_person(writer.author, "verify a note")
    directory, note = _open(connection, writer, id)
    sites = CheckoutStates(directory, writer.instance.identity.machine)
    site = sites.at(writer.folder) if writer.folder else None
    anchors = _changed_anchors(note, sites.of(note, writer.folder))
    return VerificationBasis(note.id, site.position.commit if site else None, anchors)


def end_verification(
    connection: Connection, writer: NoteWriter, basis: VerificationBasis, command: str, code: int
) -> Note:
    require_person(writer.author, "verify a note")
    _, note = _open(connection, writer, basis.id)
    event = Verified(writer.author, command, code, basis.commit, () if code else basis.anchors)
    return _record(connection, writer, note, event)


def pin(connection: Connection, writer: NoteWriter, id: str, *, pinned: bool = True) -> Note:
    _, note = _open(connection, writer, id)
    if note.pinned == pinned:
        return lookup.get(connection, writer.reader, note.id)
    return _record(connection, writer, note, Pinned(writer.author, pinned))


def vote(
    connection: Connection, writer: NoteWriter, id: str, *, helpful: bool, taken_back: bool = False
) -> Note:
    """Whoever can read a note can say whether it helped."""
    note = lookup.find(connection, Directory(connection), writer.reader, id)
    writer.record([entry(note.id, Voted(writer.author, helpful, taken_back, step=note.step + 1))])
    if helpful:
        tiers.renew(connection, note.id)
    tiers.move(connection)
    return lookup.get(connection, writer.reader, note.id)


def withdrawal(connection: Connection, writer: NoteWriter, id: str) -> list[Entry]:
    """The entries that take a distilled note back. One that a person wrote first stays."""
    entries = []
    for note in load(connection, "by_prefix", prefix=id):
        if note.written.by.origin == "distil" and note.superseded_by != id:
            check_open(Directory(connection), writer, note)
            entries.append(entry(id, Superseded(writer.author, id, step=note.step + 1)))
            for old in load(connection, "replaced_by", id=id):
                entries.append(entry(old.id, Reinstated(writer.author, step=old.step + 1)))
    return entries


def sign_off(directory: Directory, writer: NoteWriter, note: NoteState) -> Confirmed:
    sites = CheckoutStates(directory, writer.instance.identity.machine)
    site = sites.judging(note, writer.folder, writer.fallback)
    commit = site.position.commit if site else None
    return Confirmed(writer.author, commit, _changed_anchors(note, site))


def check_allowed(directory: Directory, writer: NoteWriter, written: Written) -> None:
    """A limited writer may touch only a note that reaches no project beyond its limit."""
    if writer.limit is None:
        return
    own = set(map(directory.effective, writer.limit))
    if written.project:
        allowed = directory.effective(written.project) in own
    else:
        allowed = (
            bool(written.tenant) and directory.tenants().get(written.tenant or "", {""}) <= own
        )
    if not allowed:
        raise ForbiddenError("This token is limited to some projects, and the note reaches others.")


def check_open(directory: Directory, writer: NoteWriter, note: NoteState) -> None:
    check_allowed(directory, writer, note.written)
    if note.superseded_by == note.id:
        raise RecalldError(f"The note {note.id[:12]} was withdrawn. See `recalld inbox`.")
    if note.superseded_by:
        raise RecalldError(
            f"The note {note.id[:12]} was superseded by {note.superseded_by[:12]}. Use that one."
        )


def _open(connection: Connection, writer: NoteWriter, id: str) -> tuple[Directory, NoteState]:
    directory = Directory(connection)
    note = lookup.find(connection, directory, writer.reader, id)
    if note.superseded_by and not load(connection, "by_prefix", prefix=note.superseded_by):
        raise RecalldError(f"The note {note.id[:12]} was superseded by one that was forgotten.")
    check_open(directory, writer, note)
    return directory, note


def _changed_anchors(note: NoteState, site: CheckoutState | None) -> tuple[NoteAnchor, ...]:
    """The anchors that are there now, but not as they were."""
    if site is None:
        return ()
    fresh = ((old, checkouts.snapshot(site, old.anchor, about=old.about)) for old in note.anchors)
    return tuple(
        new
        for old, new in fresh
        if new.state == "holds" and (new.baseline != old.baseline or new.default)
    )


def _record(connection: Connection, writer: NoteWriter, note: NoteState, event: AnyEvent) -> Note:
    writer.record([entry(note.id, replace(event, step=note.step + 1))])
    return lookup.get(connection, writer.reader, note.id)
