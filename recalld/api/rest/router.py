"""How a route is written.

    router = Router(tags=["sessions"])

    @router.get("/v1/things")
    def things(context: Reading, project: Project = None) -> Things:
        with context.connection() as connection:
            return Things(find(connection, context.scope(connection, project)))

The function runs in a thread. Its name is the operation's id, its first parameter says what the
token must allow, and the Struct that it returns is the response and its schema. Raise a
`RecalldError` to refuse.
"""

from collections.abc import Callable, Mapping
from functools import wraps
from http import HTTPStatus
from typing import Annotated, Any, get_type_hints

import msgspec
from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.dependencies.models import Dependant
from pydantic import AfterValidator, BaseModel, ConfigDict

from recalld.core.errors import RecalldError
from recalld.core.text import storable
from recalld.service.context import Context

CONTEXT = "recalld.context"
SERVICES = "recalld.services"  # For the routes that take no token, and so have no context.
LARGEST_OFFSET = 10**9


class Failure(msgspec.Struct, frozen=True):
    """What happened, and how to mend it."""

    error: str


def answer(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    private = {"cache-control": "no-store", "x-content-type-options": "nosniff", **(headers or {})}
    return Response(msgspec.json.encode(value), status, private, "application/json")


def failure(status: int, message: str) -> Response:
    challenge = {"www-authenticate": "Bearer"} if status == HTTPStatus.UNAUTHORIZED else None
    return answer(Failure(message), status, challenge)


class Router(APIRouter):
    """Routes that return msgspec Structs, which FastAPI can neither encode nor describe."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.shapes: dict[str, Any] = {}

    def add_api_route(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        """A `response_model` names the Struct of a route that builds its own Response."""

        @wraps(endpoint)
        def encoded(**arguments: Any) -> Response:
            result = endpoint(**arguments)
            return result if isinstance(result, Response) else answer(result)

        model = options.get("response_model")
        shape = model if isinstance(model, type) else get_type_hints(endpoint)["return"]
        self.shapes[endpoint.__name__] = shape
        options |= {"response_model": None, "operation_id": endpoint.__name__}
        super().add_api_route(path, encoded, **options)


class RequestBody(BaseModel):
    """A request's JSON. A misspelt field is refused, not ignored."""

    model_config = ConfigDict(extra="forbid")


def _plain(text: str) -> str:
    if storable(text) != text:
        raise ValueError("it holds a NUL or half a surrogate pair")
    return text


def _parameters(route: Dependant) -> set[str]:
    """The names that a route takes in its URL, one by one or as a `RequestBody`."""
    names: set[str] = set()
    for parameter in route.query_params:
        names.update(getattr(parameter.field_info.annotation, "model_fields", [parameter.alias]))
    return names.union(*map(_parameters, route.dependencies))


async def _reading(request: Request) -> Context:
    known = _parameters(request.scope["route"].dependant)
    if unknown := sorted(request.query_params.keys() - known):  # It may be a misspelt filter.
        takes = ", ".join(sorted(known)) or "none"
        raise RecalldError(f"There is no parameter {unknown[0][:100]!r}. This takes: {takes}.")
    context: Context = request.scope[CONTEXT]
    return context


async def _writing(request: Request) -> Context:
    context = await _reading(request)
    context.access.require_writing()
    return context


async def _overseeing(request: Request) -> Context:
    context = await _reading(request)
    context.access.require_everything()
    return context


async def _managing(request: Request) -> Context:
    await _writing(request)
    return await _overseeing(request)


Reading = Annotated[Context, Depends(_reading)]
"""Any token. Keep to `context.scope(...)` or `context.access.projects`."""
Writing = Annotated[Context, Depends(_writing)]
"""A token that is not read-only. Keep to `context.project(...)`."""
Overseeing = Annotated[Context, Depends(_overseeing)]
"""For what concerns the whole instance: a token that is not limited to projects."""
Managing = Annotated[Context, Depends(_managing)]
"""For changing the whole instance: a token with no limit of either kind."""

Text = Annotated[str, AfterValidator(_plain)]
Project = Annotated[str | None, Query(description="A project's name or folder. Default: all.")]
Offset = Annotated[int, Query(ge=0, le=LARGEST_OFFSET, description="How many to skip.")]
