"""The private Postgres. It listens on a socket in a private folder, and never on TCP."""

import fcntl
import hashlib
import os
import re
import signal
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.resources import files
from pathlib import Path

import structlog

from recalld.core.errors import RecalldError, UnavailableError
from recalld.core.instance import Instance
from recalld.core.state import locked, write_atomically
from recalld.daemon.processes import Slot, end, send, wait_until
from recalld.daemon.servers import cache, cluster
from recalld.daemon.servers.unprivileged import account_for

log = structlog.get_logger()

_RECOVERY_SECONDS = 600
_DAMAGE = re.compile(
    "PANIC|control file|pg_control|valid checkpoint|data directory|incompatible|No such file"
    "|could not open (file|directory)|invalid (page|data)|does not exist"
)
# Each of autovacuum's visits starts a process, and the background writer wakes five times a second.
_QUIET_SETTINGS = b"autovacuum_naptime = 15min\nbgwriter_delay = 10s\n"
# Short enough for a socket's address, and with nothing that a URL or libpq would read as syntax.
_PLAIN_PATH = re.compile(r"[A-Za-z0-9_./-]{1,88}")


class Postgres:
    def __init__(self, instance: Instance) -> None:
        self.slot = Slot(instance, "postgres")
        self.data = instance.home / "postgres" / "data"
        self._quiet_file = self.data / "quiet.conf"
        self._instance = instance
        self._sockets = instance.home.resolve() / "run"
        self._borrows_tmp = not _PLAIN_PATH.fullmatch(str(self._sockets))
        if self._borrows_tmp:
            digest = hashlib.sha256(os.fsencode(self._sockets)).hexdigest()[:16]
            self._sockets = Path(f"/tmp/recalld-{os.geteuid()}-{digest}")

    def url(self, database: str = "recalld") -> str:
        return f"postgresql://recalld@/{database}?host={self._sockets}&port=5432"

    @property
    def package(self) -> str:
        return f"postgres-{cluster.major_of(self.data)}"

    def is_ready(self) -> bool:
        try:
            lines = (self.data / "postmaster.pid").read_bytes().split(b"\n")
        except FileNotFoundError:
            return False
        return len(lines) > 7 and lines[7].strip() == b"ready" and int(lines[0]) == self.slot.pid()

    def ensure(self) -> None:
        """Return once it takes connections, whether it is adopted or has to be started."""
        prefix = cache.provide(self._instance, self.package)
        with locked(self._instance.folder("run") / "postgres.lock"):
            if pid := self.slot.pid():
                send(pid, signal.SIGCONT)
                if self._comes_up() and (self._sockets / ".s.PGSQL.5432").exists():
                    return
                self.stop()
            self._launch(prefix)
            if not self._comes_up():
                self.stop()
                words = self.slot.log_tail()
                reason = f"Postgres did not start. {self.slot.log} ends:\n{words}"
                if _DAMAGE.search(words) and "No space left" not in words:
                    raise cluster.DamagedClusterError(f"{reason}\nRun `recalld restore FILE`.")
                raise UnavailableError(reason)

    def stop(self) -> None:
        if pid := self.slot.pid():
            send(pid, signal.SIGINT)
            if not wait_until(lambda: not self.slot.pid(), 0.3):
                for frozen in cluster.processes_in(self.data):
                    send(frozen, signal.SIGCONT)
        self.slot.stop(signal.SIGINT, patience=15)
        self._clear_remains()
        if self._borrows_tmp:
            with suppress(OSError):  # It was never made, or is not ours to remove.
                self._sockets.rmdir()

    def set_quiet(self, quiet: bool) -> None:
        """While nothing is written, its own upkeep can come less often."""
        try:
            if quiet == self._quiet_file.exists():
                return
            if quiet:
                write_atomically(self._quiet_file, _QUIET_SETTINGS, durable=False)
            else:
                self._quiet_file.unlink()
            if self.is_ready() and (pid := self.slot.pid()):
                send(pid, signal.SIGHUP)
        except OSError as error:
            log.warning("postgres_settings_not_changed", error=str(error))

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Keep it from being stopped by its other users. The last one to leave stops it."""
        try:
            with self._users().open("a") as users:
                fcntl.flock(users, fcntl.LOCK_SH)
                yield
        finally:
            self.stop_if_unused()

    def stop_if_unused(self) -> bool:
        if self._instance.has_moved():
            # A checkpoint would write to the old path. The next start recovers from the WAL.
            self.slot.stop(signal.SIGQUIT)
            return True
        try:
            with locked(self._users(), wait=False):
                self.stop()
        except BlockingIOError:
            return False
        return True

    def _users(self) -> Path:
        return self._instance.folder("run") / "postgres.users"

    def _comes_up(self) -> bool:
        wait_until(lambda: self.is_ready() or not self.slot.pid(), _RECOVERY_SECONDS)
        return self.is_ready()

    def _launch(self, prefix: Path) -> None:
        folder = self._instance.folder("postgres")
        program = prefix / "bin" / "postgres"
        account = account_for(program, folder)
        if not self.data.exists():
            cluster.create(self.data, prefix / "empty-cluster")
        self._make_socket_folder()
        self._clear_remains()
        settings = files(__package__).joinpath("postgresql.conf").read_text()
        settings += f"\nunix_socket_directories = '{self._sockets}'\n"
        if cluster.major_of(self.data) >= 18:
            settings += "io_method = sync\n"
        if sys.platform == "darwin":  # The default there leaves a commit in the drive's cache.
            settings += "wal_sync_method = fsync_writethrough\n"
        write_atomically(self.data / "postgresql.conf", settings.encode(), durable=False)
        self._quiet_file.unlink(missing_ok=True)
        account.take(self.data)
        self.slot.spawn([*account.prefix, program, "-D", self.data], {"PATH": os.defpath})

    def _make_socket_folder(self) -> None:
        """Whoever can reach the socket is trusted, so the folder has to be ours alone."""
        self._sockets.mkdir(mode=0o700, exist_ok=True)
        found = self._sockets.lstat()
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid():
            raise RecalldError(
                f"{self._sockets} is not a folder of yours, so the database cannot listen there."
                " Remove it, or choose another RECALLD_HOME."
            )
        self._sockets.chmod(0o700)

    def _clear_remains(self) -> None:
        """After a kill, end the backends and remove the locks, whose pid may be another's now."""
        lock = self.data / "postmaster.pid"
        if lock.exists():
            for pid in cluster.processes_in(self.data):
                end(pid, signal.SIGQUIT, patience=2)
        # After a move of the home, the socket's lock is left without the other.
        for path in (*self._sockets.glob(".s.PGSQL.*"), lock):
            path.unlink(missing_ok=True)
