"""pi's entries to messages. Every branch of the tree is kept, in the order of writing."""

import re
from collections.abc import Iterator
from datetime import datetime

import msgspec

from recalld.agents.base import Json, Kind, Message, Parsed, TokenUsage
from recalld.agents.parts import NO_OUTPUT, Part, blocks_of, call_part, messages_of, unknown
from recalld.agents.tags import peel
from recalld.agents.values import as_dict, as_int, as_list, as_text, moment, names, text_of
from recalld.core.events import Origin

_BOOKKEEPING = names("model_change thinking_level_change usage context_edit custom label")
_SUMMARIES = names("compaction branch_summary compactionSummary branchSummary")
_NOTICES = names("custom_message hookMessage system")
_EXPANSIONS = ('<file name="', '<skill name="')
_EXIT_CODE = re.compile(r"^Command exited with code (-?\d{1,9})\s*(?:<recalld|\Z)", re.M)
"""Only at the end of a result, where recalld's own injection may follow it."""


class _PiState(msgspec.Struct):
    forked_at: datetime | None = None


class PiParser:
    def __init__(self, origin: Origin, state: bytes | None) -> None:
        self._origin = origin
        self._state = msgspec.json.decode(state, type=_PiState) if state else _PiState()

    def feed(self, value: Json) -> Parsed:
        kind, at = as_text(value.get("type")), moment(value.get("timestamp"))
        if kind == "session":
            forked = value.get("parentSession") or value.get("branchedFrom")
            self._state.forked_at = at if forked else None
            return Parsed()
        if kind == "session_info":
            return Parsed(title=None if self._origin.subagent else as_text(value.get("name")))
        body = value
        if kind == "message":
            body = as_dict(value.get("message"))
            kind = as_text(body.get("role"))
            kind = "custom_message" if kind == "custom" else kind
        if (parts := _parts(kind, body)) is None:
            return unknown("entry", kind, value)
        # An id has only eight digits, and an old entry has none. A fork keeps both id and time.
        own = as_text(value.get("id")) or f"{kind}:{text_of(body.get('toolCallId'))}"
        key = f"{at.isoformat() if at else self._origin.session}:{own}"
        copied = bool(at and self._state.forked_at and at < self._state.forked_at)
        record = Message(key, Kind.SYSTEM, "", at, copied=copied)
        return Parsed(
            messages_of(record, parts),
            unrecognised=any(part.unknown for part in parts),
            usage=_usage(record, body),
        )

    def save(self) -> bytes:
        return msgspec.json.encode(self._state)


def _parts(kind: str | None, body: Json) -> list[Part] | None:
    """None for an unknown kind of entry or message."""
    if kind == "user":
        text = text_of(body.get("content"))
        text, added = peel(text, ("file", "skill")) if text.startswith(_EXPANSIONS) else (text, [])
        return [Part(Kind.SYSTEM, "\n".join(added)), Part(Kind.PROMPT, text)]
    if kind == "assistant":
        return [*_answered(body), Part(Kind.SYSTEM, text_of(body.get("errorMessage")))]
    if kind == "toolResult":
        return [*_nested(body), _result(body)]
    if kind == "bashExecution":
        ran = f"! {text_of(body.get('command'))}\n{text_of(body.get('output'))}"
        return [Part(Kind.SYSTEM, ran)]
    if kind in _SUMMARIES:
        return [Part(Kind.SUMMARY, text_of(body.get("summary")))]
    if kind in _NOTICES:
        return [Part(Kind.SYSTEM, text_of(body.get("content")))]
    return [] if kind in _BOOKKEEPING else None


def _answered(body: Json) -> Iterator[Part]:
    for kind, block in blocks_of(body.get("content")):
        if kind == "toolCall":
            yield _call(block)
        elif kind == "thinking":
            yield Part(Kind.THINKING, text_of(block.get("thinking")))
        elif kind == "text":
            yield Part(Kind.REPLY, text_of(block))
        else:
            yield Part(Kind.SYSTEM, text_of(block), unknown=True)


def _call(block: Json) -> Part:
    tool = as_text(block.get("name")) or "tool"
    return call_part(tool, block.get("arguments"), as_text(block.get("id")))


def _nested(body: Json) -> Iterator[Part]:
    """The calls that a script made. pi keeps their errors, and not their output."""
    for nested in map(as_dict, as_list(as_dict(body.get("nestedCalls")).get("calls"))):
        yield (call := _call(nested))
        text, failed = text_of(nested.get("error")) or NO_OUTPUT, nested.get("status") == "error"
        yield Part(Kind.TOOL_RESULT, text, call.tool_name, call=call.call, failed=failed)


def _result(body: Json) -> Part:
    text, tool = text_of(body.get("content")), as_text(body.get("toolName"))
    failed, code = body.get("isError") is True, None
    if tool == "bash":
        stated = _EXIT_CODE.search(text)
        code = (int(stated[1]) if stated else None) if failed else 0
    call = as_text(body.get("toolCallId"))
    text = text if text.strip() else NO_OUTPUT
    return Part(Kind.TOOL_RESULT, text, tool, exit_code=code, call=call, failed=failed)


def _usage(record: Message, body: Json) -> tuple[TokenUsage, ...]:
    usage = as_dict(body.get("usage"))
    sent, output, read, written = (
        max(as_int(usage.get(name)) or 0, 0)
        for name in ("input", "output", "cacheRead", "cacheWrite")
    )
    if not (sent or output or read or written):
        return ()
    model, at = as_text(body.get("model")), record.at
    return (TokenUsage(record.key, model, sent, output, read, written, at, copied=record.copied),)
