"""What a row may ask of a measured program."""

import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import httpx
import psutil

from benchmarks.meters import BenchmarkError, cpu_seconds, wait_until

RESULTS_ASKED = 10
QUIET_CORES = 0.05
FIRST_JOBS_SECONDS = 65  # The first run of a scheduled job loads its modules.


def run(command: Sequence[str | Path], environment: Mapping[str, str]) -> str:
    """Run to the end in the scratch home, and return standard output."""
    done = subprocess.run(
        command,
        env=environment,
        cwd=environment["HOME"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        said = (done.stderr or done.stdout).strip()[-600:]
        raise BenchmarkError(f"`{' '.join(map(str, command))}` exited {done.returncode}: {said}")
    return done.stdout


class Contender(ABC):
    """Reads the transcripts under `home` and keeps its own files in the empty folder `state`."""

    name: ClassVar[str]

    def __init__(self, home: Path, state: Path, *, embeddings: bool) -> None:
        self.home, self.state, self.embeddings = home, state, embeddings
        self.http = httpx.Client(trust_env=False, timeout=120)

    @classmethod
    @abstractmethod
    def download(cls, scratch: Path, *, embeddings: bool) -> None:
        """Put in the cache whatever needs the network."""

    @abstractmethod
    def capture(self) -> None:
        """Start if need be, and return once the whole history is searchable."""

    @abstractmethod
    def capture_watched(self) -> None:
        """As `capture`, but another thread may call `own_processes` meanwhile."""

    @abstractmethod
    def serve(self) -> None:
        """After a capture: answer searches, and follow the files."""

    @abstractmethod
    def search(self, query: str) -> list[str]:
        """The texts of the best hits, over HTTP."""

    @abstractmethod
    def processes(self) -> dict[str, list[psutil.Process]]:
        """Everything that is running now, by role."""

    @abstractmethod
    def own_processes(self) -> list[psutil.Process]:
        """The program without its database and queue servers."""

    @abstractmethod
    def stored_bytes(self) -> int:
        """After a capture with no embeddings: the database, without its write-ahead log."""

    @abstractmethod
    def stop(self) -> None:
        """End every process that was started."""

    def finds(self, word: str) -> bool:
        return any(word in text for text in self.search(word))

    def cores_used(self, seconds: float) -> float:
        """The average over the next `seconds`."""

        def used() -> float:
            return sum(map(cpu_seconds, self.processes().values()))

        before = used()
        time.sleep(seconds)
        return (used() - before) / seconds

    def settle(self) -> None:
        """Wait out the background work that follows a capture or a start."""
        wait_until(lambda: self.cores_used(2) < QUIET_CORES, f"{self.name} to go quiet", 600)

    def finish_upkeep(self) -> None:
        """Wait for what a capture leaves to be done once, minutes later."""
        time.sleep(FIRST_JOBS_SECONDS)
        self.settle()

    def _ask(self, path: str, query: str, **options: str) -> Any:
        try:
            response = self.http.get(path, params={"q": query, "limit": RESULTS_ASKED, **options})
            return response.raise_for_status().json()
        except httpx.HTTPError as error:
            raise BenchmarkError(f"{self.name} failed to search for {query!r}: {error}") from error
