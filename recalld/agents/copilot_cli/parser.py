"""Copilot CLI's events to messages."""

import re
from collections.abc import Iterator
from datetime import datetime

import msgspec

from recalld.agents.base import Json, Kind, Message, Parsed, TokenUsage
from recalld.agents.parts import NO_OUTPUT, NOTHING, Part, call_part, messages_of, unknown
from recalld.agents.tags import peel
from recalld.agents.values import as_dict, as_int, as_list, as_text, moment, remember, text_of
from recalld.core.events import Origin

_TEXTS = {
    "assistant.reasoning": (Kind.THINKING, "content"),
    "session.task_complete": (Kind.REPLY, "summary"),
    "session.compaction_complete": (Kind.SUMMARY, "summaryContent"),
    "session.handoff": (Kind.SUMMARY, "summary"),
    "session.context_cleared": (Kind.SYSTEM, "initialMessage"),
    "session.error": (Kind.SYSTEM, "message"),
    "session.warning": (Kind.SYSTEM, "message"),
    "session.info": (Kind.SYSTEM, "message"),
    "session.fusion_handoff": (Kind.SYSTEM, "message"),
    "session.mode_notice_delivered": (Kind.SYSTEM, "content"),
    "session.schedule_created": (Kind.SYSTEM, "prompt"),
    "assistant.fusion_phase_completed": (Kind.SYSTEM, "content"),
    "system.notification": (Kind.SYSTEM, "content"),
    "skill.invoked": (Kind.SYSTEM, "content"),
    "subagent.failed": (Kind.SYSTEM, "error"),
}
"""The events that hold one text: its kind, and its field."""
_BOOKKEEPING = re.compile(
    r"""abort | system\.message | hook\.start | tool_search\.activated | human_response\.recorded
    | (model|permission|external_tool|mcp)\.\w+
    | assistant\.(turn_start|turn_end|fusion_phase_failed)
    | skill\.(context_delivered(_ref)?|invoked_ref)
    | subagent\.(started|completed|configured|selected|deselected)
    | session\.(start|resume|shutdown|truncation|compaction_start|completion_receipt|binary_asset
        | usage_record|usage_checkpoint|model_change|model_deselected|auto_mode_resolved
        | permission_recovery|request_body_compression_disabled|schedule_(cancelled|rearmed)
        | \w+_changed|fusion_\w+|canvas\.\w+)""",
    re.X,
)
_CLIENT_TAGS = ("system_reminder", "system_notification", "current_datetime", "skill-context")
_EXIT_CODE = re.compile(r"<[^<>\n]*with exit code (-?\d{1,9})>\s*\Z")
_ANSWER, _FEEDBACK = "User responded: ", "The user rejected this tool call. User feedback: "
_COUNTS = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")
_UUID_LENGTH = 36
_REMEMBERED = 128


class _CopilotState(msgspec.Struct):
    started_at: datetime | None = None
    """A fork repeats the events from before its start."""
    calls: dict[str, str] = {}
    """The tool of each call that has no result yet."""
    itemised: bool = False
    """Each request's tokens have an event. Older versions only write totals, as they exit."""
    totals: dict[str, list[int]] = {}


