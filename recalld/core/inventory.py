"""What a reconciler and the log tell each other."""

from collections.abc import Collection
from datetime import datetime
from enum import StrEnum
from typing import Protocol
from uuid import UUID

import msgspec

from recalld.core.events import Fault, Origin

LATE_SECONDS = 2
"""How long a record may take from the log to search. A reconcile waits as long for it."""


class Root(msgspec.Struct, frozen=True):
    """One account folder of one agent."""

    tool: str
    path: str


class RecordSetDigest(msgspec.Struct, frozen=True, array_like=True):
    """Names a set of records: two sets with one summary are the same set."""

    count: int = 0
    checksum: int = 0


class Extent(msgspec.Struct, frozen=True, array_like=True):
    """How far a source once reached. It is safe when the log reaches as far."""

    count: int = 0
    head: bytes = b""


class Presence(StrEnum):
    PRESENT = "present"
    GONE = "gone"
    EXCLUDED = "excluded"
    BEFORE_INSTALL = "before_install"
    """Named by the agent's prompt history, but deleted before recalld was here."""


class InventoryEntry(msgspec.Struct, frozen=True, omit_defaults=True):
    """One source, as its machine last saw it."""

    origin: Origin
    account: str
    path: str
    presence: Presence
    extent: Extent = Extent()
    logged: int = 0
    """The records that the log held."""
    missing: int = 0
    """The records on disk that it did not."""
    waiting: int = 0
    """Last lines that are still being written."""
    busy: str | None = None
    """Why the file cannot be read just now. It counts as one pending record."""
    owed: tuple[Extent, ...] = ()
    """No longer on disk and not in the log, but perhaps still in the queue."""
    lost: tuple[Extent, ...] = ()
    fault: Fault | None = None
    outdated: bool = False
    """The log has records of the file as older rules made them, so it is to be read again."""


class MachineReport(msgspec.Struct, frozen=True):
    """A machine's state at the end of a reconcile."""

    at: datetime
    installed_at: datetime
    running: bool
    backlog: int | None
    """Messages in the queue, or None if it cannot be reached."""
    busy: bool | None
    """Whether the producers have work left, or None if they do not answer."""
    trouble: str | None
    gap_seconds: float
    """The age of the oldest record that is not in the log, counting awake time only."""
    roots: tuple[Root, ...]
    absent_roots: tuple[Root, ...]
    unclaimed: int
    unclaimed_examples: tuple[str, ...]
    connected: dict[str, datetime] = {}
    """By agent, when `connect` last ran."""
    outdated_hooks: tuple[str, ...] = ()
    """The connected agents whose hooks are not those that `connect` now writes."""
    cleanups: tuple[str, ...] = ()
    """What to tell the user of each agent that is set to delete its history."""
    unread: dict[str, str] = {}
    """Each agent that was used here and that recalld cannot read, with its folder."""

    @property
    def in_flight(self) -> bool:
        """Whether what the log lacks may simply be on its way."""
        return self.backlog is not None and bool(self.backlog or self.busy)


class Inventory(msgspec.Struct, frozen=True):
    summaries: dict[UUID, RecordSetDigest]
    """Of the entries and the unlisted, counting what any machine published."""
    entries: dict[UUID, InventoryEntry]
    unlisted: dict[UUID, InventoryEntry]
    """Sources that this machine published but has not listed yet."""
    rules: dict[str, list[UUID]] = {}
    """The sources in which each `Envelope.rules` made any of this machine's records."""


class Ledger(Protocol):
    """The log, as one machine's reconciler sees it."""

    def inventory(self) -> Inventory: ...

    def summaries(self, sources: Collection[UUID]) -> dict[UUID, RecordSetDigest]: ...

    def progress(self) -> tuple[int, int]:
        """The records that this machine put in the log, and those of them not yet projected."""

    def ids(self, source: UUID) -> set[bytes]: ...

    def ids_made_by(self, source: UUID, rules: list[str]) -> set[bytes]:
        """This machine's records of a source, if one of these `Inventory.rules` made them."""

    def file(
        self,
        report: MachineReport,
        changes: dict[UUID, InventoryEntry | None],
        resent: list[InventoryEntry],
    ) -> None:
        """Keep a reconcile's result. None removes an entry."""
