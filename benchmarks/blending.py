"""Vectors for a large history in minutes, where the model would take hours.

The model embeds a sample, and every other passage gets a blend of three of those vectors. They are
stored and searched like any others, so they do for speed and memory, though not for relevance.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from recalld.consumers.embedder import catch_up
from recalld.core.instance import Instance
from recalld.search import vectors
from recalld.search.embedders import open_embedder, unit
from recalld.store.connection import connect

SAMPLE = 1000


class _Blender:
    def __init__(self, model) -> None:
        self._model, self._chance = model, np.random.default_rng(0)
        self._sample: list[np.ndarray] = []

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        if len(self._sample) < SAMPLE:
            self._sample.extend(made := self._model.embed(texts))
            return made
        picks = self._chance.integers(len(self._sample), size=(len(texts), 3))
        return unit(np.array([sum(self._sample[pick] for pick in three) for three in picks]))


def fill(environment: Mapping[str, str], database_url: str) -> None:
    instance = Instance(environment)
    settings = instance.settings.embeddings
    model = open_embedder(instance, settings, download=False)
    with connect(database_url) as connection:
        registered = vectors.check_weights(connection, settings, model)
        catch_up(connection, registered.id, _Blender(model))
