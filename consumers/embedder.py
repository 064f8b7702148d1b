"""The process that runs the model over new messages and episodes. `embedder_control` starts it."""

import os
import sys
import time
from functools import partial

import msgspec
import numpy as np

from recalld.consumers.embedder_control import CHANNEL, MODEL_FAILED, yield_to_capture
from recalld.core.instance import Instance
from recalld.core.logs import log_to_terminal
from recalld.core.settings import Embeddings
from recalld.core.text import storable
from recalld.core.threads import when_orphaned
from recalld.search import vectors
from recalld.search.embedders import Embedder, ModelError, open_embedder
from recalld.store.connection import Connection, RetryingConnection

_BATCH = 32
_LINGER_SECONDS = 10  # Another turn often follows, and loading the model is slow.


def catch_up(connection: Connection, model: int, embedder: Embedder) -> None:
    """Embed all that waits, newest first. What arrives meanwhile goes to the front."""
    waiting = vectors.waiting(connection, model)
    highest = int(waiting.max(initial=0))
    while len(waiting):
        yield_to_capture(connection)
        with vectors.claimed(connection, model, waiting[:_BATCH].tolist()) as numbers:
            if numbers:
                vectors.fill(connection, model, embedder, numbers)
                vectors.set_error(connection, model, None)
        waiting = waiting[_BATCH:]
        if not numbers and not len(waiting):
            time.sleep(0.1)  # Another embedder has the last ones.
        # A lower number may commit late, so an empty queue is checked against everything.
        if list(connection.notifies(timeout=0)) or not len(waiting):
            arrived = vectors.waiting(connection, model, highest if len(waiting) else 0)
            highest = int(arrived.max(initial=highest))
            waiting = np.concatenate([arrived, waiting])
    while texts := vectors.waiting_episodes(connection, model, _BATCH):
        yield_to_capture(connection)
        vectors.fill_episodes(connection, model, embedder, texts)
    vectors.finish(connection, model)


def _work(connection: Connection, settings: Embeddings) -> int:
    try:
        embedder = open_embedder(Instance(), settings, download=True, bulk=True)
        model = vectors.check_weights(connection, settings, embedder)
        connection.execute(vectors.SQL["drop_stale_passages"])
        catch_up(connection, model.id, embedder)
        while list(connection.notifies(timeout=_LINGER_SECONDS, stop_after=1)):
            yield_to_capture(connection)
            catch_up(connection, vectors.register(connection, settings).id, embedder)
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
