"""The JSON lines of version 2 to messages. They have no times, and the oldest have no ids."""

import re
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from recalld.agents.base import Json, Kind, Message, Parsed
from recalld.agents.parts import NO_OUTPUT, Namer, Part, call_part, messages_of, unknown
from recalld.agents.values import as_dict, as_list, as_text, moment, text_of
from recalld.core.events import Origin

SUMMARY = re.compile(r"<compaction_summary>(.*)</compaction_summary>", re.S)
_NOTICES = ("<vibe_warning>", "<vibe_stop_event>", "<user_cancellation>")
_EXIT_CODE = re.compile(r"^(?:returncode|Return code): (-?\d{1,9})", re.M)


class _LinesState(msgspec.Struct):
    namer: Namer = msgspec.field(default_factory=Namer)
    asked_in: str | None = None
    """The id of the model's latest message, which the results of its calls lack."""


class LinesParser:
    def __init__(self, origin: Origin, state: bytes | None) -> None:
        self._source = origin.name
        self._state = msgspec.json.decode(state, type=_LinesState) if state else _LinesState()

    def feed(self, value: Json) -> Parsed:
        role, own = as_text(value.get("role")), as_text(value.get("message_id"))
        if role not in ("system", "user", "assistant", "tool"):
            return unknown("message", role, value)
        parts, state = list(_parts(role, value)), self._state
        if role == "assistant":
            state.asked_in = own
        elif role == "tool" and state.asked_in:
            own = f"{state.asked_in}:{parts[0].call}"
        said = "\n".join(part.text for part in parts)
        place = f"{self._source}:{state.namer.key(parts[0].kind, said)}"
        record = Message(own or place, Kind.SYSTEM, "", moment(value.get("started")), revision=0)
        messages = messages_of(record, parts)
        if not own:
            return Parsed(messages)
        # A later version gives ids to the messages that it loads, and writes them again.
        former = tuple(place + message.key.removeprefix(own) for message in messages)
        named = (replace(m, former_key=key) for m, key in zip(messages, former, strict=True))
        return Parsed(tuple(named), retracts=former)

    def save(self) -> bytes:
        return msgspec.json.encode(self._state)


def _parts(role: str, value: Json) -> Iterator[Part]:
    text = text_of(value.get("content"))
    if role == "assistant":
        yield Part(Kind.THINKING, text_of(value.get("reasoning_content")))
        yield Part(Kind.SYSTEM if text.startswith(_NOTICES) else Kind.REPLY, text)
        for call in map(as_dict, as_list(value.get("tool_calls"))):
            function = as_dict(call.get("function"))
            tool = as_text(function.get("name")) or "tool"
            yield call_part(tool, function.get("arguments"), as_text(call.get("id")))
    elif role == "tool":
        name, asked = as_text(value.get("name")), as_text(value.get("tool_call_id"))
        codes = _EXIT_CODE.findall(text) if name == "bash" else []
        code, failed = int(codes[-1]) if codes else None, text.startswith("<tool_error>")
        text = text if text.strip() else NO_OUTPUT
        yield Part(Kind.TOOL_RESULT, text, name, (), code, call=asked, failed=failed)
    elif role == "user" and not value.get("injected") and not text.startswith(_NOTICES):
        yield Part(Kind.PROMPT, as_text(value.get("input_text")) or text)
    elif summary := SUMMARY.search(text):
        yield Part(Kind.SUMMARY, summary[1].strip())
    else:
        yield Part(Kind.SYSTEM, text)
