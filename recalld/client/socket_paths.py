"""Where the daemon's private sockets are."""

import os
import stat
from pathlib import Path

from recalld.core.errors import RecalldError

_LONGEST_ADDRESS = 100


def socket_path(home: Path) -> Path:
    """In the instance's home, unless that is too long for a socket's address."""
    path = home.resolve() / "run" / "api.sock"
    if len(os.fsencode(path)) <= _LONGEST_ADDRESS:
        return path
    import hashlib

    digest = hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
    return Path(f"/tmp/recalld-api-{os.geteuid()}-{digest}", path.name)


def command_socket_path(home: Path) -> Path:
    return socket_path(home).with_name("cli.sock")


def check_folder(folder: Path) -> None:
    """Both ends trust whoever is at the other, so the socket's folder has to be the user's."""
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid():
        raise RecalldError(
            f"{folder} is not a folder of yours, so the daemon's socket cannot be there."
            " Run recalld as its owner, remove it, or choose another RECALLD_HOME."
        )
