"""The application: every route, `/mcp` and the OpenAPI document."""

from collections.abc import Sequence
from functools import cache, partial
from importlib import import_module
from types import ModuleType

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from recalld.api.errors import explain
from recalld.api.rest import openapi
from recalld.api.rest.router import failure
from recalld.core.errors import RecalldError
from recalld.core.threads import in_thread

_SHOWN_FAULTS = 3


def build(modules: Sequence[ModuleType]) -> FastAPI:
    """It expects a `TokenCheck` in front of it."""
    app = FastAPI(
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    for module in modules:
        app.include_router(module.router)
    app.router.add_route("/mcp", _Mcp(), include_in_schema=False)  # type: ignore[arg-type]
    app.add_middleware(_Explaining)
    for kind in (RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _refuse)
    routers = [module.router for module in modules]
    app.openapi = cache(partial(openapi.document, app, routers))  # type: ignore[method-assign]
    return app


class _Explaining:
    """Answers a route's failure with its cause, before Starlette makes a bare 500 of it."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = False

        async def note_start(message: Message) -> None:
            nonlocal started
            started = True
            await send(message)

        try:
            await self._app(scope, receive, note_start)
        except Exception as error:
            if started:
                raise
            await failure(*explain(error))(scope, receive, send)


class _Mcp:
    """The SDK is slow to import and large, and most users never call `/mcp`."""

    def __init__(self) -> None:
        self._face: ModuleType | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._face is None:
            self._face = await in_thread(partial(import_module, "recalld.api.mcp.http"))
        await self._face.handle(scope, receive, send)


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        faults = [f"`{_place(fault['loc'])}`: {fault['msg']}" for fault in error.errors()]
        return failure(*explain(RecalldError("; ".join(faults[:_SHOWN_FAULTS]) + ".")))
    assert isinstance(error, HTTPException)
    where = f"{request.method} {request.scope['path'][:200]}"
    response = failure(error.status_code, f"{error.detail}: {where}. See /openapi.json.")
    response.headers.update(error.headers or {})
    return response


def _place(location: Sequence[object]) -> str:
    """The name of a parameter or field, or else where it was expected."""
    return ".".join(part for part in location[1:] if isinstance(part, str)) or str(location[0])
