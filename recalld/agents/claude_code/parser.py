"""Claude Code's records as messages. A record's `uuid` is the same in every copy of it."""

from datetime import datetime, timedelta

import msgspec
from msgspec.structs import replace

from recalld.agents.base import Json, Kind, Message, Parsed, TokenUsage, UnreadableError
from recalld.agents.claude_code.authorship import by_author
from recalld.agents.claude_code.content import (
    OpenCalls,
    assistant_parts,
    attachment_parts,
    user_parts,
)
from recalld.agents.claude_code.queue import SLASH_COMMAND, Queue
from recalld.agents.claude_code.records import (
    BOOKKEEPING,
    CONTEXT_ATTACHMENTS,
    content_of,
    record_type,
    relayed_reply,
    token_counts,
)
from recalld.agents.parts import NOTHING, Part, unknown
from recalld.agents.values import as_dict, as_text, compact, fingerprint, moment, remember, text_of
from recalld.core.events import Origin, Reason

_TITLES = {
    "summary": (1, "summary"),
    "ai-title": (2, "aiTitle"),
    "custom-title": (3, "customTitle"),
}
_REPLAYING_AGENTS = ("acompact-", "aside_question-")
_HOOKS_HEAD_START = timedelta(seconds=2)
_SIDECHAIN_RECORDS = 64


class ClaudeState(msgspec.Struct, forbid_unknown_fields=True):
    open_calls: OpenCalls = msgspec.field(default_factory=OpenCalls)
    queue: Queue = msgspec.field(default_factory=Queue)
    sidechains: dict[str, str] = {}
    """The subagent of each recent record, where subagents are inline and have no id."""
    warmups: dict[str, bool] = {}
    unnamed: int = 0
    """How many messages had no id of their own."""
    title_rank: int = 0
    last_turn: str | None = None
    started: bool = False
    has_turns: bool = False
    opened_at: datetime | None = None
    """When the prompt that made this file was queued. A fork's copies are older."""
    copying: bool = False


class _Stamp(msgspec.Struct, frozen=True, gc=False):
    """What the messages and the usage of one record share."""

    at: datetime | None
    session: str | None
    copied: bool


