"""A rollout that Codex can resume, from slimmed records."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from recalld.agents.base import Json, WriteBack
from recalld.agents.codex import imports, records
from recalld.agents.history import json_object
from recalld.agents.values import as_dict, as_int, as_list, as_text
from recalld.core.compression import zstd

_DAY = re.compile(r"rollout-(\d{4})-(\d\d)-(\d\d)T")
_SKIPPED = ("event_msg", {"type": "token_count", "info": None, "rate_limits": None})
_TURN_ENDS = ("task_complete", "turn_complete", "turn_aborted")
_NO_TIME = "1970-01-01T00:00:00.000Z"

Line = tuple[str, Json]
"""A record's type and payload."""


class RolloutWriter:
    losses = "reasoning, images, subagents and the standing instructions, which Codex adds again"

    def path(self, recorded: Path, folder: str) -> Path:
        """Codex does not resume what is archived."""
        name = recorded.name.removesuffix(".zst")
        day = _DAY.match(name)
        return Path("sessions", *(day.groups() if day else ()), name)

    def base(self, values: Sequence[Json | None]) -> str | None:
        return as_text(as_dict(_header(values).get("history_base")).get("thread_id"))

    def lines(self, given: WriteBack) -> Iterator[Json]:
        times = (as_text(value.get("timestamp")) for value in given.values if value)
        at, turn = next(filter(None, times), _NO_TIME), None
        header = _resumable_header(given, at)
        first = as_dict(header.get("history_base")).get("end_ordinal_exclusive", 0)
        numbered = header.get("history_mode") == "paginated"
        for place, value in enumerate(given.values):
            kind, payload = records.opened(value or {})
            at = as_text((value or {}).get("timestamp")) or at
            if kind == "event_msg" and payload.get("type") in ("task_started", "turn_started"):
                turn = as_text(payload.get("turn_id"))
            line = _usable(kind, payload, turn) if place else ("session_meta", header)
            kind, payload = line or _SKIPPED
            ordinal = {"ordinal": first + place} if numbered else {}
            yield {"timestamp": at} | ordinal | {"type": kind, "payload": payload}


def _header(values: Sequence[Json | None]) -> Json:
    kind, payload = records.opened(values[0] or {})
    return payload if kind == "session_meta" else {}


def _resumable_header(given: WriteBack, at: str) -> Json:
    """The oldest files lack some of these fields, and a header may have been forgotten."""
    needed = {"id": given.origin.session, "timestamp": at, "originator": "recalld"}
    header = needed | {"cli_version": "0.0.0"} | _header(given.values) | {"cwd": given.folder}
    header.pop(imports.HAS_ORIGINAL, None)
    base = as_dict(header.pop("history_base", None))
    end = as_int(base.get("end_ordinal_exclusive"))
    if given.base and end and (offset := _offset(given.base, end)):
        header["history_base"] = base | {"end_byte_offset": offset}
    return header


def _offset(path: Path, end: int) -> int | None:
    """Where the records before an ordinal end. It differs if that file was written back too."""
    offset = 0
    with zstd.open(path) if path.suffix == ".zst" else path.open("rb") as file:
        for line in file:
            offset += len(line)
            if (json_object(line) or {}).get("ordinal") == end - 1:
                return offset
    return None


def _usable(kind: str | None, payload: Json, turn: str | None) -> Line | None:
    inner = as_text(payload.get("type"))
    match kind:
        case "response_item":
            item = _response(inner or "message", payload)
            return (kind, item) if item else None
        case "event_msg" if inner in _TURN_ENDS and turn:
            return kind, {"type": "task_complete", "turn_id": turn, "last_agent_message": None}
        case "event_msg" if inner not in records.QUIET_EVENTS and inner != "token_count":
            return kind, payload
        case "compacted" if as_text(payload.get("message")):
            return kind, payload
        case "session_meta" | "turn_context":
            return kind, payload
    return None


def _response(kind: str, payload: Json) -> Json | None:
    """The API refuses reasoning without its encrypted form, and an id that points to any."""
    if kind == "reasoning" or kind in records.QUIET_RESPONSES:
        return None
    item = {key: part for key, part in payload.items() if key not in ("id", records.PASSTHROUGH)}
    item["type"] = kind
    if kind == "function_call" and not isinstance(item.get("arguments"), str):
        item["arguments"] = msgspec.json.encode(item.get("arguments")).decode()
    if isinstance(output := item.get("output"), dict):
        item["output"] = msgspec.json.encode(output).decode()
    for key in ("content", "output"):
        if isinstance(item.get(key), list):
            blocks = map(as_dict, as_list(item[key]))
            item[key] = [_block(block) for block in blocks if block.get("text") != ""]
    return None if kind == "message" and not item.get("content") else item


def _block(block: Json) -> Json:
    if block.get("type") in ("input_image", "input_audio"):
        return {"type": "input_text", "text": "[image or sound not kept]"}
    return block
