"""Adding and removing documents, inside the caller's transaction."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

import msgspec
import numpy as np

from recalld.search.index import segments
from recalld.search.index.bulk import occurrences
from recalld.search.index.segments import DOCUMENT, KINDS, SQL, Array, Postings, Segment
from recalld.store.connection import Connection

_SEGMENT_CHARACTERS = 4 << 20
_CACHED_CHARACTERS = 256 << 10  # What numpy works on at once stays in the processor's cache.
_LATEST = 2**32 - 1
_OWN_TOOL = re.compile(
    r"(?:^|recalld[\W_]*)memory_(?:search|recent|session|facts|write|correct|feedback|health)$"
)


class Document(msgspec.Struct, frozen=True):
    """A row of `messages`. Every row is indexed, even one with no text."""

    number: int
    session: int
    kind: str
    at: datetime
    text: str
    subagent: bool = False
    tool_name: str | None = None


def add(connection: Connection, documents: Sequence[Document]) -> None:
    """Index `documents`. Writers share no row, so any number may do this at once."""
    for batch in _batches(documents, _SEGMENT_CHARACTERS):
        _write(connection, batch)


def remove(connection: Connection, numbers: Iterable[int]) -> None:
    """Hide documents at once. Their postings go at a later `tidy`, or with `purge`."""
    if ordered := sorted(numbers):
        connection.execute(SQL["add_removals"], {"numbers": ordered})


def clear(connection: Connection) -> None:
    with connection.transaction():
        connection.execute(SQL["lock"])
        connection.execute(SQL["clear"])


def indexed_kind(kind: str, tool_name: str | None) -> str:
    """What recalld itself told an agent counts as injected text, or searches would echo."""
    return "system" if tool_name and _OWN_TOOL.search(tool_name) else kind


def _batches(documents: Sequence[Document], characters: int) -> Iterator[Sequence[Document]]:
    start = held = 0
    for end, document in enumerate(documents, 1):
        held += len(document.text)
        if held >= characters or end - start == segments.MAX_DOCUMENTS or end == len(documents):
            yield documents[start:end]
            start, held = end, 0


def _keys(documents: Sequence[Document]) -> tuple[Array, list[int]]:
    """A key for each occurrence of a term, and how many each document has."""
    keys: list[Array] = []
    lengths: list[int] = []
    for batch in _batches(documents, _CACHED_CHARACTERS):
        hashes, places = occurrences([document.text for document in batch])
        keys.append(hashes | (places + len(lengths)))
        lengths += np.bincount(places, minlength=len(batch)).tolist()
    return np.concatenate(keys), lengths


def _write(connection: Connection, documents: Sequence[Document]) -> None:
    keys, lengths = _keys(documents)
    table = np.array(
        [
            (
                document.number,
                document.session,
                min(max(int(document.at.timestamp()), 0), _LATEST),
                length,
                KINDS.index(indexed_kind(document.kind, document.tool_name)),
                document.subagent,
            )
            for document, length in zip(documents, lengths, strict=True)
        ],
        DOCUMENT,
    )
    keys.sort()
    starts = segments.run_starts(keys)
    counts = np.diff(starts, append=len(keys)).clip(max=255).astype(np.uint8)
    segment = Segment.new(len(table), len(starts))
    segments.write_documents(connection, segment, table)
    segments.write_postings(
        connection, segment, Postings(keys[starts], counts), range(1 << segment.bits)
    )
