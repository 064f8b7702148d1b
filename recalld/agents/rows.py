"""For agents whose records are made from rows or from a whole file, not read as JSON lines."""

import json
import time
from codecs import BOM_UTF8
from collections.abc import Mapping
from pathlib import Path

import msgspec

from recalld.agents.base import BusyError, Json, Row, UnreadableError
from recalld.agents.values import fingerprint
from recalld.core.events import Reason

WHOLE_BYTES = 256 << 20
"""The largest file that is read at once."""
FRESH_SECONDS = 10
"""A file written this recently may be damaged only because its writer is not done."""


def load(data: bytes) -> Json | None:
    """The JSON object in `data`, read leniently, or None if there is none."""
    data = data.removeprefix(BOM_UTF8)
    try:
        try:
            value = msgspec.json.decode(data)
        except ValueError:
            value = json.loads(data.decode(errors="replace"), strict=False)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def side_file(path: Path) -> bytes:
    """A small file that only some versions write: empty if it cannot be read."""
    try:
        return path.read_bytes()
    except OSError:
        return b""


def load_side_file(path: Path) -> Json:
    return load(side_file(path)) or {}


def whole(path: Path) -> object:
    """What a file of JSON holds that its agent writes anew at each change."""
    if path.stat().st_size > WHOLE_BYTES:
        detail = f"the file is read whole, and this one is over {WHOLE_BYTES >> 20} MiB"
        raise UnreadableError(Reason.TOO_LARGE, detail)
    data = path.read_bytes().removeprefix(BOM_UTF8)
    if (found := load(b'{"whole": %b}' % data)) is None:
        raise damaged(path, Reason.INVALID_JSON, "the file is not one whole JSON value")
    return found["whole"]


def row(key: str, value: Json) -> Row:
    """A row without the fields that are None."""
    value = {name: item for name, item in value.items() if item is not None}
    try:
        return Row(key, msgspec.json.encode(value))
    except UnicodeEncodeError:  # half a surrogate pair
        return Row(key, json.dumps(value).encode())


def count(value: object) -> int:
    """A position or revision that a row carries, or 0 if it is no such number."""
    return value if type(value) is int and 0 <= value < 2**48 else 0


def topmost(session: str, parents: Mapping[str, str | None]) -> str:
    """The session that a subagent, or a subagent's subagent, works for."""
    seen = {session}
    while (parent := parents.get(session)) and parent not in seen:
        seen.add(session := parent)
    return session


def file_stamp(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size}:{status.st_mtime_ns}"


def is_fresh(path: Path) -> bool:
    return abs(time.time() - path.stat().st_mtime) < FRESH_SECONDS


def damaged(path: Path, reason: Reason, detail: str) -> Exception:
    """What to raise for a file that cannot be read as it is now."""
    if is_fresh(path):
        return BusyError(f"{path} is still being written")
    return UnreadableError(reason, detail)


def prompt_mark(prompt: str) -> str:
    """Tells one prompt from another, in keys that are made before redaction.

    A digest of the text would let a reader test guesses at a secret in it. This one covers
    only the lengths of the words and eight bits of the rest.
    """
    words = prompt.split()
    return fingerprint(*(str(len(word)) for word in words))[:8] + fingerprint(*words)[:2]
