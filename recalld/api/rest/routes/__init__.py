"""The REST routes. Each module here has a `router`, as `recalld.api.rest.router` shows.

A module may also list in `OPEN` the exact paths that need no token. They get no context, and so
no data.
"""

import pkgutil
from collections.abc import Iterable
from importlib import import_module
from types import ModuleType


def modules() -> list[ModuleType]:
    return [import_module(found.name) for found in pkgutil.iter_modules(__path__, f"{__name__}.")]


def open_paths(loaded: Iterable[ModuleType]) -> frozenset[str]:
    return frozenset(path for module in loaded for path in getattr(module, "OPEN", ()))
