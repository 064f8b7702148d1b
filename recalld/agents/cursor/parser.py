"""Cursor's records to messages, from whichever store."""

import re
from collections.abc import Iterable, Iterator

import msgspec
from msgspec.structs import replace

from recalld.agents.base import Json, Kind, Message, Parsed, UnreadableError
from recalld.agents.cursor import bubbles, lines
from recalld.agents.cursor.turns import ChatPosition, Turns
from recalld.agents.parts import unknown
from recalld.agents.tags import peel
from recalld.agents.values import as_dict, as_text, compact, decoded, moment, names
from recalld.core.events import Origin, Reason

# Where stores hold the same message, the one that knows more about it wins.
_TRANSCRIPT, _CLI_STORE, _COPY_IN_EDITOR, _EDITOR = range(4)

_CURSORS_WORDS = re.compile(
    r"(?:[^\n]*\n\n)?Implement the plan as specified, it is attached for your reference\. Do NOT"
    r"|Briefly inform the user about the task result and perform any follow-up actions"
    r"|Perform any necessary follow-up actions in response to"
    r"|Execute the selected diff-tab "
)
_SUMMARY_PREFACES = ("[Previous conversation summary]", "Your conversation was summarized due to")
_CURSORS_TAGS = names(
    """manually_attached_skills available_skills dynamic_tools mcp_instructions mcp_file_system
    image_files uploaded_documents external_links code_selection terminal_selection"""
).union(lines.CONTEXT_TAGS)
_PLAN_TOOLS = ("CreatePlan", "create_plan")


class CursorParser:
    def __init__(self, origin: Origin, state: bytes | None) -> None:
        self._origin = origin
        self._chat = origin.subagent or origin.session
        self._turns = msgspec.json.decode(state, type=Turns) if state else Turns()

    def feed(self, value: Json) -> Parsed:
        if "chat" in value:
            title = as_text(as_dict(value["chat"]).get("name"))
            return Parsed(title=None if value.get("parent") or self._origin.subagent else title)
        if "bubble" in value:
            return self._bubble(value, as_dict(value["bubble"]))
        if value.get("role") in lines.ROLES:
            return self._line(value)
        if value.get("type") == "turn_ended":
            return Parsed()
        return unknown("record", as_text(value.get("role") or value.get("type")), value)

    def save(self) -> bytes:
        return msgspec.json.encode(self._turns)

    def _bubble(self, value: Json, bubble: Json) -> Parsed:
        if bubble.get("type") not in (bubbles.USER, bubbles.ASSISTANT):
            return unknown("bubble", compact(bubble.get("type")), bubble)
        at, original = moment(value.get("at")), as_text(value.get("copiedFrom"))
        found = [replace(message, at=at) for message in bubbles.messages(bubble)]
        parsed = self._named(value, found, _COPY_IN_EDITOR if original else _EDITOR, original)
        # A bubble holds one call and its result, so the call's key can stand for its id.
        call = next((m.key for m in parsed.messages if m.kind is Kind.TOOL_CALL), None)
        tied = [replace(m, call=call) if m.tool_name else m for m in parsed.messages]
        parsed = replace(parsed, messages=tuple(_by_author(tied, [bubbles.arguments_of(bubble)])))
        if usage := bubbles.usage_of(bubble, original or self._chat):
            parent, copied = as_text(value.get("parent")), original is not None
            parsed = replace(parsed, usage=(replace(usage, at=at, session=parent, copied=copied),))
        if not (asked := as_text(value.get("asked"))):
            return parsed
        # If this bubble was read before its prompt, the turn had the prompt's id for a name.
        early = replace(self._spot(value), turn=f"{asked}.1").name(found)
        return replace(parsed, retracts=tuple(f"{self._chat}:{each.key}" for each in early))

    def _line(self, value: Json) -> Parsed:
        if "spot" not in value and (mark := as_text(value.get("turn")) or lines.mark_of(value)):
            self._turns.begin(mark)
        if not lines.blocks(value):
            return unknown("message", None, value)
        at = lines.written_at(value)
        found = [replace(message, at=at) for message in lines.messages(value)]
        named = self._named(value, found, _CLI_STORE if "blob" in value else _TRANSCRIPT).messages
        return Parsed(tuple(_by_author(named, lines.arguments_of_calls(value))))

    def _named(
        self, value: Json, found: list[Message], revision: int, original: str | None = None
    ) -> Parsed:
        parent = as_text(value.get("parent"))
        return Parsed(
            tuple(
                replace(
                    message,
                    key=f"{original or self._chat}:{message.key}",
                    session=parent,
                    subagent=self._chat if parent else None,
                    copied=original is not None,
                    # Each store has notices of its own, which must not replace one another.
                    revision=None if message.kind is Kind.SYSTEM else revision,
                )
                for message in self._spot(value).name(found)
                if message.text.strip()
            )
        )

    def _spot(self, value: Json) -> ChatPosition:
        if "spot" not in value:
            return self._turns.spot
        try:
            return msgspec.convert(value["spot"], ChatPosition)
        except msgspec.ValidationError as error:
            raise UnreadableError(Reason.UNEXPECTED_SHAPE, f"a row's spot: {error}") from error


def _by_author(messages: Iterable[Message], arguments: list[object]) -> Iterator[Message]:
    """Tell what Cursor sent in the person's name, and the model's plans, from the rest.

    It comes after the naming, since a key holds a kind, and erasure goes by keys.
    """
    inputs = iter(arguments)
    for message in messages:
        is_prompt = message.kind is Kind.PROMPT
        yield replace(message, kind=_kind_of_prompt(message.text)) if is_prompt else message
        if message.kind is Kind.TOOL_CALL:
            plan = as_text(as_dict(decoded(next(inputs, None))).get("plan"))
            if plan and message.tool_name in _PLAN_TOOLS:
                plain = replace(message, tool_name=None, files=(), call=None, revision=None)
                yield replace(plain, kind=Kind.SUMMARY, text=plan)


def _kind_of_prompt(text: str) -> Kind:
    if text.startswith(_SUMMARY_PREFACES):
        return Kind.SUMMARY
    typed = peel(text, _CURSORS_TAGS)[0] and not _CURSORS_WORDS.match(text)
    return Kind.PROMPT if typed else Kind.SYSTEM
