"""The figures of every machine: always promptly, and read anew only when they may have changed."""

import asyncio
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

import msgspec
import structlog
from prometheus_client import Histogram, Metric
from psycopg.errors import QueryCanceled

from recalld.agents import gathered
from recalld.core.logs import without_passwords
from recalld.core.settings import Settings
from recalld.core.text import one_line
from recalld.core.threads import in_thread
from recalld.daemon.monitoring.machine_figures import MachineFigures, Totals, read, read_totals
from recalld.health import machines
from recalld.health.machines import Member
from recalld.store.connection import Connection, connect
from recalld.store.queries import queries

SQL = queries("monitoring")

# Together they stay under Prometheus's default time-out of ten seconds.
ANSWER_SECONDS = 3.0
READ_SECONDS = 5.0
_GLANCE_SECONDS, _GIVE_UP_SECONDS = 0.5, 120
_SHARE = 0.002  # Of a core, for following writes that nobody is waiting to see.
_LONGEST_PAUSE_SECONDS = 600

log = structlog.get_logger()
_BUCKETS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300)


class Latency:
    """How long a line takes from its file to the search index.

    A batch counts once, and only if written after `since`, so no backfill or rebuild counts.
    """

    def __init__(self, since: datetime) -> None:
        self._since, self._seen = since, 0
        self._histogram = Histogram(
            "recalld_capture_latency_seconds",
            "Time from a write to a transcript until it is searchable, for live appends.",
            ["machine"],
            buckets=_BUCKETS,
            registry=None,
        )

    def catch_up(self, connection: Connection, machines: Iterable[str]) -> None:
        for machine in machines:
            self._histogram.labels(machine)  # From zero, so that `rate` sees the first one.
        [(up_to,)] = connection.execute(SQL["projected_up_to"])
        span = {"after": self._seen, "up_to": up_to, "since": self._since}
        span["gathered"] = list(gathered.TOOLS)
        for machine, seconds in connection.execute(SQL["latencies"], span):
            self._histogram.labels(machine).observe(seconds)
        self._seen = max(self._seen, up_to)

    def families(self) -> list[Metric]:
        families = list(self._histogram.collect())
        for family in families:
            family.samples = [s for s in family.samples if not s.name.endswith("_created")]
        return families


class FleetFigures(msgspec.Struct, frozen=True):
    """What is known at one moment."""

    machine: str
    """The one that this daemon runs on."""
    readings: dict[str, MachineFigures]
    members: dict[str, Member]
    totals: Totals | None
    outage: str | None = None
    """Why the database cannot be read. There are no readings then."""
    behind: bool = False
    """The readings are earlier ones, as the new ones are taking long."""
    unreconciled_seconds: float | None = 0
    """Awake time since this daemon's reconciler was last seen to report. None if it has none."""


class _Marker(NamedTuple):
    writes: str
    events: str
    members: dict[str, Member]

    @property
    def counted(self) -> list[str]:
        return [name for name, member in self.members.items() if member.counts]

    def adds_a_report(self, earlier: "_Marker") -> bool:
        """Whether one transaction has written since `earlier`, and a machine has reported."""
        first = int(earlier.writes.partition(":")[0])
        # With no transaction under way, a snapshot has the number of the next one twice.
        one_more = f"{first}:{first}:", f"{first + 1}:{first + 1}:"
        return (earlier.writes, self.writes) == one_more and self.members != earlier.members


class _Settled(NamedTuple):
    """Up to `marker`, the reconciler has only repeated what the kept reading says."""

    marker: _Marker
    findings: str


class _Kept(NamedTuple):
    reading: MachineFigures
    marker: _Marker
    rests_until: float


