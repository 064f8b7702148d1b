"""How `recalld mcp` reaches a tool, and a command a use case. Only the first is a public API."""

import pkgutil
from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from typing import Any

import msgspec
from fastapi import Response
from fastapi.responses import StreamingResponse

from recalld import service
from recalld.api.mcp import tools
from recalld.api.rest.router import Reading, Router, answer
from recalld.auth.access import ForbiddenError
from recalld.core.errors import NotFoundError, RecalldError
from recalld.core.text import storable
from recalld.service.use_case import REGISTRY, UseCase

router = Router(tags=["tools"])


class ToolAnswer(msgspec.Struct, frozen=True):
    text: str


@router.post("/v1/tools/{name:path}")
def call_tool(context: Reading, name: str, arguments: dict[str, Any]) -> ToolAnswer:
    """Call an MCP tool, such as `memory_search`, and get the text that an agent would."""
    return ToolAnswer(tools.call(context, name, arguments))


@router.post("/v1/calls/{name}", include_in_schema=False)
def call_use_case(context: Reading, name: str, arguments: dict[str, Any]) -> Response:
    """The use case checks the token's limits itself."""
    wanted, caller = _named(name), context.caller
    wanted.check(context)
    if not _is_storable(arguments):
        raise RecalldError("An argument holds a NUL or half a surrogate pair.")
    if caller.machine or caller.token is None:
        context = replace(context, caller=replace(caller, origin="cli"))
    result = wanted(context, **wanted.decode_arguments(arguments))
    return StreamingResponse(result) if wanted.streams else answer(result)


def _is_storable(value: object) -> bool:
    if isinstance(value, dict):
        return all(map(_is_storable, [*value, *value.values()]))
    if isinstance(value, list):
        return all(map(_is_storable, value))
    return not isinstance(value, str) or storable(value) == value


def registered() -> Mapping[str, UseCase[..., Any]]:
    """Every use case, by name."""
    for module in pkgutil.iter_modules(service.__path__, f"{service.__name__}."):
        import_module(module.name)
    return REGISTRY


def _named(name: str) -> UseCase[..., Any]:
    """One that may cross HTTP."""
    found = REGISTRY.get(name) or registered().get(name)
    if found is None:
        raise NotFoundError(
            f"The daemon has no call {name[:100]!r}. Upgrade recalld where it runs, and restart it."
        )
    if found.rules.hub_only:
        raise ForbiddenError("This is not offered over HTTP. Run the command on the hub.")
    return found
