"""The process that runs the model over new messages and episodes. `embedder_control` starts it."""

import math
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from recalld.consumers.embedder_control import CHANNEL, MODEL_FAILED, yield_to_capture
from recalld.core.instance import Instance
from recalld.core.logs import log_to_terminal
from recalld.core.settings import Embeddings
from recalld.core.state import write_atomically
from recalld.core.text import storable
from recalld.core.threads import when_orphaned
from recalld.search import vectors
from recalld.search.embedders import Embedder, ModelError, open_embedder
from recalld.search.index.segments import Array
from recalld.store.connection import Connection, RetryingConnection

_BATCH = 32
_LINGER_SECONDS = 10  # Another turn often follows, and loading the model is slow.
_FOLLOW_SECONDS = 600
"""For so long, only what is new is looked at. Then the next process looks at everything."""
_ESTIMATE_SECONDS = 2
_MEMORY = 0.95  # What the pace so far counts for at each new estimate.
_WORK_OF_NO_TEXT = 50  # As many characters take as long.


class _Backlog:
    """What waits for a vector, in order. `read` gives the rows above a number."""

    def __init__(self, read: Callable[[int], Array], after: int) -> None:
        self._read, self._after, self._highest = read, after, after
        self.look_again()

    def __len__(self) -> int:
        return len(self.rows)

    def look_again(self) -> bool:
        self.rows = self._above(self._after)
        return bool(self)

    def look_for_new(self) -> None:
        if len(new := self._above(self._highest)):
            self.rows = np.concatenate([new, self.rows])

    def take(self, count: int) -> Array:
        taken, self.rows = self.rows[:count], self.rows[count:]
        return taken

    def _above(self, number: int) -> Array:
        rows = self._read(number)
        self._highest = int(rows["number"].max(initial=self._highest))
        return rows


class _Estimate:
    """Stores the time left, going by the sizes of the texts and the pace of the last minutes."""

    def __init__(self, connection: Connection, model: int, copy: Path | None) -> None:
        self._connection, self._model, self._copy = connection, model, copy
        self._since, self._work = time.monotonic(), 0
        self._all_seconds = self._all_work = 0.0

    def note(self, done: Array, *queues: _Backlog) -> None:
        self._work += _work_of(done)
        if (seconds := time.monotonic() - self._since) >= _ESTIMATE_SECONDS and self._work:
            self._all_seconds = _MEMORY * self._all_seconds + seconds
            self._all_work = _MEMORY * self._all_work + self._work
            left = sum(_work_of(queue.rows) for queue in queues)
            estimate = math.ceil(left * self._all_seconds / self._all_work)
            vectors.set_estimate(self._connection, self._model, estimate)
            if self._copy:
                write_atomically(self._copy, b"%d" % estimate, durable=False)
            self._since, self._work = time.monotonic(), 0


def catch_up(
    connection: Connection,
    model: int,
    embedder: Embedder,
    after: tuple[int, int] = (0, 0),
    estimate_path: Path | None = None,
) -> None:
    """Embed the messages and episodes above these numbers, in turn. New arrivals go first."""
    messages = _Backlog(partial(vectors.waiting, connection, model), after[0])
    episodes = _Backlog(partial(vectors.waiting_episodes, connection, model), after[1])
    estimate = _Estimate(connection, model, estimate_path)
    while True:
        if list(connection.notifies(timeout=0)):
            messages.look_for_new()
            episodes.look_for_new()
        # A lower number may commit late, so empty queues are read again from the start.
        if not (messages or episodes) and not (messages.look_again() | episodes.look_again()):
            break
        yield_to_capture(connection)
        if len(batch := episodes.take(_BATCH)):
            vectors.fill_episodes(connection, model, embedder, batch["number"].tolist())
            estimate.note(batch, messages, episodes)
        if len(batch := messages.take(_BATCH)):
            with vectors.claimed(connection, model, batch["number"].tolist()) as numbers:
                if numbers:
                    vectors.fill(connection, model, embedder, numbers)
                elif not messages:
                    time.sleep(0.1)  # Another embedder has the last ones.
            estimate.note(batch, messages, episodes)
        vectors.set_error(connection, model, None)
    vectors.finish(connection, model)
    if estimate_path:
        estimate_path.unlink(missing_ok=True)


def _work_of(rows: Array) -> int:
    return int(rows["size"].sum()) + _WORK_OF_NO_TEXT * len(rows)


def _work(connection: Connection, settings: Embeddings) -> int:
    instance = Instance()
    try:
        embedder = open_embedder(instance, settings, download=True, bulk=True)
        model = vectors.check_weights(connection, settings, embedder)
        ((messages, episodes),) = connection.execute(vectors.SQL["highest_numbers"])
        catch_up(connection, model.id, embedder, estimate_path=instance.estimate_path)
        vectors.drop_stale(connection)
        end = time.monotonic() + _FOLLOW_SECONDS
        while list(connection.notifies(timeout=_LINGER_SECONDS, stop_after=1)):
            yield_to_capture(connection)
            if time.monotonic() > end or vectors.register(connection, settings).id != model.id:
                break
            catch_up(connection, model.id, embedder, (messages, episodes), instance.estimate_path)
    except ModelError as error:
        vectors.set_error(
            connection, vectors.register(connection, settings).id, storable(str(error))
        )
        return MODEL_FAILED
    return 0


def main() -> None:
    log_to_terminal()
    order = sys.stdin.buffer.readline()
    url, settings, urgent = msgspec.json.decode(order, type=tuple[str, Embeddings, bool])
    if not urgent:
        os.nice(19)
    when_orphaned(lambda: os._exit(0))
    os._exit(RetryingConnection(url, listen=CHANNEL).run(partial(_work, settings=settings)))


if __name__ == "__main__":
    main()
