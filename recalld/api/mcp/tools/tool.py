"""How a tool is written: a Struct of arguments, and a function from them to text."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from inspect import cleandoc
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from recalld.core.errors import RecalldError
from recalld.core.text import printable
from recalld.service.context import Context

ANSWER_BYTES = 20_000
"""Codex cuts a result near 40 KB, and Claude Code swaps a long one for a file's path."""

Project = Annotated[str, Meta(description="Another project's name or folder.")]
AllProjects = Annotated[bool, Meta(description="Look in every project, not only this one.")]


class Arguments(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Keep to flat fields, with "" for "not given": some models' APIs refuse unions and refs."""


class Tool(msgspec.Struct, frozen=True):
    name: str
    arguments: type[Arguments]
    run: Callable[[Context, Any], str]
    """Its docstring is what the model reads. It raises `RecalldError` to refuse."""
    writes: bool = False
    """A tool that writes is refused to read-only tokens, and agents ask before they call it."""
    reads_checkout: bool = False
    """On a joined machine it runs in `recalld mcp`, as its use case must."""

    @property
    def description(self) -> str:
        return " ".join(cleandoc(self.run.__doc__ or "").split())

    @property
    def schema(self) -> dict[str, Any]:
        [schema] = msgspec.json.schema_components([self.arguments])[1].values()
        return {key: value for key, value in schema.items() if key not in ("title", "description")}

    def call(self, context: Context, given: Mapping[str, object]) -> str:
        if self.writes:
            context.access.require_writing()
        given = {name: value for name, value in given.items() if value is not None}
        try:
            arguments = msgspec.convert(given, self.arguments, strict=False)
        except (msgspec.ValidationError, UnicodeError) as error:
            known = ", ".join(self.arguments.__struct_fields__) or "no arguments"
            cause = str(error).replace("`$.", "`")[:300]
            raise RecalldError(f"{cause}. {self.name} takes {known}.") from error
        if names := [name for name, value in given.items() if _holds_nul(value)]:
            raise RecalldError(f"`{names[0]}` holds a NUL character.")
        context = replace(context, caller=replace(context.caller, origin="mcp"))
        text = printable(self.run(context, arguments))
        if size(text) > ANSWER_BYTES:
            note = "\n[The answer was cut here, as it is too long. Ask for less.]"
            return cut(text, ANSWER_BYTES - size(note)) + note
        return text


def fitting(blocks: Iterable[str], room: int) -> list[str]:
    """As many as fit on a page, and at least one."""
    page: list[str] = []
    for block in blocks:
        room -= size(block) + 2
        if room < 0 and page:
            break
        page.append(block)
    return page


def size(text: str) -> int:
    return len(text.encode())


def cut(text: str, most_bytes: int) -> str:
    return text[:most_bytes].encode()[:most_bytes].decode(errors="ignore")


def quoted(text: str) -> str:
    """Stored text, marked on each line so that none of it can pass for the tool's own words."""
    return "\n".join(f"> {line}" for line in printable(text).splitlines())


def _holds_nul(value: object) -> bool:
    return any(
        isinstance(v, str) and "\0" in v for v in (value if type(value) is list else [value])
    )
