import threading
import time

from recalld.search.searcher import IdleTimer
from tests.support.waiting import wait_for


def test_it_rests_once_after_the_last_touch_and_leaves_no_thread():
    rests, before = [], set(threading.enumerate())
    timer = IdleTimer(0.3, lambda: rests.append(time.monotonic()))
    for spell in (1, 2):
        timer.touch()
        last = time.monotonic()
        timer.touch()
        wait_for(lambda: set(threading.enumerate()) <= before, "the thread to end")
        assert len(rests) == spell and rests[-1] >= last + 0.3
