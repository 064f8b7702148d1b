"""Running git so that it only reads objects: no hook, filter or transport, and so no fetch."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

_SECONDS = 20


class GitError(Exception):
    """Git refused, or cannot be run."""


def run(
    folder: Path, *arguments: str, lines: Iterable[str] = (), seconds: float = _SECONDS
) -> bytes:
    """Naming the git folder also makes git read a repository that another user owns."""
    environment = {
        "PATH": os.environ.get("PATH", os.defpath),
        "GIT_DIR": str(folder),
        "GIT_ALLOW_PROTOCOL": "",
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_LITERAL_PATHSPECS": "1",
        "GIT_NO_LAZY_FETCH": "1",
        "GIT_NO_REPLACE_OBJECTS": "1",
        "GIT_OPTIONAL_LOCKS": "0",
    }
    try:
        return subprocess.run(
            ["git", "--no-pager", "-c", "core.fsmonitor=false", *arguments],
            cwd="/",
            env=environment,
            input="".join(f"{line}\n" for line in lines).encode(),
            capture_output=True,
            timeout=seconds,
            check=True,
        ).stdout
    except subprocess.CalledProcessError as error:
        raise GitError(error.stderr.decode(errors="replace").strip().rpartition("\n")[2]) from error
    except (OSError, subprocess.TimeoutExpired) as error:
        raise GitError(str(error)) from error


def objects(
    folder: Path, names: Iterable[str], limit: int, seconds: float = _SECONDS
) -> dict[str, bytes]:
    """The content of each object that is here and has at most `limit` bytes."""
    if not (names := list(dict.fromkeys(names))):
        return {}
    listing = run(folder, "cat-file", "--batch-check", lines=names, seconds=seconds)
    sizes = {
        row[0]: int(row[2])
        for row in map(str.split, listing.decode().splitlines())
        if len(row) == 3
    }
    wanted = [name for name, size in sizes.items() if size <= limit]
    data, found, at = run(folder, "cat-file", "--batch", lines=wanted, seconds=seconds), {}, 0
    for name in wanted:
        start = data.index(b"\n", at) + 1
        found[name], at = data[start : start + sizes[name]], start + sizes[name] + 1
    return found
