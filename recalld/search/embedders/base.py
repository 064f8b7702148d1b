"""What every kind of model offers."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from recalld.core.errors import RecalldError
from recalld.search.index.segments import Array

QUERY_CHARACTERS = 600


class ModelError(RecalldError):
    """The model cannot be loaded or did not answer. Search goes on without it, and says so."""


class Word(NamedTuple):
    text: str
    pieces: int
    """Into how many tokens the model had to cut it: many for a word that it does not know."""
    vector: Array

    @property
    def is_known(self) -> bool:
        is_word = self.text[:1].isalpha() and not any(map(str.isdigit, self.text))
        return is_word and len(self.text) >= 2 and self.pieces <= max(2, len(self.text) // 3)


class Meaning(NamedTuple):
    """A query's vector, and its words' vectors in context where the model gives those."""

    vector: Array
    words: list[Word]


class Embedder(Protocol):
    def embed(self, texts: Sequence[str]) -> Array:
        """One row for each text."""

    def read_query(self, text: str) -> Meaning: ...

    def rest(self) -> None:
        """Give back whatever memory can be had again within a few milliseconds."""


def unit(vectors: Array) -> Array:
    scaled: Array = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)
    return scaled.astype(np.float32)
