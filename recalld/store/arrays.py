"""Arrays in Postgres's binary form. psycopg makes its own in Python, one item at a time."""

import struct
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Dumper
from psycopg.types.string import BytesBinaryDumper

_TYPES = psycopg.postgres.types
_BIGINT = struct.Struct("!iq")
_UUID_SIZE = (16).to_bytes(4)


class Uuids:
    """A `uuid[]` parameter, from the bytes of each id."""

    def __init__(self, ids: Iterable[bytes]) -> None:
        items = list(ids)
        self.encoded = _UUID_SIZE.join([_head("uuid", len(items)), *items])


class _UuidsDumper(Dumper):
    format, oid = psycopg.pq.Format.BINARY, _TYPES["uuid"].array_oid

    def dump(self, obj: Uuids) -> Buffer:
        return obj.encoded


def register(connection: psycopg.Connection[Any]) -> None:
    connection.adapters.register_dumper(Uuids, _UuidsDumper)
    # For a `bytea` column of a COPY, psycopg would pick a dumper that is written in Python.
    connection.adapters.register_dumper(None, BytesBinaryDumper)


def texts(items: Iterable[str]) -> bytes:
    """A `text[]` for a binary COPY."""
    encoded = [len(item).to_bytes(4) + item for item in map(str.encode, items)]
    return b"".join([_head("text", len(encoded)), *encoded])


def bigints(items: Sequence[int]) -> bytes:
    """A `bigint[]` for a binary COPY."""
    return b"".join([_head("int8", len(items)), *map(partial(_BIGINT.pack, 8), items)])


def _head(type_name: str, length: int) -> bytes:
    """One dimension, no nulls, counted from 1."""
    return struct.pack("!5i", 1, 0, _TYPES[type_name].oid, length, 1)
