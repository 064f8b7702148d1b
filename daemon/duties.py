"""What the daemon's own process does: the API, the metrics, the schedule and the ledger."""

import asyncio
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial

import psycopg
import structlog
from apscheduler.schedulers.asyncio import AsyncIOScheduler

from recalld.api import server
from recalld.core import heap
from recalld.core.errors import RecalldError
from recalld.core.instance import Endpoints, Instance
from recalld.core.journal import Journal
from recalld.core.threads import in_thread, until
from recalld.daemon import access, monitoring
from recalld.daemon.hub import admission
from recalld.daemon.operations import Operations
from recalld.daemon.reconcile import checks, ledger_server, pace

_FIRST_RECONCILE_SECONDS = 20
_FIRST_BACKUP = timedelta(minutes=3)

log = structlog.get_logger()


async def serve(
    instance: Instance, endpoints: Endpoints, stop: asyncio.Event, ready: asyncio.Event
) -> None:
    # By default a job that is over a second late, as after sleep, is skipped.
    scheduler = AsyncIOScheduler(
        timezone=UTC, job_defaults={"misfire_grace_time": None, "coalesce": True}
    )
    every, roles = instance.settings.capture.reconcile_seconds, endpoints.roles

    async def reconcile() -> None:
        work = partial(_attempt, "reconcile", partial(_reconcile, instance, endpoints))
        cost = await in_thread(partial(pace.cost_of, work))
        job.reschedule("interval", seconds=pace.pause(every, cost))

    async def back_up() -> None:
        await in_thread(partial(_attempt, "backup", partial(_back_up, instance, endpoints)))

    async def finish_killed() -> None:
        await in_thread(partial(_attempt, "backup", partial(_finish_killed, instance, endpoints)))

    now = datetime.now(UTC)
    if "producers" in roles or "api" in roles:
        first = now + timedelta(seconds=min(every, _FIRST_RECONCILE_SECONDS))
        job = scheduler.add_job(reconcile, "interval", seconds=every, next_run_time=first)
    answers, listening = asyncio.Event(), asyncio.Event()
    work = [
        ledger_server.serve(instance, endpoints, answers),
        _when([answers, listening], ready.set),
    ]
    if "api" in roles:
        await in_thread(
            partial(_attempt, "admission", partial(_enforce_admission, instance, endpoints))
        )
        scheduler.add_job(finish_killed)
        scheduler.add_job(back_up, "interval", hours=1, next_run_time=now + _FIRST_BACKUP)
        work += [
            server.serve(instance, endpoints, listening, Operations()),
            monitoring.serve(instance, endpoints, scheduler),
        ]
    else:
        listening.set()
    scheduler.start()
    try:
        await until(stop, heap.trim_when_idle(), *work)
    finally:
        scheduler.shutdown(wait=False)


async def _when(events: list[asyncio.Event], then: Callable[[], None]) -> None:
    for event in events:
        await event.wait()
    then()


def _attempt(duty: str, work: Callable[[], object]) -> None:
    """A duty that fails is tried again at its next turn."""
    try:
        work()
    except (RecalldError, psycopg.Error, OSError) as error:
        log.warning("duty_failed", duty=duty, error=str(error))


def _reconcile(instance: Instance, endpoints: Endpoints) -> None:
    today = Instance(instance.environ)  # With today's settings.
    if "api" in endpoints.roles:
        _attempt("admission", partial(_enforce_admission, instance, endpoints))
    if "producers" in endpoints.roles:
        checks.check(today, repair=True)
    else:
        from recalld.consumers import repairs
        from recalld.service import recorder

        with access.database(today) as connection:
            # Nothing tails the journal here, where a note waits if the database was away.
            recorder.catch_up(today, connection, Journal(today).files())
            repairs.repair(connection, today.identity.machine)


def _enforce_admission(instance: Instance, endpoints: Endpoints) -> None:
    """For what a restore, another host or a failed reload has left out of step."""
    with access.reach(instance, endpoints.database_url) as connection:
        admission.enforce(instance, connection)


def _back_up(instance: Instance, endpoints: Endpoints) -> None:
    from recalld.daemon.backup.backups import back_up_if_due

    back_up_if_due(Instance(instance.environ), endpoints)


def _finish_killed(instance: Instance, endpoints: Endpoints) -> None:
    from recalld.daemon.backup.backups import finish_killed

    finish_killed(Instance(instance.environ), endpoints)
