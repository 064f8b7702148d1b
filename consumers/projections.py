"""The projections: those of journal entries by topic, and the writers of records by tool."""

from __future__ import annotations

from collections.abc import Collection
from importlib import import_module
from typing import TYPE_CHECKING, Protocol, cast
from uuid import UUID

from recalld.agents import gathered
from recalld.core import journal
from recalld.store.connection import Connection

if TYPE_CHECKING:
    from recalld.consumers.chain import Result
    from recalld.consumers.messages import Changes

TOPICS = {
    "note": "recalld.notes.projection",
    "tenant": "recalld.notes.tenants",
    "candidate": "recalld.distil.verdicts",
}
WRITERS = {
    journal.TOOL: "recalld.consumers.journal_writer",
    **dict.fromkeys(gathered.TOOLS, "recalld.consumers.repository_writer"),
}


class Projection(Protocol):
    def refresh(self, connection: Connection, subjects: Collection[str]) -> None:
        """Derive these subjects' rows afresh from the `journal` table."""

    def clear(self, connection: Connection) -> None: ...

    def damaged(self, connection: Connection) -> list[str]:
        """The subjects whose rows are absent."""


def projection(topic: str) -> Projection:
    return cast(Projection, import_module(TOPICS[topic]))


def projections() -> list[Projection]:
    return [projection(topic) for topic in TOPICS]


class RecordWriter(Protocol):
    def write(self, connection: Connection, source: UUID, results: list[Result]) -> Changes:
        """Write what some records of one source hold."""


def writer(tool: str) -> RecordWriter:
    return cast(RecordWriter, import_module(WRITERS.get(tool, "recalld.consumers.messages")))
