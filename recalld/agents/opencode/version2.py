"""The tables of opencode 2: a row of `session_message` is a whole message.

On its first start it copies the messages of version 1 and leaves their tables, which version 1
may go on writing. The copies leave things out, so they are passed over while the originals exist.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from recalld.agents.base import Json, Row
from recalld.agents.opencode.turns import Piece, StoredSession, StoredTurn
from recalld.agents.rows import count, load, prompt_mark
from recalld.agents.sqlite import Store, raw, text
from recalld.agents.values import as_dict, as_text, text_of

SWITCHES = ("agent-switched", "model-switched", "location-switched")

_MESSAGES = """
    SELECT id, type, time_created, data FROM session_message WHERE session_id = ? ORDER BY seq
"""
_PARTS = "SELECT message_id, data FROM session_part WHERE session_id = ? ORDER BY ordinal"
_ORIGINALS = "SELECT id, time_created FROM message WHERE session_id = ?"
_ORIGINALS_OF_A_FORK = """
    SELECT time_created FROM message
    WHERE session_id IN (SELECT session_id FROM message WHERE time_created = ?)
"""
_TEXTS_IN_VERSION_1 = ("user", "synthetic")


class _Message(NamedTuple):
    id: str
    type: str
    at: int
    stored: bytes
    data: Json | None


def require(store: Store) -> None:
    store.require("session_message", "id", "session_id", "type", "seq", "time_created", "data")


def content(store: Store, session: str) -> Iterator[list[Any]]:
    """All that is stored of the messages, for a stamp."""
    yield store.all(_MESSAGES, session)
    yield _parts(store, session)


def turns(store: Store, session: StoredSession, family: str | None) -> Iterator[StoredTurn]:
    messages = [
        _Message(text(id_), text(kind), count(at), raw(data), load(raw(data)))
        for id_, kind, at, data in store.all(_MESSAGES, session.id)
    ]
    parts: dict[str, list[bytes]] = {}
    for message_id, data in _parts(store, session.id):
        parts.setdefault(text(message_id), []).append(raw(data))
    migrated = _migrated(store, session, messages)
    moves = [m.data or {} for m in messages if m.type == "location-switched"]
    folder = (_folder(moves[0].get("previous")) if moves else None) or session.folder
    simultaneous: Counter[int] = Counter()
    for message in messages:
        at = message.at
        if family is None and message.type not in SWITCHES:
            family = prompt_mark(text_of((message.data or {}).get("text")))
        if message.type == "location-switched":
            folder = _folder(message.data) or session.folder
        simultaneous[at] += 1
        if message.id not in migrated:
            role, copied = message.type, at < session.created or None
            shared = {"role": role, "at": at, "copied": copied, "cwd": folder}
            pieces = list(_pieces(message, parts.get(message.id)))
            yield StoredTurn(at, f"{family}:{at}.{simultaneous[at]}", shared, pieces)


def _parts(store: Store, session: str) -> list[Any]:
    """Where a reply has rows in `session_part`, they stand in for its `content`."""
    return store.all(_PARTS, session) if store.columns("session_part") else []


def _folder(holder: object) -> str | None:
    return as_text(as_dict(as_dict(holder).get("location")).get("directory"))


def _migrated(store: Store, session: StoredSession, messages: list[_Message]) -> set[str]:
    """A copy keeps the id. One in a fork, or split from a prompt, keeps only the time."""
    if not messages or not store.columns("message"):
        return set()
    originals = {text(id_): at for id_, at in store.all(_ORIGINALS, session.id)}
    own, forked = set(originals.values()), set()
    if not originals and messages[0].at < session.created:
        forked = {at for (at,) in store.all(_ORIGINALS_OF_A_FORK, messages[0].at)}
    return {
        message.id
        for message in messages
        if message.id in originals
        or (message.at in own and message.type == "synthetic")
        or (message.at in forked and message.type != "system")
    }


def _pieces(message: _Message, parts: list[bytes] | None) -> Iterator[Piece | Row]:
    key, data = message.id, message.data
    if data is None:
        yield Row(key, message.stored)
        return
    if message.type == "assistant" and isinstance(data.get("content"), list):
        blocks = [load(part) or part for part in parts] if parts else data["content"]
        yield from (_block(f"{key}:{n}", block, message.at) for n, block in enumerate(blocks))
    else:
        kind = "text" if message.type in _TEXTS_IN_VERSION_1 else message.type
        part = {name: item for name, item in data.items() if name not in ("tokens", "error")}
        part["type"] = message.type
        yield Piece(key, kind, {"updated": _updated(data, message.at), "part": part})
    if tokens := data.get("tokens"):
        spent = {"type": "step-finish", "tokens": tokens}
        model = as_dict(data.get("model")).get("id")
        yield Piece(f"{key}:tokens", "step-finish", {"part": spent, "model": model})
    if error := data.get("error"):
        yield Piece.error(f"{key}:error", error)


def _block(key: str, block: object, at: int) -> Piece | Row:
    if isinstance(block, bytes):
        return Row(key, block)
    part = block if isinstance(block, dict) else {"type": "text", "text": block}
    return Piece(key, as_text(part.get("type")), {"updated": _updated(part, at), "part": part})


def _updated(part: Json, at: int) -> int:
    """Not the row's `time_updated`, by which every piece would be new whenever one is."""
    return max([at, *map(count, as_dict(part.get("time")).values())])
