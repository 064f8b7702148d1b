"""The stored form of the index: immutable segments, each a document table and its postings.

A posting is one 64-bit key, a term's hash above a document's place in the segment, and a count.
Sorted keys are cut into blocks by their leading bits, so a term's block is known without a
directory. A block holds, little-endian:

    u64              the number of terms
    u64 each term    its hash, above the number of its postings less one
    u16 each posting the document's place
    u8  each posting how often the term occurs there, up to 255
"""

import secrets
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from recalld.store.connection import Connection
from recalld.store.queries import queries

Array = NDArray[Any]

SQL = queries("index")
MAX_DOCUMENTS = 1 << 16
PLACE = np.uint64(MAX_DOCUMENTS - 1)
BLOCK_POSTINGS = 1024
KINDS = ("prompt", "reply", "summary", "thinking", "tool_call", "tool_result", "system")
DOCUMENT = np.dtype(
    [
        ("number", "<i8"),
        ("session", "<i8"),
        ("at", "<u4"),
        ("length", "<u4"),
        ("kind", "u1"),
        ("subagent", "?"),
    ]
)


class Segment(msgspec.Struct, frozen=True):
    id: int
    size: int
    postings: int
    bits: int

    @classmethod
    def new(cls, size: int, postings: int) -> "Segment":
        return cls(secrets.randbits(63), size, postings, (postings // BLOCK_POSTINGS).bit_length())


class Postings(NamedTuple):
    keys: Array
    counts: Array


class PostingBlock(NamedTuple):
    heads: Array
    places: Array
    counts: Array

    @classmethod
    def decode(cls, data: bytes) -> "PostingBlock":
        terms = int.from_bytes(data[:8], "little")
        start = 8 + 8 * terms
        size = (len(data) - start) // 3
        return cls(
            np.frombuffer(data, "<u8", terms, 8),
            np.frombuffer(data, "<u2", size, start),
            np.frombuffer(data, "u1", size, start + 2 * size),
        )

    def frequencies(self) -> Array:
        """In how many documents each term is."""
        return (self.heads & PLACE).astype(np.intp) + 1


def run_starts(values: Array) -> Array:
    """Where each run of equal values starts."""
    changed = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=changed[1:])
    return np.flatnonzero(changed)


def list_segments(connection: Connection) -> list[Segment]:
    """Largest first."""
    return [Segment(*row) for row in connection.execute(SQL["segments"], binary=True)]


def read_documents(connection: Connection, segment: Segment) -> Array:
    rows = connection.execute(SQL["documents"], {"id": segment.id}, binary=True).fetchall()
    return np.frombuffer(rows[0][0] if rows else b"", DOCUMENT)


def read_numbers(connection: Connection, query: bytes, **parameters: Any) -> Array:
    """Run a query that packs its integers into one string."""
    ((packed,),) = connection.execute(query, parameters, binary=True)
    return np.frombuffer(packed, ">i8").astype(np.int64)


def read_postings(connection: Connection, segment: Segment, part: int, bits: int) -> Postings:
    """The postings whose keys start with the `bits` bits of `part`."""
    first = (part << segment.bits) >> bits
    last = (((part + 1) << segment.bits) - 1) >> bits
    rows = connection.execute(
        SQL["block_range"], {"segment": segment.id, "first": first, "last": last}, binary=True
    )
    blocks = [PostingBlock.decode(data) for (data,) in rows]
    whole = PostingBlock(*map(np.concatenate, zip(*blocks, strict=True)))
    keys = np.repeat(whole.heads & ~PLACE, whole.frequencies()) | whole.places
    inside = slice(None) if segment.bits >= bits else keys >> np.uint64(64 - bits) == part
    return Postings(keys[inside], whole.counts[inside])


def write_documents(connection: Connection, segment: Segment, documents: Array) -> None:
    row = msgspec.structs.asdict(segment) | {"documents": documents.tobytes()}
    connection.execute(SQL["add_segment"], row)


def write_postings(
    connection: Connection, segment: Segment, postings: Postings, blocks: range
) -> None:
    """Store sorted postings. Empty blocks are written too, so that a lost one can be told."""
    keys, counts = postings
    starts = run_starts(keys & ~PLACE)
    sizes = np.diff(starts, append=len(keys))
    heads = ((keys[starts] & ~PLACE) | (sizes - 1).astype(np.uint64)).astype("<u8")
    places = keys.astype("<u2")
    floors = np.array([block << (64 - segment.bits) for block in blocks], np.uint64)
    term_edges = np.append(np.searchsorted(heads, floors), len(heads))
    edges = np.append(starts, len(keys))[term_edges].tolist()
    terms = term_edges.tolist()
    with connection.cursor() as cursor, cursor.copy(SQL["add_blocks"]) as copy:
        copy.set_types(["int8", "int4", "bytea"])
        for i, block in enumerate(blocks):
            parts = (
                (terms[i + 1] - terms[i]).to_bytes(8, "little"),
                heads[terms[i] : terms[i + 1]].data,
                places[edges[i] : edges[i + 1]].data,
                counts[edges[i] : edges[i + 1]].data,
            )
            copy.write_row((segment.id, block, b"".join(parts)))
