"""Adding and removing documents, inside the caller's transaction."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import lru_cache

import msgspec
import numpy as np

from recalld.search.index import segments
from recalld.search.index.bulk import Occurrences, occurrences
from recalld.search.index.segments import DOCUMENT, KINDS, SQL, Array, Postings, Segment
from recalld.search.index.terms import hashed_terms
from recalld.store.connection import Connection

_SEGMENT_BYTES = 6 << 20
_TOKENISED_BYTES = 1536 << 10  # At once: more has fewer distinct words, less stays in the cache.
_FEW_BYTES = 4 << 10  # Less is done sooner a word at a time than with numpy.
_LATEST = 2**32 - 1
_OWN_TOOL = re.compile(
    r"(?:^|recalld[\W_]*)memory_(?:search|recent|session|facts|write|correct|feedback|health)$"
)


class Document(msgspec.Struct, frozen=True, gc=False):
    """A row of `messages`. Every row is indexed, even one with no text."""

    number: int
    session: int
    kind: str
    at: datetime
    text: bytes
    """UTF-8."""
    subagent: bool = False
    tool_name: str | None = None


def add(connection: Connection, documents: Sequence[Document]) -> None:
    """Index `documents`. Writers share no row, so any number may do this at once."""
    for batch in _batches(documents, _SEGMENT_BYTES):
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


@lru_cache(maxsize=256)
def _kind_number(kind: str, tool_name: str | None) -> int:
    return KINDS.index(indexed_kind(kind, tool_name))


def _batches(documents: Sequence[Document], size: int) -> Iterator[Sequence[Document]]:
    start = held = 0
    for end, document in enumerate(documents, 1):
        held += len(document.text)
        if held >= size or end - start == segments.MAX_DOCUMENTS or end == len(documents):
            yield documents[start:end]
            start, held = end, 0


def _occurrences(texts: list[bytes]) -> Occurrences:
    if sum(map(len, texts)) >= _FEW_BYTES:
        return occurrences(texts)
    hashed = [hashed_terms(text.decode()) for text in texts]
    lengths = np.array([len(hashes) // 8 for hashes in hashed])
    return Occurrences(np.frombuffer(b"".join(hashed), "<u8"), lengths)


def _keys(documents: Sequence[Document]) -> tuple[Array, Array]:
    """A key for each occurrence of a term, and how many each document has."""
    found = [
        _occurrences([document.text for document in batch])
        for batch in _batches(documents, _TOKENISED_BYTES)
    ]
    keys, lengths = map(np.concatenate, zip(*found, strict=True))
    keys |= np.arange(len(documents), dtype=np.uint16).repeat(lengths)
    return keys, lengths


def _write(connection: Connection, documents: Sequence[Document]) -> None:
    table = np.zeros(len(documents), DOCUMENT)
    keys, table["length"] = _keys(documents)
    table["number"] = [document.number for document in documents]
    table["session"] = [document.session for document in documents]
    table["at"] = np.clip([document.at.timestamp() for document in documents], 0, _LATEST)
    table["kind"] = [_kind_number(document.kind, document.tool_name) for document in documents]
    table["subagent"] = [document.subagent for document in documents]
    keys.sort()
    starts = segments.run_starts(keys)
    counts = np.diff(starts, append=len(keys)).clip(max=255).astype(np.uint8)
    segment = Segment.new(len(table), len(starts))
    segments.write_documents(connection, segment, table)
    segments.write_postings(
        connection, segment, Postings(keys[starts], counts), range(1 << segment.bits)
    )
