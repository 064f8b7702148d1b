"""The little that agent modules read for themselves: headers, prompt histories and indexes."""

import time
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import structlog

from recalld.agents.base import Json, Mention, UnreadableError
from recalld.agents.values import as_text, moment
from recalld.core.compression import zstd
from recalld.core.decoder import decode
from recalld.core.events import Reason

T = TypeVar("T")
log = structlog.get_logger()
_HEAD_BYTES = 4 << 20
_ABANDONED_SECONDS = 300
_BOM = b"\xef\xbb\xbf"


def json_object(line: bytes) -> Json | None:
    """The first object on a line, if it has one."""
    return next(iter(decode(line).values), None)


def first_line(path: Path) -> bytes | None:
    """The first record of a transcript, or its start if it is huge. None until it is whole.

    A line that was left unfinished long ago is given as it is, so that its file is accounted for.
    """
    status = path.stat()
    if status.st_size == 0:
        return None
    try:
        with zstd.open(path) if path.suffix == ".zst" else path.open("rb") as file:
            while (line := file.readline(_HEAD_BYTES)) and not line.removeprefix(_BOM).strip():
                pass
    except (zstd.ZstdError, EOFError) as error:
        raise UnreadableError(Reason.CORRUPT_STORE, f"cannot decompress it: {error}") from error
    whole = line.endswith(b"\n") or len(line) == _HEAD_BYTES or (line and not decode(line).fault)
    abandoned = bool(line) and time.time() - status.st_mtime > _ABANDONED_SECONDS
    return line if whole or abandoned else None


def _entries(path: Path) -> Iterator[Json]:
    damaged = 0
    with path.open("rb") as file:
        for line in file:
            if (entry := json_object(line)) is not None:
                yield entry
            elif line.strip() and line.endswith(b"\n"):
                damaged += 1
    if damaged:
        log.warning("index_lines_unreadable", path=str(path), lines=damaged)


def indexed(build: Callable[[Iterator[Json]], dict[str, T]]) -> Callable[[Path], dict[str, T]]:
    """Make `build` take a path, and run it again only when that file has changed."""

    @lru_cache(maxsize=16)
    def read(path: Path, _version: tuple[int, int]) -> dict[str, T]:
        try:
            return build(_entries(path))
        except OSError as error:
            log.warning("index_unreadable", path=str(path), error=str(error))
            return {}

    def current(path: Path) -> dict[str, T]:
        try:
            status = path.stat()
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except OSError as error:  # The finder reports the folder that is in the way.
            log.info("index_unreachable", path=str(path), error=str(error))
            return {}
        return read(path, (status.st_mtime_ns, status.st_ctime_ns + status.st_size))

    return current


def prompt_history(
    *, session: str, text: str, at: str, folder: str
) -> Callable[[Path], dict[str, Mention]]:
    """A reader for a `history.jsonl` whose fields have these names.

    Commands alone leave no transcript, so they do not count as a mention.
    """

    def build(entries: Iterator[Json]) -> dict[str, Mention]:
        latest: dict[str, Mention] = {}
        for entry in entries:
            name, when = as_text(entry.get(session)), moment(entry.get(at))
            typed = (as_text(entry.get(text)) or "").strip()
            is_prompt = typed not in ("", "exit", "quit") and not typed.startswith(("/", "!"))
            if name and when and is_prompt and (name not in latest or when >= latest[name].at):
                latest[name] = Mention(name, when, as_text(entry.get(folder)))
        return latest

    return indexed(build)
