"""A local model's files: finding them, and fetching them from the Hugging Face Hub."""

from pathlib import Path

from recalld.core.text import one_line
from recalld.search.embedders.base import ModelError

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
