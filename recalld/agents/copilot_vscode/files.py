"""A chat's file to rows: its title, and each request with its response as they now stand."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from recalld.agents.base import Json, Row, UnreadableError
from recalld.agents.rows import WHOLE_BYTES, damaged, is_fresh, load, row
from recalld.agents.values import as_dict, as_list, as_text
from recalld.core.events import Reason

_INITIAL, _SET, _PUSH, _DELETE = range(4)
_OF_THE_EDITOR = ("agent", "followups", "responseMarkdownInfo", "timeSpentWaiting", "modelState")
"""These are no conversation, and some change whenever the chat is opened."""


def rows(path: Path) -> Iterator[Row]:
    if path.stat().st_size > WHOLE_BYTES:
        detail = f"a chat is read whole, and this one is over {WHOLE_BYTES >> 20} MiB"
        raise UnreadableError(Reason.TOO_LARGE, detail)
    chat = _Chat()
    if path.suffix == ".jsonl":
        yield from chat.replay(path)
    elif (whole := load(path.read_bytes())) is None:
        raise damaged(path, Reason.INVALID_JSON, "the chat is not one whole JSON object")
    elif not isinstance(whole.get("requests"), list):
        raise UnreadableError(Reason.UNKNOWN_SCHEMA, 'unknown schema: there is no "requests" list')
    else:
        chat.state = whole
    # A chat that was only opened is no session.
    if requests := [*chat.rewound, *enumerate(as_list(chat.state.get("requests")))]:
        title = as_text(chat.state.get("customTitle")) or as_text(chat.state.get("computedTitle"))
        yield row("title", {"type": "title", "title": title})
    by_id = {as_text(as_dict(r).get("requestId")) or f"#{i}": (i, r) for i, r in requests}
    for key, (index, request) in by_id.items():
        fields = request if isinstance(request, dict) else {"content": request}
        kept = {name: item for name, item in fields.items() if name not in _OF_THE_EDITOR}
        yield row(key, kept | {"type": "request", "index": index})


class _Chat:
    def __init__(self) -> None:
        self.state: Json = {}
        self.rewound: list[tuple[int, Any]] = []
        """Requests that a patch removed, and where they were."""

    def replay(self, path: Path) -> Iterator[Row]:
        """Apply each patch. Yields the lines that are damaged, or that cannot be applied."""
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if not line.strip():
                    continue
                if (patch := load(line)) is None:
                    if line.endswith(b"\n") or not is_fresh(path):
                        yield Row(f"line {number}", line.strip())
                        continue
                    raise damaged(path, Reason.TORN_LINE, "the last line breaks off")
                try:
                    self._apply(patch)
                except (LookupError, TypeError, ValueError, AttributeError):
                    yield row(f"line {number}", {"type": "patch", "patch": patch})

    def _apply(self, patch: Json) -> None:
        kind = patch["kind"]
        if kind == _INITIAL:
            self.rewound += enumerate(as_list(self.state.get("requests")))
            self.state = patch["v"] | {}
            return
        *way, last = patch["k"]
        holder: Any = self.state
        for step in way:
            holder = holder[step]
        if kind == _PUSH:
            items = (holder.get(last) if isinstance(holder, dict) else holder[last]) or []
            start = patch.get("i", len(items))
            if patch["k"] == ["requests"]:
                self.rewound += enumerate(items[start:], start)
            items[start:] = as_list(patch.get("v"))
            holder[last] = items
        elif kind in (_SET, _DELETE):
            holder[last] = patch.get("v")
        else:
            raise ValueError(f"unknown kind of patch: {kind}")
