"""The daemon's scheduled jobs, on a hub and on a joined machine. A new one is one row of `jobs`.

Each runs in a thread of its own, so a slow one holds up no other. A job imports what it seldom
needs when it does, which keeps that out of an idle daemon's memory.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

import psycopg
import structlog
from apscheduler.schedulers.asyncio import AsyncIOScheduler

from recalld.api.hooks import listener, relay
from recalld.core.errors import RecalldError, UnavailableError
from recalld.core.instance import Endpoints, Instance
from recalld.core.journal import Journal
from recalld.core.text import one_line, storable
from recalld.core.threads import in_thread
from recalld.daemon import access
from recalld.daemon.background_distil import BackgroundDistiller
from recalld.daemon.hub import admission
from recalld.daemon.member.upkeep import MemberUpkeep
from recalld.daemon.processes import Slot
from recalld.daemon.reconcile import checks
from recalld.health import hooks
from recalld.history import receipts
from recalld.service.context import Services
from recalld.store import outcomes
from recalld.store.queries import queries

_SHARE_OF_A_CORE = 0.00125  # Postgres spends a third as much again.
_LONGEST_PAUSE_SECONDS = 600
_QUICK_SHARE = 0.01
_SELDOM = 300
_APART_SECONDS = 0.02  # Jobs that fall together would each keep a connection, and its memory.

log = structlog.get_logger()


@dataclass
class Job:
    name: str
    work: Callable[[], object]
    every: float = 60
    """Seconds from the end of one run to the start of the next."""
    first: float | None = None
    """Seconds until the first run, if that is to come sooner."""
    paced: bool = False
    """The more CPU time a run takes, the longer the pause after it. A run that was spared its
    work returns the seconds that it would have taken, so that the pause stays the same."""
    quietly: float = 0
    """Seconds between runs while the log does not grow, if they can be further apart then."""
    counted: bool = False
    """A failure other than an outage shows in `health` and the metrics."""
    failure: str | None = None
    """Of the latest run."""

    def pause(self, cpu_seconds: float) -> float:
        paced = min(cpu_seconds / _SHARE_OF_A_CORE, _LONGEST_PAUSE_SECONDS) * self.every / 60
        return max(self.every, paced) if self.paced else self.every


def jobs(services: Services, endpoints: Endpoints) -> list[Job]:
    instance, url = services.instance, endpoints.database_url
    every = instance.settings.capture.reconcile_seconds
    # With a database of the user's own, another host may admit or revoke a machine.
    admit_quietly = 0 if instance.settings.database_url or instance.settings.nats_url else _SELDOM
    distil, erasures = BackgroundDistiller(url), _Erasures(services)
    api, producers = "api" in endpoints.roles, "producers" in endpoints.roles
    reconcile = partial(_reconcile if producers else _catch_up, instance)
    # fmt: off
    table: list[tuple[object, Job]] = [
        (url and (api or producers), Job("reconcile", reconcile, every, first=20, paced=True)),
        # Soon, as the hub lists a machine only once it has reported.
        (not url, Job("reconcile", MemberUpkeep(instance).run, every, first=2, paced=True)),
        (instance.membership, Job("hooks", lambda: relay.Relay(instance).refresh(), 60, first=0)),
        (api, Job("hooks", partial(_settle_hooks, services), 60, first=0, quietly=_SELDOM)),
        (api, Job("admission", partial(enforce_admission, services), every, quietly=admit_quietly)),
        (api, Job("anchors", partial(_check_anchors, services), 15, quietly=60, counted=True)),
        (api, Job("erasures", erasures.finish, 15, quietly=_SELDOM, counted=True)),
        (api, Job("distil", partial(distil.run, services), 60, quietly=_SELDOM, counted=True)),
        (api, Job("backup", partial(_back_up, instance, endpoints), 3600, first=180)),
        (True, Job("postgres log", Slot(instance, "postgres").rotate_log, 600)),
        (True, Job("nats log", Slot(instance, "nats").rotate_log, 600)),
    ]
    # fmt: on
    return [job for wanted, job in table if wanted]


class Scheduler(AsyncIOScheduler):  # type: ignore[misc]
    def __init__(self, services: Services, scheduled: list[Job]) -> None:
        # By default a job that is over a second late, as after sleep, is skipped.
        # It would also warn of each turn that finds the last one running, which `_run` passes over.
        defaults = {"misfire_grace_time": None, "coalesce": True, "max_instances": 3}
        super().__init__(timezone=UTC, job_defaults=defaults)
        self._running: set[str] = set()
        self._quiet = False
        self._services, self._scheduled, now = services, scheduled, datetime.now(UTC)
        for turn, job in enumerate(scheduled):
            first = job.every if job.first is None else min(job.first, job.every)
            start = now + timedelta(seconds=first + turn * _APART_SECONDS)
            self.add_job(
                self._run, "interval", [job], id=job.name, seconds=job.every, next_run_time=start
            )

    def wakeup(self) -> None:
        """APScheduler goes by the wall clock. Setting that back must not hold the jobs up."""
        staggered = datetime.now(UTC) + timedelta(seconds=len(self._scheduled) * _APART_SECONDS)
        for entry in self.get_jobs():
            if entry.next_run_time and entry.next_run_time > staggered + entry.trigger.interval:
                entry.reschedule("interval", seconds=entry.trigger.interval_length)
        super().wakeup()

    def set_quiet(self, quiet: bool) -> None:
        """Call it on the loop."""
        if quiet == self._quiet:
            return
        self._quiet = quiet
        for turn, job in enumerate(job for job in self._scheduled if job.quietly > job.every):
            seconds = job.quietly if quiet else job.every
            start = datetime.now(UTC) + timedelta(seconds=seconds + turn * _APART_SECONDS)
            self.reschedule_job(job.name, trigger="interval", seconds=seconds, start_date=start)

    async def _run(self, job: Job) -> None:
        """Quick jobs keep their times, so those that follow each other find warm caches."""
        if job.name in self._running:
            return
        self._running.add(job.name)
        began, cpu_seconds = time.monotonic(), 0.0
        try:
            cpu_seconds = await in_thread(partial(attempt, self._services, job))
        finally:
            self._running.remove(job.name)
            if job.paced or time.monotonic() - began > _QUICK_SHARE * job.every:
                pause = max(job.pause(cpu_seconds), job.quietly if self._quiet else 0)
                self.reschedule_job(job.name, trigger="interval", seconds=pause)


def attempt(services: Services, job: Job) -> float:
    """Run a job once, and return its CPU seconds. A failure that repeats is reported once."""
    began, spared = time.thread_time(), None
    try:
        spared = job.work()
        job.failure = None
    except (psycopg.OperationalError, UnavailableError) as error:
        log.warning("job_put_off", job=job.name, error=str(error))
    except Exception as error:
        failure = f"{job.name}: {one_line(storable(repr(error)), 300)}"
        if failure != job.failure:
            unforeseen = not isinstance(error, RecalldError | OSError)
            log.warning("job_failed", job=job.name, error=str(error), exc_info=unforeseen)
            if job.counted:
                machine = services.instance.identity.machine
                with services.pool.connection() as connection:
                    outcomes.record(
                        connection, machine, outcomes.LoggedOutcome.UPKEEP_FAILED, failure
                    )
        job.failure = failure
    return spared if isinstance(spared, float) else time.thread_time() - began


def _reconcile(instance: Instance) -> float | None:
    return checks.keep_up(instance.current())


def _catch_up(instance: Instance) -> None:
    """Without producers nothing tails the journal, where a note waits if the database was away."""
    from recalld.consumers import repairs
    from recalld.service import recorder

    instance = instance.current()
    with access.database(instance) as connection:
        recorder.catch_up(instance, connection, Journal(instance).files())
        repairs.repair(connection, instance.identity.machine)


def _settle_hooks(services: Services) -> None:
    if services.instance.settings.embeddings.url:
        listener.load_redactor(services.instance)
    with services.pool.connection() as connection:
        hooks.collect_failures(connection, services.instance)
        receipts.settle(connection)


def enforce_admission(services: Services) -> None:
    """For what a restore, another host or a failed reload has left out of step."""
    with services.pool.connection() as connection:
        admission.enforce(services.instance, connection)


def _check_anchors(services: Services) -> None:
    with services.pool.connection() as connection:
        [(any_notes,)] = connection.execute(queries("health")["any_notes"])
        if any_notes:
            from recalld.service.anchor_checks import check_anchors

            check_anchors(services.instance, connection, services.searcher)


class _Erasures:
    """An erasure may come from another machine, or have been cut short by a crash."""

    def __init__(self, services: Services) -> None:
        self._services, self._finished = services, 0

    def finish(self) -> None:
        with self._services.pool.connection() as connection:
            [(tombstones, pending)] = connection.execute(queries("health")["erasures"])
            if tombstones != self._finished and not pending:
                from recalld.service.forget import finish

                finish(self._services.instance, connection)
                self._finished = tombstones


def _back_up(instance: Instance, endpoints: Endpoints) -> None:
    from recalld.daemon.backup.backups import back_up_if_due

    back_up_if_due(instance.current(), endpoints)
