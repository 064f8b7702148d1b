"""Has a large backfill read and redacted by other processes, on other cores.

They end with it, and so give back all the memory that it took. They only save the tailer work:
it looks at each file after them, and reads whatever they have left.
"""

import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import islice

import structlog

from recalld.core.events import Batch
from recalld.core.instance import Instance
from recalld.producers.backfill_reader import Stretch
from recalld.producers.checkpoints import Checkpoint, Checkpoints
from recalld.producers.finder import TranscriptFile

LEAST_BYTES = 2 * 1024**2
"""Less than this is read sooner than a process starts."""

_COMMAND = (sys.executable, "-P", "-m", "recalld.producers.backfill_reader")
_MOST_READERS = 4
_AHEAD = 4  # Files for each reader.
_PATIENCE_SECONDS = 30

log = structlog.get_logger()


class BackfillReaders:
    """For one thread, and for one backfill under one set of rules."""

    def __init__(
        self,
        instance: Instance,
        checkpoints: Checkpoints,
        publish: Callable[[Batch], None],
        wait: Callable[[Future[Stretch]], None],
    ) -> None:
        """`wait` may return early, and must if a live file needs its turn."""
        self._environ = {**instance.environ, **instance.own_variables}
        self._checkpoints, self._publish, self._wait = checkpoints, publish, wait
        self._count = min(max((os.cpu_count() or 1) // 2, 1), _MOST_READERS)
        self._pool = ThreadPoolExecutor(self._count)
        self._children: dict[int, subprocess.Popen[bytes]] = {}
        self._ahead: dict[str, Future[Stretch]] = {}
        self._closed = False

    def sync(self, file: TranscriptFile, upcoming: Iterable[TranscriptFile]) -> Iterator[None]:
        """As `Tailer.sync`, for a file of lines that is new. Any other is left alone."""
        reading = self._ahead.pop(file.path, None)
        if self._closed or not self._is_new(file):
            return
        reading = reading or self._pool.submit(self._read, file, Checkpoint())
        for later in filter(self._is_new, islice(upcoming, _AHEAD * self._count)):
            if later.path not in self._ahead:
                self._ahead[later.path] = self._pool.submit(self._read, later, Checkpoint())
        while reading:
            deadline = time.monotonic() + _PATIENCE_SECONDS
            while not (self._closed or reading.done()) and time.monotonic() < deadline:
                self._wait(reading)
                if not reading.done():
                    yield
            if self._closed:
                return
            try:
                events, end, more = reading.result(0)
            except Exception as error:  # noqa: BLE001 - it died, is stuck or is of another version
                log.warning("backfill_reader_failed", path=file.path, error=repr(error))
                self.close()
                return
            reading = self._pool.submit(self._read, file, end) if more else None
            for batch, checkpoint in events:
                self._publish(batch)
                self._checkpoints.put(file.path, checkpoint)
                yield
            self._checkpoints.put(file.path, end)

    def close(self) -> None:
        self._closed = True
        self._pool.shutdown(wait=False, cancel_futures=True)
        for child in list(self._children.values()):
            child.kill()
        self._pool.shutdown()
        self._ahead.clear()
        while self._children:
            with suppress(BrokenPipeError), self._children.popitem()[1] as child:  # Reaps it.
                child.kill()

    def _is_new(self, file: TranscriptFile) -> bool:
        return file.path.endswith(".jsonl") and self._checkpoints.of(file.path) == Checkpoint()

    def _read(self, file: TranscriptFile, start: Checkpoint) -> Stretch:
        """Each thread of the pool has a process of its own."""
        if (thread := threading.get_ident()) not in self._children:
            pipe = subprocess.PIPE
            self._children[thread] = subprocess.Popen(
                _COMMAND, stdin=pipe, stdout=pipe, env=self._environ
            )
        child = self._children[thread]
        assert child.stdin and child.stdout
        pickle.dump((file, start), child.stdin)
        child.stdin.flush()
        return Stretch(*pickle.load(child.stdout))
