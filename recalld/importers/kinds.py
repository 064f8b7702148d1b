"""Telling what kind of memory a path holds, and reading it as that."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from recalld.core.errors import RecalldError
from recalld.core.instance import Instance
from recalld.importers import claude_mem, documents, export
from recalld.importers.items import Found
from recalld.notes.anchors.files import decoded

KINDS = ("claude-mem", "markdown", "export")
STDIN = Path("-")

Inputs = dict[str, list[Path]]

_SAMPLE_BYTES = 4096


def inputs(arguments: Sequence[str], instance: Instance) -> Inputs:
    """The paths of each kind, from `[KIND] PATH...`. A wrong one is refused before any is read."""
    kind = arguments[0] if arguments[0] in KINDS else None
    paths = [Path(os.path.expanduser(name)) for name in arguments[bool(kind) :]]  # noqa: PTH111
    if kind == "claude-mem" and not paths:
        paths = [claude_mem.default_path(instance.user_home, instance.environ)]
    if not paths:
        raise RecalldError(f"Name what to import: `recalld import {kind} PATH`.")
    found: Inputs = {}
    for path in paths:
        store = path / claude_mem.FILE_NAME
        if path.is_dir() and (kind == "claude-mem" or (not kind and store.exists())):
            path = store
        if path != STDIN and not path.exists():
            raise RecalldError(f"There is no {path} to import. See `recalld import --help`.")
        seen = _kind(path)
        if not (kind or seen):
            raise RecalldError(
                f"{path} is not Markdown, an export or claude-mem's store. If it is plain text,"
                " `recalld import markdown PATH` takes it."
            )
        if kind and seen and kind != seen and (path.is_dir() or seen != "markdown"):
            raise RecalldError(f"{path} looks like {seen}, not {kind}. Leave `{kind}` out.")
        found.setdefault(kind or seen or "", []).append(path)
    return found


def _kind(path: Path) -> str | None:
    if path.is_dir() or path.name.lower().endswith(documents.SUFFIXES):
        return "markdown"
    if path == STDIN or not path.is_file():  # A pipe can be read only once.
        return "export"
    with path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES)
    if sample.startswith(b"SQLite format 3\0"):
        return "claude-mem"
    is_json = decoded(sample).lstrip().startswith("{") or path.suffix in (".jsonl", ".ndjson")
    return "export" if is_json else None


def read(found: Inputs, instance: Instance, redact: Callable[[str], str]) -> Iterator[Found]:
    key = instance.identity.key
    for path in found.get("export", ()):
        if path == STDIN:
            yield from export.read(os.fdopen(os.dup(0), "rb"), "standard input", key)
        else:
            yield from export.read(path.open("rb"), str(path.absolute()), key)
    for path in found.get("claude-mem", ()):
        yield from claude_mem.read(path, redact)
    yield from documents.read(found.get("markdown", ()), instance.user_home, redact)
