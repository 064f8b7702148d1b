"""The pieces that a brief is made of."""

from __future__ import annotations

from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Literal

import msgspec

from recalld.core.text import one_line

if TYPE_CHECKING:
    from recalld.notes.views import Note

SHORT_ID = 12
_NOTE_CHARACTERS = 600
_WRONG_CHARACTERS = 300
_RIGHT_CHARACTERS = 700
_REASON_CHARACTERS = 240


class Section(StrEnum):
    """In the order in which they are shown."""

    WARNINGS = "warnings"
    CORRECTIONS = "corrections"
    FAILURES = "failures"
    DROPPED = "dropped"
    SAID = "said"
    NOTES = "notes"
    STALE = "stale"
    SESSIONS = "sessions"
    HISTORY = "history"
    INBOX = "inbox"


class Item(msgspec.Struct, frozen=True):
    type: Literal["note", "message", "session", "notice"]
    id: str
    section: Section
    text: str
    why: str
    """Why it was chosen. The model is not told."""
    label: str = ""
    """What the model is told of it: what it is, its date, its trust and its id."""
    kind: str | None = None
    at: datetime | None = None
    trust: str | None = None
    trust_reason: str | None = None
    stale: bool = False
    tool: str | None = None
    quotes: tuple[str, ...] = ()
    """The ids of the messages that `text` is drawn from."""
    episode: str | None = None
    """The id of the episode that it tells of, or that its message lies in."""
    fate: str | None = None

    @property
    def key(self) -> str:
        """What its receipt names."""
        whole = self.episode and self.type == "session"
        return f"episode:{self.episode}" if whole else f"{self.type}:{self.id}"


def label(*parts: str | datetime | None) -> str:
    words = (f"{p.astimezone():%Y-%m-%d}" if isinstance(p, datetime) else p for p in parts)
    return " | ".join(one_line(word, 200) for word in words if word)


def notice(id: str, section: Section, text: str, why: str) -> Item:
    return Item("notice", id, section, text, why)


def of_note(note: Note, why: str, section: Section | None = None) -> Item:
    kind = f"{note.severity} correction" if note.severity not in (None, "normal") else note.kind
    text = _cut(note.text, _NOTE_CHARACTERS, note.id)
    if note.wrong is not None and note.right is not None:
        wrong = _cut(note.wrong, _WRONG_CHARACTERS, note.id)
        text = f"Wrong: {wrong}\nRight: {_cut(note.right, _RIGHT_CHARACTERS, note.id)}"
    reason = one_line(note.trust_reason, _REASON_CHARACTERS)
    usual = Section.CORRECTIONS if note.kind == "correction" else Section.NOTES
    return Item(
        "note",
        note.id,
        section or (Section.STALE if note.went_stale else usual),
        text,
        why,
        label(kind, note.at, f"{note.trust_label}: {reason}", f"id {note.id[:SHORT_ID]}"),
        note.kind,
        note.at,
        note.trust,
        note.trust_reason,
        note.stale,
    )


def _cut(text: str, limit: int, id: str) -> str:
    if len(text) <= limit:
        return text
    return f"{text[:limit]}… (cut: `recalld why {id[:SHORT_ID]}` has all of it)"
