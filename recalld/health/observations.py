"""Everything that `health` judges by, read at one moment."""

from collections.abc import Iterable
from datetime import datetime
from functools import cached_property
from typing import NamedTuple
from uuid import UUID

import msgspec

from recalld.core.errors import UnavailableError
from recalld.core.instance import Instance
from recalld.core.inventory import MachineReport
from recalld.core.redaction import current
from recalld.distil import delays
from recalld.episodes import backlog
from recalld.health import outdated
from recalld.health.accounts import LogCounts, Records, SourceAccount, SourceCounts
from recalld.health.hooks import RecallHealth, recall_health
from recalld.history import dead, repository_items
from recalld.search import index, language, vectors
from recalld.store.connection import Connection
from recalld.store.ledger import DatabaseLedger
from recalld.store.queries import queries

SQL = queries("health")


class LetterGroup(NamedTuple):
    """Dead letters with one cause."""

    tool: str
    stage: str
    reason: str
    open: bool
    sourceless: bool
    old: bool
    """The damage was there before recalld was."""
    size: int
    today: int
    example: str


class Pace(NamedTuple):
    """Each is in seconds, or None if that has never happened."""

    since_stored: float | None
    since_projected: float | None
    oldest_pending: float | None


class RecentOutcome(NamedTuple):
    total: int
    detail: str
    at: datetime


class WaitingEvents(NamedTuple):
    """A machine's events from a newer version."""

    machine: str
    events: int
    version: int


class Mending(msgspec.Struct, frozen=True):
    """The sources that are stored, but not yet as today's rules would have them."""

    to_redact: int = 0
    to_reread: int = 0
    to_reproject: int = 0

    def __bool__(self) -> bool:
        return any(msgspec.structs.astuple(self))


class Observations(msgspec.Struct, frozen=True):
    machine: str
    report: MachineReport
    accounts: list[SourceAccount]
    letters: list[LetterGroup]
    losses: list[dead.Loss]
    unsearchable: int
    pace: Pace
    outcomes: dict[str, RecentOutcome]
    """Those of the last 24 hours."""
    waiting: list[WaitingEvents]
    clock_offset: float
    """Seconds that the machine's clock was ahead of the database's when it reported."""
    needs_mending: bool
    """Whether rows have gone from the projections, whichever machine's they are."""
    mending: Mending = Mending()
    episodes: backlog.Backlog = backlog.Backlog()
    embeddings: vectors.Progress | None = None
    needs_multilingual_model: bool = False
    recall: RecallHealth | None = None
    repositories: tuple[repository_items.Gathering, ...] = ()
    distil_notices: tuple[tuple[str, str, str], ...] = ()


def gather(
    connection: Connection, machine: str, instance: Instance | None = None, *, hub: bool = True
) -> Observations:
    """The disk as the machine's reconciler last saw it, and the database as it is now."""
    rules, host = redaction_version(instance), machine if hub else None
    evidence = gather_all(connection, [machine], hub=host, redaction=rules).get(machine)
    if evidence is None:
        raise UnavailableError(f"{machine} has not been reconciled yet. Run `recalld sync`.")
    return beyond_capture(connection, evidence, instance, hub=hub)


def redaction_version(instance: Instance | None) -> str | None:
    redactor = current.usable_redactor(instance) if instance else None
    return redactor.version if redactor else None


def beyond_capture(
    connection: Connection, evidence: Observations, instance: Instance | None, *, hub: bool
) -> Observations:
    """With what is known of hooks, embeddings, repositories and distillation."""
    return msgspec.structs.replace(
        evidence,
        embeddings=vectors.progress(connection, instance.settings) if instance else None,
        needs_multilingual_model=instance is not None
        and language.needs_multilingual_model(connection, instance.settings.embeddings),
        recall=recall_health(connection, evidence.machine),
        repositories=tuple(repository_items.coverage(connection) if hub else ()),
        distil_notices=tuple(delays.notices(connection) if hub else ()),
    )


def gather_all(
    connection: Connection,
    machines: Iterable[str],
    *,
    hub: str | None,
    redaction: str | None = None,
) -> dict[str, Observations]:
    """For those that have reported. The `hub` also answers for what only it can mend.

    `redaction` is the version of the rules that the log should have passed.
    """
    with connection.transaction():
        connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        shared = _Shared(connection, redaction)
        return {
            machine: _of_machine(connection, machine, report, shared, hub=machine == hub)
            for machine in machines
            if (report := DatabaseLedger(connection, machine).report())
        }


class _Shared:
    """The readings of the whole database."""

    def __init__(self, connection: Connection, redaction: str | None) -> None:
        self._connection = connection
        self.unscrubbed = set(outdated.redactions(connection, redaction) if redaction else ())
        self.outdated = set(outdated.projections(connection))
        self.counts = LogCounts(connection)
        self.losses = dead.losses(connection)
        self.paces = {machine: Pace(*rest) for machine, *rest in connection.execute(SQL["paces"])}
        self.waiting = [WaitingEvents(*row) for row in connection.execute(SQL["waiting_events"])]

    @cached_property
    def unsearchable(self) -> int:
        return index.unsearchable(self._connection)


def _of_machine(
    connection: Connection, machine: str, report: MachineReport, shared: _Shared, *, hub: bool
) -> Observations:
    who = {"machine": machine}
    losses = [loss for loss in shared.losses if loss.machine == machine]
    accounts = shared.counts.accounts(
        machine,
        DatabaseLedger(connection, machine).entries(),
        {loss.source for loss in losses},
        in_flight=report.in_flight or any(w.machine == machine for w in shared.waiting),
    )
    with_dead = [account.source for account in accounts if account.tally.dead]
    scope = who | {"installed_at": report.installed_at, "sources": with_dead, "hub": hub}
    letters = [LetterGroup(*row) for row in connection.execute(SQL["letters"], scope)]
    accounts += [
        SourceAccount(
            None, group.tool, None, SourceCounts(), Records(total=group.size, dead=group.size)
        )
        for group in letters
        if group.sourceless
    ]
    already_missing = shared.counts.gaps or any(account.records.missing for account in accounts)
    unsearchable = 0 if already_missing else shared.unsearchable
    recent = connection.execute(SQL["recent_outcomes"], who | {"hub": hub}).fetchall()
    [(reported_at,)] = connection.execute(SQL["reported_at"], who)
    own = {account.source for account in accounts}

    def count(sources: set[UUID]) -> int:
        return len(sources if hub else sources & own)

    rereads = sum(account.entry.outdated for account in accounts if account.entry)
    return Observations(
        machine=machine,
        report=report,
        accounts=_without(accounts, unsearchable),
        letters=letters,
        losses=losses,
        unsearchable=unsearchable,
        pace=shared.paces.get(machine, Pace(None, None, None)),
        outcomes={name: RecentOutcome(*rest) for name, *rest in recent},
        waiting=[w for w in shared.waiting if hub or w.machine == machine],
        clock_offset=(report.at - reported_at).total_seconds(),
        needs_mending=bool(shared.counts.gaps or unsearchable),
        mending=Mending(count(shared.unscrubbed), rereads, count(shared.outdated)),
        episodes=backlog.state(connection, None if hub else machine),
    )


def _without(accounts: list[SourceAccount], unsearchable: int) -> list[SourceAccount]:
    """A record that cannot be found is not stored. The index cannot say whose it is."""
    found = []
    for account in accounts:
        records = account.records
        if moved := min(unsearchable, records.stored):
            unsearchable -= moved
            records = msgspec.structs.replace(records, stored=records.stored - moved, missing=moved)
        found.append(msgspec.structs.replace(account, records=records) if moved else account)
    return found