class TranscriptParser:
    def __init__(self, origin: Origin, state: bytes | None) -> None:
        self._origin = origin
        self._replays = (origin.subagent or "").startswith(_REPLAYING_AGENTS)
        self._state = msgspec.msgpack.decode(state, type=ClaudeState) if state else ClaudeState()

    def save(self) -> bytes:
        return msgspec.msgpack.encode(self._state)

    def feed(self, value: Json) -> Parsed:
        kind = record_type(value)
        if kind in ("user", "assistant"):
            return self._turn(kind, value)
        if kind == "relocated" and not self._origin.subagent:
            return Parsed(moved_to=as_text(value.get("relocatedCwd")))
        if kind == "progress" and (reply := relayed_reply(value)):
            return Parsed(usage=_usage(reply, self._stamp(reply)))
        if kind in BOOKKEEPING:
            return NOTHING
        if kind == "attachment":
            return self._attachment(value)
        if kind == "system":
            return self._parsed(value, [Part(Kind.SYSTEM, text_of(content_of(value)))])
        if kind == "queue-operation":
            return self._queue_operation(value)
        if kind == "summary" and value.get("leafUuid") != self._state.last_turn:
            return NOTHING  # A file also holds the summaries of the project's other sessions.
        if kind in _TITLES:
            return self._title(value, *_TITLES[kind])
        return unknown("record", kind, value)

    def _turn(self, kind: str, value: Json) -> Parsed:
        state, content = self._state, content_of(value)
        if not isinstance(content, str | list | dict):
            raise UnreadableError(Reason.UNEXPECTED_SHAPE, f"a {kind} record has no content")
        state.has_turns, state.last_turn = True, as_text(value.get("uuid"))
        if kind == "assistant":
            if not value.get("isSidechain"):
                state.queue.answered()
            parts = assistant_parts(content, value, state.open_calls)
            return self._parsed(value, parts, has_usage=True)
        if "turnPromptId" in value and "promptId" in value:
            # A fork stamps its own first prompt's id on the turns that it copies.
            state.copying = value["turnPromptId"] != value["promptId"]
        return self._said(value, user_parts(content, value, state.open_calls), value)

    def _attachment(self, value: Json) -> Parsed:
        attachment = as_dict(value.get("attachment"))
        kind = as_text(attachment.get("type")) or ""
        if kind in CONTEXT_ATTACHMENTS:
            return NOTHING
        if kind == "queued_command":
            parts = user_parts(attachment.get("prompt"), attachment, OpenCalls())
            return self._said(value, parts, attachment)
        if "hook" in kind:
            return self._parsed(value, attachment_parts(attachment))
        # New kinds of context are common and full of `content` that nobody said.
        spoken = {key: attachment.get(key) for key in ("prompt", "message")}
        return unknown("attachment", kind, spoken)

    def _said(self, value: Json, parts: list[Part], marks: Json) -> Parsed:
        """`marks` is the object that says where the text came from."""
        retracts: tuple[str, ...] = ()
        if parts and parts[-1].kind is not Kind.TOOL_RESULT and not value.get("isSidechain"):
            retracts = self._state.queue.repeated_by(parts[-1].text, mid_turn="attachment" in value)
        for place, part in enumerate(parts):
            if part.kind is not Kind.TOOL_RESULT:
                first, *rest = by_author(part, marks)
                parts[place] = replace(first, within=(*first.within, *rest))
        return self._parsed(value, parts, retracts)

    def _queue_operation(self, value: Json) -> Parsed:
        state, at = self._state, moment(value.get("timestamp"))
        if not state.started:
            state.started, state.opened_at = True, at
        operation = value.get("operation")
        parts = user_parts(value.get("content"), value, OpenCalls())
        text = parts[-1].text if parts else ""
        # A copy under another name may end before the record that repeats a queued text. The
        # original has that record, so the copy gives up each text that is sure to be repeated.
        other_session = self._other_session(value)
        if operation in ("dequeue", "remove", "popAll"):
            state.queue.leave(operation, text)
            return Parsed(retracts=state.queue.drop_dequeued()) if other_session else NOTHING
        if operation != "enqueue":
            return unknown("queue operation", as_text(operation), value)
        if not text:
            state.queue.add("", "")
            return NOTHING
        key = state.queue.key(text, at) if at else self._next_key()
        if other_session and not state.has_turns:
            state.queue.add("", text)
            return NOTHING
        said = parts[-1] if parts[-1].kind != Kind.PROMPT else by_author(parts[-1], value)[-1]
        kind = Kind.SYSTEM if SLASH_COMMAND.match(text) else said.kind
        message = Message(key, kind, said.text, at, other_session, revision=0)
        return Parsed((message,), retracts=state.queue.add(key, text))

    def _title(self, value: Json, rank: int, field: str) -> Parsed:
        title = as_text(value.get(field) or value.get("title"))
        if title is None or rank < self._state.title_rank or self._origin.subagent:
            return NOTHING
        self._state.title_rank = rank
        return Parsed(title=title)

    def _parsed(
        self,
        value: Json,
        parts: list[Part],
        retracts: tuple[str, ...] = (),
        *,
        has_usage: bool = False,
    ) -> Parsed:
        state, stamp = self._state, self._stamp(value)
        state.started = True
        usage = _usage(value, stamp) if has_usage else ()
        uuid, subagent, inline = as_text(value.get("uuid")), self._origin.subagent, None
        if subagent is None and value.get("isSidechain"):
            subagent = inline = as_text(value.get("agentId")) or self._inline_subagent(uuid, value)
        if subagent is not None:
            if parts and parts[-1].kind is Kind.PROMPT:
                remember(state.warmups, subagent, parts[-1].text == "Warmup", _SIDECHAIN_RECORDS)
            if state.warmups.get(subagent):
                return Parsed(usage=usage)
        key, branch = uuid or self._next_key(), as_text(value.get("gitBranch"))
        messages, unrecognised = [], False
        for index, whole in enumerate(parts):
            unrecognised |= whole.unknown
            for part in (whole, *whole.within):
                if part.text and not part.text.isspace():
                    messages.append(Message(
                        f"{key}:{index}" if index else key, part.kind, part.text, stamp.at,
                        stamp.session, inline, branch, part.tool_name, part.files, part.exit_code,
                        stamp.copied, call=part.call, failed=part.failed,
                    ))  # fmt: skip
        return Parsed(tuple(messages), None, retracts, unrecognised, usage)

    def _stamp(self, value: Json) -> _Stamp:
        at = moment(value.get("timestamp"))
        return _Stamp(at, self._other_session(value), self._is_copy(value, at))

    def _inline_subagent(self, uuid: str | None, value: Json) -> str:
        """Name a subagent after its first record. Several may be interleaved."""
        chains, parent = self._state.sidechains, as_text(value.get("parentUuid"))
        name = chains.get(parent or "")
        if name is None and (parent or value.get("type") != "user"):
            name = next(reversed(chains.values()), None)
        name = name or uuid or "sidechain"
        remember(chains, uuid or "", name, _SIDECHAIN_RECORDS)
        return name

    def _is_copy(self, value: Json, at: datetime | None) -> bool:
        state = self._state
        if state.copying or "forkedFrom" in value:
            return True
        if value.get("requestSessionId", self._origin.session) != self._origin.session:
            return True
        if at and state.opened_at:
            if value.get("type") == "attachment":
                return at + _HOOKS_HEAD_START < state.opened_at
            return at < state.opened_at
        return self._replays

    def _other_session(self, value: Json) -> str | None:
        """Old clients resume into a new file whose records keep the session's id."""
        session = value.get("sessionId")
        return None if session == self._origin.session else as_text(session)

    def _next_key(self) -> str:
        self._state.unnamed += 1
        return f"{self._origin.name}#{self._state.unnamed}"


def _usage(value: Json, stamp: _Stamp) -> tuple[TokenUsage, ...]:
    """Each block of a reply is a record of its own, and each repeats the reply's usage."""
    message = as_dict(value.get("message"))
    fresh, output, cache_read, cache_write = token_counts(message)
    if not (fresh or output or cache_read or cache_write):
        return ()
    reply, request = as_text(message.get("id")), as_text(value.get("requestId"))
    key = f"{reply}:{request}" if reply and request else reply or request
    key = key or as_text(value.get("uuid")) or fingerprint(compact(value))
    return (TokenUsage(
        key, as_text(message.get("model")), fresh, output, cache_read, cache_write,
        stamp.at, stamp.session, stamp.copied,
    ),)  # fmt: skip
