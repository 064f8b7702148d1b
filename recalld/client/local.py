"""Asking the running daemon over its private socket.

Commands and `recalld mcp` import this, so it needs little more than the standard library.
"""

import json
import os
import socket
from collections.abc import Mapping
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPMessage
from typing import NamedTuple
from urllib.parse import quote

from recalld.client.socket_paths import check_folder, socket_path
from recalld.core.errors import NotFoundError, RecalldError, UnavailableError
from recalld.core.instance import Instance
from recalld.core.text import storable
from recalld.service.context import Caller

FOLDER, SESSION, CLIENT = "recalld-folder", "recalld-session", "recalld-client"
SCOPE, WHEREABOUTS = "recalld-scope", "recalld-whereabouts"

PATIENCE_SECONDS = 45
_OLDER_DAEMON = "The daemon is older than this command. Run `recalld stop`, then `recalld start`."
_ERRORS: dict[int, type[RecalldError]] = {
    HTTPStatus.NOT_FOUND: NotFoundError,
    HTTPStatus.SERVICE_UNAVAILABLE: UnavailableError,
}


class NotRunningError(UnavailableError):
    """No daemon listens, or the hub is away, so nothing was sent."""


class HttpAnswer(NamedTuple):
    body: bytes
    headers: HTTPMessage


def ask(
    instance: Instance,
    path: str,
    body: Mapping[str, object],
    caller: Caller,
    timeout: float = PATIENCE_SECONDS,
) -> HttpAnswer:
    """POST `body` to `path`. A refusal is raised as the error that it was."""
    connection = HTTPConnection("localhost")
    try:
        connection.sock = socket.socket(socket.AF_UNIX)
        connection.sock.settimeout(timeout)
        _connect(connection.sock, instance)
        connection.request("POST", path, encoded(body), headers_of(caller))
        response = connection.getresponse()
        answer = HttpAnswer(response.read(), response.headers)
    except (OSError, HTTPException) as error:
        raise UnavailableError(
            f"The daemon did not answer ({error}). See `recalld status` and {instance.home}/logs."
        ) from error
    finally:
        connection.close()
    if response.status >= HTTPStatus.BAD_REQUEST:
        raise refusal(response.status, answer.body, _OLDER_DAEMON)
    return answer


def headers_of(caller: Caller) -> dict[str, str]:
    folder = caller.folder and os.fsencode(caller.folder)
    given = {FOLDER: folder, SESSION: caller.session, CLIENT: caller.client or "recalld"}
    quoted = {name: _quoted(value) for name, value in given.items() if value}
    return {"content-type": "application/json", **quoted}


def encoded(body: Mapping[str, object]) -> bytes:
    return storable(json.dumps(body, ensure_ascii=False)).encode()


def refusal(status: int, body: bytes, if_older: str) -> RecalldError:
    """`if_older` says what to do if the other end is from before commands called use cases."""
    try:
        reason = str(json.loads(body)["error"])
    except (ValueError, KeyError):
        reason = f"The daemon answered {status}: {body[:200].decode(errors='replace')}"
    if reason.startswith("Not Found: POST /v1/calls/"):
        return RecalldError(if_older)
    return _ERRORS.get(status, RecalldError)(reason)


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
