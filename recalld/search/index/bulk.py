"""The terms of many texts at once, as hashes.

`terms.py` says what a text's terms are, one word at a time. That would be most of the cost of a
capture. So numpy finds the distinct words, which are a few in a hundred, splits those that are
plain words or identifiers, and leaves it only the rest. A property test holds the two to the same
result.
"""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from recalld.search.index import terms
from recalld.search.index.segments import PLACE, Array

_LONGEST = 64
_TABLE_BITS = 18
_MASKS = np.array([(1 << 8 * size) - 1 for size in range(9)], np.uint64)
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_PADDING = b" " * 8
_IS_MARK = np.zeros(0x1000, bool)  # For U+2000 to U+2FFF, whose UTF-8 starts with E2.
_IS_MARK[np.r_[0x000:0x070, 0x190:0x200, 0x500:0x600]] = True


class Occurrences(NamedTuple):
    """A hash for each occurrence of a term, in the order of the texts."""

    hashes: Array
    lengths: Array
    """How many of them each text has."""


def occurrences(texts: Sequence[bytes]) -> Occurrences:
    """`texts` are UTF-8."""
    data = b" ".join([b"", *texts, _PADDING])
    raw = np.frombuffer(data, np.uint8)
    inside = _word_bytes(raw)
    edges = np.flatnonzero(inside[1:] != inside[:-1])
    starts, sizes = edges[::2] + 1, edges[1::2] - edges[::2]
    distinct, words = _distinct(_fingerprints(data, starts, sizes))
    hashes, counts = _word_hashes(_spaced(raw, starts[distinct], sizes[distinct]))

    firsts, counts = (counts.cumsum() - counts).take(words), counts.take(words)
    text_ends = starts.searchsorted(np.cumsum([len(text) + 1 for text in texts], dtype=np.intp))
    lengths = np.diff(np.append(0, counts.cumsum())[text_ends], prepend=0)
    return Occurrences(hashes.take(_ranges(firsts, counts)), lengths)


def _word_bytes(raw: Array) -> Array:
    """Leaving out the dashes, quotes, arrows and box lines that agents write keeps words ASCII."""
    inside = _within(raw | 32, "a", "z") | _within(raw, "0", "9")
    inside |= (raw == ord("_")) | (raw > 127)
    leads = np.flatnonzero(raw == 0xE2)
    marks = leads[_IS_MARK[(raw[leads + 1].astype(np.intp) & 63) << 6 | raw[leads + 2] & 63]]
    inside[marks] = inside[marks + 1] = inside[marks + 2] = False
    return inside


def _distinct(keys: Array) -> tuple[Array, Array]:
    """The places of some keys, and which of those each key equals. A few are there repeatedly.

    This is a hash table that keeps one key of each slot, as sorting takes many times as long.
    """
    bits = min(len(keys).bit_length() + 1, _TABLE_BITS)
    slots = _slots(keys, bits)
    table = np.full(1 << bits, -1, np.int32)
    table[slots] = np.arange(len(keys), dtype=np.int32)
    taken = np.flatnonzero(table >= 0)
    kept = table[taken]
    table[taken] = np.arange(len(taken))
    equals = table.take(slots).astype(np.intp)
    others = np.flatnonzero(keys.take(kept).take(equals) != keys)
    equals[others] = np.arange(len(others)) + len(kept)
    return np.concatenate([kept, others]), equals


def _slots(keys: Array, bits: int) -> Array:
    return (keys >> np.uint64(64 - bits)).view(np.intp)


def _ranges(starts: Array, sizes: Array) -> Array:
    """The numbers of each range, one range after another."""
    numbers: Array = (starts + sizes - sizes.cumsum()).repeat(sizes)
    numbers += np.arange(len(numbers))
    return numbers


def _spaced(raw: Array, starts: Array, sizes: Array) -> bytes:
    """These words, with a space before and after each."""
    words = raw.take(_ranges(starts, sizes + 1))
    words[(sizes + 1).cumsum() - 1] = 32
    return b" " + words.tobytes()


