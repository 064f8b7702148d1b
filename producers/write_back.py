"""Writing a deleted transcript back, so that it reads as the records that the log has."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from recalld.agents.base import BusyError, Source, UnreadableError, WriteBack, Writer
from recalld.core.errors import RecalldError
from recalld.core.events import Origin, Record
from recalld.core.instance import Instance
from recalld.core.text import counted
from recalld.producers import finder, reader


def roots(instance: Instance, tool: str) -> list[Path]:
    return [Path(root.path) for root in finder.find_roots(instance) if root.tool == tool]


def on_disk(instance: Instance, tool: str, name: str, recorded: str = "") -> Source | None:
    """The source whose name ends so. It is looked for in files that are named as it is, or was."""
    was = Path(recorded).name.removesuffix(".zst")
    files = finder.find_files([root for root in finder.find_roots(instance) if root.tool == tool])
    for path, file in files.items():
        if name in path or Path(path).name.removesuffix(".zst") == was:
            try:
                sources = file.sources() or ()
            except (OSError, BusyError, UnreadableError) as error:
                raise RecalldError(f"{path} cannot be read: {error}") from error
            for source in sources:
                if source.origin.name.endswith(name):
                    return source
    return None


def values_of(records: Sequence[tuple[bytes, Record]]) -> list[dict[str, object] | None]:
    return [_value(record) for _, record in records]


def _value(record: Record) -> dict[str, object] | None:
    if record.erased or record.fault or len(record.values) != 1 or _is_too_long(record):
        return None
    return {key: item for key, item in record.values[0].items() if key != reader.MARK}


def _is_too_long(record: Record) -> bool:
    """Half the limit, as a writer may put JSON into a string, and so escape it again."""
    return len(msgspec.json.encode(record.values)) > reader.LONGEST_MARKED // 2


def write(
    instance: Instance, writer: Writer, given: WriteBack, ids: Sequence[bytes], path: Path
) -> None:
    """The file appears whole or not at all, and never in place of another."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".", suffix=".tmp") as draft:
            draft.writelines(_lines(instance, given.origin, ids, writer.lines(given)))
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    except FileExistsError as error:
        raise RecalldError(
            f"{path} is in the way, and does not hold the session. Move it, and try again."
        ) from error
    except OSError as error:
        raise RecalldError(f"{path} cannot be written: {error.strerror}") from error


def _lines(
    instance: Instance, origin: Origin, ids: Sequence[bytes], lines: Iterator[dict[str, object]]
) -> Iterator[bytes]:
    previous = origin.id(instance.identity.owner).bytes
    for record_id, line in zip(ids, lines, strict=True):
        yield reader.marked(instance.identity.key, previous, record_id, msgspec.json.encode(line))
        previous = record_id


def differences(writer: Writer, records: Sequence[Record]) -> list[str]:
    """What is not as it was."""
    kept = [record for record in records if not record.erased]
    counts = {
        ("secret", "redacted"): sum(record.redactions for record in kept),
        ("record", "trimmed"): sum(record.trimmed for record in kept),
        ("record", "forgotten"): len(records) - len(kept),
        ("record", "withheld, being from an excluded folder"): sum(r.withheld for r in kept),
        ("record", "left out as damaged or too long"): sum(
            not record.withheld and _value(record) is None for record in kept
        ),
    }
    told = [f"{counted(count, noun)} {what}" for (noun, what), count in counts.items() if count]
    return [*told, f"not kept: {writer.losses}"]
