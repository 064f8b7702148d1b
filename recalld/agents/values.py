"""Lenient readers for the JSON that agents write. Each takes any value, and none raises."""

import glob
import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from hashlib import blake2b
from pathlib import Path
from typing import Any

_EARLIEST, _LATEST = datetime(1971, 1, 1, tzinfo=UTC), datetime(5000, 1, 1, tzinfo=UTC)
_MEDIA_BLOCKS = frozenset(
    {"image", "input_image", "local_image", "image_url", "audio", "input_audio", "document"}
)
_BASE64 = re.compile(r"[A-Za-z0-9+/_=\r\n-]{256}")
_DATA_URL = re.compile(r"data:[\w.+/-]*(?:;[\w=.-]+)*;base64,")
_BINARY_KEYS = frozenset({"data", "base64", "blob"})
_MAIN_INPUTS = ("command", "cmd", "file_path", "filePath", "path", "pattern", "query", "url")
_PATH_INPUTS = (
    "file_path",
    "filePath",
    "notebook_path",
    "absolute_path",
    "target_file",
    "targetFile",
    "relativeWorkspacePath",
    "path",
)
_PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\s*$", re.M)
_PROSE_KEYS = frozenset({"text", "content", "message", "prompt", "thinking", "reply", "parts"})
_PATCH_INPUTS = ("input", "patch", "patchText", "command", "cmd")
_to_json = json.JSONEncoder(ensure_ascii=False).encode
_SHELLS = frozenset({"sh", "bash", "zsh", "dash", "fish"})


def names(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


def as_dict(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_text(value: object) -> str | None:
    """A string that is not empty."""
    return value if isinstance(value, str) and value else None


def as_int(value: object) -> int | None:
    """A whole number that fits a 32-bit column, as exit codes and ordinals do."""
    return value if type(value) is int and -(2**31) <= value < 2**31 else None


def decoded(value: object) -> object:
    """The object or list that a string of JSON holds; anything else as it is."""
    if not isinstance(value, str) or not value.startswith(("{", "[")):
        return value
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        return value


def moment(value: object) -> datetime | None:
    """ISO 8601, or seconds or milliseconds since 1970. A time with no zone is taken as UTC."""
    try:
        if isinstance(value, str) and not value.replace(".", "", 1).isdigit():
            at = datetime.fromisoformat(value)
            at = at if at.tzinfo else at.replace(tzinfo=UTC)
        elif isinstance(value, str | int | float):
            number = float(value)
            at = datetime.fromtimestamp(number / 1000 if number > 1e11 else number, UTC)
        else:
            return None
    except (ValueError, OverflowError, OSError):
        return None
    return at if _EARLIEST < at < _LATEST else None


def fingerprint(*parts: str) -> str:
    """A short stand-in for text, for keys and parser state."""
    return blake2b("\0".join(parts).encode(errors="surrogatepass"), digest_size=8).hexdigest()


def compact(value: object) -> str:
    """A string as it is, and anything else as JSON."""
    return value if isinstance(value, str) else _to_json(value)


def text_of(content: object) -> str:
    """The text of a string, a block or a list of blocks.

    An image reads as `[image]`, and a block of an unknown shape as its JSON, so none vanishes.
    """
    if isinstance(content, str):
        return content
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if isinstance(content, dict):
        if isinstance(text := content.get("text"), str):
            return text
        if (kind := as_text(content.get("type"))) in _MEDIA_BLOCKS:
            return "[image]" if "image" in kind else f"[{kind}]"
        if text is None and content.keys() <= {"type", "text"} and (kind or "").endswith("text"):
            return ""
    return "" if content is None or content == {} else compact(content)


def command_line(command: object) -> str:
    """A command given as a string or as arguments, without a `bash -lc` around it."""
    if not isinstance(command, list):
        return text_of(command)
    words = [compact(word) for word in command]
    wrapped = len(words) == 3 and words[1] in ("-c", "-lc")
    return words[2] if wrapped and words[0].rpartition("/")[2] in _SHELLS else " ".join(words)


def call_text(name: str, arguments: object) -> str:
    """A tool call for people and for search: `Bash: ls`, then a line for each other argument."""
    arguments = decoded(arguments)
    if not isinstance(arguments, dict):
        text = text_of(arguments)
        return f"{name}: {text}" if text else name
    main = next(filter(arguments.get, _MAIN_INPUTS), None)
    lines = [f"{name}: {command_line(arguments[main])}" if main else name]
    lines += [f"{key}: {compact(item)}" for key, item in arguments.items() if key != main]
    return "\n".join(lines)


def files_touched(arguments: object) -> tuple[str, ...]:
    """The paths that a tool call's input names, in its fields or in an `apply_patch` text."""
    arguments = decoded(arguments)
    if isinstance(arguments, dict):
        paths = [p for p in map(arguments.get, _PATH_INPUTS) if p and isinstance(p, str)]
        texts = list(map(arguments.get, _PATCH_INPUTS))
    else:
        paths, texts = [], [arguments]
    for text in map(command_line, filter(None, texts)):
        if "*** Begin Patch" in text:
            paths += _PATCHED_FILE.findall(text)
    return tuple(dict.fromkeys(paths))


def _containers(value: object) -> Iterator[dict[str, Any] | list[Any]]:
    """Every object and list in a value, at any depth."""
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict | list):
            yield item
            pending.extend(item.values() if isinstance(item, dict) else item)


def string_slots(value: object) -> Iterator[tuple[Any, str | int]]:
    """Where a value holds strings, at any depth."""
    for container in _containers(value):
        for key, item in container.items() if isinstance(container, dict) else enumerate(container):
            if isinstance(item, str):
                yield container, key


def slots_at(container: dict[str, Any], *keys: str) -> Iterator[tuple[Any, str | int]]:
    """Where these fields are strings, or hold some."""
    for key in keys:
        if isinstance(item := container.get(key), str):
            yield container, key
        elif item:
            yield from string_slots(item)


def stub_media(value: object) -> None:
    """Replace base64 payloads and `data:` URLs, in place, by a note of their size."""
    for container, key in string_slots(value):
        item = container[key]
        if len(item) >= 256 and (
            _DATA_URL.match(item) or (key in _BINARY_KEYS and _BASE64.match(item))
        ):
            container[key] = f"[{len(item):,} characters of base64 left out]"


def holds_conversation(value: object) -> bool:
    """Whether a value of an unknown type has text where agents keep what was said."""
    for container in _containers(value):
        if isinstance(container, dict):
            for key in _PROSE_KEYS.intersection(container):
                items = container[key] if isinstance(container[key], list) else [container[key]]
                if any(isinstance(item, str) and item.strip() for item in items):
                    return True
    return False


def account_roots(home: Path, folder: str, configured: str | None = None) -> list[Path]:
    """The folder that a variable names, `~/FOLDER`, and siblings such as `~/FOLDER-work`."""
    # Unlike `Path.glob`, this raises nothing. The finder reports a folder that cannot be listed.
    siblings = glob.glob(f"{folder}[-_.0-9]*/", root_dir=home)  # noqa: PTH207
    roots = [home / folder, *sorted(home / name for name in siblings)]
    if configured:
        roots.insert(0, home / configured.removeprefix("~/"))
    return list(dict.fromkeys(roots))


def remember(recent: dict[str, Any], key: str, item: object, limit: int) -> None:
    """Put an item in a parser's state, and forget the oldest once there are too many."""
    recent[key] = item
    if len(recent) > limit:
        del recent[next(iter(recent))]
