"""recalld, driven as a user would: through its command line and HTTP."""

import json
import sys
import time
import uuid
from functools import cached_property
from pathlib import Path
from typing import Any

import psutil
import psycopg

from benchmarks import blending
from benchmarks.contender import Contender, run
from benchmarks.history import write_prose_history
from benchmarks.isolation import environment
from benchmarks.meters import BenchmarkError, tree, wait_until
from recalld.api import distilling_backlog
from recalld.core.instance import Instance
from recalld.daemon.backup.backups import back_up_if_due
from recalld.daemon.processes import DAEMON

PROGRAM = Path(sys.executable).with_name("recalld")
SERVERS = ("postgres", "nats")


class Recalld(Contender):
    name = "recalld"

    def __init__(self, home: Path, state: Path, *, embeddings: bool, online: bool = False) -> None:
        super().__init__(home, state, embeddings=embeddings)
        self.environment = environment(home, online=online) | {"RECALLD_HOME": str(state)}
        self._daemon_known = False
        config = "[notify]\ndesktop = false\n"
        if not embeddings:
            config += "[embeddings]\nenabled = false\n"
        (state / "config.toml").write_text(config)

    @classmethod
    def download(cls, scratch: Path, *, embeddings: bool) -> None:
        """A first run on a tiny history fetches the servers and the model."""
        write_prose_history(scratch / "home", passages=2)
        (scratch / "state").mkdir()
        first = cls(scratch / "home", scratch / "state", embeddings=embeddings, online=True)
        try:
            first._json("sync", *(["--embeddings"] if embeddings else []))
        finally:
            first.stop()

    def capture(self) -> None:
        health = self._json("sync")
        if self.embeddings:
            blending.fill(self.environment, self.database_url)
            health = self._json("sync", "--embeddings")
        if health["records"]["stored"] != health["records"]["total"]:
            raise BenchmarkError(f"recalld did not store every record: {health['records']}")

    def leave_undistilled(self) -> None:
        """Before a start, for a row that would otherwise measure distillation too."""
        with (self.state / "config.toml").open("a") as config:
            config.write("[distil]\nbackground = false\n")

    def start(self) -> None:
        run([PROGRAM, "start"], self.environment)

    def embed(self) -> None:
        self._json("sync", "--embeddings")

    def execute(self, statement: str) -> int:
        """How many rows it gave or changed."""
        with psycopg.connect(self.database_url) as connection:
            return connection.execute(statement).rowcount

    @property
    def database_url(self) -> str:
        return str(self._status["database_url"])

    def capture_watched(self) -> None:
        self.start()
        self._daemon_known = bool(self._status)
        self.capture()

    def serve(self) -> None:
        self.http.base_url = self._status["api_url"]
        token = self._json("token", "create", f"benchmark-{uuid.uuid4().hex[:8]}")["token"]
        self.http.headers["Authorization"] = f"Bearer {token}"

    def search(self, query: str, **options: str) -> list[str]:
        answer = self._ask("/v1/search", query, **options)
        if self.embeddings and answer["degraded"]:
            raise BenchmarkError(f"recalld's search was degraded: {answer['degraded']}")
        return [hit["text"] for hit in answer["results"]]

    def processes(self) -> dict[str, list[psutil.Process]]:
        roles = self._roles()
        if not all(roles.values()):
            ended = [role for role, processes in roles.items() if not processes]
            raise BenchmarkError(f"recalld's {' and '.join(ended)} ended while it was measured")
        return roles

    def own_processes(self) -> list[psutil.Process]:
        roles = self._roles() if self._daemon_known else {}
        return [process for role in roles.keys() - SERVERS for process in roles[role]]

    def stored_bytes(self) -> int:
        with psycopg.connect(self.database_url) as connection:
            [(size,)] = connection.execute("SELECT pg_database_size(current_database())")
        return int(size)

    def finish_upkeep(self) -> None:
        super().finish_upkeep()
        wait_until(self._is_distilled, "the daemon to distil the history", 3600)
        instance = Instance(self.environment)
        back_up_if_due(instance, instance.endpoints_file.load())
        self.settle()

    def _is_distilled(self) -> bool:
        time.sleep(2)  # Asking takes CPU from the work.
        with psycopg.connect(self.database_url) as connection:
            return not distilling_backlog.size(connection)

    def await_age(self, seconds: float) -> None:
        """Return once the daemon has run for so long."""
        started = psutil.Process(self._status["pids"]["daemon"]).create_time()
        time.sleep(max(started + seconds - time.time(), 0))

    def stop(self) -> None:
        run([PROGRAM, "stop"], self.environment)

    def _roles(self) -> dict[str, list[psutil.Process]]:
        """The servers, the daemon, and each other child of the daemon by its module."""
        pids = self._status["pids"]
        roles = {server: tree(pids[server]) for server in SERVERS}
        family = tree(pids["daemon"])
        roles["daemon"] = family[:1]
        for process in set(family).difference(*roles.values()):
            roles.setdefault(_role(process), []).append(process)
        return roles

    @cached_property
    def _status(self) -> Any:
        status = self._json("status")
        if not status["running"]:
            raise BenchmarkError(f"recalld is not running; its logs are in {self.state}")
        return status

    def _json(self, *arguments: str) -> Any:
        return json.loads(run([PROGRAM, *arguments, "--json"], self.environment))


def _role(process: psutil.Process) -> str:
    try:
        words = process.cmdline()
        is_own = "-m" in words and DAEMON not in words  # The worker may be a fork of the daemon.
        return words[words.index("-m") + 1].rpartition(".")[2] if is_own else "worker"
    except psutil.NoSuchProcess:
        return "worker"
