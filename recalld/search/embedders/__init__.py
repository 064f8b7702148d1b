"""Text to unit vectors: with a local model, by name or from a folder, or through an endpoint."""

import re
from contextlib import suppress

from recalld.core.instance import Instance, expanded
from recalld.core.settings import Embeddings
from recalld.search.embedders.base import Embedder, Meaning, ModelError, unit
from recalld.search.embedders.local import (
    PARTS,
    TOKENIZER,
    LocalEmbedder,
    fetch_model,
    find_weights,
)
from recalld.search.embedders.remote import RemoteEmbedder, endpoint_name

__all__ = [
    "Embedder",
    "Meaning",
    "ModelError",
    "downloading",
    "endpoint_name",
    "open_embedder",
    "unit",
]

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def open_embedder(
    instance: Instance, settings: Embeddings, *, download: bool, bulk: bool = False
) -> Embedder:
    """With `bulk`, a local model is faster on many texts, and takes more memory."""
    if not settings.enabled:
        raise ModelError(f"embeddings are turned off in {instance.config_path}")
    if settings.url:
        return RemoteEmbedder(settings, instance.environ)
    try:
        return _open_local(instance, settings, download=download, bulk=bulk)
    except OSError as error:
        raise ModelError(f"cannot read the model {settings.model}: {error}") from error


def downloading(instance: Instance) -> int:
    """The bytes that unfinished downloads have so far."""
    size = 0
    for part in instance.cache.glob(f"models/*/{PARTS}"):
        with suppress(FileNotFoundError):  # It has just been finished.
            size += part.stat().st_size
    return size


def _open_local(
    instance: Instance, settings: Embeddings, *, download: bool, bulk: bool
) -> Embedder:
    models = instance.cache / "models"
    folder = instance.home / expanded(settings.model)
    remedy = f"Check `model` under [embeddings] in {instance.config_path}."
    if not folder.is_dir() and _HUB_NAME.fullmatch(settings.model):
        folder = models / settings.model.replace("/", "--")
        remedy = "Delete that folder and run `recalld sync --embeddings`."
        if find_weights(folder) is None or not (folder / TOKENIZER).is_file():
            if not download:
                raise ModelError(
                    f"the model {settings.model} is not downloaded."
                    " Run `recalld sync --embeddings`."
                )
            fetch_model(settings.model, folder)
    return LocalEmbedder(folder, models / "prepared", remedy, bulk=bulk)
