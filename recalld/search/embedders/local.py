"""A model in a folder, as `tokenizer.json` and weights, and downloading one."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from recalld.core.text import one_line, storable
from recalld.search.embedders.base import QUERY_CHARACTERS, Meaning, ModelError, Word, unit
from recalld.search.embedders.bert import CONFIG, Bert
from recalld.search.embedders.network import Network
from recalld.search.embedders.recent_runs import RecentRuns
from recalld.search.index.segments import Array
from recalld.search.index.terms import UNSPACED

_PASSAGE_TOKENS = 256
_QUERY_TOKENS = 96
_QUICK_TOKENIZER_BYTES = 1024**2  # Loading a larger one again would take much of a hook's time.
_WORD_START = re.compile(f"[▁Ġ{UNSPACED}]")
TOKENIZER = "tokenizer.json"
PARTS = ".cache/**/*.incomplete"
POOLING = "1_Pooling/config.json"
_TENSORS = "model.safetensors"
_WEIGHTS = (
    "onnx/model_quantized.onnx",
    "onnx/model.onnx",
    "model_quantized.onnx",
    "model.onnx",
    _TENSORS,
)


def find_weights(folder: Path) -> Path | None:
    return next((folder / name for name in _WEIGHTS if (folder / name).is_file()), None)


def fetch_model(name: str, folder: Path) -> None:
    """The weights come last, so a folder that has them is whole."""
    from huggingface_hub import hf_hub_download, list_repo_files

    try:
        published = list_repo_files(name)
        weights = [file for file in _WEIGHTS if file in published][:1]
        for file in (TOKENIZER, POOLING, CONFIG, *weights) if weights else ():
            if file in published:
                hf_hub_download(name, file, local_dir=folder)
        for part in folder.glob(PARTS):  # Left by a download that was killed.
            part.unlink(missing_ok=True)
    except Exception as error:
        raise ModelError(
            f"cannot download the model {name}: {one_line(str(error), 200)} "
            "Check the network, or set `model` under [embeddings] to a folder."
        ) from error
    if not weights:
        raise ModelError(f"the model {name} is published with no model.onnx or {_TENSORS}.")


class LocalEmbedder:
    """Takes one text at a time, as a quantised model's result would depend on the whole batch."""

    def __init__(self, folder: Path, cache: Path, remedy: str, *, bulk: bool) -> None:
        self._folder, self._remedy = folder, remedy
        weights = find_weights(folder)
        if weights is None:
            raise ModelError(f"there is no model.onnx or {_TENSORS} in {folder}. {remedy}")
        with self._explaining():
            self._loaded: Any = self._load_tokenizer()
            self._is_quick = (folder / TOKENIZER).stat().st_size < _QUICK_TOKENIZER_BYTES
            self._network = (
                Bert(weights) if weights.name == _TENSORS else Network(weights, cache, bulk=bulk)
            )
            pooling = json.loads(path.read_bytes()) if (path := folder / POOLING).exists() else {}
            self._first_token = bool(pooling.get("pooling_mode_cls_token"))
        self._run = RecentRuns(self._network.run)
        self.embed(["ready"])

    @property
    def _tokenizer(self) -> Any:
        if (tokenizer := self._loaded) is None:
            tokenizer = self._loaded = self._load_tokenizer()
        return tokenizer

    def _load_tokenizer(self) -> Any:
        import tokenizers

        tokenizer = tokenizers.Tokenizer.from_file(self._folder / TOKENIZER)
        self._marks_suffixes = isinstance(tokenizer.model, tokenizers.models.WordPiece)
        tokenizer.padding = None
        tokenizer.truncation = tokenizers.Truncation(max_length=_PASSAGE_TOKENS)
        return tokenizer.compile()

    def embed(self, texts: Sequence[str]) -> Array:
        with self._explaining():
            encoded = (self._tokenizer.encode(storable(text[:4096])).ids for text in texts)
            return np.array([self._pool(self._run(ids)) for ids in encoded])

    def read_query(self, text: str) -> Meaning:
        with self._explaining():
            ids = self._tokenizer.encode(storable(text[:QUERY_CHARACTERS])).ids
            ids = ids[:-1][:_QUERY_TOKENS] + ids[-1:]
            states = self._run(ids)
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
        self._run.clear()
        if self._is_quick:
            self._loaded = None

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
        if self._marks_suffixes:
            return not token.startswith("##")
        return _WORD_START.match(token) is not None

    def _pool(self, states: Array) -> Array:
        if states.ndim == 1:
            return unit(states)
        return unit(states[0] if self._first_token else states.sum(0))
