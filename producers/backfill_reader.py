"""The process that makes a backfill's events. `backfill_readers` starts it, and publishes them."""

import gc
import pickle
import sys
from typing import NamedTuple

import structlog

from recalld.core.events import Batch
from recalld.core.instance import Instance
from recalld.core.logs import log_to_terminal
from recalld.producers.batcher import Batcher
from recalld.producers.checkpoints import Checkpoint, Checkpoints
from recalld.producers.finder import TranscriptFile
from recalld.producers.tailer import Tailer

_EVENTS = 2

log = structlog.get_logger()


class Stretch(NamedTuple):
    """A bounded part of one file."""

    events: list[tuple[Batch, Checkpoint]]
    """Each with the checkpoint that holds once it is published."""
    end: Checkpoint
    more: bool


class StretchReader:
    """It publishes nothing and saves no checkpoint."""

    def __init__(self, instance: Instance) -> None:
        self._checkpoints, self._made = Checkpoints(instance), list[Batch]()
        self._tailer = Tailer(Batcher(instance), self._checkpoints, self._made.append)

    def read(self, file: TranscriptFile, start: Checkpoint) -> Stretch:
        self._tailer.forget(file)
        self._checkpoints.put(file.path, start)
        events, more = [], False
        try:
            for _ in self._tailer.sync(file):
                reached = self._checkpoints.of(file.path)
                events.append((self._made.pop(), reached))
                if len(events) == _EVENTS:
                    more = reached.cursor.offset > start.cursor.offset
                    break
        except Exception as error:  # noqa: BLE001 - the worker's own tailer meets it again
            log.debug("left_to_the_tailer", path=file.path, error=repr(error))
        return Stretch(events, self._checkpoints.of(file.path), more)


def main() -> None:
    """It ends with its standard input, and so with its parent."""
    log_to_terminal()
    reader = StretchReader(Instance())
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)  # A batch is millions of objects and holds no cycles.
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        pickle.dump(tuple(reader.read(*pickle.load(sys.stdin.buffer))), sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
