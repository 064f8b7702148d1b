"""The daemon's process: `python -m recalld.daemon.main [--background]`."""

import asyncio
import errno
import gc
import os
import signal
import socket
import sys
from collections.abc import Mapping
from contextlib import suppress

import structlog

from recalld.core.errors import RecalldError
from recalld.core.instance import BOUND_HOME, HomeMovedError, Instance
from recalld.core.logs import log_to_file, without_passwords
from recalld.daemon.control import AlreadyRunningError, sole_daemon
from recalld.daemon.processes import Slot
from recalld.daemon.supervisor import Supervisor

log = structlog.get_logger()


_SYSTEMD_VARIABLES = ("NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID")


class SystemdNotifier:
    """The protocol of sd_notify(3). Without systemd it does nothing."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        address = environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        microseconds = environ.get("WATCHDOG_USEC", "")
        watched = environ.get("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
        self._patience = int(microseconds) / 1e6 if watched and microseconds.isdigit() else 0

    def notify(self, message: str) -> None:
        if not self._address:
            return
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.sendto(message.encode(), socket.MSG_DONTWAIT, self._address)
        except OSError as error:
            log.warning("systemd_not_notified", message=message, error=str(error))

    async def feed_watchdog(self) -> None:
        """It runs on the supervisor's loop, so the signs of life end if that hangs."""
        while self._patience:
            self.notify("WATCHDOG=1")
            await asyncio.sleep(self._patience / 3)


def _run(background: bool) -> None:
    manager = SystemdNotifier(os.environ)
    for name in _SYSTEMD_VARIABLES:
        os.environ.pop(name, None)
    os.environ.pop(BOUND_HOME, None)
    instance = Instance()
    slot = Slot(instance, "daemon")
    stop = asyncio.Event()
    loop = asyncio.new_event_loop()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            loop.add_signal_handler(number, stop.set)

    def on_ready() -> None:
        manager.notify("READY=1")
        if background:  # `start` reads the old output until it is closed.
            with slot.log.open("ab") as file:
                for stream in (sys.stdout, sys.stderr):
                    os.dup2(file.fileno(), stream.fileno())

    instance.check_owner()
    instance.folder("logs")
    home = os.open(instance.home, os.O_RDONLY)  # Left open, so that its inode is not reused.
    os.environ[BOUND_HOME] = f"{os.fstat(home).st_ino}:{instance.home}"
    with sole_daemon(instance):
        slot.claim(os.getpid())
        log_to_file(slot.log, echo=not background)
        try:
            with Supervisor(instance, stop) as supervisor:
                watchdog = loop.create_task(manager.feed_watchdog())
                started_up = _complete(loop.create_task(supervisor.run(on_ready)))
                watchdog.cancel()
                manager.notify("STOPPING=1")
        except Exception as error:
            log.error("daemon_failed", error=_explain(error), exc_info=not _is_expected(error))
            raise
        log.info("daemon_stopped")
        if background and not started_up:
            _complain("It was stopped while it started.")


def _complete(task: asyncio.Task[bool]) -> bool:
    """A `sys.exit` in any task breaks out of the loop, though its awaiter can deal with it."""
    while not task.done():
        try:
            task.get_loop().run_until_complete(task)
        except SystemExit as error:
            log.warning("task_exited", code=error.code)
    return task.result()


def _is_expected(error: Exception) -> bool:
    return isinstance(error, RecalldError | OSError)


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"The disk of {Instance().home} is full. Make room, then run `recalld start`."
    text = str(error) if _is_expected(error) else f"{type(error).__name__}: {error}"
    return without_passwords(text)


def _complain(message: str) -> None:
    with suppress(OSError):  # Whoever started the daemon has gone; the log has the reason.
        print(message, file=sys.stderr, flush=True)


def main() -> None:
    background = "--background" in sys.argv
    if background:
        os.setsid()
    os.umask(0o077)
    gc.set_threshold(10_000)  # With Python's 700, collecting takes a sixth of the start.
    managed = "NOTIFY_SOCKET" in os.environ or (sys.platform == "darwin" and os.getppid() == 1)
    try:
        _run(background)
    except Exception as error:  # noqa: BLE001 - reported to whoever started the daemon
        if not background:
            _complain(f"recalld: {_explain(error)}")
        elif not isinstance(error, AlreadyRunningError):
            _complain(_explain(error))
        # After a failure, a service manager would start a new instance at the old path.
        os._exit(0 if managed and isinstance(error, HomeMovedError) else 2)
    os._exit(0)  # A thread that waits on a frozen server would hold up an ordinary exit.


if __name__ == "__main__":
    main()
