"""A model in a folder, as `tokenizer.json` and ONNX weights, and downloading one."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from recalld.core.text import one_line, storable
from recalld.search.embedders.base import QUERY_CHARACTERS, Meaning, ModelError, Word, unit
from recalld.search.embedders.network import Network
from recalld.search.index.segments import Array

_PASSAGE_TOKENS = 256
_QUERY_TOKENS = 96
TOKENIZER = "tokenizer.json"
POOLING = "1_Pooling/config.json"
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")


def find_weights(folder: Path) -> Path | None:
    return next((folder / name for name in _WEIGHTS if (folder / name).is_file()), None)


def fetch_model(name: str, folder: Path) -> None:
    """The weights come last, so a folder that has them is whole."""
    from huggingface_hub import errors, hf_hub_download

    def fetch(file: str) -> Exception | None:
        try:
            hf_hub_download(name, file, local_dir=folder)
        except errors.EntryNotFoundError as error:
            return error
        return None

    try:
        failure = fetch(TOKENIZER)
        if failure is None:
            fetch(POOLING)
            failure = fetch(_WEIGHTS[0]) and fetch(_WEIGHTS[1])
    except Exception as error:  # noqa: BLE001 - the hub's client and its transport share no base
        failure = error
    if failure:
        raise ModelError(
            f"cannot download the model {name}: {one_line(str(failure), 200)} "
            "Check the network, or set `model` under [embeddings] to a folder."
        ) from failure


class OnnxEmbedder:
    """Takes one text at a time: batches are no faster, and change the result."""

    def __init__(self, folder: Path, cache: Path, remedy: str) -> None:
        self._folder, self._remedy = folder, remedy
        weights = find_weights(folder)
        if weights is None:
            raise ModelError(f"there is no model.onnx in {folder}. {remedy}")
        with self._explaining():
            import tokenizers

            tokenizer = tokenizers.Tokenizer.from_file(folder / TOKENIZER)
            self._marks_suffixes = isinstance(tokenizer.model, tokenizers.models.WordPiece)
            tokenizer.padding = None
            tokenizer.truncation = tokenizers.Truncation(max_length=_PASSAGE_TOKENS)
            self._tokenizer = tokenizer.compile()
            self._network = Network(weights, cache)
            pooling = json.loads(path.read_bytes()) if (path := folder / POOLING).exists() else {}
            self._first_token = bool(pooling.get("pooling_mode_cls_token"))
        self.embed(["ready"])

    def embed(self, texts: Sequence[str]) -> Array:
        with self._explaining():
            encoded = (self._tokenizer.encode(storable(text[:4096])).ids for text in texts)
            return np.array([self._pool(self._network.run(ids)) for ids in encoded])

    def read_query(self, text: str) -> Meaning:
        with self._explaining():
            ids = self._tokenizer.encode(storable(text[:QUERY_CHARACTERS])).ids
            ids = ids[:-1][:_QUERY_TOKENS] + ids[-1:]
            states = self._network.run(ids)
        if states.ndim == 1 or self._first_token:
            return Meaning(self._pool(states), [])
        tokens = self._tokenizer.decode_tokens(ids)
        starts = [i for i in range(1, len(ids) - 1) if i == 1 or self._starts_word(tokens[i])]
        words = [
            Word(re.sub("##|[▁Ġ]", "", "".join(tokens[a:b])), b - a, unit(states[a:b].sum(0)))
            for a, b in zip(starts, [*starts[1:], len(ids) - 1], strict=False)
        ]
        return Meaning(self._pool(states), words)

    def rest(self) -> None:
        self._network.close()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            cause = one_line(str(error), 200)
            raise ModelError(
                f"cannot run the model in {self._folder}: {cause} {self._remedy}"
            ) from error

    def _starts_word(self, token: str) -> bool:
        return not token.startswith("##") if self._marks_suffixes else token.startswith(("▁", "Ġ"))

    def _pool(self, states: Array) -> Array:
        if states.ndim == 1:
            return unit(states)
        return unit(states[0] if self._first_token else states.sum(0))
