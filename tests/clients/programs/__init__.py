"""The real clients: one module here for each, with a list `CLIENTS`."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module


@dataclass(frozen=True)
class Client:
    name: str
    tool: str
    """What recalld calls it."""
    package: str
    """`NAME@VERSION` from npm, or `NAME==VERSION` from PyPI. Each gets a folder of its own."""
    command: list[str]
    """One headless run. The prompt follows."""
    set_up: Callable[[object], None]
    """Given the `Agents`, points the client at the scripted model through `env` and `write`."""
    shell: Callable[[str], object]
    """The model's move that runs a command."""
    search: tuple[str, str | None] | None = None
    """The name and namespace under which the model is offered `memory_search`."""
    hooks: bool = True
    prompt_hook: bool = True
    machine_settings: str | None = None
    """A folder outside the home that it would read. It is hidden."""


def clients():
    modules = (import_module(f"{__name__}.{m.name}") for m in pkgutil.iter_modules(__path__))
    return {client.name: client for module in modules for client in module.CLIENTS}
