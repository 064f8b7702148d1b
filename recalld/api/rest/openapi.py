"""The OpenAPI document: FastAPI describes the requests, and msgspec the responses."""

from collections.abc import Sequence
from typing import Any

import msgspec
from fastapi import APIRouter, FastAPI
from fastapi.openapi.utils import get_openapi

from recalld import __version__
from recalld.api.rest.router import Failure, Router

_JSON = "application/json"
_ERRORS = {
    "400": "The request is wrong. `error` names the cause.",
    "401": "The token is absent, wrong or revoked.",
    "403": "The token's limits, the Host or the Origin do not allow this.",
    "404": "No such project, session or id exists within the token's reach.",
    "413": "The body is over 1 MiB.",
    "503": "The database does not answer.",
}


def document(app: FastAPI, routers: Sequence[APIRouter]) -> dict[str, Any]:
    spec = get_openapi(
        title="recalld",
        version=__version__,
        description="Each operation answers as the command of the same name does with `--json`."
        " MCP is served at `/mcp`, with the same tokens.",
        routes=app.routes,
    )
    shapes = {
        operation: choices
        for router in routers
        if isinstance(router, Router)
        for operation, choices in router.shapes.items()
        if issubclass(choices[0], msgspec.Struct)
    }
    structs = [shape for choices in shapes.values() for shape in choices]
    (failure, *references), schemas = msgspec.json.schema_components(
        [Failure, *structs], ref_template="#/components/schemas/{name}"
    )
    schema_of = dict(zip(structs, references, strict=True))
    for methods in spec["paths"].values():
        for operation in methods.values():
            responses = operation["responses"]
            responses.pop("422", None)
            if choices := shapes.get(operation["operationId"]):
                first, *others = (schema_of[shape] for shape in choices)
                schema = {"anyOf": [first, *others]} if others else first
                media_type = getattr(choices[0], "MEDIA_TYPE", _JSON)
                responses["200"] = _response("The answer.", schema, media_type)
            responses |= {code: {"$ref": f"#/components/responses/{code}"} for code in _ERRORS}
    requests = spec.get("components", {}).get("schemas", {})
    for unused in ("HTTPValidationError", "ValidationError"):
        requests.pop(unused, None)
    if shared := requests.keys() & schemas.keys():
        raise TypeError(f"A request and a response have one name: {sorted(shared)}")
    spec["components"] = {
        "schemas": requests | schemas,
        "responses": {code: _response(text, failure) for code, text in _ERRORS.items()},
        "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
    }
    spec["security"] = [{"token": []}]
    return spec


def _response(description: str, schema: dict[str, Any], media_type: str = _JSON) -> dict[str, Any]:
    return {"description": description, "content": {media_type: {"schema": schema}}}
