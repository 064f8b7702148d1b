"""A BERT model from `model.safetensors`, for those that are published with no ONNX weights."""

import json
import mmap
from pathlib import Path

import numpy as np

from recalld.search.index.segments import Array

CONFIG = "config.json"
_TYPES = {"F32": "<f4", "F16": "<f2"}
_HEADER_SIZE = 8


class Bert:
    """Thread-safe. It has the methods of `Network`."""

    def __init__(self, weights: Path) -> None:
        config = json.loads(weights.with_name(CONFIG).read_bytes())
        if (config.get("model_type"), config.get("hidden_act")) != ("bert", "gelu"):
            raise ValueError(f"a model of type {config.get('model_type')} needs ONNX weights.")
        self._layers, self._heads = config["num_hidden_layers"], config["num_attention_heads"]
        self._epsilon: float = config["layer_norm_eps"]
        with weights.open("rb") as file:
            self._mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._tensors = _tensors(self._mapped)

    def run(self, ids: list[int]) -> Array:
        """A row for each token."""
        words, places, kinds = (
            self._tensors[f"embeddings.{table}_embeddings.weight"]
            for table in ("word", "position", "token_type")
        )
        states = words[ids].astype(np.float32) + places[: len(ids)] + kinds[0]
        states = self._normalised(states, "embeddings")
        for number in range(self._layers):
            layer = f"encoder.layer.{number}"
            attended = self._attention(states, f"{layer}.attention.self")
            states += self._linear(attended, f"{layer}.attention.output.dense")
            states = self._normalised(states, f"{layer}.attention.output")
            widened = _gelu(self._linear(states, f"{layer}.intermediate.dense"))
            states += self._linear(widened, f"{layer}.output.dense")
            states = self._normalised(states, f"{layer}.output")
        return states

    def close(self) -> None:
        """Give back the pages that were read. The next run reads them again."""
        self._mapped.madvise(mmap.MADV_DONTNEED)

    def _attention(self, states: Array, name: str) -> Array:
        by_head = len(states), self._heads, -1
        query, key, value = (
            self._linear(states, f"{name}.{part}").reshape(by_head).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(1, 2) * key.shape[-1] ** -0.5
        shares = np.exp(scores - scores.max(-1, keepdims=True))
        mixed: Array = shares @ value / shares.sum(-1, keepdims=True)
        return mixed.swapaxes(0, 1).reshape(states.shape)

    def _linear(self, states: Array, name: str) -> Array:
        mapped: Array = states @ self._tensors[f"{name}.weight"].T + self._tensors[f"{name}.bias"]
        return mapped

    def _normalised(self, states: Array, name: str) -> Array:
        scale, shift = (self._tensors[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        spread = np.sqrt(states.var(-1, keepdims=True) + self._epsilon)
        normalised: Array = (states - states.mean(-1, keepdims=True)) / spread * scale + shift
        return normalised


def _gelu(values: Array) -> Array:
    """numpy has no erf. This form differs from the exact one by less than 0.001."""
    inner = values * (0.7978845608 + 0.0356774081 * values * values)
    activated: Array = 0.5 * values * (1 + np.tanh(inner))
    return activated


def _tensors(mapped: mmap.mmap) -> dict[str, Array]:
    """Views of the file. The safetensors library would copy its 470 MB to the heap."""
    start = _HEADER_SIZE + int.from_bytes(mapped[:_HEADER_SIZE], "little")
    data = np.frombuffer(mapped, np.uint8, offset=start)
    return {
        name.removeprefix("bert."): data[slice(*entry["data_offsets"])]
        .view(_TYPES[entry["dtype"]])
        .reshape(entry["shape"])
        for name, entry in json.loads(mapped[_HEADER_SIZE:start]).items()
        if entry.get("dtype") in _TYPES
    }
