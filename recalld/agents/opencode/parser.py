"""opencode's rows to messages."""

from collections.abc import Iterator

from msgspec.structs import replace

from recalld.agents.base import Json, Kind, Message, Parsed, TokenUsage
from recalld.agents.opencode import speech
from recalld.agents.opencode.version2 import SWITCHES
from recalld.agents.parts import NO_OUTPUT, unknown
from recalld.agents.rows import count
from recalld.agents.values import (
    as_dict,
    as_int,
    as_list,
    as_text,
    call_text,
    files_touched,
    moment,
    text_of,
)
from recalld.core.events import Origin

_BOOKKEEPING = ("step-start", "snapshot", "patch", "agent", "retry", "idle", *SWITCHES)
_UNTITLED = ("New session - ", "Child session - ")


class OpencodeParser:
    def __init__(self, origin: Origin) -> None:
        self._origin = origin

    def feed(self, value: Json) -> Parsed:
        if "session" in value:
            title = as_text(as_dict(value["session"]).get("title"))
            unwanted = self._origin.subagent or (title or "").startswith(_UNTITLED)
            return Parsed(title=None if unwanted else title)
        part, name = as_dict(value.get("part")), as_text(value.get("name"))
        if part.get("type") in _BOOKKEEPING:
            return Parsed()
        if part.get("type") == "step-finish":
            tokens = as_dict(part.get("tokens"))
            return Parsed(usage=(_usage(name, value, tokens),) if name and tokens else ())
        found = list(_messages(value, part))
        if not found or not name:
            return unknown("part", as_text(part.get("type")), value)
        copied = value.get("copied") is True
        return Parsed(
            tuple(
                replace(
                    message,
                    key=name + message.key,
                    at=moment(value.get("at")),
                    copied=copied,
                    revision=0 if copied else count(value.get("updated")),
                    position=count(value.get("position")) * 2 + min(offset, 1),
                )
                for offset, message in enumerate(found)
                if message.text.strip()
            )
        )

    def save(self) -> bytes:
        return b""


def _usage(name: str, value: Json, tokens: Json) -> TokenUsage:
    cache = as_dict(tokens.get("cache"))
    fresh, output = count(tokens.get("input")), count(tokens.get("output"))
    read, written = count(cache.get("read")), count(cache.get("write"))
    # A total that adds up without the reasoning shows that the output includes it.
    if tokens.get("total") != fresh + output + read + written:
        output += count(tokens.get("reasoning"))
    model, at = as_text(value.get("model")), moment(value.get("at"))
    return TokenUsage(
        name, model, fresh, output, read, written, at, copied=value.get("copied") is True
    )


def _messages(value: Json, part: Json) -> Iterator[Message]:
    """At least one, perhaps empty, for a type that is known."""
    text = text_of(part.get("text"))
    match part.get("type"):
        case "text":
            yield from _said(value, part, text)
        case "user":
            if "schedule" in as_dict(part.get("metadata")):
                yield Message("", Kind.SYSTEM, text)
            else:
                yield from speech.of_user(text)
            names = (as_dict(file).get("name") for file in as_list(part.get("files")))
            yield Message(":files", Kind.SYSTEM, "\n".join(map(_attached, names)))
        case "synthetic":
            yield from speech.of_client(text)
        case "system" | "skill":
            yield Message("", Kind.SYSTEM, text)
        case "reasoning":
            yield Message("", Kind.THINKING, text)
        case "tool":
            tool = as_text(part.get("tool") or part.get("name")) or "tool"
            call = as_text(part.get("callID") or part.get("id"))
            yield from _used(tool, call, as_dict(part.get("state")))
        case "shell":
            state = {
                "input": {"command": part.get("command")},
                "output": as_dict(part.get("output")).get("output"),
                "metadata": {"exit": part.get("exit")},
            }
            yield from _used("shell", as_text(part.get("shellID")), state)
        case "compaction":
            yield Message("", Kind.SUMMARY, text_of(part.get("summary")))
        case "file":
            yield Message("", Kind.SYSTEM, _attached(part.get("filename")))
        case "subtask":
            yield from speech.of_client(text_of(part.get("prompt")))
        case "error":
            yield Message("", Kind.SYSTEM, _explained(part.get("error")))


def _said(value: Json, part: Json, text: str) -> Iterator[Message]:
    role = value.get("role")
    if part.get("synthetic") and role == "user":
        yield from speech.of_client(text)
    elif part.get("synthetic") or part.get("ignored") or role == "system":
        yield Message("", Kind.SYSTEM, text)
    elif role == "assistant":
        yield Message("", Kind.SUMMARY if value.get("summary") else Kind.REPLY, text)
    elif role == "user":
        yield from speech.of_user(text)


def _attached(name: object) -> str:
    return f"Attached {as_text(name) or 'a file'}"


def _explained(error: object) -> str:
    fields = as_dict(error)
    return text_of(as_dict(fields.get("data")).get("message") or fields.get("message") or error)


def _used(tool: str, call: str | None, state: Json) -> Iterator[Message]:
    arguments, metadata = state.get("input"), as_dict(state.get("metadata"))
    text, files = call_text(tool, arguments), files_touched(arguments)
    yield Message("", Kind.TOOL_CALL, text, tool_name=tool, files=files, call=call)
    blocks = [
        _attached(block.get("name")) if as_dict(block).get("type") == "file" else block
        for block in as_list(state.get("content"))
    ]
    output = text_of(state.get("output") or [*blocks, _explained(state.get("error"))])
    output, typed = speech.typed_into_tool(tool, state, output)
    code, failed = as_int(metadata.get("exit")), state.get("status") == "error"
    if (failed or code is not None) and not output.strip():
        output = NO_OUTPUT
    result = Message(":result", Kind.TOOL_RESULT, output, tool_name=tool, exit_code=code)
    yield replace(result, call=call, failed=failed)
    yield Message(":typed", Kind.PROMPT, typed)
