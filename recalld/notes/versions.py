"""The earlier versions of a note: those that it superseded, and those that they did."""

from recalld.notes.states import NoteState, load
from recalld.store.connection import Connection


def earlier(connection: Connection, id: str) -> list[NoteState]:
    """The latest first."""
    found, waiting = dict[str, NoteState](), [id]
    while waiting:
        for note in load(connection, "replaced_by", id=waiting.pop(0)):
            if note.id != id and note.id not in found:
                found[note.id] = note
                waiting.append(note.id)
    return list(found.values())


def say_the_same(one: NoteState, other: NoteState) -> bool:
    """Whether all the words of one stand in the other, as when only an anchor was changed."""
    shorter, longer = sorted(map(_words, (one, other)), key=len)
    return shorter in longer


def _words(note: NoteState) -> str:
    words = (word.strip(".,;:!?") for word in note.written.text.casefold().split())
    return f" {' '.join(words)} "
