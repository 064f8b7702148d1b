import asyncio
import os

from structlog.testing import capture_logs

from recalld.daemon.processes import Slot
from recalld.daemon.supervisor import Supervisor, ended


def test_an_end_is_noticed_by_a_python_that_was_built_without_pidfd_open(instance, monkeypatch):
    monkeypatch.delattr(os, "pidfd_open", raising=False)
    slot = Slot(instance, "one")
    slot.spawn(["sleep", "60"], os.environ)

    async def stop_while_watched():
        watch = asyncio.create_task(ended(slot))
        await asyncio.sleep(0)
        waited = not watch.done()
        slot.stop()
        await watch
        return waited

    assert asyncio.run(stop_while_watched())


def test_a_task_of_the_supervisor_that_fails_is_logged(instance):
    async def fail():
        raise LookupError

    async def supervise():
        await asyncio.wait([Supervisor(instance, asyncio.Event())._spawn(fail())])

    with capture_logs() as logged:
        asyncio.run(supervise())
    [error] = [line["exc_info"] for line in logged if line["event"] == "task_failed"]
    assert isinstance(error, LookupError)
