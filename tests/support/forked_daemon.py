"""Letting a forked command start its daemon as a copy too, which saves two seconds of imports."""

import json
import os
import sys
import traceback
from contextlib import contextmanager
from types import SimpleNamespace

from recalld.daemon import control, main


def prepare():
    """Call it before the command runs, while the process has no threads, files or locks.

    It stands in for the first launch. The copy ends if none comes.
    """
    (orders, order), (said, say) = os.pipe(), os.pipe()
    if not (child := os.fork()):
        try:
            if not os.fork():
                _become_daemon(orders, say)
        except BaseException:  # noqa: BLE001 - the command shows it as the reason
            traceback.print_exc()
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    os.close(orders)
    os.close(say)
    real = control.subprocess

    @contextmanager
    def launch(command, *, env, **_):
        control.subprocess = real
        with open(order, "w") as pipe:  # noqa: PTH123
            json.dump([command[command.index(control.DAEMON) :], env], pipe)
        with open(said, "rb") as pipe:  # noqa: PTH123
            yield SimpleNamespace(communicate=lambda: (pipe.read(), None))

    control.subprocess = SimpleNamespace(**{**vars(real), "Popen": launch})


def _become_daemon(orders, say):
    for standard, descriptor in enumerate((orders, say, say)):
        os.dup2(descriptor, standard)
    os.closerange(3, max(map(int, os.listdir("/proc/self/fd"))) + 1)  # noqa: PTH208
    if given := sys.stdin.read():
        sys.argv, env = json.loads(given)
        os.chdir(os.sep)
        os.environ.clear()
        os.environ.update(env)
        main.main()
