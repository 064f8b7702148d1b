"""`/v1/calls/{name}`: how a command reaches a use case over HTTP. It is not a public API."""

from dataclasses import replace
from typing import Any

from fastapi import Response
from fastapi.responses import StreamingResponse

from recalld.api.rest.router import Reading, Router, answer
from recalld.core.errors import RecalldError
from recalld.core.text import storable
from recalld.service import use_case

router = Router()


@router.post("/v1/calls/{name}", include_in_schema=False)
def call_use_case(context: Reading, name: str, arguments: dict[str, Any]) -> Response:
    """The use case checks the token's limits itself."""
    wanted, caller = use_case.named(name), context.caller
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