class Monitor:
    """`clock` counts awake seconds."""

    def __init__(
        self,
        url: str,
        machine: str,
        settings: Settings,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.latency = Latency(datetime.now(UTC))
        self._url, self._machine, self._settings, self._clock = url, machine, settings, clock
        self._reconciles = "producers" in settings.roles
        self._members: dict[str, Member] = {}
        self._totals: Totals | None = None
        self._totals_rest_until = 0.0
        self._kept: dict[str, _Kept] = {}
        self._writes: str | None = None
        self._settled: _Settled | None = None
        self._turn = asyncio.Lock()
        self._refreshes: set[asyncio.Task[str | None]] = set()
        self._outage: str | None = None
        self._own_report: Member | None = None
        self._own_report_seen = clock()

    async def look(self, *, problems_only: bool = False) -> FleetFigures:
        """Never raises, and returns in time whatever the database does.

        With `problems_only`, a report that says nothing new does not have the figures read anew.
        """
        try:
            marker = await asyncio.wait_for(in_thread(self._marker), ANSWER_SECONDS)
        except TimeoutError:
            return self._view(f"no answer in {ANSWER_SECONDS:g} seconds")
        except Exception as error:  # noqa: BLE001 - logged, and exported as an outage
            return self._view(_cause(error))
        self._members = marker.members
        if (own := marker.members.get(self._machine)) != self._own_report:
            self._own_report, self._own_report_seen = own, self._clock()
        if problems_only and self._settled and self._settled.marker == marker:
            return self._view(None)
        refresh = asyncio.create_task(self._refresh(marker))
        self._refreshes.add(refresh)  # It may outlive this call, for the next one to profit.
        refresh.add_done_callback(self._refreshes.discard)
        done, _ = await asyncio.wait([refresh], timeout=READ_SECONDS)
        return self._view(refresh.result()) if done else self._view(self._outage, behind=True)

    def _view(self, outage: str | None, *, behind: bool = False) -> FleetFigures:
        if outage and not self._outage:
            log.warning("metrics_unreadable", error=outage)
        if outage or self._outage:  # The reconciler has had nowhere to report.
            self._own_report_seen = self._clock()
        self._outage = outage
        quiet = self._clock() - self._own_report_seen if self._reconciles else None
        if outage:
            return FleetFigures(self._machine, {}, {}, None, outage, behind, quiet)
        readings = {name: kept.reading for name, kept in self._kept.items()}
        return FleetFigures(
            self._machine, readings, self._members, self._totals, None, behind, quiet
        )

    def _connect(self, patience: float) -> Connection:
        connection = connect(self._url)
        _limit(connection, patience)
        return connection

    def _marker(self) -> _Marker:
        with self._connect(ANSWER_SECONDS) as connection:
            [(writes, events)] = connection.execute(SQL["marker"])
            marker = _Marker(writes, events, {m.name: m for m in machines.members(connection)})
            if (
                (settled := self._settled)
                and (marker.events, marker.counted) == (settled.marker.events, [self._machine])
                and marker.adds_a_report(settled.marker)
            ):
                _limit(connection, _GLANCE_SECONDS)
                with suppress(QueryCanceled):  # Slow figures are no outage. They are read anew.
                    if self._findings(connection) == settled.findings:
                        self._settled = settled._replace(marker=marker)
            return marker

    def _findings(self, connection: Connection) -> str:
        [(findings,)] = connection.execute(SQL["findings"], {"machine": self._machine})
        return str(findings)

    async def _refresh(self, marker: _Marker) -> str | None:
        """Return the cause of a failure. The marker is older than what is read, never newer."""
        async with self._turn:
            due = [machine for machine in marker.counted if self._is_due(machine, marker)]
            if due or marker.writes != self._writes:
                try:
                    work = in_thread(partial(self._read, marker, due))
                    self._kept = await asyncio.wait_for(work, _GIVE_UP_SECONDS)
                except Exception as error:  # noqa: BLE001 - logged, and exported as an outage
                    return self._view(_cause(error)).outage
                self._writes = marker.writes
            return None

    def _is_due(self, machine: str, marker: _Marker) -> bool:
        kept = self._kept.get(machine)
        if kept is None or kept.marker.events != marker.events:
            return True
        if kept.marker.members[machine] != marker.members[machine]:
            return True
        written, rested = kept.marker.writes != marker.writes, self._clock() >= kept.rests_until
        # Records on their way either arrive, which is a write, or stall, which only time shows.
        return written and rested if kept.reading.health.settled else written or rested

    def _read(self, marker: _Marker, due: list[str]) -> dict[str, _Kept]:
        kept = {name: old for name, old in self._kept.items() if name in marker.counted}
        with self._connect(_GIVE_UP_SECONDS) as connection:
            self.latency.catch_up(connection, marker.counted)
            began, members = time.monotonic(), list(marker.members.values())
            alone = due == marker.counted == [self._machine]
            findings = self._findings(connection) if alone else None
            readings = read(connection, members, due, self._machine) if due else {}
            rests_until = self._rest_after(began)
            kept |= {name: _Kept(new, marker, rests_until) for name, new in readings.items()}
            if self._machine in due or self._clock() >= self._totals_rest_until:
                began = time.monotonic()
                self._totals = read_totals(connection, self._settings)
                self._totals_rest_until = self._rest_after(began)
        if findings and all(reading.health.settled for reading in readings.values()):
            self._settled = _Settled(marker, findings)
        return kept

    def _rest_after(self, began: float) -> float:
        return self._clock() + min((time.monotonic() - began) / _SHARE, _LONGEST_PAUSE_SECONDS)


def _limit(connection: Connection, seconds: float) -> None:
    limit = f"{seconds * 1000:.0f}"
    connection.execute("SELECT set_config('statement_timeout', %s, false)", (limit,))


def _cause(error: Exception) -> str:
    return one_line(without_passwords(str(error)), 300) or type(error).__name__
