"""Detached processes that any later command can find again, and never mistake for another."""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from recalld.agents.registry import agents
from recalld.core.errors import UnavailableError
from recalld.core.instance import Instance
from recalld.core.logs import LOG_BYTES
from recalld.core.state import write_atomically
from recalld.daemon.fork import Fork

DAEMON = "recalld.daemon.main"
# Holds a child back until it is on record. If its parent dies first, it never runs.
_WAIT_FOR_RECORD = ("/bin/sh", "-c", 'read -r _ && exec "$@"', "recalld")
LEAN_VARIABLES = {
    "MALLOC_ARENA_MAX": "2",  # By default glibc keeps a heap for each thread.
    # numpy's threads spin for 2**N cycles after its import and each use. By default that is 0.1 s.
    "OPENBLAS_THREAD_TIMEOUT": "22",
}
_OWN_FOLDERS = ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME")


class Worker(NamedTuple):
    """A role of the worker process. Its module has `serve(instance, endpoints, stop)`."""

    module: str
    uses_database: bool


WORKERS = {
    "producers": Worker("recalld.producers.service", uses_database=False),
    "consumers": Worker("recalld.daemon.reconcile.mender", uses_database=True),
}


def use_database(roles: Collection[str]) -> bool:
    """Producers alone need none: their reconciler asks the log over NATS."""
    return set(roles) != {"producers"}


