import os
import signal
import socket
import sys

import psutil
import pytest

from recalld.core.errors import RecalldError
from recalld.daemon.processes import Slot, start_time
from recalld.daemon.servers import addresses
from recalld.daemon.supervisor import Backoff
from tests.support.waiting import wait_for


def test_a_reused_pid_is_not_taken_for_the_recorded_process(instance):
    slot = Slot(instance, "one")
    slot.spawn(["sleep", "60"], os.environ)
    pid = slot.pid()
    try:
        (instance.folder("run") / "two.pid").write_text(f"{pid} an-earlier-start\n")
        Slot(instance, "two").stop()
        assert Slot(instance, "two").pid() is None
        assert slot.pid() == pid
    finally:
        slot.stop()


def test_setting_the_clock_of_a_mac_does_not_change_which_process_a_pid_is(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    before, booted = start_time(os.getpid()), psutil.boot_time()
    monkeypatch.setattr(psutil._psplatform, "boot_time", lambda: booted + 60)
    assert before
    assert start_time(os.getpid()) == before


def test_a_frozen_process_that_ignores_the_request_is_still_ended(instance):
    slot = Slot(instance, "stubborn")
    slot.spawn(["sh", "-c", "trap '' TERM; echo deaf; exec sleep 60"], os.environ)
    pid = slot.pid()
    wait_for(slot.log.read_text, "the trap")
    os.kill(pid, signal.SIGSTOP)
    slot.stop(patience=0.1)
    assert start_time(pid) is None


def test_a_process_that_cannot_be_recorded_never_runs(instance, tmp_path):
    (instance.folder("run") / "unrecorded.pid").mkdir()
    with pytest.raises(IsADirectoryError):
        Slot(instance, "unrecorded").spawn(["touch", tmp_path / "ran"], os.environ)
    assert not (tmp_path / "ran").exists()


def test_delays_double_up_to_a_limit_and_start_over_after_a_good_run():
    now = 0
    backoff = Backoff(lambda: now)
    delays = [backoff.next_delay() for _ in range(12)]
    assert delays[:3] == [0.1, 0.2, 0.4]
    assert delays[-1] == delays[-2] == 15
    now = 100
    assert backoff.next_delay() == 0.1


def test_a_port_is_remembered_until_something_else_takes_it(instance):
    wanted = {"api": None, "metrics": None}
    first = addresses.choose(instance, wanted)
    assert addresses.choose(instance, wanted) == first
    with socket.create_server(("127.0.0.1", first.ports["api"])):
        second = addresses.choose(instance, wanted)
        with pytest.raises(RecalldError, match="`api_port`"):
            addresses.choose(instance, {"api": first.ports["api"]})
    assert second.ports["api"] != first.ports["api"]
    assert second.ports["metrics"] == first.ports["metrics"]
    assert addresses.choose(instance, wanted) == second
