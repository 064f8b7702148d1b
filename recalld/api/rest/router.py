"""How a route is written.

    @router.get("/v1/things")
    def things(context: Reading, project: Project = None) -> Things:
        return service.list_things(context, project)

The function runs in a thread. Its name is the operation's id, and the Struct that it returns is the
response and its schema. A use case whose arguments suit a URL as they are needs only `offer`.
"""

from collections.abc import Callable, Mapping
from functools import wraps
from http import HTTPStatus
from inspect import Signature
from types import UnionType
from typing import Annotated, Any, get_args, get_type_hints

import msgspec
from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.dependencies.models import Dependant
from pydantic import AfterValidator, BaseModel, ConfigDict

from recalld.core.errors import RecalldError
from recalld.core.text import storable
from recalld.service.context import Context
from recalld.service.use_case import UseCase

CONTEXT = "recalld.context"
SERVICES = "recalld.services"  # For the routes that take no token, and so have no context.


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
        self.shapes: dict[str, tuple[Any, ...]] = {}

    def add_api_route(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        """A `response_model` names the Structs of a route that builds its own Response."""

        @wraps(endpoint)
        def encoded(**arguments: Any) -> Response:
            result = endpoint(**arguments)
            return result if isinstance(result, Response) else answer(result)

        model = options.get("response_model")
        shape = model if isinstance(model, type | UnionType) else get_type_hints(endpoint)["return"]
        self.shapes[endpoint.__name__] = (
            get_args(shape) if isinstance(shape, UnionType) else (shape,)
        )
        options |= {"response_model": None, "operation_id": endpoint.__name__}
        super().add_api_route(path, encoded, **options)

    def offer(self, method: str, path: str, operation: str, use_case: UseCase[..., Any]) -> None:
        """A route with the arguments, result, description and permission of a use case."""
        context, *others = use_case.signature.parameters.values()
        endpoint: Any = lambda context, **arguments: use_case(context, **arguments)  # noqa: E731
        endpoint.__name__, endpoint.__doc__ = operation, use_case.__doc__
        endpoint.__signature__ = Signature([context.replace(annotation=Reading), *others])
        shape = use_case.signature.return_annotation
        self.add_api_route(path, endpoint, methods=[method], response_model=shape)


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


Reading = Annotated[Context, Depends(_reading)]
"""Any token, unless the use case asks for more."""
Writing = Annotated[Context, Depends(_writing)]
"""It refuses a read-only token before the body is looked at."""

Text = Annotated[str, AfterValidator(_plain)]
Project = Annotated[str | None, Query(description="A project's name or folder. Default: all.")]
Offset = Annotated[int, Query(ge=0, le=10**9, description="How many to skip.")]
