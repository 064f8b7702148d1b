"""The pieces of one record, before a parser gives them an identity and a time."""

from collections.abc import Iterator

import msgspec

from recalld.agents.base import Json, Kind
from recalld.agents.values import as_text, text_of

NO_OUTPUT = "(no output)"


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


def blocks_of(content: object) -> Iterator[tuple[str, Json]]:
    """Each block with its type. A bare string is a text block."""
    for block in content if isinstance(content, list) else [content]:
        if isinstance(block, dict):
            yield as_text(block.get("type")) or "text", block
        elif block is not None:
            yield "text", {"text": text_of(block)}
