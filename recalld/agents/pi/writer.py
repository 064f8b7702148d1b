"""A session that pi can resume, from slimmed entries."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from recalld.agents.base import Json, WriteBack
from recalld.agents.values import as_dict, as_text

_VERSION = 3
"""pi rewrites a file of an older one."""
_SKIPPED = {"type": "custom", "customType": "recalld"}


class PiWriter:
    losses = "thinking, images, subagents and the system prompt, which pi adds again"

    def path(self, recorded: Path, folder: str) -> Path:
        slug = re.sub(r"[/\\:]", "-", folder.removeprefix("/"))
        return Path("sessions", f"--{slug}--", recorded.name)

    def base(self, values: Sequence[Json | None]) -> None:
        return None

    def lines(self, given: WriteBack) -> Iterator[Json]:
        """The entries are a tree. One whose parent is not known follows the one before it."""
        first, *entries = (value or {} for value in given.values)
        header = {"type": "session", "version": _VERSION, "id": given.origin.session}
        yield (first if first.get("type") == "session" else {}) | header | {"cwd": given.folder}
        known: set[str] = set()
        previous, at = None, first.get("timestamp")
        for place, entry in enumerate(entries):
            name, at = as_text(entry.get("id")) or f"{place:08x}", entry.get("timestamp", at)
            parent = entry.get("parentId", previous)
            parent = parent if parent is None or as_text(parent) in known else previous
            yield {"id": name, "parentId": parent} | _usable(entry) | {"timestamp": at}
            known.add(previous := name)


def _usable(entry: Json) -> Json:
    message = as_dict(entry.get("message"))
    if not entry or message.get("role") == "system":
        return _SKIPPED
    entry = {key: item for key, item in entry.items() if key not in ("id", "parentId")}
    if isinstance(content := message.get("content"), list):
        blocks = [_block(b) for b in map(as_dict, content) if b.get("type") != "thinking"]
        return entry | {"message": message | {"content": blocks}}
    return entry


def _block(block: Json) -> Json:
    return {"type": "text", "text": "[image not kept]"} if block.get("type") == "image" else block
