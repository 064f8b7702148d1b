"""Qwen Code's records to messages."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta

import msgspec

from recalld.agents.base import Json, Kind, Message, Parsed, TokenUsage
from recalld.agents.parts import NO_OUTPUT, Part, call_part, messages_of, unknown
from recalld.agents.rows import count
from recalld.agents.tags import peel
from recalld.agents.values import (
    as_dict,
    as_int,
    as_list,
    as_text,
    fingerprint,
    moment,
    names,
    text_of,
)
from recalld.core.events import Origin

COPIES = names(
    "ui_telemetry at_command attribution_snapshot file_history_snapshot agent_bootstrap"
    " turn_result user_text_elements"
)
"""System records whose payload only repeats or measures other records."""
_BOOKKEEPING = COPIES | names(
    "custom_title rewind parent_session branch_checkpoint background_task_completed agent_retry"
    " agent_session_ready session_source session_model session_sources_snapshot omni_recall"
    " session_artifact_event session_artifact_snapshot goal_state goal_turn_end"
    " managed_session_header_v1 managed_session_event_v1 managed_session_commit_v1"
)
_BUILT_IN = names(
    "about agents approval-mode arena auth btw bug chat clear compress context copy dir directory"
    " docs editor exit export extensions help hooks ide insight language login mcp memory model"
    " new permissions plan quit reset restore resume settings setup-github skills stats status"
    " summarize summary terminal-setup theme tools trust usage vim"
)
"""The commands that the model is not sent, in the versions that do not say so."""
_EXPANSION_TAKES = timedelta(seconds=10)
_TYPED = (None, "mid_turn_user_message", "realtime_message")
_MID_TURN = "\n[User message received during tool execution]: "
_ATTACHED = "\n--- Content from referenced files ---"
_ADDED = ("<qwen:user-prompt-submit-context>", "Here is the user's editor context", "System: ")
_TRAILER = "\n\nResume the prior task using the summary above."
_EXIT_CODE = re.compile(r"^Exit Code: (-?\d{1,9})\nSignal: ", re.M)
_ANSWER = re.compile(r"^\*\*[^\n]*?\*\*: (.*?)(?=\n\*\*[^\n]*?\*\*: |\Z)", re.M | re.S)
_OPTIONS_REMEMBERED = 64


class _QwenState(msgspec.Struct):
    expanded_at: datetime | None = None
    """A prompt right after this is the body of the command whose own line was read then."""
    offered: list[str] = []
    """Fingerprints of the options in the model's latest questions."""


def parts_of(record: Json) -> list[Json]:
    listed = as_list(as_dict(record.get("message")).get("parts"))
    return [part if isinstance(part, dict) else {"text": part} for part in listed]


