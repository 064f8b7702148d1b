"""Gemini CLI's records to messages. An id repeats as its message changes, and the last wins."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime

import msgspec
from msgspec.structs import replace

from recalld.agents.base import Json, Kind, Message, Parsed, TokenUsage
from recalld.agents.gemini_cli import authorship, records
from recalld.agents.parts import NOTHING, unknown
from recalld.agents.rows import count
from recalld.agents.tags import peel
from recalld.agents.values import (
    as_dict,
    as_int,
    as_list,
    as_text,
    call_text,
    files_touched,
    fingerprint,
    moment,
    text_of,
)
from recalld.core.events import Origin

_CONTROLS = frozenset({"$set", "$patch", "$rewindTo"})
_NOTICES = ("info", "warning", "error")
_CONTEXT_TAGS = ("session_context", "loaded_context")
_ATTACHED_FILES = "--- Content from referenced files ---"
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_EXIT_CODE = re.compile(
    r"^Exit Code: (-?\d{1,10})(?:\n(?:Signal|Background PIDs|Process Group PGID): .*)*"
    r"\s*(?:</untrusted_context>|\Z)",
    re.M,
)
"""Only among the lines that close a result: further up, the command printed it."""
_RECORDS_OF_A_COMPRESSION = 3
_REMEMBERED_RECORDS = 64
_MESSAGES_IN_A_RECORD = 1000


class _Seen(msgspec.Struct, array_like=True):
    ordinal: int
    at: datetime | None
    reply: str | None = None
    """A fingerprint, to tell a `$patch` that changes the reply from one that repeats it."""


class _Excerpt(Message, frozen=True):
    """Typed words within another message. It has that one's key, so they are forgotten together."""


class _GeminiState(msgspec.Struct):
    records: int = 0
    recent: dict[str, _Seen] = {}
    """The latest records, so that one that changes keeps its place."""
    replaying: bool = False
    """After compressing its history, Gemini CLI writes the turns it kept again, with new ids."""
    typed: tuple[str, str] = ("", "")
    """Fingerprints of the last prompt's record and of what was typed."""


class GeminiParser:
    def __init__(self, origin: Origin, state: bytes | None) -> None:
        self._origin = origin
        self._state = msgspec.json.decode(state, type=_GeminiState) if state else _GeminiState()

    def feed(self, value: Json) -> Parsed:
        if "type" in value or not ("sessionId" in value or value.keys() & _CONTROLS):
            return self._record(value)
        # Removals and rewinds take nothing away: resuming lists real prompts as removed.
        listed = [message for message in records.messages(value) if message is not value]
        parsed = [self._record(record) for record in listed]
        self._state.replaying = False
        messages = [message for each in parsed for message in each.messages]
        usage = tuple(request for each in parsed for request in each.usage)
        messages += self._patched(value)
        summary = as_text(as_dict(value.get("$set", value)).get("summary"))
        return Parsed(tuple(messages), None if self._origin.subagent else summary, usage=usage)

    def save(self) -> bytes:
        return msgspec.json.encode(self._state)

    def _record(self, value: Json) -> Parsed:
        if self._is_replayed(value):
            return NOTHING
        if value.get("type") == "user":
            found = _said(value, continues=self._continues(value))
        elif value.get("type") == "gemini":
            found = _answered(value)
        elif value.get("type") in _NOTICES:
            found = iter([Message("notice", Kind.SYSTEM, _prose(value.get("content")))])
        else:
            return unknown("record", as_text(value.get("type")), value)
        name = self._name(value)
        seen = self._see(name, value)
        return Parsed(tuple(_placed(name, seen, found)), usage=_usage(name, value))

    def _is_replayed(self, value: Json) -> bool:
        """A file that starts with a compression has no other copy of the turns that follow."""
        state = self._state
        if "model" in value or "index" in value or value.get("type") not in ("user", "gemini"):
            state.replaying = False
        elif state.replaying:
            return True
        elif value["type"] == "gemini" and state.records >= _RECORDS_OF_A_COMPRESSION:
            state.replaying = _prose(value.get("content")) == authorship.COMPRESSION_REPLY
        return False

    def _continues(self, value: Json) -> bool:
        """When a hook makes the model go on, its reason is shown as the last prompt once more."""
        content = _own_words(value.get("content"))[0]
        if "index" in value or not (
            typed := (_prose(value.get("displayContent")) or content).strip()
        ):
            return False
        name, words = fingerprint(self._name(value)), _words(typed)
        last_name, last_words = self._state.typed
        expandable = typed.startswith("/") or "@" in typed
        if words == last_words and name != last_name:
            return not expandable and typed not in content
        if authorship.kind_of(typed) is Kind.PROMPT:
            self._state.typed = name, words
        return False

    def _name(self, value: Json) -> str:
        """Only a UUID is unique beyond its session: the opening context has one id everywhere."""
        name = as_text(value.get("id")) or f"#{self._state.records}"
        chat = self._origin.subagent or self._origin.session
        return name if _UUID.fullmatch(name) else f"{chat}:{name}"

    def _see(self, name: str, value: Json) -> _Seen:
        at, recent = moment(value.get("timestamp")), self._state.recent
        if "index" in value:  # a row of the older format, which knows its own place
            return _Seen(count(value["index"]), at)
        if (key := fingerprint(name)) not in recent:
            recent[key] = _Seen(self._state.records, at)
            self._state.records += 1
            if len(recent) > _REMEMBERED_RECORDS:
                del recent[next(iter(recent))]
        return recent[key]

    def _patched(self, value: Json) -> Iterator[Message]:
        for update in records.updates(value):
            name, (text, _) = self._name(update), _own_words(update.get("content"))
            seen = self._state.recent.get(fingerprint(name))
            if seen and seen.reply and seen.reply != _words(text):
                thinking = Message("thinking", Kind.THINKING, "")
                yield from _placed(name, seen, [thinking, Message("reply", Kind.REPLY, text)])


