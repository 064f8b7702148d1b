"""The tables of opencode 1: a `message` is made of rows of `part`."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from recalld.agents.base import Json, Row
from recalld.agents.opencode.turns import Piece, StoredSession, StoredTurn
from recalld.agents.rows import count, load, prompt_mark
from recalld.agents.sqlite import Store, raw, text
from recalld.agents.values import as_text, text_of

_MESSAGES = """
    SELECT id, time_created, data FROM message WHERE session_id = ? ORDER BY time_created, id
"""
_PARTS = "SELECT id, time_updated, data FROM part WHERE message_id = ? ORDER BY id"


def require(store: Store) -> None:
    store.require("message", "id", "session_id", "time_created", "data")
    store.require("part", "id", "message_id", "time_updated", "data")


def content(store: Store, session: str) -> Iterator[list[Any]]:
    """All that is stored of each message, for a stamp."""
    for message in store.all(_MESSAGES, session):
        yield [message, *store.all(_PARTS, text(message[0]))]


def turns(store: Store, session: StoredSession, family: str | None) -> Iterator[StoredTurn]:
    simultaneous: Counter[int] = Counter()
    replays = _Replays()
    for message_id, at, data in store.all(_MESSAGES, session.id):
        at, message = count(at), load(raw(data))
        stored = store.all(_PARTS, text(message_id))
        parts = [load(raw(part_data)) for _, _, part_data in stored]
        if family is None and parts:
            family = prompt_mark(text_of((parts[0] or {}).get("text")))
        simultaneous[at] += 1
        role = _role(message, parts)
        shared = {
            "role": "system" if role == "user" and replays.is_one(parts) else role,
            "summary": (message or {}).get("summary") is True or None,
            "at": at,
            "copied": at < session.created or None,
            "cwd": session.folder,
        }
        pieces: list[Piece | Row] = []
        for (part_id, updated, part_data), part in zip(stored, parts, strict=True):
            if part is None:
                pieces.append(Row(text(part_id), raw(part_data)))
                continue
            kind, fields = as_text(part.get("type")), {"updated": count(updated), "part": part}
            model = (message or {}).get("modelID") if kind == "step-finish" else None
            pieces.append(Piece(text(part_id), kind, fields | {"model": model}))
        if message is None:
            pieces.append(Row(text(message_id), raw(data)))
        elif error := message.get("error"):
            pieces.append(Piece.error(text(message_id), error))
        yield StoredTurn(at, f"{family}:{at}.{simultaneous[at]}", shared, pieces)


class _Replays:
    """After a compaction that an over-long request forced, opencode writes the prompt again."""

    def __init__(self) -> None:
        self._prompts: set[str] = set()
        self._overflowed = False

    def is_one(self, parts: list[Json | None]) -> bool:
        """Call it with the parts of each of the user's messages, in order."""
        prompts = {text_of(part["text"]) for part in parts if part and "text" in part}
        replayed = self._overflowed and not prompts.isdisjoint(self._prompts)
        self._overflowed = any(part and part.get("overflow") for part in parts)
        self._prompts |= prompts
        return replayed


def _role(message: Json | None, parts: list[Json | None]) -> str:
    """If the message is damaged its parts still tell, as only the model's are timed."""
    guess = "assistant" if any(part and "time" in part for part in parts) else "user"
    return as_text((message or {}).get("role")) or guess
