"""What parsers share: the pieces of a record, keys for them, and records of unknown types."""

from collections.abc import Iterable, Iterator

import msgspec
from msgspec.structs import replace

from recalld.agents.base import Json, Kind, Message, Parsed, UnreadableError
from recalld.agents.values import (
    as_text,
    call_text,
    files_touched,
    fingerprint,
    holds_conversation,
    text_of,
)
from recalld.core.events import Reason

NO_OUTPUT = "(no output)"
NOTHING = Parsed()
_UNRECOGNISED = Parsed(unrecognised=True)
_TEXTS_COUNTED = 256


class Part(msgspec.Struct):
    """A message, but for what its record adds."""

    kind: Kind
    text: str
    tool_name: str | None = None
    files: tuple[str, ...] = ()
    exit_code: int | None = None
    unknown: bool = False
    """Made from a block of an unknown type."""
    call: str | None = None
    failed: bool = False
    within: tuple["Part", ...] = ()
    """Messages of their own that this one holds, such as typed words in a tool's result.

    They share its key, so that forgetting either erases both.
    """


def call_part(tool: str, arguments: object, call: str | None) -> Part:
    return Part(
        Kind.TOOL_CALL, call_text(tool, arguments), tool, files_touched(arguments), call=call
    )


def messages_of(record: Message, parts: Iterable[Part]) -> tuple[Message, ...]:
    """Each part that has text, with the key, time and session of the record that holds it."""
    return tuple(
        replace(
            record,
            key=f"{record.key}:{index}",
            kind=part.kind,
            text=part.text,
            tool_name=part.tool_name,
            files=part.files,
            exit_code=part.exit_code,
            call=part.call,
            failed=part.failed,
        )
        for index, whole in enumerate(parts)
        for part in (whole, *whole.within)
        if part.text.strip()
    )


def blocks_of(content: object) -> Iterator[tuple[str, Json]]:
    """Each block with its type. A bare string is a text block."""
    for block in content if isinstance(content, list) else [content]:
        if isinstance(block, dict):
            yield as_text(block.get("type")) or "text", block
        elif block is not None:
            yield "text", {"text": text_of(block)}


def unknown(what: str, kind: str | None, value: object) -> Parsed:
    """Count it, or make it a dead letter if something that was said would be lost."""
    if holds_conversation(value):
        named = f"the unknown type {kind[:80]!r}" if kind else "no type"
        raise UnreadableError(
            Reason.UNKNOWN_TYPE, f"this {what} has {named} and holds conversation"
        )
    return _UNRECOGNISED


class _Tally(msgspec.Struct, array_like=True):
    """It starts a new page when it is full, so that it stays small and never repeats itself."""

    page: int = 0
    counts: dict[str, int] = {}

    def name(self, mark: str) -> str:
        if mark not in self.counts and len(self.counts) >= _TEXTS_COUNTED:
            self.page, self.counts = self.page + 1, {}
        self.counts[mark] = times = self.counts.get(mark, 0) + 1
        return f"{self.page}.{mark}.{times}"


class Namer(msgspec.Struct, array_like=True):
    """Keys for messages that have no id: "the second `Done.` after the first `Run the tests`".

    A count of lines would not do. When a rewritten file drops one, every later message would be
    new, and would take the place of another that may have been forgotten.
    """

    prompts: _Tally = msgspec.field(default_factory=_Tally)
    prompt: str = ""
    answers: _Tally = msgspec.field(default_factory=_Tally)

    def key(self, kind: Kind, text: str) -> str:
        """The key of the next message."""
        mark = fingerprint(kind, text)
        if kind == Kind.PROMPT:
            self.prompt, self.answers = self.prompts.name(mark), _Tally()
            return self.prompt
        return f"{self.prompt}:{self.answers.name(mark)}"
