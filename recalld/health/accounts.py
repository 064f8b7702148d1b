"""Where every record is. The states add up to the total, for any group of sources."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple, TypeVar
from uuid import UUID

import msgspec

from recalld.agents import gathered
from recalld.core.inventory import InventoryEntry, Presence
from recalld.health import outdated
from recalld.store.connection import Connection
from recalld.store.queries import queries

SQL = queries("health")
K = TypeVar("K", bound=Hashable)


class Records(msgspec.Struct, frozen=True):
    total: int = 0
    stored: int = 0
    pending: int = 0
    dead: int = 0
    missing: int = 0
    erased: int = 0


class Completeness(msgspec.Struct, frozen=True):
    total: int
    complete: int


class Coverage(msgspec.Struct, frozen=True):
    records: Records
    sessions: Completeness
    subagents: Completeness
    sources: int
    lost_sources: int
    excluded_sources: int
    excluded_records: int
    """In the excluded sources, and withheld from others."""
    unrecognised: int
    trimmed: int
    redactions: int


class SourceCounts(NamedTuple):
    """What the log holds of one source."""

    logged: int = 0
    records: int = 0
    """Fewer than `logged` if a torn line was finished later."""
    pending: int = 0
    dead: int = 0
    unrecognised: int = 0
    trimmed: int = 0
    redactions: int = 0
    withheld: int = 0
    erased: int = 0
    stored_today: int = 0


class SourceAccount(msgspec.Struct, frozen=True):
    """One source. `entry` is None until a reconciler has listed it."""

    source: UUID | None
    tool: str
    entry: InventoryEntry | None
    tally: SourceCounts
    records: Records
    lost: bool = False
    session: str | None = None
    """The one that it counts towards. An old client resumes into a file of another name."""


def unprojected(connection: Connection) -> dict[UUID, int]:
    """By source, the records whose rows were deleted from the projections.

    An outdated source is left out: it may list a message that a mended fork now words otherwise.
    """
    gaps = dict[UUID, int](connection.execute(SQL["unprojected"], binary=True))
    for source in outdated.projections(connection) if gaps else ():
        gaps.pop(source, None)
    return gaps


class LogCounts:
    """What the log holds of every source. One serves for any number of machines."""

    def __init__(self, connection: Connection) -> None:
        self.gaps = unprojected(connection)
        self._sessionless: dict[UUID, str | None] = dict(
            connection.execute(SQL["sessionless"], binary=True).fetchall()
        )
        self._tallies: dict[UUID, SourceCounts] = {}
        self._sent: dict[str, dict[UUID, str]] = defaultdict(dict)
        for source, tool, senders, *counts in connection.execute(SQL["tallies"], binary=True):
            self._tallies[source] = SourceCounts(*counts)
            for machine in senders if tool not in gathered.TOOLS else ():
                self._sent[machine][source] = tool

    def accounts(
        self, machine: str, entries: dict[UUID, InventoryEntry], lost: set[UUID], *, in_flight: bool
    ) -> list[SourceAccount]:
        """`in_flight` says that what the log lacks may simply be on its way."""
        tools = {source: entry.origin.tool for source, entry in entries.items()}
        found = []
        for source, tool in (tools | self._sent[machine]).items():
            entry, tally = entries.get(source), self._tallies.get(source, SourceCounts())
            records = _records(entry, tally, self.gaps.get(source, 0), in_flight)
            session = self._session(source, entry, records) if entry else None
            found.append(
                SourceAccount(source, tool, entry, tally, records, source in lost, session)
            )
        return found

    def _session(self, source: UUID, entry: InventoryEntry, records: Records) -> str | None:
        """None for a file that was read in full and holds no message, such as one of titles."""
        if source not in self._sessionless or entry.origin.subagent or not entry.origin.session:
            return entry.origin.session
        read_in_full = records.stored == records.total and not entry.lost
        return self._sessionless[source] or (None if read_in_full else entry.origin.session)


def _records(
    entry: InventoryEntry | None, tally: SourceCounts, gap: int, in_flight: bool
) -> Records:
    stored = tally.records - tally.pending - tally.dead - tally.erased - gap
    pending, dead, missing = tally.pending, tally.dead, gap
    if entry:
        arrived_since = max(tally.logged - entry.logged, 0)
        absent = max(entry.missing - arrived_since, 0)
        pending += (absent if in_flight else 0) + (
            0 if arrived_since > entry.missing else entry.waiting
        )
        pending += entry.busy is not None
        missing += 0 if in_flight else absent
        dead += entry.fault is not None  # An unreadable file stands for its uncounted records.
    return Records(
        stored + pending + dead + missing + tally.erased,
        stored,
        pending,
        dead,
        missing,
        tally.erased,
    )


def coverage(group: Iterable[SourceAccount]) -> Coverage:
    group = list(group)
    tally = SourceCounts(*map(sum, zip(*(account.tally for account in group), strict=True)))
    columns = zip(*(msgspec.structs.astuple(account.records) for account in group), strict=True)
    excluded = [a.entry for a in group if a.entry and a.entry.presence is Presence.EXCLUDED]
    unreadable = {a.entry.path for a in group if a.entry and a.entry.fault}
    sessions: dict[Hashable, bool] = {}
    subagents: dict[Hashable, bool] = {}
    for account in group:
        entry, records = account.entry, account.records
        if entry and account.session and (records.total or entry.lost or entry.path in unreadable):
            whole = records.stored + records.erased == records.total
            whole = whole and not entry.lost and entry.path not in unreadable
            session = (account.tool, account.session)
            if entry.origin.subagent:
                subagent = (*session, entry.origin.subagent)
                subagents[subagent] = subagents.get(subagent, True) and whole
            if not entry.origin.subagent or not whole:
                sessions[session] = sessions.get(session, True) and whole
    return Coverage(
        records=Records(*map(sum, columns)),
        sessions=Completeness(len(sessions), sum(sessions.values())),
        subagents=Completeness(len(subagents), sum(subagents.values())),
        sources=sum(bool(a.entry and a.records.total) for a in group),
        lost_sources=sum(account.lost for account in group),
        excluded_sources=len(excluded),
        excluded_records=tally.withheld + sum(entry.extent.count for entry in excluded),
        unrecognised=tally.unrecognised,
        trimmed=tally.trimmed,
        redactions=tally.redactions,
    )


def coverage_by(
    group: Iterable[SourceAccount], key: Callable[[SourceAccount], K]
) -> dict[K, Coverage]:
    groups = defaultdict(list)
    for account in group:
        groups[key(account)].append(account)
    return {name: coverage(members) for name, members in groups.items()}
