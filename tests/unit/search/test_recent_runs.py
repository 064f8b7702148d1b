import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from recalld.search.embedders.recent_runs import RecentRuns
from tests.support.waiting import wait_for


def test_callers_side_by_side_share_one_run_and_only_the_latest_are_kept():
    runs, go = [], threading.Event()

    def run(ids):
        runs.append(ids)
        go.wait()
        return sum(ids)

    recent = RecentRuns(run)
    with ThreadPoolExecutor() as pool:
        outputs = [pool.submit(recent, [1, 2]) for _ in range(3)]
        wait_for(lambda: runs and all(output.running() for output in outputs))
        go.set()
    assert ([output.result() for output in outputs], runs) == ([3, 3, 3], [[1, 2]])
    for number in range(10):
        recent([number])
    assert recent([1, 2]) == 3 and runs.count([1, 2]) == 2


def test_a_failure_is_not_kept():
    divisors = [1, 0]
    recent = RecentRuns(lambda ids: ids[0] / divisors.pop())
    with pytest.raises(ZeroDivisionError):
        recent([6])
    assert recent([6]) == 6
