"""An ONNX model that is quick to unload and to load again.

The runtime copies a model's weights to the heap and optimises it each time that it is loaded. So
that is done once, into a copy whose weights can be mapped. That copy loads in a few milliseconds,
processes share its pages, and the rows of words that never occur are never read.
"""

import hashlib
import os
import platform
import shutil
import tempfile
import threading
from pathlib import Path
from typing import Any

import numpy as np
import structlog

from recalld.core.state import flush_path
from recalld.search.index.segments import Array

_GRAPH = "model.onnx"

log = structlog.get_logger()


class Network:
    """Thread-safe. It runs on the caller's thread, one text at a time.

    For `bulk` work it repacks the weights and keeps its buffers, which buys speed with heap.
    """

    def __init__(self, weights: Path, cache: Path, *, bulk: bool) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Its builds report to Microsoft by default.
        self._weights, self._copy = weights, cache / _fingerprint(weights)
        self._bulk = bulk
        self._lock = threading.Lock()
        self._session: Any = None

    def run(self, ids: list[int]) -> Array:
        """The model's first output: a row for each token, or one vector for them all."""
        with self._lock:
            session = self._session = self._session or self._load()
        row = np.array([ids], np.int64)
        given = {"input_ids": row, "attention_mask": np.ones_like(row)}
        feed = {entry.name: given.get(entry.name, 0 * row) for entry in session.get_inputs()}
        states: Array = session.run(None, feed)[0][0]
        return states

    def close(self) -> None:
        """The next run loads it again."""
        with self._lock:
            self._session = None

    def _load(self) -> Any:
        try:
            if not self._copy.exists():
                self._prepare()
            return _session(self._copy / _GRAPH, optimise=False, bulk=self._bulk)
        except Exception as error:  # noqa: BLE001 - the runtime's errors share no base
            original = _session(self._weights, optimise=True, bulk=self._bulk)
            log.warning("model_not_mapped", copy=str(self._copy), error=str(error))
            shutil.rmtree(self._copy, ignore_errors=True)
            return original

    def _prepare(self) -> None:
        self._copy.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._copy.parent) as scratch:
            draft = Path(scratch, "model")
            draft.mkdir()
            _session(self._weights, optimise=True, save=draft / _GRAPH)
            for path in draft.iterdir():
                flush_path(path)
            try:
                draft.rename(self._copy)
            except OSError:
                if not self._copy.exists():  # Otherwise another process was quicker.
                    raise


def _fingerprint(weights: Path) -> str:
    """A large model keeps its weights in a second file, whose name starts the same."""
    import onnxruntime

    digest = hashlib.sha256(f"{onnxruntime.__version__} {platform.machine()}".encode())
    for path in sorted(weights.parent.glob(f"{weights.name}*")):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:24]


def _session(path: Path, *, optimise: bool, bulk: bool = False, save: Path | None = None) -> Any:
    import onnxruntime

    levels = onnxruntime.GraphOptimizationLevel
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = (
        levels.ORT_ENABLE_EXTENDED if optimise else levels.ORT_DISABLE_ALL
    )
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_cpu_mem_arena, options.enable_mem_pattern = bulk, False
    options.log_severity_level = 4
    options.add_session_config_entry("session.disable_prepacking", "0" if bulk else "1")
    if save:
        options.optimized_model_filepath = str(save)
        external = "session.optimized_model_external_initializers"
        options.add_session_config_entry(f"{external}_file_name", "weights")
        options.add_session_config_entry(f"{external}_min_size_in_bytes", "4096")
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
