"""Asking the running daemon over its private socket, or on a joined machine, the hub.

Commands and `recalld mcp` import this, so it needs little more than the standard library.
"""

from __future__ import annotations

import hashlib
import json
import os
import socket
import stat
from collections.abc import Mapping
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPMessage
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote

from recalld.core.errors import NotFoundError, RecalldError, UnavailableError
from recalld.core.errors import RevokedError as RevokedError
from recalld.core.text import storable

if TYPE_CHECKING:
    from recalld.core.instance import Instance

FOLDER, SESSION, CLIENT = "recalld-folder", "recalld-session", "recalld-client"
SCOPE, WHEREABOUTS = "recalld-scope", "recalld-whereabouts"

_LONGEST_ADDRESS = 100
PATIENCE_SECONDS = 45
_ERRORS: dict[int, type[RecalldError]] = {
    HTTPStatus.NOT_FOUND: NotFoundError,
    HTTPStatus.SERVICE_UNAVAILABLE: UnavailableError,
}


class NotRunningError(UnavailableError):
    """No daemon listens, or the hub is away, so nothing was sent."""


class HttpAnswer(NamedTuple):
    body: bytes
    headers: HTTPMessage


class Found(NamedTuple):
    json: bytes
    """What `search --json` prints."""
    narrowed: bool
    """Whether only one project was searched."""


def socket_path(home: Path) -> Path:
    """In the instance's home, unless that is too long for a socket's address."""
    path = home.resolve() / "run" / "api.sock"
    if len(os.fsencode(path)) <= _LONGEST_ADDRESS:
        return path
    digest = hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
    return Path(f"/tmp/recalld-api-{os.geteuid()}-{digest}", path.name)


def check_folder(folder: Path) -> None:
    """Both ends trust whoever is at the other, so the socket's folder has to be the user's."""
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid():
        raise RecalldError(
            f"{folder} is not a folder of yours, so the daemon's socket cannot be there."
            " Run recalld as its owner, remove it, or choose another RECALLD_HOME."
        )


def ask(
    instance: Instance,
    path: str,
    body: Mapping[str, object] | None = None,
    *,
    folder: Path | None = None,
    session: str | None = None,
    client: str = "recalld",
    timeout: float = PATIENCE_SECONDS,
) -> HttpAnswer:
    """GET `path`, or POST `body` to it. A refusal is raised as the error that it was."""
    headers = caller_headers(folder, session, client)
    if instance.membership:
        from recalld.backend import hub_requests
        from recalld.service.context import Caller

        asker = Caller(client=client, session=session, folder=folder)
        return hub_requests.ask(instance, path, body, asker, headers, timeout)
    headers["content-type"] = "application/json"
    data = None if body is None else storable(json.dumps(body, ensure_ascii=False)).encode()
    connection = HTTPConnection("localhost")
    try:
        connection.sock = socket.socket(socket.AF_UNIX)
        connection.sock.settimeout(timeout)
        _connect(connection.sock, instance)
        connection.request("GET" if data is None else "POST", path, data, headers)
        response = connection.getresponse()
        answer = HttpAnswer(response.read(), response.headers)
    except (OSError, HTTPException) as error:
        raise UnavailableError(
            f"The daemon did not answer ({error}). See `recalld status` and {instance.home}/logs."
        ) from error
    finally:
        connection.close()
    return checked(response.status, answer)


def caller_headers(folder: Path | None, session: str | None, client: str | None) -> dict[str, str]:
    caller = {FOLDER: folder and os.fsencode(folder), SESSION: session, CLIENT: client}
    return {name: _quoted(value) for name, value in caller.items() if value}


def checked(status: int, answer: HttpAnswer) -> HttpAnswer:
    if status >= HTTPStatus.BAD_REQUEST:
        raise _ERRORS.get(status, RecalldError)(_reason(status, answer.body))
    return answer


def search(instance: Instance, folder: Path, **fields: object) -> Found | None:
    """Search with the daemon's warm model, or return None if there is no daemon.

    `fields` are those of `POST /v1/search`.
    """
    try:
        answer = ask(instance, "/v1/search", fields, folder=folder)
    except NotRunningError:
        if instance.membership:
            raise
        return None
    return Found(answer.body, answer.headers[SCOPE] == "project")


def _connect(end: socket.socket, instance: Instance) -> None:
    path = socket_path(instance.home)
    try:
        check_folder(path.parent)
        end.connect(os.fsencode(path))
    except (FileNotFoundError, ConnectionRefusedError) as error:
        raise NotRunningError(
            f"recalld is not running in {instance.home}. `recalld start` starts it."
        ) from error


def _quoted(value: str | bytes) -> str:
    return quote(value if isinstance(value, bytes) else storable(value))


def _reason(status: int, body: bytes) -> str:
    try:
        return str(json.loads(body)["error"])
    except (ValueError, KeyError):
        return f"The daemon answered {status}: {body[:200].decode(errors='replace')}"
