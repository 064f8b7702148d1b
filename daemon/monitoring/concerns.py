"""Which of the things that are wrong are worth interrupting a person for, if they last."""

from collections.abc import Iterator
from datetime import datetime

import msgspec

from recalld.core.events import Reason
from recalld.core.settings import Settings
from recalld.daemon.monitoring.machine_figures import MachineFigures
from recalld.daemon.monitoring.monitor import FleetFigures
from recalld.health.problems import Problem

_RESTART = "recalld stop && recalld start"
_SILENT_INTERVALS = 20  # With many files the reconciler stretches its interval up to tenfold.
_SEEN_BY_THE_HUB = {"machine_silent", "newer_version"}  # They last while the machine sleeps.
_TOLD_NOTICES = {"backup_failed"}


class Concern(msgspec.Struct, frozen=True):
    machine: str
    code: str
    message: str
    fix: str
    witnessed: datetime | None = None
    """The time of the report that shows it, if it is another machine's, which may be asleep."""

    @property
    def key(self) -> str:
        """The same while the problem lasts, though the counts in its message change."""
        reasons = [r for r in Reason if self.code == "dead_letters" and f"({r})" in self.message]
        where = [] if self.code == "newer_version" else [self.machine]  # One upgrade mends all.
        return "/".join([*where, self.code, *reasons[:1]])


def reconciler_is_silent(view: FleetFigures, settings: Settings) -> bool:
    limit = max(_SILENT_INTERVALS * settings.capture.reconcile_seconds, 120)
    return (view.unreconciled_seconds or 0) > limit


def concerns(view: FleetFigures, settings: Settings) -> Iterator[Concern]:
    if view.outage:
        message = f"The database cannot be read, so nothing is stored or found: {view.outage}"
        yield Concern(view.machine, "database_down", message, _RESTART)
    elif reconciler_is_silent(view, settings):
        message = "The reconciler has stopped reporting, so a gap would go unseen"
        yield Concern(view.machine, "reconciler_silent", message, "recalld health")
    for machine, reading in view.readings.items():
        own = machine == view.machine
        for problem in _problems(reading, own=own):
            witnessed = None if own or problem.code in _SEEN_BY_THE_HUB else reading.reported_at
            yield Concern(machine, problem.code, problem.message, problem.fix, witnessed)


def _problems(reading: MachineFigures, *, own: bool) -> list[Problem]:
    # A backfill that moves is no problem, however long it takes. If it stops, a stage stalls.
    harmless = set() if reading.blocked else {"catching_up", "mending"}
    if own:
        harmless.add("daemon_stopped")  # Left by a `health` from before this daemon started.
    problems = [problem for problem in reading.health.problems if problem.code not in harmless]
    return problems + [notice for notice in reading.health.notices if notice.code in _TOLD_NOTICES]