def _word_hashes(data: bytes) -> tuple[Array, Array]:
    """The terms of each word in turn, and how many each has."""
    raw = np.frombuffer(data + _PADDING, np.uint8)
    # Without its underscores, an identifier is one run of bytes and so is each of its parts.
    joined = raw != ord("_")
    bare = raw[joined]
    spaces = np.flatnonzero(bare[: -len(_PADDING)] == 32)
    starts, ends = spaces[:-1] + 1, spaces[1:]
    seams = _seams(raw)[joined]
    seams[starts] = False
    cuts = np.flatnonzero(seams)
    cut_words = starts.searchsorted(cuts, "right") - 1

    odd = _odd_words(bare, starts, ends, cuts, cut_words)
    cuts, cut_words = cuts[~odd[cut_words]], cut_words[~odd[cut_words]]
    first = np.diff(cut_words, prepend=-1) != 0
    last = np.diff(cut_words, append=-1) != 0
    plain, split = np.flatnonzero(~odd), cut_words[first]
    hashes = _MEMO.hashes(
        (bare | 32).tobytes(),  # Lower case, and digits stay as they are.
        np.concatenate([starts[plain], starts[split], cuts]),
        np.concatenate([ends[plain], cuts[first], np.where(last, ends[cut_words], _next(cuts))]),
    )

    spaces = np.flatnonzero(raw[: len(data)] == 32)
    rest = list(map(terms.HASHES.__getitem__, _slices(data, spaces[:-1][odd] + 1, spaces[1:][odd])))
    sizes = np.fromiter(map(len, rest), np.intp, len(rest)) // 8
    hashes = np.concatenate([hashes, np.frombuffer(b"".join(rest), "<u8")])
    words = np.concatenate([plain, split, cut_words, np.flatnonzero(odd).repeat(sizes)])
    return hashes[words.argsort(kind="stable")], np.bincount(words, minlength=len(starts))


def _slices(data: bytes, starts: Array, ends: Array) -> list[bytes]:
    return [data[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]


def _next(values: Array) -> Array:
    return np.roll(values, -1)


def _within(data: Array, low: str, high: str) -> Array:
    inside: Array = data - np.uint8(ord(low)) <= ord(high) - ord(low)
    return inside


def _seams(raw: Array) -> Array:
    """The bytes at which a part of an identifier may start."""
    upper, lower, digit = _within(raw, "A", "Z"), _within(raw, "a", "z"), _within(raw, "0", "9")
    before, here, after, beyond = slice(0, -3), slice(1, -2), slice(2, -1), slice(3, None)
    plural = (raw[after] == ord("s")) & ~lower[beyond]  # As in `URLs`.
    seams = np.zeros(len(raw), bool)
    seams[here] = (upper | lower | digit)[here] & (
        (raw[before] == ord("_"))
        | (digit[here] != digit[before])
        | upper[here] & (lower[before] | lower[after] & ~plural)
    )
    return seams


def _odd_words(bare: Array, starts: Array, ends: Array, cuts: Array, cut_words: Array) -> Array:
    """Those that are not ASCII, are empty or very long, or might be a hash or a random id."""
    sizes = ends - starts
    odd: Array = (sizes > _LONGEST) | (sizes == 0)
    odd[starts.searchsorted(np.flatnonzero(bare > 127), "right") - 1] = True
    at_digit = cut_words[_within(bare[cuts], "0", "9") | _within(bare[cuts - 1], "0", "9")]
    odd[at_digit[sizes[at_digit] >= terms.SHORT_COMMIT]] = True
    odd[cut_words[3:][cut_words[3:] == cut_words[:-3]]] = True  # Five parts or more.
    return odd


class _Memo(threading.local):
    """From a word's fingerprint to the hash of its stem. A collision overwrites."""

    def __init__(self) -> None:
        self._keys, self._values = np.zeros((2, 1 << _TABLE_BITS), np.uint64)

    def hashes(self, data: bytes, starts: Array, ends: Array) -> Array:
        keys = _fingerprints(data, starts, ends - starts)
        slots = _slots(keys, _TABLE_BITS)
        values: Array = self._values.take(slots)
        missed = np.flatnonzero(self._keys.take(slots) != keys)
        distinct, equals = _distinct(keys[missed])
        new = missed[distinct]
        words = _spaced(np.frombuffer(data, np.uint8), starts[new], ends[new] - starts[new])
        values[missed] = np.frombuffer(terms.stem_hashes(words.split()), "<u8")[equals] & ~PLACE
        self._keys[slots[new]] = keys[new]
        kept = new[self._keys[slots[new]] == keys[new]]
        self._values[slots[kept]] = values[kept]
        return values


def _fingerprints(data: bytes, starts: Array, sizes: Array, left: int = _LONGEST) -> Array:
    """64 bits for each word, taken eight bytes at a time. A very long one equals no other."""
    if not left:
        return starts.astype(np.uint64) * _MIXER
    eights: Array = np.ndarray(len(data) - 7, "V8", data, strides=(1,))
    keys: Array = eights[starts].view("<u8")
    keys &= _MASKS.take(sizes, mode="clip")
    keys *= _MIXER
    if len(longer := np.flatnonzero(sizes > 8)):
        mixed = keys[longer]
        mixed ^= mixed >> np.uint64(29)
        tails = _fingerprints(data, starts[longer] + 8, sizes[longer] - 8, left - 8)
        keys[longer] = (mixed * _MIXER ^ tails ^ tails >> np.uint64(32)) * _MIXER
    return keys


_MEMO = _Memo()