class QwenParser:
    def __init__(self, origin: Origin, state: bytes | None) -> None:
        self._origin = origin
        self._state = msgspec.json.decode(state, type=_QwenState) if state else _QwenState()

    def feed(self, value: Json) -> Parsed:
        kind, subtype = as_text(value.get("type")), as_text(value.get("subtype"))
        payload = as_dict(value.get("systemPayload"))
        if kind == "system" and subtype in _BOOKKEEPING:
            return Parsed(title=as_text(payload.get("customTitle")))
        at, branch = moment(value.get("timestamp")), as_text(value.get("gitBranch"))
        if (parts := self._parts(kind, subtype, value, at)) is None:
            return unknown("record", subtype if kind == "system" else kind, value)
        key = as_text(value.get("uuid")) or f"{self._origin.name}:{at}"
        record = Message(key, Kind.SYSTEM, "", at, branch=branch, copied="forkedFrom" in value)
        return Parsed(messages_of(record, parts), usage=tuple(_usage(record, value)))

    def save(self) -> bytes:
        return msgspec.json.encode(self._state)

    def _parts(
        self, kind: str | None, subtype: str | None, value: Json, at: datetime | None
    ) -> list[Part] | None:
        """None for an unknown type."""
        payload = as_dict(value.get("systemPayload"))
        match kind, subtype:
            case "user", _:
                since, self._state.expanded_at = self._state.expanded_at, None
                expanded = since and at and at - since < _EXPANSION_TAKES
                return _said(parts_of(value), typed=subtype in _TYPED and not expanded)
            case "assistant", _:
                return [self._answer(part) for part in parts_of(value)]
            case "tool_result", _:
                outcome = as_dict(value.get("toolCallResult"))
                return [self._result(part, outcome) for part in parts_of(value)]
            case "system", "slash_command":
                return self._command(payload, at)
            case "system", "chat_compression":
                return [Part(Kind.SUMMARY, summary(payload).partition(_TRAILER)[0])]
            case "system", "agent_launch_prompt":
                return [Part(Kind.SYSTEM, text_of(payload.get("displayText")))]
        return None

    def _command(self, payload: Json, at: datetime | None) -> list[Part]:
        if payload.get("phase") != "invocation":
            shown = map(as_dict, as_list(payload.get("outputHistoryItems")))
            return [Part(Kind.SYSTEM, text_of([item.get("text") for item in shown]))]
        line = text_of(payload.get("rawCommand"))
        name, words, *_ = *line.removeprefix("/").split(maxsplit=1), "", ""
        sent = payload.get("sentToModel", name not in _BUILT_IN)
        self._state.expanded_at = at if sent else None
        return [Part(Kind.SYSTEM, line, within=(Part(Kind.PROMPT, words if sent else ""),))]

    def _answer(self, part: Json) -> Part:
        if not (call := as_dict(part.get("functionCall"))):
            return Part(Kind.THINKING if part.get("thought") else Kind.REPLY, _text(part))
        tool, given = as_text(call.get("name")) or "tool", as_dict(call.get("args"))
        if tool == "tool_call":  # How it calls the tools that it was not shown at the start.
            tool, given = as_text(given.get("name")) or tool, as_dict(given.get("arguments"))
        if questions := as_list(given.get("questions")):
            options = (o for each in questions for o in as_list(as_dict(each).get("options")))
            labels = [fingerprint(text_of(as_dict(option).get("label"))) for option in options]
            self._state.offered = labels[:_OPTIONS_REMEMBERED]
        return call_part(tool, given, as_text(call.get("id")))

    def _result(self, part: Json, outcome: Json) -> Part:
        if not (reply := as_dict(part.get("functionResponse"))):
            return Part(Kind.SYSTEM, _text(part))
        tool, response = as_text(reply.get("name")), as_dict(reply.get("response"))
        text = text_of([response.get("output"), response.get("error")]) or text_of(response)
        stated = _EXIT_CODE.findall(text) if tool == "run_shell_command" else []
        failed = outcome.get("status", "error" if "error" in response else None) == "error"
        answers = _ANSWER.findall(text) if tool == "ask_user_question" else []
        own = "\n".join(answer for answer in answers if not self._was_offered(answer))
        return Part(
            Kind.TOOL_RESULT,
            text if text.strip() else NO_OUTPUT,
            tool,
            exit_code=as_int(int(stated[-1])) if stated else None,
            call=as_text(reply.get("id")),
            failed=failed,
            within=(Part(Kind.PROMPT, own),),
        )

    def _was_offered(self, answer: str) -> bool:
        offered = set(self._state.offered)
        return fingerprint(answer) in offered or offered >= {*map(fingerprint, answer.split(", "))}


def summary(payload: Json) -> str:
    """The history that a compression leaves starts with its summary."""
    first = next(iter(as_list(payload.get("compressedHistory"))), None)
    return "".join(map(_text, parts_of({"message": first})[:1]))


def _said(parts: list[Json], *, typed: bool) -> list[Part]:
    texts = [_text(part) for part in parts]
    end = next((n for n, text in enumerate(texts) if text.startswith(_ATTACHED)), len(texts))
    own: list[str] = []
    added: list[str] = []
    for text in texts[:end]:
        words, reminders = peel(text.removeprefix(_MID_TURN), ("system-reminder",))
        added += reminders
        (own if typed and not words.startswith(_ADDED) else added).append(words)
    prompt, around = "\n".join(filter(None, own)), "\n".join([*added, *texts[end:]])
    return [Part(Kind.PROMPT, prompt), Part(Kind.SYSTEM, around)]


def _text(part: Json) -> str:
    if media := as_dict(part.get("inlineData") or part.get("fileData")):
        return f"[{text_of(media.get('mimeType')).partition('/')[0] or 'file'}]"
    return "" if part.keys() <= {"thought", "thoughtSignature"} else text_of(part)


def _usage(record: Message, value: Json) -> Iterator[TokenUsage]:
    counts = as_dict(value.get("usageMetadata"))
    sent, cached, output, thought, total = (
        count(counts.get(f"{name}TokenCount"))
        for name in ("prompt", "cachedContent", "candidates", "thoughts", "total")
    )
    # A total that adds up without the thinking shows that the output includes it.
    output += thought if total != sent + output else 0
    if sent or output:
        model, fresh = as_text(value.get("model")), max(sent - cached, 0)
        yield TokenUsage(
            record.key, model, fresh, output, cached, at=record.at, copied=record.copied
        )
