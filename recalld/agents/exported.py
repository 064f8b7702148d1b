"""Messages that keep their tool's name, but not its format.

They came from an export, or shared a record with one that was forgotten.
"""

from datetime import datetime
from typing import Annotated
from uuid import UUID

import msgspec

from recalld.agents.base import Json, Kind, Message, Parsed, UnreadableError
from recalld.core.events import Origin, Reason

PREFIX = "//export/"
"""It starts the name of an imported source, and of no agent's."""


class ExportedLine(msgspec.Struct, frozen=True, omit_defaults=True):
    """One message, as the log keeps it."""

    id: UUID
    kind: Kind
    text: Annotated[str, msgspec.Meta(min_length=1)]
    at: Annotated[datetime, msgspec.Meta(tz=True)]
    subagent: str | None = None
    branch: str | None = None
    tool_name: str | None = None
    files: tuple[str, ...] = ()
    exit_code: int | None = None
    position: int | None = None
    call: str | None = None
    failed: bool = False


class ExportedMessage(Message, frozen=True):
    """Its key is the id that it had, so that a transcript captured later takes its place."""


def origin(tool: str, session: str) -> Origin:
    return Origin(tool, PREFIX + session, session)


def is_exported(source: Origin) -> bool:
    return source.name.startswith(PREFIX)


class ExportParser:
    def feed(self, value: Json) -> Parsed:
        try:
            fields = msgspec.structs.asdict(msgspec.convert(value, ExportedLine))
        except msgspec.ValidationError as error:
            raise UnreadableError(Reason.UNEXPECTED_SHAPE, str(error)) from error
        return Parsed((ExportedMessage(fields.pop("id").hex, copied=True, **fields),))

    def save(self) -> bytes:
        return b""
