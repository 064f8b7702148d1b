"""Importing many notes at once. They are unverified, and start in tier 3."""

import hmac
from collections.abc import Sequence
from typing import Literal

import msgspec
from msgspec.structs import replace

from recalld.core.errors import RecalldError
from recalld.core.journal import Entry
from recalld.history.directory import Directory
from recalld.notes import anchors, similarity
from recalld.notes.additions import placed
from recalld.notes.callers import NoteWriter
from recalld.notes.drafts import Draft
from recalld.notes.events import NoteAnchor, Written, entry
from recalld.notes.states import load, wording_digest
from recalld.store.connection import Connection

_BATCH = 500


class Imported(msgspec.Struct, frozen=True):
    outcome: Literal["written", "known", "refused", "withheld"]
    """`withheld` was journalled but is not stored: it was forgotten, or the database went away."""
    id: str | None = None
    reason: str | None = None


def write_all(
    connection: Connection, writer: NoteWriter, drafts: Sequence[Draft], *, dry_run: bool = False
) -> list[Imported]:
    """Write those that are new, and tell what became of each draft.

    A note's id comes from its wording and its place, so importing twice, or on two machines, makes
    one note. What has been superseded is known too. Pins and sign-offs are not carried over, and
    anchors can make a note stale but not confirmed.
    """
    writer = replace(writer, author=replace(writer.author, origin="import"))
    outcomes: list[Imported] = []
    seen: dict[object, str] = {}
    for start in range(0, len(drafts), _BATCH):
        directory = Directory(connection)
        batch = [_prepare(directory, writer, draft) for draft in drafts[start : start + _BATCH]]
        digests = [wording_digest(w.kind, w.text) for w in batch if isinstance(w, Written)]
        for note in load(connection, "by_digests", digests=digests):
            seen[similarity.identity(directory, note.written)] = note.id
        entries = []
        for written in batch:
            if isinstance(written, Imported):
                outcomes.append(written)
            elif (key := similarity.identity(directory, written)) in seen:
                outcomes.append(Imported("known", seen[key]))
            else:
                seen[key] = id = _derived_id(writer, key)
                entries.append(replace(entry(id, written), id=id))
                outcomes.append(Imported("written", id))
        if not dry_run:
            lacking = _record(connection, writer, entries)
            outcomes[start:] = [
                Imported("withheld") if item.id in lacking else item for item in outcomes[start:]
            ]
    return outcomes


def _prepare(directory: Directory, writer: NoteWriter, draft: Draft) -> Written | Imported:
    try:
        draft.check()
        names = dict.fromkeys(str(anchors.load(text)) for text in draft.anchors)
        recorded = tuple(NoteAnchor(name, "unknown") for name in names)
        return replace(placed(directory, writer, draft), anchors=recorded)
    except RecalldError as error:
        return Imported("refused", reason=str(error))


def _derived_id(writer: NoteWriter, key: object) -> str:
    """Keyed, so that an id which outlives its erased note is no way to test guesses at the text."""
    return hmac.digest(writer.instance.identity.key, msgspec.json.encode(key), "sha256")[:16].hex()


def _record(connection: Connection, writer: NoteWriter, entries: list[Entry]) -> set[str]:
    """Returns the notes that did not arrive."""
    ids = [item.subject for item in writer.record(entries)]
    return set(ids) - {note.id for note in load(connection, "by_ids", ids=ids)}
