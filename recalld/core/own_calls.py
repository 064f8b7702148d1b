"""Recognising the agent sessions that recalld itself starts, for distillation."""

from collections.abc import Mapping

VARIABLE = "RECALLD_OWN_CALL"
FOLDER = "recalld-own-call"
"""They run in a folder of this name, which every instance leaves alone."""


def is_own_call(folder: str | None, environ: Mapping[str, str] | None = None) -> bool:
    """The folder is enough, as an agent may give its hooks an empty environment."""
    return bool(environ and environ.get(VARIABLE)) or FOLDER in (folder or "").split("/")
