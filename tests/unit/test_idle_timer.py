import threading
import time

from recalld.core.heap import IdleTimer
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


def test_a_longer_time_is_not_cut_short_by_a_plain_touch():
    rests, began = [], time.monotonic()
    timer = IdleTimer(0.01, lambda: rests.append(time.monotonic()))
    timer.touch(0.3)
    timer.touch()
    assert wait_for(lambda: rests)[0] >= began + 0.3
