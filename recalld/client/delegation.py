"""Having the running daemon do a command's work, as it has the modules loaded already.

It is there to save imports, so it takes only the quickest of the standard library. Each message
is a line of JSON:

    client: the request     daemon: ACCEPTED, or it hangs up
    client: GO              daemon: {"result": ...}, or {} to hand the work back untouched

The daemon waits for GO, so work that the client gave up waiting for is never done twice.
"""

import json
import os
import socket
import sys
import time
from pathlib import Path

import recalld
from recalld.client.socket_paths import check_folder, command_socket_path
from recalld.core.errors import RecalldError, UnavailableError

FORMAT = 1
"""Raise it when a message changes: `recalld mcp` may have been started before an upgrade."""
ACCEPTED, GO = b'"accepted"\n', b'"go"\n'
_ACCEPT_SECONDS, _WORK_SECONDS = 0.5, 60


class DeclinedError(Exception):
    """The daemon has done none of the work, so the command's own process is to do it."""


def delegate(work: str, arguments: object) -> object:
    """Return the result. `UnavailableError` means that the work may have been done."""
    with socket.socket(socket.AF_UNIX) as daemon, daemon.makefile("rb") as answers:
        try:
            home = _home()
            path = command_socket_path(home)
            check_folder(path.parent)
            daemon.settimeout(_ACCEPT_SECONDS)
            daemon.connect(os.fsencode(path))
            request = {"work": work, "arguments": arguments, **_surroundings(home)}
            daemon.sendall(json.dumps(request).encode() + b"\n")
            if answers.readline() != ACCEPTED:
                raise DeclinedError
            daemon.sendall(GO)
        except (OSError, RuntimeError, RecalldError) as error:
            raise DeclinedError from error  # What is wrong here will be met again, and explained.
        try:
            daemon.settimeout(_WORK_SECONDS)
            answer = json.loads(answers.readline())
        except (OSError, ValueError) as error:
            cause = error if isinstance(error, OSError) else "it has stopped"
            raise UnavailableError(
                f"The daemon did not answer ({cause}). See `recalld status` and {home}/logs."
            ) from error
    if "result" not in answer:
        raise DeclinedError
    return answer["result"]


def shared_facts() -> list[object]:
    """What a process has only one of, so that the daemon's has to be the command's."""
    zone = [os.environ.get("TZ"), *time.tzname, time.timezone, time.altzone]
    code = os.path.realpath(recalld.__path__[0])
    return [FORMAT, code, os.path.expanduser("~"), *zone]  # noqa: PTH111


def _home() -> Path:
    if not (home := os.environ.get("RECALLD_HOME")):
        import platformdirs

        home = platformdirs.user_data_dir("recalld")
    return Path(home).expanduser().absolute()


def _surroundings(home: Path) -> dict[str, object]:
    here = Path().stat()
    terminals = [name for name, fd in (("stdout", 1), ("stderr", 2)) if os.isatty(fd)]
    columns = 0
    if "stdout" in terminals:
        import shutil

        columns = shutil.get_terminal_size().columns
    return {
        "facts": shared_facts(),
        "time": time.time(),
        "folder": str(Path().absolute()),
        "inode": [here.st_dev, here.st_ino],
        "environ": {**os.environ, "RECALLD_HOME": str(home)},
        "encodings": {"stdout": _encoding(sys.stdout), "stderr": _encoding(sys.stderr)},
        "terminals": terminals,
        "columns": columns,
    }


def _encoding(stream: object) -> list[str]:
    return [getattr(stream, "encoding", "closed"), getattr(stream, "errors", "")]
