"""The REST routes. A module has a `router`, as `recalld.api.routing` shows, and a line here.

A module may also list in `OPEN` the exact paths that need no token. They get no context, and so
no data.
"""

from collections.abc import Iterable
from importlib import import_module
from types import ModuleType

MODULES = (
    "searching",
    "reading",
    "overview",
    "notes",
    "capture",
    "dead",
    "calls",
    "forgetting",
    "briefing",
    "inbox",
    "hub",
    "members",
    "fleet",
    "page",
)


def modules() -> list[ModuleType]:
    return [import_module(f"{__name__}.{name}") for name in MODULES]


def open_paths(loaded: Iterable[ModuleType]) -> frozenset[str]:
    return frozenset(path for module in loaded for path in getattr(module, "OPEN", ()))