class Slot:
    """The place of one named process. Its pid and start time are in `run/NAME.pid`."""

    def __init__(self, instance: Instance, name: str) -> None:
        self.name = name
        self.log = instance.home / "logs" / f"{name}.log"
        self._instance = instance
        self._record = instance.home / "run" / f"{name}.pid"
        self._child: subprocess.Popen[bytes] | Fork | None = None
        self._retired = False
        self._last_record = ""

    def pid(self) -> int | None:
        """The pid of the process, if it is alive.

        Once the home has moved, the record at its old path is gone or another daemon's.
        """
        try:
            record = self._record.read_text()
        except (FileNotFoundError, NotADirectoryError, ValueError):
            record = ""
        if not self._instance.has_moved():
            self._last_record = record
        try:
            pid, started = self._last_record.split()
            return int(pid) if start_time(int(pid)) == started else None
        except ValueError:  # There is none, or a power cut tore it.
            return None

    def claim(self, pid: int) -> None:
        self._instance.folder("run")
        self._last_record = f"{pid} {start_time(pid)}\n"
        write_atomically(self._record, self._last_record.encode(), durable=False)

    def is_claimed(self) -> bool:
        """Whether a process is meant to be here, alive or not."""
        return self._record.exists()

    def vacate(self) -> None:
        if not self._instance.has_moved():
            self._record.unlink(missing_ok=True)

    def spawn(self, command: Sequence[str | Path], environment: Mapping[str, str]) -> None:
        """Start `command`. Its standard input stays open for as long as this process lives."""
        self.reap()
        self._instance.folder("logs")
        self.rotate_log()
        with open(self.log, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as log:
            child = subprocess.Popen(
                [*_WAIT_FOR_RECORD, *command],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                cwd="/",
                env=environment,
                umask=0o077,
                start_new_session=True,
            )
        self.release(child)

    def fork(self, main: Callable[[], object]) -> Fork:
        """A copy of this process, which calls `main` once it is released."""
        self.rotate_log()
        return Fork(f"recalld-{self.name}", main, self.log)

    def release(self, child: subprocess.Popen[bytes] | Fork) -> None:
        """Put a child that is held back on record, and let it run."""
        assert child.stdin
        try:
            self.claim(child.pid)
            if self._retired:
                raise UnavailableError(f"{self.name} was not started, as the daemon is stopping.")
            with suppress(BrokenPipeError):  # It has ended already, and `reap` tells how.
                child.stdin.write(b"\n")
        except BaseException:
            child.communicate()
            raise
        self._child = child

    def retire(self) -> None:
        """Let no thread that is still on its way to `spawn` start a process."""
        self._retired = True

    def stop(self, request: signal.Signals = signal.SIGTERM, patience: float = 5) -> None:
        if pid := self.pid():
            end(pid, request, patience)
        self.reap()

    def reap(self) -> int | None:
        """Collect the exit status of the last child, which is ended if it has not."""
        child, self._child = self._child, None
        if child is None:
            return None
        if child.poll() is None:  # Its record was removed.
            end(child.pid, signal.SIGINT, patience=5)
        child.communicate()
        return child.returncode

    def log_tail(self) -> str:
        """The end of the log, to explain a failure."""
        with self.log.open("rb") as log:
            log.seek(max(0, self.log.stat().st_size - 2000))
            return "\n".join(log.read().decode(errors="replace").splitlines()[-5:])

    def rotate_log(self) -> None:
        """Copy and truncate, since a server keeps its output open."""
        if self.log.exists() and self.log.stat().st_size > LOG_BYTES:
            shutil.copy(self.log, f"{self.log}.1")
            os.truncate(self.log, 0)


def start_time(pid: int) -> str | None:
    """What tells this process from any other with its pid. None if it has ended."""
    if sys.platform == "linux":  # Ticks since boot, which setting the clock does not move.
        try:
            fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        except (FileNotFoundError, ProcessLookupError):
            return None
        # The first thread shows as a zombie while the others still hold files and ports.
        ended = fields[0] in b"ZX" and int(fields[17]) <= 1
        return None if ended else f"{_boot()}:{int(fields[19])}"

    import psutil

    try:
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            return None
        # The public `create_time` is shifted by each change of the clock since psutil was imported.
        return str(process._proc.create_time(monotonic=True))
    except (psutil.NoSuchProcess, psutil.AccessDenied):
        return None


@cache
def _boot() -> str:
    path = Path("/proc/sys/kernel/random/boot_id")
    return path.read_text().strip() if path.exists() else ""


def daemons_started_in(home: Path) -> list[int]:
    """This user's daemons that were given this home, whether or not it still has their record."""
    import psutil

    found = {}
    for process in psutil.process_iter(["cmdline"]):
        with suppress(psutil.Error, OSError):  # It has ended, or is another user's.
            if (
                process.info["cmdline"]
                and process.info["cmdline"][1:4] == python(DAEMON)[1:]
                and process.uids().effective == os.geteuid()
                and process.environ().get("RECALLD_HOME") == str(home)
                # In a container, the same path is another folder.
                and (sys.platform != "linux" or Path(f"/proc/{process.pid}/root").samefile("/"))
            ):
                found[process.pid] = process.ppid()
    return [pid for pid, parent in found.items() if parent not in found]  # Not their forks.


def end(pid: int, request: signal.Signals, patience: float) -> None:
    """Ask a process to end, waking it if it is stopped, and kill it if it takes too long."""
    started = start_time(pid)

    def ended() -> bool:
        return started is None or start_time(pid) != started

    for number, seconds in ((request, patience), (signal.SIGKILL, 10)):
        if not ended():
            send(pid, number)
            send(pid, signal.SIGCONT)
            wait_until(ended, seconds)


def send(pid: int, number: signal.Signals) -> None:
    with suppress(ProcessLookupError):  # It has ended by itself.
        os.kill(pid, number)


def wait_until(condition: Callable[[], object], seconds: float) -> bool:
    """Poll finely at first, and less so as the wait grows."""
    began = time.monotonic()
    while not condition():
        waited = time.monotonic() - began
        if waited > seconds:
            return False
        time.sleep(min(0.05, 0.004 + waited / 100))
    return True


def python(module: str, *arguments: str | Path) -> list[str]:
    """The command that runs one of recalld's modules, whatever the current folder holds."""
    return [sys.executable, "-P", "-m", module, *map(str, arguments)]


def environment_of(instance: Instance) -> dict[str, str]:
    """The environment in which a child finds the same instance."""
    return {
        **LEAN_VARIABLES,
        **instance.environ,
        **folder_variables(instance.environ),
        **instance.own_variables,
    }


def folder_variables(environ: Mapping[str, str]) -> dict[str, str]:
    """Those that move an agent's folders, made absolute as the daemon works from elsewhere."""
    verbatim = [name for agent in agents() for name in agent.verbatim_variables]
    return {name: environ[name] for name in verbatim if environ.get(name)} | {
        name: value if value.startswith(("/", "~")) else str(Path(value).absolute())
        for name in (*_OWN_FOLDERS, *(name for agent in agents() for name in agent.variables))
        if (value := environ.get(name))
    }
