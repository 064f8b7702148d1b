"""What the daemon's own process does with no database: reconcile, and serve the hook socket."""

import asyncio
import itertools
from contextlib import suppress
from functools import partial

import structlog

from recalld.api.hooks.relay import serve_joined
from recalld.core import heap
from recalld.core.errors import RecalldError
from recalld.core.instance import Endpoints, Instance
from recalld.core.threads import in_thread, until
from recalld.daemon.member.concerns import MemberConcerns
from recalld.daemon.member.remote_checks import erase_from_old_database, reconciled, send_commits
from recalld.daemon.reconcile import pace

_FIRST_SECONDS = 2  # The hub lists a machine once it has reported.
_COMMIT_SECONDS = 5
_THOROUGH_EVERY = 30

log = structlog.get_logger()


async def serve(
    instance: Instance, endpoints: Endpoints, stop: asyncio.Event, ready: asyncio.Event
) -> None:
    hooks = [serve_joined(instance, ready)] if instance.membership else []
    if not hooks:
        ready.set()
    await until(stop, _keep_reconciling(instance), heap.trim_when_idle(), *hooks)


async def _keep_reconciling(instance: Instance) -> None:
    every = instance.settings.capture.reconcile_seconds
    lookout = MemberConcerns(instance)
    await asyncio.sleep(min(every, _FIRST_SECONDS))
    for turn in itertools.count():
        work = partial(_reconcile, instance, lookout, thorough=turn % _THOROUGH_EVERY == 0)
        cost = await in_thread(partial(pace.cost_of, work))
        await asyncio.sleep(pace.pause(every, cost))


def _reconcile(instance: Instance, lookout: MemberConcerns, *, thorough: bool) -> None:
    today = Instance(instance.environ)  # With today's settings.
    failure = None
    try:
        with reconciled(today, repair=True) as probe:
            send_commits(today, probe, thorough=thorough, seconds=_COMMIT_SECONDS)
        erase_from_old_database(today)
    except (RecalldError, OSError) as error:
        log.warning("duty_failed", duty="reconcile", error=str(error))
        failure = error
    with suppress(RecalldError):  # A broken config.toml names no channel, and is logged above.
        lookout.reconciled(today, failure)
