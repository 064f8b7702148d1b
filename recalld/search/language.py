"""Whether the history is in a language that the default model does not know."""

import re

from recalld.core.settings import Embeddings
from recalld.search.vectors import SQL
from recalld.store.connection import Connection

MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_LATEST, _FEWEST = 200, 5
_LEAST_WORDS, _LEAST_LETTERS = 5, 4
_CODE = re.compile(r"`[^`]*`?|(?<!\S)\S*[/_=]\S*")
_WORD = re.compile(r"[^\W\d_]+")
_NOT_LATIN = re.compile("[^\x00-\u024f\u1e00-\u1eff]")
_ENGLISH = re.compile(
    r"\b(?:the|and|that|this|these|it|you|with|from|can|should|would|could|what|why|how|when|where"
    r"|does|not|are|be|have|but|if|my|our|there|they|please|let|now|then|about|into)\b",
    re.I,
)
_OFTEN_ENGLISH = re.compile(r"\b(?:to|of|for|on|in|at|all|up)\b", re.I)


def needs_multilingual_model(connection: Connection, settings: Embeddings) -> bool:
    """Whether the default model is in use, and most of the latest prompts are not English."""
    if not reads_only_english(settings):
        return False
    rows = connection.execute(SQL["latest_prompts"], {"limit": _LATEST})
    judged = [verdict for (text,) in rows if (verdict := is_english(text)) is not None]
    return len(judged) >= _FEWEST and 2 * sum(judged) < len(judged)


def reads_only_english(settings: Embeddings) -> bool:
    """The default model does. To it, any two texts in another language are near."""
    return settings.enabled and not settings.url and settings.model == Embeddings().model


def is_english(prompt: str) -> bool | None:
    """By its script and its small words. None if it is too short to tell."""
    prose = _CODE.sub(" ", prompt)
    words = _WORD.findall(prose)
    letters = "".join(words)
    if len(_NOT_LATIN.findall(letters)) >= max(len(letters) / 4, _LEAST_LETTERS):
        return False
    if len(words) < _LEAST_WORDS:
        return None
    return bool(_ENGLISH.search(prose) or (letters.isascii() and _OFTEN_ENGLISH.search(prose)))
