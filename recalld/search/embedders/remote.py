"""A model behind an OpenAI-compatible endpoint."""

from collections.abc import Mapping, Sequence
from urllib.parse import urlsplit

import numpy as np

from recalld.core.settings import Embeddings
from recalld.core.text import one_line, storable
from recalld.search.embedders.base import QUERY_CHARACTERS, Meaning, ModelError, unit
from recalld.search.index.segments import Array

_QUERY_SECONDS = 5
_BATCH_SECONDS = 120
_REFUSALS = (400, 413, 422, 500)  # llama.cpp answers 500 to a text that is too long.


class _RefusedError(ModelError):
    """An endpoint may be objecting to the input."""


def endpoint_name(url: str | None) -> str:
    """The URL without what may be a credential, or nothing for a local model."""
    parts = urlsplit(url or "")
    bare = parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="")
    return bare.geturl().rstrip("/")


class RemoteEmbedder:
    """Speaks OpenAI's `POST /embeddings`, as Ollama, llama.cpp and vLLM do."""

    def __init__(self, settings: Embeddings, environ: Mapping[str, str]) -> None:
        import httpx

        self._model = settings.model
        self._name = endpoint_name(settings.url)
        variable = settings.api_key_variable
        if variable and not environ.get(variable):
            raise ModelError(f"the variable {variable}, with the key to {self._name}, is not set")
        headers = {"Authorization": f"Bearer {environ[variable].strip()}"} if variable else {}
        parts = urlsplit(settings.url or "")
        path = parts.path.rstrip("/").removesuffix("/embeddings") or "/v1"
        self._url = parts._replace(path=f"{path}/embeddings").geturl()
        local = parts.hostname in ("localhost", "127.0.0.1", "::1")
        self._client = httpx.Client(headers=headers, trust_env=not local)

    def embed(self, texts: Sequence[str]) -> Array:
        return self._embed(texts, _BATCH_SECONDS)

    def read_query(self, text: str) -> Meaning:
        return Meaning(self._embed([text[:QUERY_CHARACTERS]], _QUERY_SECONDS)[0], [])

    def rest(self) -> None:
        """It holds nothing large."""

    def _embed(self, texts: Sequence[str], seconds: float) -> Array:
        """Servers limit both batches and texts, so what is refused is offered again in halves.

        A server that refuses even a short text refuses everything, which is an outage.
        """
        try:
            return self._ask(texts, seconds)
        except _RefusedError:
            if half := len(texts) // 2:
                parts = texts[:half], texts[half:]
                return np.vstack([self._embed(part, seconds) for part in parts])
            [text] = texts
            if len(text) < 64:
                raise
            halves = text[: len(text) // 2], text[len(text) // 2 :]
            return unit(self._embed(halves, seconds).mean(axis=0, keepdims=True))

    def _ask(self, texts: Sequence[str], seconds: float) -> Array:
        import httpx

        body = {"model": self._model, "input": [storable(text) for text in texts]}
        try:
            response = self._client.post(self._url, json=body, timeout=seconds)
            if not response.is_success:
                # The answer to a wrong key may quote it.
                detail = "" if response.status_code in (401, 403) else one_line(response.text, 200)
                kind = _RefusedError if response.status_code in _REFUSALS else ModelError
                raise kind(f"{self._name} answered {response.status_code} {detail}".strip())
            rows = sorted(response.json()["data"], key=lambda row: row.get("index", 0))
            vectors = np.array([row["embedding"] for row in rows], np.float32)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise ModelError(f"cannot reach {self._name}: {type(error).__name__}") from error
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise ModelError(f"{self._name} did not answer with embeddings") from error
        shaped = vectors.ndim == 2 and len(vectors) == len(texts) and vectors.size
        if not shaped or not np.isfinite(vectors).all():
            raise ModelError(f"{self._name} did not answer with one vector for each text")
        return unit(vectors)
