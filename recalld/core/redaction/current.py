"""The rules that `config.toml` has now, however long this process has run."""

from functools import lru_cache
from pathlib import Path

import structlog

from recalld.core.errors import RecalldError
from recalld.core.instance import Instance
from recalld.core.redaction.redactor import Redactor

log = structlog.get_logger()


def redactor(instance: Instance) -> Redactor:
    return _redactor(instance.current().settings.redaction.patterns, instance.cache)


def usable_redactor(instance: Instance) -> Redactor | None:
    """None while the file is wrong, which `health` reports as paused capture."""
    try:
        return redactor(instance)
    except RecalldError as error:
        log.debug("redaction_rules_unreadable", error=str(error))
        return None


@lru_cache(maxsize=1)
def _redactor(patterns: tuple[str, ...], cache: Path) -> Redactor:
    return Redactor(patterns, cache)
