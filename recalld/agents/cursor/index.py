"""The editor's list of chats, which has been kept in three places over time."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
import structlog

from recalld.agents import sqlite
from recalld.agents.base import BusyError, Json, UnreadableError
from recalld.agents.rows import load
from recalld.agents.sqlite import Store, raw, text
from recalld.agents.values import as_dict, as_list, as_text, moment
from recalld.agents.workspaces import uri_path, workspace_folder

log = structlog.get_logger()


class ChatEntry(msgspec.Struct, frozen=True):
    """What an index, or the chat's own `composerData`, says about a chat."""

    name: str | None = None
    folder: str | None = None
    parent: str | None = None
    children: tuple[str, ...] = ()
    created: float | None = None
    updated: str = ""


def entry(header: Json) -> ChatEntry:
    created = moment(header.get("createdAt"))
    return ChatEntry(
        as_text(header.get("name")),
        uri_path(as_dict(header.get("workspaceIdentifier")).get("uri")),
        as_text(as_dict(header.get("subagentInfo")).get("parentComposerId")),
        tuple(filter(None, map(as_text, as_list(header.get("subagentComposerIds"))))),
        created.timestamp() if created else None,
        text(header.get("lastUpdatedAt")),
    )


def in_store(store: Store, storage: Path) -> dict[str, ChatEntry]:
    """From the table `composerHeaders` and, before it, one key of `ItemTable`."""
    headers = _listed(store, "composer.composerHeaders")
    columns = store.columns("composerHeaders")
    if columns >= {"composerId", "value"}:
        workspace, updated = (
            name if name in columns else "NULL" for name in ("workspaceId", "lastUpdatedAt")
        )
        query = f"SELECT composerId, {workspace}, {updated}, value FROM composerHeaders"
        for chat, workspace_id, at, value in store.all(query):
            header = headers.get(text(chat), {}) | (load(raw(value)) or {})
            header.setdefault("workspaceIdentifier", {"id": text(workspace_id)})
            headers[text(chat)] = header | {"lastUpdatedAt": (at, header.get("lastUpdatedAt"))}
    entries = {}
    opened: dict[str, str | None] = {}
    for chat, header in headers.items():
        entries[chat] = found = entry(header)
        name = as_text(as_dict(header.get("workspaceIdentifier")).get("id"))
        if name and name.replace("-", "").isalnum() and not found.folder:
            if name not in opened:
                opened[name] = workspace_folder(storage / name)
            entries[chat] = msgspec.structs.replace(found, folder=opened[name])
    return entries


def folders(user: Path) -> Iterator[str | None]:
    """The folders that the editor has had open, as far as can be told just now."""
    storage, path = user / "workspaceStorage", user / "globalStorage/state.vscdb"
    yield from map(workspace_folder, sorted(storage.glob("*")))
    try:
        with sqlite.opened(path) as store:
            entries = in_store(store, storage)
    except (BusyError, UnreadableError, OSError) as error:
        log.info("cursor_index_unavailable", path=str(path), error=str(error))
    else:
        yield from (each.folder for each in entries.values())


class Workspaces:
    """The oldest index: a store for each workspace, which is read again only if it changed."""

    def __init__(self) -> None:
        self._read: dict[Path, tuple[object, dict[str, ChatEntry]]] = {}

    def entries(self, storage: Path) -> dict[str, ChatEntry]:
        entries: dict[str, ChatEntry] = {}
        for path in sorted(storage.glob("*/state.vscdb")):
            signature = sqlite.signature(path)
            if path not in self._read or self._read[path][0] != signature:
                self._read[path] = signature, _of_workspace(path)
            entries |= self._read[path][1]
        return entries


def _of_workspace(path: Path) -> dict[str, ChatEntry]:
    try:
        with sqlite.opened(path) as store:
            headers = _listed(store, "composer.composerData")
    except (UnreadableError, OSError) as error:
        log.warning("cursor_workspace_index_unreadable", path=str(path), error=str(error))
        return {}
    folder = workspace_folder(path.parent)
    return {
        chat: ChatEntry(as_text(header.get("name")), folder) for chat, header in headers.items()
    }


def _listed(store: Store, key: str) -> dict[str, Json]:
    """`ItemTable` also holds the user's tokens, so it is only ever asked for one key."""
    if not store.columns("ItemTable"):
        return {}
    index = load(raw(store.one("SELECT value FROM ItemTable WHERE key = ?", key))) or {}
    selected = [{"composerId": chat} for chat in as_list(index.get("selectedComposerIds"))]
    headers = map(as_dict, selected + as_list(index.get("allComposers")))
    return {chat: header for header in headers if (chat := as_text(header.get("composerId")))}
