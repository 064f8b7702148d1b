"""What a reader finds."""

from pathlib import Path

import msgspec

from recalld.agents.exported import ExportedLine
from recalld.core.events import Repository
from recalld.notes.drafts import Draft


class ProjectHint(msgspec.Struct, frozen=True):
    """All that the input says about the project that something belongs to."""

    name: str | None = None
    repository: Repository | None = None
    folder: Path | None = None
    session_id: str | None = None


class FoundAnchor(msgspec.Struct, frozen=True):
    anchor: str
    baseline: str | None = None
    broken: str | None = None
    """Why it did not hold when it was exported."""


class FoundNote(msgspec.Struct, frozen=True):
    where: str
    draft: Draft
    home: ProjectHint = ProjectHint()
    id: str | None = None
    tenant: str | None = None
    superseded_by: str | None = None
    anchors: tuple[FoundAnchor, ...] = ()


class FoundSession(msgspec.Struct, frozen=True):
    where: str
    tool: str
    session_id: str
    home: ProjectHint
    title: str | None = None
    account: str = ""


class FoundMessage(msgspec.Struct, frozen=True):
    where: str
    session: FoundSession
    line: ExportedLine
    place: int
    """Its number within the session, from 1."""


class Skipped(msgspec.Struct, frozen=True):
    where: str
    reason: str
    """The same for all of a kind, and free of the input's text."""
    lost: bool = False
    """It may have held something worth keeping."""
    count: int = 1


Found = FoundNote | FoundSession | FoundMessage | Skipped
