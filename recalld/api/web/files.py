"""The page's files, and the policy under which a browser may use them."""

import hashlib
import json
from http import HTTPStatus
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response

from recalld.agents.registry import agents

_FOLDER = Path(__file__).parent / "static"
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # With these two the browser refuses to parse any string as HTML, even at the page's request.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "content-security-policy": "; ".join(_POLICY),
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "x-dns-prefetch-control": "off",
    "cache-control": "no-cache",
}

PATHS = {"/": _FOLDER / "index.html"} | {
    f"/static/{file.relative_to(_FOLDER).as_posix()}": file
    for file in sorted(_FOLDER.rglob("*"))
    if file.suffix in _TYPES and file.suffix != ".html"
}
"""A request only ever picks from this list, so no part of a URL becomes a path."""


def serve(request: Request) -> Response:
    file = PATHS[request.scope["path"]]
    content = _with_agents(file.read_bytes())
    headers = _HEADERS | {"etag": f'"{hashlib.sha256(content).hexdigest()[:32]}"'}
    if request.headers.get("if-none-match") == headers["etag"]:
        return Response(status_code=HTTPStatus.NOT_MODIFIED, headers=headers)
    return Response(content, headers=headers, media_type=_TYPES[file.suffix])


def _with_agents(content: bytes) -> bytes:
    known = agents()
    names = (f"{json.dumps([a.name, a.display_name])}," for a in known)
    colours = (f'[data-tool="{a.name}"] {{ --colour: {a.colour}; }}' for a in known if a.colour)
    for what, lines in (("names", names), ("colours", colours)):
        place = f"/* The server adds the {what} of the agents here. */"
        content = content.replace(place.encode(), "\n".join(lines).encode())
    return content