class CopilotCliParser:
    def __init__(self, origin: Origin, state: bytes | None) -> None:
        self._session = origin.session
        self._state = msgspec.json.decode(state, type=_CopilotState) if state else _CopilotState()

    def feed(self, value: Json) -> Parsed:
        kind, data = as_text(value.get("type")) or "", as_dict(value.get("data"))
        if value.get("ephemeral") is True:
            return NOTHING
        subagent = as_text(value.get("agentId")) or as_text(data.get("parentToolCallId"))
        if (parts := self._parts(kind, data, subagent)) is None:
            return unknown("event", kind, value)
        if kind == "session.start" and not subagent:
            self._state.started_at = moment(data.get("startTime"))
        at, started = moment(value.get("timestamp")), self._state.started_at
        key = as_text(value.get("id")) or f"{at}:{kind}"
        key = key if len(key) == _UUID_LENGTH else f"{self._session}:{key}"
        copied = bool(at and started and at < started)
        record = Message(key, Kind.SYSTEM, "", at, subagent=subagent, copied=copied)
        return Parsed(messages_of(record, parts), usage=tuple(self._usage(kind, data, record)))

    def save(self) -> bytes:
        return msgspec.json.encode(self._state)

    def _parts(self, kind: str, data: Json, subagent: str | None) -> list[Part] | None:
        """None for an unknown type."""
        match kind:
            case "user.message":
                return _said(data, subagent)
            case "assistant.message":
                requests = map(as_dict, as_list(data.get("toolRequests")))
                return [
                    Part(Kind.THINKING, text_of(data.get("reasoningText"))),
                    Part(Kind.REPLY, text_of(data.get("content"))),
                    *(self._call(request, "name") for request in requests),
                ]
            case "tool.execution_start":
                requested = as_text(data.get("toolCallId")) in self._state.calls
                return [] if requested else [self._call(data, "toolName")]
            case "tool.user_requested":
                return [Part(Kind.SYSTEM, self._call(data, "toolName").text)]
            case "tool.execution_complete":
                return [self._result(data)]
            case "hook.end":
                added = as_dict(data.get("output")).get("additionalContext")
                return [Part(Kind.SYSTEM, text_of(added))]
            case _ if kind in _TEXTS:
                return [Part(_TEXTS[kind][0], text_of(data.get(_TEXTS[kind][1])))]
        return [] if _BOOKKEEPING.fullmatch(kind) else None

    def _call(self, data: Json, field: str) -> Part:
        tool, call = as_text(data.get(field)) or "tool", as_text(data.get("toolCallId"))
        if call:
            remember(self._state.calls, call, tool, _REMEMBERED)
        return call_part(tool, data.get("arguments"), call)

    def _result(self, data: Json) -> Part:
        call, result, error = as_text(data.get("toolCallId")), data.get("result"), data.get("error")
        tool = self._state.calls.pop(call or "", None)
        output = text_of(as_dict(result).get("content", result))
        problem = text_of(as_dict(error).get("message", error))
        text = "\n".join(filter(None, (output, problem))).strip() or NO_OUTPUT
        if data.get("isUserRequested") is True:
            return Part(Kind.SYSTEM, text)
        code = as_int(as_dict(data.get("shellExecution")).get("exitCode"))
        if code is None and tool in ("bash", "read_bash") and (stated := _EXIT_CODE.search(output)):
            code = int(stated[1])
        failed = data.get("success") is False and as_dict(error).get("code") != "rejected"
        opening, words = (_ANSWER, output) if tool == "ask_user" else (_FEEDBACK, problem)
        typed = words.removeprefix(opening) if words.startswith(opening) else ""
        within = (Part(Kind.PROMPT, typed),)
        return Part(Kind.TOOL_RESULT, text, tool, (), code, call=call, failed=failed, within=within)

    def _usage(self, kind: str, data: Json, record: Message) -> Iterator[TokenUsage]:
        state = self._state
        if kind == "session.usage_record":
            state.itemised, usage = True, as_dict(data.get("usage"))
            yield from _tokens(record, as_text(usage.get("model")), _counts(usage))
        elif kind == "session.shutdown" and not state.itemised:
            for model, metrics in as_dict(data.get("modelMetrics")).items():
                total = _counts(as_dict(as_dict(metrics).get("usage")))
                before = state.totals.get(model, [0] * len(_COUNTS))
                added = [now - then for now, then in zip(total, before, strict=True)]
                remember(state.totals, model, total, _REMEMBERED)
                # Some versions count from nothing again when a session is resumed.
                yield from _tokens(record, model, total if min(added) < 0 else added)


def _said(data: Json, subagent: str | None) -> list[Part]:
    """Skills, schedules, autopilot and other agents also write as the user, and name themselves."""
    text = text_of(data.get("content"))
    by_client = data.get("source") not in (None, "user") or data.get("isAutopilotContinuation")
    if not text.strip() or (by_client and not subagent):
        return [Part(Kind.SYSTEM, text or text_of(data.get("transformedContent")))]
    text, added = peel(text, _CLIENT_TAGS)
    return [Part(Kind.SYSTEM, "\n".join(added)), Part(Kind.PROMPT, text)]


def _counts(usage: Json) -> list[int]:
    return [max(as_int(usage.get(name)) or 0, 0) for name in _COUNTS]


def _tokens(record: Message, model: str | None, counts: list[int]) -> Iterator[TokenUsage]:
    sent, output, read, written = counts
    if any(counts):
        key, uncached = f"{record.key}:{model}", max(sent - read - written, 0)
        yield TokenUsage(
            key, model, uncached, output, read, written, record.at, copied=record.copied
        )
