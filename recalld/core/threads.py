"""Running blocking work beside an event loop, without letting it hold up an exit."""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


async def in_thread(work: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, but the process may end while `work` waits on a frozen server."""
    return await asyncio.wrap_future(begin(work))


def begin(work: Callable[[], T]) -> Future[T]:
    """Start `work` in a thread that nobody has to wait for."""
    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except BaseException as error:  # noqa: BLE001 - raised again in the caller
                future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def when_orphaned(action: Callable[[], object]) -> None:
    """Call `action` once the parent has gone, which closes this process's standard input."""

    def watch() -> None:
        while os.read(0, 64):
            pass
        action()

    threading.Thread(target=watch, name="parent_watch", daemon=True).start()


async def until(stop: asyncio.Event, *jobs: Awaitable[object]) -> None:
    """Run `jobs` until `stop` is set. If one of them fails, end the rest and raise its error."""
    work = [asyncio.ensure_future(job) for job in jobs]
    stopped = asyncio.ensure_future(stop.wait())
    running: set[asyncio.Future[object]] = {*work, stopped}  # type: ignore[arg-type]
    try:
        while not stopped.done():
            done, running = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                task.result()
    finally:
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)


def backoff(failures: int) -> float:
    """Seconds to wait after so many failures in a row: quick at first, as at start-up."""
    return min(0.05 * 1.3 ** min(failures, 20), 2.0)
