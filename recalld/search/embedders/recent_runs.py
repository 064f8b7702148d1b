"""A model's latest outputs. Several parts of one brief ask about the same prompt, side by side."""

import threading
from collections.abc import Callable
from concurrent.futures import Future

from recalld.search.index.segments import Array

_KEPT = 4


class RecentRuns:
    """Thread-safe. Unlike with `lru_cache`, a second caller waits for the run that is under way."""

    def __init__(self, run: Callable[[list[int]], Array]) -> None:
        self._run = run
        self._lock = threading.Lock()
        self._outputs: dict[tuple[int, ...], Future[Array]] = {}

    def __call__(self, ids: list[int]) -> Array:
        key, own = tuple(ids), Future[Array]()
        with self._lock:
            output = self._outputs.pop(key, own)
            self._outputs = dict([*self._outputs.items(), (key, output)][-_KEPT:])
        if output is own:
            try:
                own.set_result(self._run(ids))
            except BaseException as error:  # noqa: BLE001 - raised again in each caller
                self.clear()
                own.set_exception(error)
        return output.result()

    def clear(self) -> None:
        with self._lock:
            self._outputs = {}
