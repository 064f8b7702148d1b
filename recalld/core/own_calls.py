"""Recognising the agent sessions that recalld itself starts, for distillation."""

VARIABLE = "RECALLD_OWN_CALL"
FOLDER = "recalld-own-call"
"""They run in a folder of this name, which every instance leaves alone."""


def is_own_call(folder: str | None) -> bool:
    return FOLDER in (folder or "").split("/")
