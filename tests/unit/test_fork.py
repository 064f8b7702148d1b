import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks the worker")

# Tests leave threads behind, so the parent is a process of its own.
PARENT = """
import os, pathlib, signal
from recalld.core.instance import Instance
from recalld.daemon.processes import Slot, start_time, wait_until

def refuse(*_):
    raise PermissionError

instance = Instance()
instance.folder("logs")
slot = Slot(instance, "one")
{}
slot.release(child)
wait_until(lambda: not slot.pid(), 20)
print(slot.reap())
print(slot.log_tail())
"""


@pytest.fixture
def outcome(environment):
    """The exit status of the `child` that the lines make, and the end of its log."""

    def run(*lines):
        command = [sys.executable, "-P", "-c", PARENT.format("\n".join(lines))]
        printed = subprocess.check_output(command, env=environment, text=True, timeout=60)
        status, _, log = printed.partition("\n")
        return int(status), log

    return run


def test_a_fork_that_fails_says_why_in_its_log(outcome):
    status, log = outcome("child = slot.fork(lambda: 1 / 0)")
    assert status == 1 and "ZeroDivisionError" in log


def test_a_fork_runs_where_it_may_not_change_its_name(outcome):
    status, _ = outcome(
        "pathlib.Path.write_text = refuse", "child = slot.fork(lambda: os._exit(0))"
    )
    assert status == 0


def test_a_fork_that_died_before_its_release_has_ended_like_any_other(outcome):
    status, _ = outcome(
        "child = slot.fork(print)",
        "os.kill(child.pid, signal.SIGKILL)",
        "wait_until(lambda: not start_time(child.pid), 20)",
    )
    assert status == -9
