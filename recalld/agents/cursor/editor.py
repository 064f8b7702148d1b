"""Finding the chats in the editor's store, and which of them changed, without reading it all.

Cursor replaces a row to change it, which gives the row a new rowid, so the index of keys shows
what it wrote. For rows that are updated where they lie, a chat's stamp also covers its entry in
the list of chats, the size and start of its `composerData` and of its newest bubble, and, for
the chats written most recently, every byte.
"""

from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from recalld.agents import sqlite
from recalld.agents.base import Row, Source
from recalld.agents.cursor import chats, index
from recalld.agents.cursor.chats import TABLE, bubble_keys
from recalld.agents.cursor.index import ChatEntry
from recalld.agents.rows import load, topmost
from recalld.agents.sqlite import Stamp, Store, raw, text
from recalld.core.events import Origin

_HEAD_BYTES = 8192
_RANGE = f"FROM {TABLE} WHERE key > ? AND key < ?"


class _Chat(msgspec.Struct):
    name: str
    stamp: Stamp
    newest: int
    """The highest rowid: chats that were written later have higher ones."""
    bubbles: int


class _Facts(msgspec.Struct, frozen=True):
    """What was learned from a whole `composerData`, kept until its stamp changes."""

    stamp: str
    entry: ChatEntry
    has_content: bool


class Editor:
    def __init__(self) -> None:
        self._workspaces = index.Workspaces()
        self._facts: dict[tuple[Path, str], _Facts] = {}
        self._entries: dict[Path, dict[str, ChatEntry]] = {}

    def sources(self, tool: str, root: Path, path: Path) -> list[Source]:
        storage = path.parent.parent / "workspaceStorage"
        with sqlite.opened(path) as store:
            if store.is_blank():
                return []
            store.require(TABLE, "key", "value")
            listed = index.in_store(store, storage)
            found = _stamped(store, listed)
            facts = {chat.name: self._learn(store, path, chat) for chat in found}
        found = [chat for chat in found if chat.bubbles or facts[chat.name].has_content]
        entries = _joined({name: each.entry for name, each in facts.items()}, listed)
        if any(entries[chat.name].folder is None for chat in found):
            entries = _joined(entries, self._workspaces.entries(storage))
        self._entries[path] = entries = _with_families(entries)
        sources = []
        for chat in found:
            entry = entries[chat.name]
            chat.stamp.add([(entry.name, entry.folder, entry.parent)])
            subagent = chat.name if entry.parent else None
            origin = Origin(tool, f"editor/{chat.name}", entry.parent or chat.name, subagent)
            sources.append(Source(origin, root, path, str(chat.stamp)))
        return sources

    def rows(self, source: Source) -> list[Row]:
        name = source.origin.subagent or source.origin.session
        if name not in self._entries.get(source.path, ()):
            self.sources(source.origin.tool, source.root, source.path)
        entries = self._entries.get(source.path, {})
        with sqlite.opened(source.path) as store:
            return list(chats.rows(store, name, entries))

    def _learn(self, store: Store, path: Path, chat: _Chat) -> _Facts:
        known = self._facts.get((path, chat.name))
        if known is None or known.stamp != str(chat.stamp):
            stored = chats.composer(store, chat.name)
            data = load(stored)
            has_content = bool(data.get("conversation") if data is not None else stored)
            known = _Facts(str(chat.stamp), index.entry(data or {}), has_content)
            self._facts[path, chat.name] = known
        return known


def _stamped(store: Store, listed: dict[str, ChatEntry]) -> list[_Chat]:
    """Every chat, latest first."""
    query = f"SELECT key, rowid {_RANGE}"
    composers = {
        text(key).removeprefix("composerData:"): rowid
        for key, rowid in store.all(query, "composerData:", "composerData;")
    }
    found = []
    for name in {*composers, *_chats_with_bubbles(store)}:
        query = f"SELECT count(*), total(rowid), coalesce(max(rowid), 0) {_RANGE}"
        ((bubbles, total, newest),) = store.all(query, *bubble_keys(name))
        own = composers.get(name, 0)
        stamp = Stamp(bubbles, total, own, listed.get(name, ChatEntry()).updated)
        stamp.add(store.head(TABLE, "value", rowid, _HEAD_BYTES) for rowid in (own, newest))
        found.append(_Chat(name, stamp, max(own, newest), bubbles))
    found.sort(key=lambda chat: (-chat.newest, chat.name))
    budget = sqlite.HOT_BYTES
    for chat in found:
        if budget <= 0:
            break
        budget -= chat.stamp.add([[chats.composer(store, chat.name)]])
        budget -= chat.stamp.add(chats.stored_bubbles(store, chat.name))
    return found


def _chats_with_bubbles(store: Store) -> Iterator[str]:
    """Hops through the index from each chat to the next."""
    after = b"bubbleId:"
    query = f"SELECT min(key) FROM {TABLE} WHERE key > CAST(? AS TEXT) AND key < 'bubbleId;'"
    while key := raw(store.one(query, after)):
        name, separator, _ = key.removeprefix(b"bubbleId:").partition(b":")
        after = b"bubbleId:" + name + b";" if separator else key
        yield text(name)


def _joined(first: dict[str, ChatEntry], second: dict[str, ChatEntry]) -> dict[str, ChatEntry]:
    """The entries of `first`, with their gaps filled from `second`."""
    joined = {}
    for name, own in first.items():
        other = second.get(name, own)
        joined[name] = ChatEntry(
            own.name or other.name,
            own.folder or other.folder,
            own.parent or other.parent,
            own.children or other.children,
            own.created or other.created,
        )
    return joined


def _with_families(entries: dict[str, ChatEntry]) -> dict[str, ChatEntry]:
    """Either side may name the other. A subagent works in its parent's folder."""
    parents = {child: name for name in sorted(entries) for child in entries[name].children}
    parents |= {name: entry.parent for name, entry in entries.items() if entry.parent}
    related = {}
    for name, entry in entries.items():
        top = topmost(name, parents)
        folder = entry.folder or entries.get(top, entry).folder
        related[name] = replace(entry, folder=folder, parent=None if top == name else top)
    return related
