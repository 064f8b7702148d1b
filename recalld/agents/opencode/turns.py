"""What both versions of opencode's tables are read into, and the rows that are made of it."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple, Self

from recalld.agents.base import Json, Row
from recalld.agents.rows import row

_PIECES_IN_A_TURN = 10_000


class StoredSession(NamedTuple):
    id: str
    parent: str | None
    folder: str | None
    title: str
    created: int
    updated: int


class Piece(NamedTuple):
    key: str
    kind: str | None
    fields: Json

    @classmethod
    def error(cls, key: str, error: object) -> Self:
        return cls(key, "error", {"part": {"type": "error", "error": error}})


class StoredTurn(NamedTuple):
    """One of opencode's messages.

    A fork gives its copies new ids, so a turn is named by what every copy keeps: the first
    prompt of its session, and its time. A piece adds its place among those of its kind.
    """

    at: int
    name: str
    shared: Json
    pieces: list[Piece | Row]
    """A `Row` is damaged, and is passed on as it is."""

    def rows(self, index: int) -> Iterator[Row]:
        alike: Counter[str | None] = Counter()
        for position, piece in enumerate(self.pieces, index * _PIECES_IN_A_TURN):
            if isinstance(piece, Row):
                yield piece
                continue
            alike[piece.kind] += 1
            label = "error" if piece.kind == "error" else f"{piece.kind}.{alike[piece.kind]}"
            place = {"name": f"{self.name}:{label}", "position": position}
            fields = self.shared | place | piece.fields
            whole = row(piece.key, fields)
            if piece.kind == "step-finish":  # Its model comes from the message, and never changes.
                whole = Row(whole.key, whole.value, row(piece.key, fields | {"model": None}).value)
            yield whole
