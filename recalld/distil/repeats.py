"""Noticing that the user had to say what a note said already. It needs no model."""

from collections.abc import Callable, Iterator, Sequence

from recalld.distil import claims, sentences, signals
from recalld.distil.finding_groups import Noted
from recalld.distil.shapes import Repeat, Turn
from recalld.history import receipts
from recalld.store.connection import Connection

Delivered = Callable[[str, Turn], bool]
"""Whether a note had reached the session before that turn."""


def was_delivered(connection: Connection, tool: str, note: str, turn: Turn) -> bool:
    receipts.settle(connection)
    return receipts.state_of(connection, note, tool, turn.session_id or "", turn.at) == "delivered"


def repeats(
    turns: Sequence[Turn], noted: Callable[[], Noted], delivered: Delivered
) -> Iterator[Repeat]:
    """One for each turn at most. A note that was written afterwards does not count."""
    for turn in turns:
        said = (sentences.plain(turn.text[a:b]) for a, b in sentences.sentences(turn.text))
        notes = [
            note.id
            for sentence in (said if turn.session_id else ())
            if signals.corrects(sentence) and not sentences.is_speculation(sentence)
            for note in noted().insisted_on(claims.read(sentence))
            if note.at < turn.at
        ]
        if notes:
            arrived = next((note for note in notes if delivered(note, turn)), None)
            yield Repeat(arrived or notes[0], turn.id, turn.at, arrived is not None)
