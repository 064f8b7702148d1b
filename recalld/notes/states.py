"""What a note's entries come to, in whatever order they arrived."""

import re
from collections.abc import Iterable
from datetime import datetime
from hashlib import blake2b
from typing import Any

import msgspec
from msgspec.structs import replace

from recalld.notes import events
from recalld.notes.events import AnyEvent, Author, NoteAnchor, Written
from recalld.store.connection import Connection, fetch
from recalld.store.queries import queries

SQL = queries("notes")

_CAPITALISED = re.compile(r"(?<![\w/.@-])[A-Z][a-z]*(?![\w/@-]|\.\w)")


class JournalRow(msgspec.Struct, frozen=True):
    """An entry, with the machine whose journal it is in."""

    id: str
    subject: str
    type: str
    machine: str
    at: datetime
    body: Any


class Proof(events.EntryBody, frozen=True):
    by: Author
    at: datetime
    commit: str | None = None
    command: str | None = None
    exit_code: int = 0


class NoteState(events.EntryBody, frozen=True):
    id: str
    at: datetime
    machine: str
    written: Written
    step: int = 0
    anchors: tuple[NoteAnchor, ...] = ()
    sign_off: Proof | None = None
    verification: Proof | None = None
    """The latest, passed or failed. One that failed before a sign-off is dropped."""
    broken_at: datetime | None = None
    """When an anchor was last seen to break on the default branch."""
    superseded_by: str | None = None
    pinned: bool = False
    helpful: int = 0
    unhelpful: int = 0


decode = msgspec.json.Decoder(NoteState).decode


def load(connection: Connection, query: str, **parameters: object) -> list[NoteState]:
    return [decode(text) for (text,) in connection.execute(SQL[query], parameters)]


def rows(
    connection: Connection, topic: str, subjects: Iterable[str]
) -> dict[str, list[JournalRow]]:
    found: dict[str, list[JournalRow]] = {subject: [] for subject in subjects}
    for row in fetch(connection, JournalRow, SQL["entries"], topic=topic, subjects=list(found)):
        found[row.subject].append(row)
    return found


def in_order(entries: Iterable[JournalRow]) -> list[tuple[JournalRow, AnyEvent]]:
    """Raises `msgspec.ValidationError` for an entry that is malformed."""
    read = []
    for row in entries:
        body = msgspec.convert(row.body, dict[str, Any]) | {"type": row.type}
        event: AnyEvent = msgspec.convert(body, AnyEvent)
        read.append((row, event))
    return sorted(read, key=lambda pair: (pair[1].step, pair[0].id))


def fold(entries: Iterable[JournalRow]) -> NoteState | None:
    """None until the entry that wrote the note has arrived."""
    story = in_order(entries)
    for first, written in story:
        if isinstance(written, Written):
            at = written.dated or first.at
            note = NoteState(first.subject, at, first.machine, written, anchors=written.anchors)
            for row, event in story:
                note = replace(after(note, event, row.at), step=event.step)
            return note
    return None


def after(note: NoteState, event: AnyEvent, at: datetime) -> NoteState:
    match event:
        case events.Confirmed():
            passed = note.verification and not note.verification.exit_code
            return replace(
                _with_anchors(note, event.anchors),
                sign_off=Proof(event.by, at, event.commit),
                verification=note.verification if passed else None,
            )
        case events.Verified():
            proof = Proof(event.by, at, event.commit, event.command, event.exit_code)
            return replace(_with_anchors(note, event.anchors), verification=proof)
        case events.Observed():
            # One that raced with a sign-off was judged by a baseline that no longer counts.
            seen = [
                replace(old, baseline=event.baseline, default=event.check)
                for old in note.anchors
                if old.anchor == event.anchor and old.baseline in (None, event.baseline)
            ]
            broke = seen and event.check.state == "broken"
            return replace(_with_anchors(note, seen), broken_at=at if broke else note.broken_at)
        case events.Superseded():
            return replace(note, superseded_by=note.superseded_by or event.successor)
        case events.Reinstated():
            return replace(note, superseded_by=None)
        case events.Pinned():
            return replace(note, pinned=event.pinned)
        case events.Voted(taken_back=True):
            return replace(note, unhelpful=max(note.unhelpful - 1, 0))
        case events.Voted(helpful=True):
            return replace(note, helpful=note.helpful + 1)
        case events.Voted():
            return replace(note, unhelpful=note.unhelpful + 1)
    return note


def _with_anchors(note: NoteState, anchors: Iterable[NoteAnchor]) -> NoteState:
    new = {recorded.anchor: recorded for recorded in anchors}
    return replace(note, anchors=tuple(new.get(old.anchor, old) for old in note.anchors))


def digest(data: bytes) -> int:
    return int.from_bytes(blake2b(data, digest_size=8).digest(), signed=True)


def wording_digest(kind: str, text: str) -> int:
    """The same for duplicates. Case counts in a correction, and in whatever looks like code."""
    text = " ".join(text.split())
    if kind != "correction":
        text = _CAPITALISED.sub(lambda word: word[0].lower(), text).removesuffix(".")
    return digest(f"{kind} {text}".encode())
