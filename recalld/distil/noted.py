"""Comparing a claim with the notes, and noticing when the user had to repeat one."""

from collections.abc import Callable, Iterator, Sequence

from recalld.distil import claims, sentences, signals
from recalld.distil.claims import Claim, Register
from recalld.distil.shapes import Repeat, ThreadTurn
from recalld.history import receipts
from recalld.history.directory import Directory
from recalld.notes.cache import cached_notes
from recalld.notes.states import NoteState
from recalld.store.connection import Connection

Delivered = Callable[[str, ThreadTurn], bool]
"""Whether a note had reached the session before that turn."""


class Noted:
    """The current notes that reach a project."""

    def __init__(self, connection: Connection, project: str | None) -> None:
        reach = Directory(connection).reach([project] if project else [])
        self._register = Register[NoteState]()
        for note in reversed(cached_notes(connection).within(reach, None)):
            if note.written.scope != "session" and note.written.kind not in ("state", "summary"):
                self._register.add(claims.read(note.written.text), note)

    def saying(self, claim: Claim) -> NoteState | None:
        return next((n for c, n in self._register.near(claim) if claims.restates(claim, c)), None)

    def against(self, claim: Claim) -> NoteState | None:
        near = self._register.near(claim)
        return next((note for other, note in near if claims.contradicts(claim, other)), None)

    def insisted_on(self, claim: Claim) -> list[NoteState]:
        return [note for other, note in self._register.near(claim) if claims.insists(claim, other)]


def was_delivered(connection: Connection, tool: str, note: str, turn: ThreadTurn) -> bool:
    receipts.settle(connection)
    return receipts.state_of(connection, note, tool, turn.session_id or "", turn.at) == "delivered"


def repeats(
    turns: Sequence[ThreadTurn], noted: Callable[[], Noted], delivered: Delivered
) -> Iterator[Repeat]:
    """One for each turn at most. A note that was written afterwards does not count."""
    for turn in turns:
        said = (sentences.plain(turn.text[a:b]) for a, b in sentences.sentences(turn.text))
        notes = [
            note.id
            for sentence in (said if turn.form == "prompt" else ())
            if signals.corrects(sentence) and not sentences.is_speculation(sentence)
            for note in noted().insisted_on(claims.read(sentence))
            if note.at < turn.at
        ]
        if notes:
            arrived = next((note for note in notes if delivered(note, turn)), None)
            yield Repeat(arrived or notes[0], turn.id, turn.at, arrived is not None)
