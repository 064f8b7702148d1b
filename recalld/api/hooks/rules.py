"""What the settings, as they are now, say about a hook's call."""

from functools import lru_cache
from pathlib import Path

from recalld.core.git.identity import repository_of
from recalld.core.instance import Instance
from recalld.core.redaction import current
from recalld.core.text import storable
from recalld.producers.exclusion import Exclusion


def excludes(instance: Instance, folder: Path | None) -> bool:
    """recalld stays out of what it does not capture, its own model calls included."""
    exclusion = _exclusion(instance)
    repository = exclusion.active and folder and repository_of(folder)
    return exclusion.excludes(str(folder) if folder else None, repository or None)


@lru_cache(maxsize=1)
def _exclusion(instance: Instance) -> Exclusion:
    return Exclusion.of(instance)


def redacted(instance: Instance, text: str) -> str:
    return current.redactor(instance.current()).text(storable(text))


def load_redactor(instance: Instance) -> None:
    """Ahead of the first hook, as loading the rules takes most of a hook's time."""
    current.redactor(instance).text("Any text will load the rules.")