def _placed(name: str, seen: _Seen, found: Iterable[Message]) -> Iterator[Message]:
    """Empty messages hold a place, so that the others keep theirs as a record fills up."""
    for position, message in enumerate(found, seen.ordinal * _MESSAGES_IN_A_RECORD):
        if message.text.strip():
            if message.kind is Kind.REPLY:
                seen.reply = _words(message.text)
            key = f"{name}:{message.key}"
            revision = None if isinstance(message, _Excerpt) else 0
            yield replace(message, key=key, at=seen.at, revision=revision, position=position)


def _usage(name: str, value: Json) -> tuple[TokenUsage, ...]:
    tokens = as_dict(value.get("tokens"))
    sent, cached, tool, output, thoughts = (
        max(as_int(tokens.get(count)) or 0, 0)
        for count in ("input", "cached", "tool", "output", "thoughts")
    )
    if not (sent or output):
        return ()
    model, at = as_text(value.get("model")), moment(value.get("timestamp"))
    return (
        TokenUsage(name, model, max(sent - cached, 0) + tool, output + thoughts, cached, at=at),
    )


def _words(text: str) -> str:
    return fingerprint("".join(text.split()))


def _prose(content: object, *, thoughts: bool = False) -> str:
    """The text of a message's parts, without its tool calls and their responses."""
    texts = []
    for part in content if isinstance(content, list) else [content]:
        fields = as_dict(part)
        if fields.keys() & {"functionCall", "functionResponse"}:
            continue
        if bool(fields.get("thought")) == thoughts:
            texts.append("[attachment]" if fields.keys() & {"inlineData", "fileData"} else part)
    return text_of(texts)


def _said(value: Json, *, continues: bool) -> Iterator[Message]:
    text, context = _own_words(value.get("content"))
    text, marker, attached = text.partition(_ATTACHED_FILES)
    # `displayContent` is what was typed, before commands and @files were expanded.
    typed, _ = _own_words(value.get("displayContent"))
    continues = continues or authorship.is_continuation(text, typed)
    if typed.strip() and typed.split() != text.split() and not continues:
        context.append(text)
        text = typed
    hint = authorship.steering_hint(text)
    responds = any("functionResponse" in as_dict(part) for part in as_list(value.get("content")))
    if responds:
        context, text = [*context, text], ""
    yield Message("context", Kind.SYSTEM, "\n".join([*context, marker + attached]).strip())
    if responds:
        yield _Excerpt("context", Kind.PROMPT, hint)
    else:
        text = hint or text.strip()
        yield Message("prompt", Kind.SYSTEM if continues else authorship.kind_of(text), text)


def _own_words(content: object) -> tuple[str, list[str]]:
    """A message's text, and what Gemini CLI and its hooks put around it."""
    text, injected = records.split_injections(_prose(content))
    text, context = peel(text, _CONTEXT_TAGS)
    return text, context + injected


def _answered(value: Json) -> Iterator[Message]:
    thoughts = [
        ": ".join(filter(None, (as_text(thought.get(name)) for name in ("subject", "description"))))
        for thought in map(as_dict, as_list(value.get("thoughts")))
    ]
    thinking = "\n".join(thoughts) or _prose(value.get("content"), thoughts=True)
    yield Message("thinking", Kind.THINKING, thinking)
    reply, context = _own_words(value.get("content"))
    yield Message("reply", Kind.SYSTEM if reply in authorship.CLIENT_REPLIES else Kind.REPLY, reply)
    yield Message("context", Kind.SYSTEM, "\n".join(context))
    inline = (as_dict(as_dict(part).get("functionCall")) for part in as_list(value.get("content")))
    excerpts: list[Message] = []
    for number, call in enumerate(records.calls(value) or filter(None, inline)):
        name = as_text(call.get("id")) or str(number)
        asked, result, injected = _used(call, name)
        yield from (asked, result, injected)
        excerpts.append(_Excerpt(result.key, Kind.PROMPT, authorship.typed_in(call, result.text)))
    yield from excerpts


def _used(call: Json, name: str) -> Iterator[Message]:
    tool, arguments = as_text(call.get("name")) or "tool", call.get("args")
    text, files = call_text(tool, arguments), files_touched(arguments)
    call_id = as_text(call.get("id"))
    yield Message(f"{name}:call", Kind.TOOL_CALL, text, tool_name=tool, files=files, call=call_id)
    result = call.get("result") or call.get("resultDisplay")
    output = text_of(
        [_output(part) for part in result] if isinstance(result, list) else _output(result)
    )
    stated = _EXIT_CODE.search(output) if tool == "run_shell_command" else None
    code = int(stated[1]) if stated else None
    yield Message(
        f"{name}:result",
        Kind.TOOL_RESULT,
        output,
        tool_name=tool,
        exit_code=code,
        call=call_id,
        failed=bool(code) or call.get("status") in ("error", "cancelled"),
    )
    yield Message(f"{name}:context", Kind.SYSTEM, text_of(call.get(records.INJECTED)))


def _output(part: object) -> object:
    response = as_dict(as_dict(part).get("functionResponse")).get("response")
    if response is None:
        return _prose(part)
    fields = as_dict(response)
    return [fields[name] for name in ("output", "error") if name in fields] or response
