"""The signs of many vectors, and finding those that agree most with a query's.

They are held as one bitmap for each dimension. So a query reads only the dimensions in which it is
largest, which say the most about a cosine, and each operation counts for 64 vectors.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from recalld.search.index.segments import Array

COMPARED = 128
_WORD = 64
_FEW = 3
_BLOCK_WORDS = 8192  # The rows of a block that are worked on at once fit the processor's cache.


class Signs(NamedTuple):
    """Immutable."""

    blocks: tuple[Array, ...] = ()
    """Each has a row for each dimension, of up to `_BLOCK_WORDS` words."""
    rest: Array = np.empty((0, 0), np.uint8)
    """The vectors in the last word, if it is not full, as they were given."""

    @property
    def dimensions(self) -> int:
        """Rounded up to whole bytes."""
        return len(self.blocks[0])

    def extended(self, rows: Array) -> "Signs":
        """`rows` has a vector's signs in each, packed as `numpy.packbits` does."""
        *full, last = self.blocks or [np.empty((8 * rows.shape[1], 0), np.uint64)]
        if len(self.rest):
            rows, last = np.vstack([self.rest, rows]), last[:, :-1]
        columns = np.ascontiguousarray(rows.T)
        added = [bitmap(column & (128 >> bit)) for column in columns for bit in range(8)]
        joined = np.hstack([last, np.array(added)])
        starts = range(0, joined.shape[1], _BLOCK_WORDS)
        full += [np.ascontiguousarray(joined[:, at : at + _BLOCK_WORDS]) for at in starts]
        return Signs(tuple(full), rows[len(rows) - len(rows) % _WORD :].copy())

    def nearest(self, query: Array, among: Array, count: int) -> Array:
        """The indexes of the `count` best of the vectors in the bitmap `among`."""
        compared = np.argsort(-np.abs(query), kind="stable")[:COMPARED].tolist()
        positive = (query > 0).tolist()
        # In a small scope, only the words that hold some of it are read.
        few = _FEW * np.count_nonzero(among) < len(among)
        words = np.flatnonzero(among) if few else np.arange(len(among))
        parts = np.split(words, words.searchsorted(range(_BLOCK_WORDS, len(among), _BLOCK_WORDS)))
        sums = []
        for block, part in zip(self.blocks, parts, strict=True):
            own = part % _BLOCK_WORDS
            rows = ((at, block[at].take(own) if few else block[at]) for at in compared)
            sums.append(_sum(row if positive[at] else ~row for at, row in rows))
        better, tied = np.zeros(len(words), np.uint64), among[words]
        for digit in reversed([np.concatenate(digits) for digits in zip(*sums, strict=True)]):
            higher = tied & digit
            if np.bitwise_count(better | higher).sum() > count:
                tied = higher
            else:
                better, tied = better | higher, tied & ~digit
        found = np.concatenate([_indexes(better, count), _indexes(tied, count)])[:count]
        indexes: Array = words[found // _WORD] * _WORD + found % _WORD
        return indexes


def bitmap(flags: Array) -> Array:
    packed = np.packbits(flags)
    return np.concatenate([packed, np.zeros(-len(packed) % 8, np.uint8)]).view(np.uint64)


def _indexes(bits: Array, words: int) -> Array:
    """Of the set bits, in the first `words` words that have any."""
    held = np.flatnonzero(bits)[:words]
    found = np.flatnonzero(np.unpackbits(bits[held].view(np.uint8)))
    indexes: Array = held[found // _WORD] * _WORD + found % _WORD
    return indexes


def _sum(bitmaps: Iterable[Array]) -> list[Array]:
    """For each bit, how many of the bitmaps have it: a bitmap for each binary digit, lowest first.

    Three bitmaps of one digit are added into one of that digit and one of the next.
    """
    digits: list[list[Array]] = []

    def add(bits: Array, digit: int) -> None:
        if digit == len(digits):
            digits.append([])
        digits[digit].append(bits)
        if len(digits[digit]) == 3:
            first, second, third = digits[digit]
            odd, carry = first ^ second, first & second
            carry |= odd & third
            odd ^= third
            digits[digit] = [odd]
            add(carry, digit + 1)

    for bits in bitmaps:
        add(bits, 0)
    for digit, held in enumerate(digits):
        if len(held) == 2:
            add(np.zeros_like(held[0]), digit)
    return [held[0] for held in digits]
