"""Unix sockets that only the instance's owner can reach."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import structlog

from recalld.client import local
from recalld.core.instance import Instance

log = structlog.get_logger()


def hook_socket_path(home: Path) -> Path:
    return local.socket_path(home).with_name("hook.sock")


@contextmanager
def private_socket(instance: Instance, path: Path) -> Iterator[socket.socket]:
    borrowed = path.parent != instance.folder("run").resolve()
    path.parent.mkdir(mode=0o700, exist_ok=True)
    local.check_folder(path.parent)
    path.parent.chmod(0o700)
    path.unlink(missing_ok=True)  # Left by a killed daemon, as this one holds the home's lock.
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(os.fsencode(path))
        listener.listen(socket.SOMAXCONN)
        try:
            yield listener
        finally:
            _remove(path, with_folder=borrowed)


def _remove(path: Path, *, with_folder: bool) -> None:
    try:
        path.unlink()
        if with_folder and not any(path.parent.iterdir()):
            path.parent.rmdir()
    except OSError as error:
        log.warning("socket_not_removed", path=str(path), error=str(error))
