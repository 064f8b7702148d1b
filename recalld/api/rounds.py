"""Upkeep that the daemon does between requests. Each round is cheap when nothing is new."""

import asyncio
from collections.abc import Callable
from functools import partial

import psycopg
import structlog

from recalld.core.errors import UnavailableError
from recalld.core.text import one_line, storable
from recalld.core.threads import in_thread
from recalld.service import background_distil
from recalld.service.context import Services
from recalld.store import outcomes
from recalld.store.queries import queries

Round = Callable[[Services], None]

_PAUSE_SECONDS = 15

log = structlog.get_logger()


def _watch_anchors(services: Services) -> None:
    with services.pool.connection() as connection:
        [(any_notes,)] = connection.execute(queries("health")["any_notes"])
        if any_notes:
            from recalld.service.anchor_checks import check_anchors

            check_anchors(services.instance, connection, services.searcher)


class _FinishErasures:
    """An erasure may come from another machine, or have been cut short by a crash."""

    def __init__(self) -> None:
        self._finished = 0

    def __call__(self, services: Services) -> None:
        with services.pool.connection() as connection:
            [(tombstones, pending)] = connection.execute(queries("health")["erasures"])
            if tombstones != self._finished and not pending:
                from recalld.service.forget import finish

                finish(services.instance, connection)
                self._finished = tombstones


async def serve(services: Services, database_url: str) -> None:
    """Each round has its own pace, so a slow one holds up no other."""
    rounds: dict[str, Round] = {
        "anchors": _watch_anchors,
        "erasures": _FinishErasures(),
        "distil": background_distil.Round(database_url),
    }
    await asyncio.gather(*(_repeat(services, name, work) for name, work in rounds.items()))


async def _repeat(services: Services, name: str, work: Round) -> None:
    told = None
    while True:
        await asyncio.sleep(_PAUSE_SECONDS)
        try:
            told = await in_thread(partial(_attempt, services, name, work, told))
        except (psycopg.OperationalError, UnavailableError) as error:
            log.info("round_put_off", round=name, error=str(error))


def _attempt(services: Services, name: str, work: Round, told: str | None) -> str | None:
    """Return what went wrong. A failure that repeats is recorded once."""
    try:
        work(services)
    except (psycopg.OperationalError, UnavailableError):
        raise
    except Exception as error:
        failure = f"{name}: {one_line(storable(repr(error)), 300)}"
        if failure != told:
            log.exception("round_failed", round=name)
            with services.pool.connection() as connection:
                machine = services.instance.identity.machine
                outcomes.record(connection, machine, outcomes.LoggedOutcome.UPKEEP_FAILED, failure)
        return failure
    return None
