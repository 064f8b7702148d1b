import asyncio
import threading
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from structlog.testing import capture_logs

from recalld.core.instance import Endpoints
from recalld.daemon.schedule import Job, Scheduler, attempt, jobs
from recalld.service.context import Services

LOGS = {"postgres log", "nats log"}
OF_THE_API = {"reconcile", "hooks", "admission", "anchors", "erasures", "distil", "backup"}


@pytest.mark.parametrize(
    ("database", "roles", "expected"),
    [
        ("postgresql://", ("producers", "consumers", "api"), OF_THE_API),
        ("postgresql://", ("api",), OF_THE_API),
        ("postgresql://", ("consumers",), set()),
        ("", ("producers",), {"reconcile"}),
    ],
)
def test_each_role_gets_its_jobs_once(instance, database, roles, expected):
    found = jobs(Services(instance, None, None), Endpoints(database, "", "", "", "", roles))
    assert sorted(job.name for job in found) == sorted(expected | LOGS)


def run_until(done, *scheduled, meanwhile=lambda: None):
    async def run():
        scheduler = Scheduler(None, list(scheduled))
        meanwhile()
        scheduler.start()
        assert await asyncio.to_thread(done.wait, 20)
        scheduler.pause()

    asyncio.run(run())


def test_a_job_goes_on_after_it_fails_and_while_another_is_stuck():
    done, runs, stuck = threading.Event(), [], []

    def fail():
        runs.append(1)
        if len(runs) == 4:
            done.set()
        raise ValueError("no")

    def hang():
        stuck.append(done.is_set())
        done.wait()

    run_until(done, Job("stuck", hang, 0.001), Job("failing", fail, 0.01))
    assert stuck.count(False) == 1


def test_setting_the_clock_back_does_not_hold_a_job_up():
    done, now = threading.Event(), datetime.now(UTC)
    with time_machine.travel(now) as clock:
        run_until(done, Job("a", done.set, 0.01), meanwhile=lambda: clock.shift(-timedelta(days=1)))


def test_a_failure_that_repeats_is_reported_once():
    divisors = iter([0, 0, 1, 0])
    job = Job("a", lambda: 1 / next(divisors))
    with capture_logs() as logs:
        for _ in range(4):
            attempt(None, job)
    assert [entry["event"] for entry in logs] == ["job_failed", "job_failed"]


def test_only_a_paced_job_pauses_longer_after_a_costly_run():
    assert [Job("a", print, 60, paced=True).pause(cost) for cost in (0, 0.25, 9)] == [60, 200, 600]
    assert Job("a", print, 60).pause(9) == 60


def test_only_a_job_with_a_longer_pause_for_it_comes_less_often_while_quiet():
    async def pauses():
        scheduler = Scheduler(None, [Job("a", print, 15, quietly=300), Job("b", print, 60)])
        scheduler.start(paused=True)
        for quiet in (True, False):
            scheduler.set_quiet(quiet)
            due = [scheduler.get_job(name).next_run_time - datetime.now(UTC) for name in "ab"]
            yield [round(left.total_seconds() / 15) * 15 for left in due]

    async def collect():
        return [each async for each in pauses()]

    assert asyncio.run(collect()) == [[300, 60], [15, 60]]


def test_jobs_that_fall_together_stay_apart_once_the_scheduler_wakes():
    async def gaps():
        scheduler = Scheduler(None, [Job(name, print, 15, quietly=300) for name in "ab"])
        scheduler.start()
        found = []
        for quiet in (False, True, False):
            scheduler.set_quiet(quiet)
            await asyncio.sleep(0)
            first, second = (scheduler.get_job(name).next_run_time for name in "ab")
            found.append(abs(second - first))
        return found

    with time_machine.travel(datetime.now(UTC), tick=False):
        assert all(asyncio.run(gaps()))
