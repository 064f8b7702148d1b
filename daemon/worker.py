"""The worker's process: `python -m recalld.daemon.worker ROLE...`, run by the supervisor.

Producers and consumers share it, as each interpreter costs 40 MB before it does anything. On Linux
the first is a fork of the daemon, and shares most of that too.
"""

import asyncio
import gc
import os
import signal
import sys
import time
from asyncio import FIRST_COMPLETED
from collections.abc import Sequence
from functools import partial
from importlib import import_module

import structlog

from recalld.core import heap
from recalld.core.errors import RecalldError
from recalld.core.instance import Instance
from recalld.core.logs import log_to_file
from recalld.core.threads import in_thread, when_orphaned
from recalld.daemon.processes import WORKERS, Slot, wait_until

log = structlog.get_logger()

_NICENESS = 5
_GRACE_SECONDS = 3
_HANDOVER_PAUSE_SECONDS = 5


async def _play(instance: Instance, name: str, stop: asyncio.Event) -> None:
    role = WORKERS[name]
    if role.uses_database:  # Until then the schema may be older or newer than this code.
        migrated = in_thread(partial(wait_until, Slot(instance, "migrated").pid, float("inf")))
        stopped = asyncio.ensure_future(stop.wait())
        await asyncio.wait([asyncio.ensure_future(migrated), stopped], return_when=FIRST_COMPLETED)
    if not stop.is_set():
        log.info("worker_started", role=name, pid=os.getpid())
        await import_module(role.module).serve(instance, instance.endpoints_file.load(), stop)


def import_roles(names: Sequence[str]) -> None:
    for name in names:
        import_module(WORKERS[name].module)


def _serve(instance: Instance, names: Sequence[str]) -> None:
    gc.set_threshold(50_000, 20, 20)  # A batch is millions of objects and holds no cycles.
    import_roles(names)
    gc.freeze()
    if instance.membership and instance.membership.handing_over:
        _hand_over(instance)
    stop = asyncio.Event()

    def wind_down() -> None:
        if not stop.is_set():
            signal.alarm(_GRACE_SECONDS)  # Nothing handles it, so it ends even a stuck process.
            stop.set()

    loop = asyncio.new_event_loop()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, wind_down)
    trimming = loop.create_task(heap.trim_when_idle())
    roles = [loop.create_task(_play(instance, name, stop)) for name in names]
    loop.run_until_complete(asyncio.gather(*roles))
    trimming.cancel()


def _hand_over(instance: Instance) -> None:
    """Finish what an interrupted `join` began. Older records go before what is on disk."""
    from recalld.daemon.member import handover, membership

    while membership.link_fault(instance):
        time.sleep(_HANDOVER_PAUSE_SECONDS)
    try:
        handover.finish(instance)
    except RecalldError as error:  # It must not hold up capture. `health` goes on showing it.
        log.warning("handover_failed", error=str(error))


def _follow_daemon() -> None:
    signal.alarm(_GRACE_SECONDS)
    os.kill(os.getpid(), signal.SIGTERM)


def main(names: Sequence[str]) -> None:
    when_orphaned(_follow_daemon)
    os.nice(_NICENESS)
    instance = Instance()
    log_to_file(Slot(instance, "worker").log)
    try:
        _serve(instance, names)
    except Exception:
        log.exception("worker_failed", roles=names)
        os._exit(1)
    os._exit(0)  # A thread that waits on a frozen server would hold up an ordinary exit.


if __name__ == "__main__":
    main(sys.argv[1:])
