"""Exported notes, which keep their ids, scopes, anchors and successors, but none of their trust."""

import shlex
from collections.abc import Container, Iterator, Sequence

from msgspec.structs import replace

from recalld.core.errors import RecalldError
from recalld.core.journal import Entry
from recalld.history.directory import Directory
from recalld.importers.items import FoundAnchor, FoundNote, Skipped
from recalld.importers.project_finder import ProjectFinder
from recalld.importers.report import FORGOTTEN, KNOWN, ImportReport
from recalld.notes import anchors, similarity
from recalld.notes.callers import NoteWriter
from recalld.notes.drafts import one_of
from recalld.notes.events import SCOPES, NoteAnchor, Superseded, Written, entry
from recalld.notes.states import NoteState, load
from recalld.store.connection import Connection

_NO_SUCH_FINGERPRINT = "changed"


def entries(
    connection: Connection,
    writer: NoteWriter,
    homes: ProjectFinder,
    report: ImportReport,
    notes: Sequence[FoundNote],
    forgotten: Container[str],
) -> Iterator[list[Entry]]:
    """The journal entries for each note that is new, or that has been superseded since."""
    directory = Directory(connection)
    held = {note.id: note for note in load(connection, "everything")}
    current = {
        similarity.identity(directory, n.written): n.id
        for n in held.values()
        if not n.superseded_by
    }
    ids: dict[str, str] = {}
    # Successors first: one may turn out to be here already, under another id.
    for note in sorted(notes, key=lambda note: note.superseded_by is not None):
        id, successor = note.id or "", note.superseded_by
        successor = successor and ids.get(successor, successor)
        superseded = Superseded(writer.author, successor, step=1) if successor else None
        if id in forgotten or id in held or id in ids:
            report.skip(Skipped(note.where, FORGOTTEN if id in forgotten else KNOWN))
            if superseded and id in held and _is_unclaimed(held[id]):
                yield [entry(id, replace(superseded, step=held[id].step + 1))]
            continue
        try:
            written = _written(writer, homes, note)
        except RecalldError as error:
            report.skip(Skipped(note.where, writer.redact(str(error)), lost=True))
            continue
        ids[id] = (
            id if superseded else current.setdefault(similarity.identity(directory, written), id)
        )
        if ids[id] != id:
            report.skip(Skipped(note.where, KNOWN))
            continue
        report.add_note(written.kind, written.text, written.repository if written.project else None)
        if written.tenant and written.tenant not in directory.tenants():
            report.notice(
                f"The notes of the tenant {written.tenant} reach no project until you run"
                f" `recalld tenants add {shlex.quote(written.tenant)}` in one."
            )
        yield [entry(id, event) for event in (written, superseded) if event]


def _is_unclaimed(note: NoteState) -> bool:
    """A file may retire only a note that came from a file, and that nobody has vouched for."""
    vouched = note.sign_off or note.verification
    return note.written.by.origin == "import" and not (vouched or note.superseded_by)


def _written(writer: NoteWriter, homes: ProjectFinder, note: FoundNote) -> Written:
    note.draft.check()
    scope, repository = one_of(note.draft.scope, SCOPES, "scope"), None
    if scope in ("project", "session"):
        repository = homes.of(note.home) or homes.here
    elif note.anchors:
        repository = homes.of(note.home)
    if scope == "tenant" and not note.tenant:
        raise RecalldError("A tenant's note names no tenant.")
    author = replace(writer.author, session_id=note.home.session_id)
    return replace(
        note.draft.content(author, writer.redact),
        scope=scope,
        repository=repository,
        tenant=note.tenant if scope == "tenant" else None,
        anchors=tuple(map(_anchor, note.anchors)),
    )


def _anchor(found: FoundAnchor) -> NoteAnchor:
    """It can make the note stale, but never confirmed. A symbol that had changed stays changed."""
    anchor = anchors.load(found.anchor)
    if found.broken is None:
        return NoteAnchor(str(anchor), "unknown", baseline=found.baseline)
    baseline = found.baseline or (_NO_SUCH_FINGERPRINT if anchor.kind == "symbol" else None)
    return NoteAnchor(str(anchor), "broken", reason=found.broken, baseline=baseline)
