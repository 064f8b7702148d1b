"""Whether a record holds some text, as `forget --matching` means it."""

import re
from collections.abc import Iterable, Iterator

import msgspec

from recalld.core import events, journal
from recalld.core.compression import zstd
from recalld.core.events import Envelope, Record

# What agents and recalld put on every record. Were these searched, forgetting "main" or "user"
# would erase every message that was written on that branch, or in that role.
_LABEL = re.compile(
    r"type|subtype|kind|role|scope|state|severity|status|model|version|entrypoint|userType|slug"
    r"|cwd|folder|directory|branch|gitBranch|commit|clone|baseline|origin|who|tool|timestamp|at"
    r"|id|uuid|.*(_id|Id|ID|Uuid|UUID)"
)
_LABEL_GROUPS = ("repository", "git")


def may_hold(body: bytes, needle: str) -> bool:
    """A quick look at a whole row of the log, which spares nearly all of them the decoding."""
    try:
        text = zstd.decompress(body).decode()
    except events.BODY_ERRORS:  # It reads as faults with no payload.
        return False
    return msgspec.json.encode(needle)[1:-1].decode() in text.casefold()


def holds(envelope: Envelope, record: Record, needle: str) -> bool:
    """`needle` is case-folded."""
    values: Iterable[object] = record.values
    if envelope.origin.tool == journal.TOOL:
        values = [v.get("body") for v in record.values if v.get("topic") != journal.ERASURE]
    texts = [*strings(values, labels=False), *([record.fault.payload] if record.fault else [])]
    return any(needle in text.casefold() for text in texts)


def is_anywhere(record: Record, needle: str) -> bool:
    return any(needle in text.casefold() for text in strings(record.values))


def is_in_place(envelope: Envelope, needle: str) -> bool:
    project = envelope.repository.identity if envelope.repository else ""
    return any(
        needle in text.casefold() for text in (envelope.path, envelope.folder or "", project)
    )


def strings(values: Iterable[object], *, labels: bool = True) -> Iterator[str]:
    for value in values:
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict):
            inner = (item for key, item in value.items() if labels or not _is_label(key, item))
            yield from strings(inner, labels=labels)
        elif isinstance(value, list):
            yield from strings(value, labels=labels)


def _is_label(key: str, value: object) -> bool:
    return bool(_LABEL.fullmatch(key)) if isinstance(value, str) else key in _LABEL_GROUPS
