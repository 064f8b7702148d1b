"""The REST routes. A module has a `router`, as `recalld.api.rest.router` shows, and a line here.

A module may also list in `OPEN` the exact paths that need no token. They get no context, and so
no data.
"""

from collections.abc import Iterable
from importlib import import_module
from types import ModuleType

MODULES = (
    "search",
    "history",
    "blame",
    "overview",
    "notes",
    "capture",
    "dead",
    "mcp_tools",
    "forget",
    "briefs",
    "inbox",
    "hub",
    "members",
    "fleet",
    "page",
    "calls",
)


def modules() -> list[ModuleType]:
    return [import_module(f"{__name__}.{name}") for name in MODULES]


def open_paths(loaded: Iterable[ModuleType]) -> frozenset[str]:
    return frozenset(path for module in loaded for path in getattr(module, "OPEN", ()))
