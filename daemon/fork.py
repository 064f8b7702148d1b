"""A child that is a copy of this process, and so shares the memory of what both have imported."""

import gc
import logging
import os
import signal
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path


class Fork:
    """Make one before any thread is started or loop is run, and only on Linux.

    To a `Slot` it is what `Popen` is. It calls `main` once a line comes on its standard input,
    which then stays open for as long as this process lives.
    """

    def __init__(self, name: str, main: Callable[[], object], log: Path) -> None:
        self.returncode: int | None = None
        output = os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        held, release = os.pipe()
        gc.freeze()  # A collection writes to each object, and each process would get its own copy.
        self.pid = os.fork()
        if not self.pid:
            try:
                _leave_parent(name, held, output)
                if os.read(0, 1):
                    main()
            except BaseException:  # noqa: BLE001 - the parent counts the exit, and restarts it
                traceback.print_exc()
            finally:
                os._exit(1)
        os.close(held)
        os.close(output)
        self.stdin = os.fdopen(release, "wb", buffering=0)

    def poll(self) -> int | None:
        return self._wait(os.WNOHANG)

    def communicate(self) -> None:
        self.stdin.close()
        self._wait(0)

    def _wait(self, options: int) -> int | None:
        if self.returncode is None:
            pid, status = os.waitpid(self.pid, options)
            self.returncode = os.waitstatus_to_exitcode(status) if pid else None
        return self.returncode


def _leave_parent(name: str, stdin: int, output: int) -> None:
    """Keep none of its signal handlers, files and locks."""
    os.setsid()
    signal.set_wakeup_fd(-1)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
    logging.basicConfig(handlers=[], force=True)
    for standard, descriptor in enumerate((stdin, output, output)):
        os.dup2(descriptor, standard)
    os.closerange(3, max(map(int, os.listdir("/proc/self/fd"))) + 1)  # noqa: PTH208
    with suppress(OSError):  # The name is only for `ps`, and a sandbox may refuse it.
        Path("/proc/self/comm").write_text(name)  # Its command line stays the parent's.
