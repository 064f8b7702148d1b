"""A Codex rollout as messages, each once."""

import re
from datetime import datetime

import msgspec

from recalld.agents.base import Json, Kind, Message, Parsed, UnreadableError
from recalld.agents.codex import authorship, records, speech, tools
from recalld.agents.codex.thread import CodexThread
from recalld.agents.codex.usage import Meter
from recalld.agents.parts import NOTHING, Part, unknown
from recalld.agents.values import (
    as_dict,
    as_int,
    as_list,
    as_text,
    fingerprint,
    moment,
    remember,
    text_of,
)
from recalld.core.events import Origin, Reason

_SPOKEN = {
    "user_message": Kind.PROMPT,
    "UserMessage": Kind.PROMPT,
    "agent_message": Kind.REPLY,
    "AgentMessage": Kind.REPLY,
}
_TWINNED = (Kind.PROMPT, Kind.REPLY, Kind.THINKING)
_NOTICES = ("error", "warning", "stream_error", "background_event", "deprecation_notice")
_RECENT_CALLS = 128
_REVIEWED = re.compile(r"^Reviewed Codex session id: ([0-9a-f-]{36})$", re.M)


class CodexState(msgspec.Struct):
    thread: CodexThread
    twins: speech.Twins = msgspec.field(default_factory=speech.Twins)
    calls: dict[str, str | None] = {}
    """The tool of each recent call, or None once items have told all about it."""
    script: tools.Script | None = None
    reasoning: tuple[str | None, int, int] = (None, 0, 0)
    """The last reasoning item, and how many sections it had. Migration makes them grow."""
    summarised: bool = False
    failures: dict[str, int | None] = {}
    """The exit code of each call that its item says has failed, until its output comes."""
    meter: Meter = msgspec.field(default_factory=Meter)
    prompted: bool = False
    goal: str | None = None
    """A fingerprint of the objective, which every report of progress repeats."""
    speech_recorded: bool = False
    imported_at: datetime | None = None
    """When an imported turn took place. Its records bear the time of the import."""
    reviewed: str | None = None
    """The session that a guardian's prompts name, if its header names none."""


