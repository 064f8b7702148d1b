"""One chat of the editor's store as rows. Only `composerData:` and `bubbleId:` keys are read."""

import math
import re
from collections.abc import Iterator

from recalld.agents.base import Json, Row
from recalld.agents.cursor import bubbles
from recalld.agents.cursor.index import ChatEntry
from recalld.agents.cursor.turns import Turns, prompt_of, weave
from recalld.agents.rows import load, prompt_mark, row
from recalld.agents.sqlite import Store, raw, text
from recalld.agents.values import as_dict, as_list, as_text, moment

TABLE = "cursorDiskKV"

_BATCH = 200
_ENCRYPTION_KEY = re.compile(rb'(EncryptionKey"\s*:\s*")[^"]*')


def bubble_keys(chat: str) -> tuple[str, str]:
    """The keys of a chat's bubbles lie between these."""
    return f"bubbleId:{chat}:", f"bubbleId:{chat};"


def composer(store: Store, chat: str) -> bytes:
    return _value(store, f"composerData:{chat}")


def stored_bubbles(store: Store, chat: str) -> Iterator[tuple[str, bytes]]:
    """Each bubble's id and JSON, oldest row first, a few in each read."""
    start, end = bubble_keys(chat)
    query = f"SELECT key FROM {TABLE} WHERE key > ? AND key < ? ORDER BY +rowid"
    keys = [text(key) for (key,) in store.all(query, start, end)]
    for first in range(0, len(keys), _BATCH):
        batch = keys[first : first + _BATCH]
        query = f"SELECT key, value FROM {TABLE} WHERE key IN ({', '.join('?' * len(batch))})"
        values = {text(key): raw(value) for key, value in store.all(query, *batch)}
        yield from ((key.removeprefix(start), values[key]) for key in batch if values.get(key))


def rows(store: Store, chat: str, entries: dict[str, ChatEntry]) -> Iterator[Row]:
    entry = entries.get(chat, ChatEntry())
    shared = {"cwd": entry.folder, "parent": entry.parent}
    yield row("chat", {"chat": {"name": entry.name}} | shared)
    stored = composer(store, chat)
    data = load(stored)
    if data is None and stored:
        yield Row("composerData", _ENCRYPTION_KEY.sub(rb"\1", stored))
    headers = _headers(data or {})
    found, times = _bubbles(store, chat, headers)
    at = moment(entry.created)
    originals = _originals(store, times, entry.created or 0, entries)
    turns, asked = Turns(), None
    for name in weave(list(headers), times):
        bubble = found.get(name)
        if not isinstance(bubble, dict):
            if headers.get(name, {}).get("type") == bubbles.USER:
                turns.begin(name)  # Until the prompt can be read, its id names the turn.
                asked = None
            if bubble:
                yield Row(name, bubble)
            continue
        at = moment(times[name]) or at
        messages = bubbles.messages(bubble)
        prompt = prompt_of(messages)
        spot = turns.advance(prompt and prompt_mark(prompt), messages)
        asked = name if prompt else asked
        value = {"bubble": bubble, "spot": spot, "asked": asked, "at": at and at.isoformat()}
        yield row(name, value | {"copiedFrom": originals.get(name)} | shared)


def _value(store: Store, key: str) -> bytes:
    return raw(store.one(f"SELECT value FROM {TABLE} WHERE key = ?", key))


def _headers(data: Json) -> dict[str, Json]:
    """The chat's bubbles in order. Older versions keep them whole in `conversation`."""
    listed = [*as_list(data.get("conversation")), *as_list(data.get("fullConversationHeadersOnly"))]
    headers: dict[str, Json] = {}
    for number, header in enumerate(map(as_dict, listed)):
        name = as_text(header.get("bubbleId")) or f"#{number}"
        headers[name] = header | headers.get(name, {})
    return headers


def _bubbles(
    store: Store, chat: str, headers: dict[str, Json]
) -> tuple[dict[str, Json | bytes], dict[str, float]]:
    """Each bubble, as its bytes if it is damaged, and when it was made."""
    found: dict[str, Json | bytes] = {}
    times = {}
    for name, header in headers.items():
        if header.keys() & {"text", "richText", "thinking", "toolFormerData"}:
            found[name], times[name] = bubbles.essence(header), _time(header)
    for name, stored in stored_bubbles(store, chat):
        if (bubble := load(stored)) is None:
            found[name], times[name] = stored, math.inf
        else:
            bubble.setdefault("type", headers.get(name, {}).get("type"))
            found[name], times[name] = bubbles.essence(bubble), _time(bubble)
    return found, times


def _time(bubble: Json) -> float:
    at = moment(bubble.get("createdAt"))
    return at.timestamp() if at else math.inf


def _originals(
    store: Store, times: dict[str, float], created: float, entries: dict[str, ChatEntry]
) -> dict[str, str]:
    """The chat that each bubble was first in, if this one began as a duplicate of another.

    A copy keeps its id and its time, so it is older than its chat, and its original is not.
    """
    copies = sorted((name for name in times if times[name] < created), key=times.__getitem__)
    originals: dict[str, str] = {}
    for other in sorted(entries) if copies else ():
        born, prefix = entries[other].created or math.inf, bubble_keys(other)[0]
        if born <= times[copies[-1]] and _value(store, prefix + copies[0]):
            for name in copies:
                if born <= times[name] == _time(load(_value(store, prefix + name)) or {}):
                    originals.setdefault(name, other)
    return originals
