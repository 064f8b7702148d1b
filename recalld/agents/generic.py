"""Any other agent: one file of JSON lines for each session, as docs/agents.md describes."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from recalld.agents.base import (
    Agent,
    Json,
    Kind,
    Message,
    Parsed,
    Parser,
    Place,
    Slot,
    Source,
    TokenUsage,
    UnreadableError,
)
from recalld.agents.parts import Namer, unknown
from recalld.agents.values import (
    as_dict,
    as_int,
    as_list,
    as_text,
    compact,
    moment,
    string_slots,
    stub_media,
    text_of,
)
from recalld.core.events import Origin, Reason

_SUFFIXES = (".jsonl", ".ndjson", ".jsonl.zst")
_MAY_STAND_ALONE = {"title", "cwd", "branch", "usage"}
_TOKENS = ("input", "output", "cache_read", "cache_write")
_KINDS = {kind.value: kind for kind in Kind} | {
    "user": Kind.PROMPT,
    "human": Kind.PROMPT,
    "assistant": Kind.REPLY,
    "model": Kind.REPLY,
    "reasoning": Kind.THINKING,
    "tool": Kind.TOOL_RESULT,
    "developer": Kind.SYSTEM,
}


class Generic(Agent):
    name = display_name = "generic"
    parser_version = 2

    def roots(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        return []

    def patterns(self) -> tuple[str, ...]:
        return ("**",)

    def sources(self, root: Path, path: Path) -> list[Source] | None:
        if path.name.startswith("."):
            return []
        suffix = next((suffix for suffix in _SUFFIXES if path.name.endswith(suffix)), None)
        if suffix is None:
            return None
        relative = path.relative_to(root).as_posix()
        name = f"{root.name}/{relative.removesuffix('.zst')}"
        return [Source(Origin(self.name, name, relative.removesuffix(suffix)), root, path)]

    def place(self, source: Source, value: Json) -> Place | None:
        folder = as_text(value.get("cwd"))
        return Place(folder, branch=as_text(value.get("branch"))) if folder else None

    def slim(self, value: Json) -> Json:
        stub_media(value)
        return value

    def bulky(self, value: Json) -> Iterator[Slot]:
        if _kind(value) in (Kind.TOOL_CALL, Kind.TOOL_RESULT):
            for name in ("text", "content"):
                if isinstance(value.get(name), str):
                    yield value, name
                yield from string_slots(value.get(name))

    def parser(self, origin: Origin, state: bytes | None) -> Parser:
        return _Parser(
            origin, msgspec.json.decode(state, type=_GenericState) if state else _GenericState()
        )


class _GenericState(msgspec.Struct):
    namer: Namer = msgspec.field(default_factory=Namer)
    branch: str | None = None
    requests: int = 0


class _Parser:
    def __init__(self, origin: Origin, state: _GenericState) -> None:
        self._session = origin.session
        self._state = state

    def feed(self, value: Json) -> Parsed:
        self._state.branch = as_text(value.get("branch")) or self._state.branch
        title = as_text(value.get("title"))
        kind, content = _kind(value), _first(value, "text", "content")
        usage = self._usage(value)
        if kind is None:
            role = _first(value, "kind", "role")
            if role is None and content is None and value.keys() & _MAY_STAND_ALONE:
                return Parsed(title=title, usage=usage)
            return unknown("line", as_text(role), value)
        if content is None:
            raise UnreadableError(Reason.UNEXPECTED_SHAPE, f'a {kind} line has no "text"')
        text = text_of(content)
        messages = (self._message(value, kind, text),) if text.strip() else ()
        return Parsed(messages, title, usage=usage)

    def save(self) -> bytes:
        return msgspec.json.encode(self._state)

    def _message(self, value: Json, kind: Kind, text: str) -> Message:
        own_id, call = _first(value, "id"), _first(value, "call", "tool_call_id")
        subagent = as_text(value.get("subagent"))
        name = f"#{self._state.namer.key(kind, text)}" if own_id is None else f"={compact(own_id)}"
        files = as_list(value.get("files")) or [value.get("files")]
        return Message(
            f"{self._session}:{subagent or ''}:{kind}{name}",
            kind,
            text,
            _time(value),
            subagent=subagent,
            branch=self._state.branch,
            tool_name=as_text(_first(value, "tool_name", "tool")),
            files=tuple(filter(None, map(as_text, files))),
            exit_code=as_int(value.get("exit_code")),
            revision=None if own_id is None else 0,
            call=None if call is None else compact(call),
            failed=kind is Kind.TOOL_RESULT and _first(value, "failed", "is_error") is True,
        )

    def _usage(self, value: Json) -> tuple[TokenUsage, ...]:
        usage = as_dict(value.get("usage"))
        read, written, cache_read, cache_write = counts = [
            max(as_int(usage.get(name)) or 0, 0) for name in _TOKENS
        ]
        if not any(counts):
            return ()
        self._state.requests += 1
        request = _first(value, "request", "id")
        name = f"#{self._state.requests}" if request is None else f"={compact(request)}"
        key = f"{self._session}:{as_text(value.get('subagent')) or ''}:{name}"
        model, at = as_text(value.get("model")), _time(value)
        return (TokenUsage(key, model, read, written, cache_read, cache_write, at),)


def _time(value: Json) -> datetime | None:
    return moment(_first(value, "at", "time", "timestamp"))


def _first(value: Json, *names: str) -> Any:
    return next((value[name] for name in names if value.get(name) is not None), None)


def _kind(value: Json) -> Kind | None:
    names = (as_text(value.get(field)) or "" for field in ("kind", "role"))
    return next(filter(None, (_KINDS.get(name.strip().lower()) for name in names)), None)


FACTS = AGENT = Generic()