class RolloutParser:
    def __init__(self, origin: Origin, state: bytes | None) -> None:
        thread = origin.subagent or origin.session
        self._is_subagent = origin.subagent is not None
        self._state = (
            msgspec.msgpack.decode(state, type=CodexState)
            if state
            else CodexState(CodexThread(thread, thread))
        )
        self._at: datetime | None = None

    def save(self) -> bytes:
        return msgspec.msgpack.encode(self._state)

    def feed(self, value: Json) -> Parsed:
        parsed = self._record(value)
        if self._repeats_another_file():
            return Parsed(unrecognised=parsed.unrecognised, usage=parsed.usage)
        return parsed

    def _record(self, value: Json) -> Parsed:
        thread = self._state.thread
        kind, payload = records.opened(value)
        ordinal = as_int(value.get("ordinal"))
        if kind in records.BOOKKEEPING or (ordinal is not None and ordinal < thread.own_from):
            return NOTHING
        self._at = self._state.imported_at or moment(value.get("timestamp")) or thread.began_at
        thread.folder = records.folder_of(kind, payload) or thread.folder
        match kind:
            case "session_meta":
                thread.read_header(payload, timeless=payload is value)
            case "turn_context":
                self._start_turn(payload)
            case "token_usage_record":
                return Parsed(usage=self._state.meter.of_record(payload, thread, self._at))
            case "inter_agent_communication":
                part = speech.older_agent_mail(payload, to_subagent=self._is_subagent)
                return self._named(part, thread.own_key(text_of(payload.get("id")), part.text))
            case "realtime_item":
                return self._voice(payload)
            case "retained_context" if payload.get("type") == "verified_answer":
                pass  # The result of the call that asked holds the answer too.
            case "event_msg" if payload is not value:
                return self._event(payload)
            case "response_item":
                return self._response(payload, as_dict(value.get("metadata")))
            case "compacted":
                repeated, self._state.summarised = self._state.summarised, False
                if not repeated:
                    return self._parsed([Part(Kind.SUMMARY, text_of(payload.get("message")))])
            case _:
                return unknown("record", kind, value)
        return NOTHING

    def _start_turn(self, payload: Json) -> None:
        state = self._state
        state.thread.start_turn(as_text(payload.get("turn_id")))
        state.meter.model = as_text(payload.get("model")) or state.meter.model
        state.imported_at = moment(payload.get("started_at")) if state.thread.importing else None

    def _event(self, payload: Json) -> Parsed:
        kind = as_text(payload.get("type"))
        if kind in records.QUIET_EVENTS:
            return NOTHING
        if kind in ("task_started", "turn_started"):
            self._start_turn(payload)
            return NOTHING
        if kind == "token_count":
            return Parsed(usage=self._state.meter.of_event(payload, self._state.thread, self._at))
        if kind == "thread_goal_updated":
            return self._goal(payload)
        if kind == "item_completed":
            return self._item(as_dict(payload.get("item", payload)))
        if kind in _SPOKEN:
            return self._spoken(speech.event_parts(_SPOKEN[kind], payload), event=True)
        if kind in ("agent_reasoning", "agent_reasoning_raw_content"):
            return self._spoken(speech.thinking_parts(payload.get("text")), event=True)
        if kind in tools.RUNS:
            return self._run(kind, as_text(payload.get("call_id")), payload)
        if kind in _NOTICES:
            return self._parsed([Part(Kind.SYSTEM, text_of(payload.get("message")))])
        if kind == "thread_name_updated":
            return Parsed(title=None if self._is_subagent else as_text(payload.get("thread_name")))
        return unknown("event", kind, payload)

    def _item(self, item: Json) -> Parsed:
        kind, name = as_text(item.get("type")), as_text(item.get("id"))
        if kind in _SPOKEN:
            content = item.get("content", item.get("text"))
            return self._spoken(speech.message_parts(_SPOKEN[kind], content), event=True)
        if kind == "Reasoning":
            summary, raw = as_list(item.get("summary_text")), as_list(item.get("raw_content"))
            last, *told = self._state.reasoning
            self._state.reasoning = (name, len(summary), len(raw))
            if name and name == last:
                summary, raw = summary[told[0] :], raw[told[1] :]
            return self._spoken(speech.thinking_parts(summary, raw), event=True)
        if kind in tools.RUNS:
            return self._run(kind, name, item)
        if kind == "Extension" and as_text(item.get("kind")) in records.QUIET_EXTENSIONS:
            return NOTHING
        return NOTHING if kind in records.QUIET_ITEMS else unknown("item", kind, item)

    def _response(self, payload: Json, metadata: Json) -> Parsed:
        kind = as_text(payload.get("type")) or ("message" if "role" in payload else None)
        if kind == "reasoning" or kind in records.CALLS or payload.get("role") == "assistant":
            self._state.thread.inherits_total = False
        if kind == "message":
            if not isinstance(content := payload.get("content"), str | list | dict):
                raise UnreadableError(Reason.UNEXPECTED_SHAPE, "a message has no content")
            if metadata.get("compaction_output"):
                self._state.summarised = True
                return self._parsed([Part(Kind.SUMMARY, text_of(content))])
            return self._spoken(speech.response_parts(payload), event=False)
        if kind == "reasoning":
            parts = speech.thinking_parts(payload.get("summary"), payload.get("content"))
            return self._spoken(parts, event=False)
        if kind in records.CALLS:
            return self._call(kind, payload)
        if kind in records.OUTPUTS:
            return self._output(payload)
        if kind == "agent_message":
            return self._parsed([speech.agent_mail(payload, to_subagent=self._is_subagent)])
        return NOTHING if kind in records.QUIET_RESPONSES else unknown("item", kind, payload)

    def _goal(self, payload: Json) -> Parsed:
        """A person sets a goal from outside any turn, and the model from within one."""
        state, goal = self._state, as_dict(payload.get("goal"))
        objective = text_of(goal.get("objective")).strip()
        known, state.goal = state.goal, fingerprint(objective)
        if known == state.goal or payload.get("turnId"):
            return NOTHING
        key = f"{state.thread.lineage}#{fingerprint(str(goal.get('createdAt')), objective)}"
        return self._named(Part(Kind.PROMPT, objective), key)

    def _voice(self, payload: Json) -> Parsed:
        if part := speech.voice_part(payload):
            self._state.speech_recorded = True
            return self._named(part, self._state.thread.own_key(text_of(payload.get("id"))))
        kind = as_text(payload.get("type"))
        return NOTHING if kind in records.QUIET_REALTIME else unknown("item", kind, payload)

    def _spoken(self, parts: list[Part], *, event: bool) -> Parsed:
        said = [part for part in parts if part.kind in _TWINNED and part.text.strip()]
        first = [part for part in said if self._state.twins.is_first(part, event=event)]
        is_twin = bool(said) and not first
        beside = [p for p in parts if p.kind not in _TWINNED and (p.unknown or not is_twin)]
        return self._parsed(beside + first, event=event)

    def _call(self, kind: str, payload: Json) -> Parsed:
        state, call = self._state, as_text(payload.get("call_id"))
        state.twins.turn_to(Kind.TOOL_CALL)
        if call and state.calls.get(call, "") is None:
            return NOTHING
        part, scripted = tools.call_part(kind, payload, state.thread.folder), []
        if part.tool_name == "create_goal":
            objective = as_dict(payload.get("arguments")).get("objective")
            state.goal = fingerprint(text_of(objective).strip())
        if call:
            scripted = tools.scripted_tools(payload)
            # A script's output repeats what a memory server told it, and is labelled as that.
            tool = next((name for name in scripted if name.startswith("mcp__")), part.tool_name)
            remember(state.calls, call, tool, _RECENT_CALLS)
        if call and tools.all_leave_items(scripted):
            message = self._message(part, state.thread.key(part, call), call, revision=0)
            state.script = tools.Script(call, message.key, len(scripted))
            return Parsed((message,))
        return self._parsed([part], call)

    def _output(self, payload: Json) -> Parsed:
        state, call = self._state, as_text(payload.get("call_id"))
        if state.script and state.script.call == call:
            state.script = None
        tool = state.calls.get(call or "", "")
        part = tools.output_part(payload, tool or None)
        if call and call in state.failures:
            part.failed, part.exit_code = True, state.failures.pop(call) or part.exit_code
        is_repeat = tool is None and not part.text.startswith("Script failed")
        return NOTHING if is_repeat else self._parsed([part], call)

    def _run(self, kind: str, call: str | None, run: Json) -> Parsed:
        state, parts = self._state, tools.run_parts(kind, run)
        if call and call in state.calls:
            if parts[1].failed:  # The output of a failed MCP call does not say so itself.
                remember(state.failures, call, parts[1].exit_code, _RECENT_CALLS)
            return NOTHING
        if call:
            remember(state.calls, call, None, _RECENT_CALLS)
        messages = self._parsed(list(parts), call).messages
        if script := state.script:
            script.items_due -= 1
            if script.items_due == 0:
                state.calls[script.call] = None
                return Parsed(messages, retracts=(script.key,))
        return Parsed(messages)

    def _named(self, part: Part, key: str) -> Parsed:
        self._state.prompted |= part.kind == Kind.PROMPT
        return Parsed((self._message(part, key),)) if part.text.strip() else NOTHING

    def _parsed(self, parts: list[Part], call: str | None = None, *, event: bool = False) -> Parsed:
        state, thread, title = self._state, self._state.thread, None
        messages: list[Message] = []
        for part in (part for part in parts if part.text.strip()):
            key, pieces = thread.key(part, call), self._pieces(part, event=event)
            messages += [self._message(each, key, call) for each in pieces if each.text.strip()]
            if part.kind == Kind.PROMPT and not state.prompted:
                state.prompted, title = True, authorship.client_request(part.text)
        return Parsed(tuple(messages), title, unrecognised=any(part.unknown for part in parts))

    def _pieces(self, part: Part, *, event: bool) -> list[Part]:
        state, thread = self._state, self._state.thread
        if part.kind == Kind.PROMPT:
            if thread.is_guardian and not self._is_subagent:
                state.reviewed = state.reviewed or next(
                    reversed(_REVIEWED.findall(part.text)), None
                )
            if thread.is_chore or (authorship.client_request(part.text) and not self._is_subagent):
                return [Part(Kind.SYSTEM, part.text)]
            return authorship.of_prompt(part.text, speech_recorded=state.speech_recorded)
        if part.kind == Kind.TOOL_RESULT:
            return authorship.of_result(part)
        if part.kind != Kind.REPLY:
            return [part]
        if thread.importing:
            return authorship.of_imported_reply(part.text)
        text, plan = authorship.without_plan(part.text)
        reply = Part(Kind.REPLY, text)
        # The event has the reply without its plan, so only now can the two be told to be twins.
        is_twin = plan and not state.twins.is_first(reply, event=event)
        return [Part(Kind.SUMMARY, plan)] if is_twin else [reply, Part(Kind.SUMMARY, plan)]

    def _repeats_another_file(self) -> bool:
        """An import of a session that is read anyway, or a guardian with no session to be under."""
        thread = self._state.thread
        if thread.is_guardian:
            return not (self._is_subagent or self._state.reviewed)
        return thread.importing and thread.has_original

    def _message(
        self, part: Part, key: str, call: str | None = None, revision: int | None = None
    ) -> Message:
        thread, reviewed = self._state.thread, self._state.reviewed
        return Message(
            key,
            part.kind,
            part.text,
            self._at,
            session=reviewed,
            subagent=reviewed and thread.id,
            branch=thread.branch,
            tool_name=part.tool_name,
            files=part.files,
            exit_code=part.exit_code,
            copied=thread.replaying,
            revision=revision,
            call=None if part.kind == Kind.PROMPT else call,
            failed=part.failed,
        )
