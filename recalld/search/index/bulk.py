"""The terms of many texts at once, as hashes.

`terms.py` says what a text's terms are, one word at a time. That is most of the cost of a capture,
so here numpy does the same for all plain words and identifiers, and leaves it only the rest. A
property test holds the two to the same result.
"""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from recalld.search.index import terms
from recalld.search.index.segments import PLACE, Array

_LONGEST = 64
_MEMO_BITS = 18
_MASKS = np.array([(1 << 8 * size) - 1 for size in range(9)], np.uint64)
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_PADDING = b" " * 8
_IS_MARK = np.zeros(0x1000, bool)  # For U+2000 to U+2FFF, whose UTF-8 starts with E2.
_IS_MARK[np.r_[0x000:0x070, 0x190:0x200, 0x500:0x600]] = True


class Occurrences(NamedTuple):
    """One entry for each occurrence of a term, in no order."""

    hashes: Array
    texts: Array
    """Which of the texts it is in."""


def occurrences(texts: Sequence[str]) -> Occurrences:
    encoded = [text.encode("utf-8", "replace") for text in texts]
    data = _without_marks(b" ".join([b"", *encoded, _PADDING]).translate(terms.SEPARATORS))
    raw = np.frombuffer(data, np.uint8)
    text_ends = np.cumsum([len(text) + 1 for text in encoded], dtype=np.intp)

    # Without its underscores, an identifier is one run of bytes and so is each of its parts.
    joined = raw != ord("_")
    bare = raw[joined]
    underscores = np.flatnonzero(~joined)
    text_ends -= np.searchsorted(underscores, text_ends)
    edges = np.flatnonzero((bare[1:] == 32) != (bare[:-1] == 32)) + 1
    starts, ends = edges[::2], edges[1::2]
    owners = np.repeat(
        np.arange(len(texts), dtype=np.uint16), np.diff(starts.searchsorted(text_ends), prepend=0)
    )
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

    shifted = underscores - np.arange(len(underscores))
    spans = (edge + shifted.searchsorted(edge, "right") for edge in (starts[odd], ends[odd]))
    rest = [terms.HASHES[data[a:b]] for a, b in zip(*map(np.ndarray.tolist, spans), strict=True)]
    sizes = np.fromiter(map(len, rest), np.intp, len(rest)) // 8
    return Occurrences(
        np.concatenate([hashes, np.frombuffer(b"".join(rest), "<u8")]),
        np.concatenate(
            [owners[plain], owners[split], owners[cut_words], owners[odd].repeat(sizes)]
        ),
    )


def _without_marks(data: bytes) -> bytes:
    """Blank the dashes, quotes, arrows and box lines that agents write, so words stay ASCII."""
    if data.isascii():
        return data
    raw = np.frombuffer(data, np.uint8).copy()
    leads = np.flatnonzero(raw == 0xE2)
    marks = leads[_IS_MARK[(raw[leads + 1].astype(np.intp) & 63) << 6 | raw[leads + 2] & 63]]
    raw[marks] = raw[marks + 1] = raw[marks + 2] = 32
    return raw.tobytes()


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
    """Those that are not ASCII, are very long, or might be a hash or a random id."""
    sizes = ends - starts
    odd: Array = sizes > _LONGEST
    odd[starts.searchsorted(np.flatnonzero(bare > 127), "right") - 1] = True
    at_digit = cut_words[_within(bare[cuts], "0", "9") | _within(bare[cuts - 1], "0", "9")]
    odd[at_digit[sizes[at_digit] >= terms.SHORT_COMMIT]] = True
    odd[cut_words[3:][cut_words[3:] == cut_words[:-3]]] = True  # Five parts or more.
    return odd


class _Memo(threading.local):
    """From a word's fingerprint to the hash of its stem. A collision overwrites."""

    def __init__(self) -> None:
        self._keys, self._values = np.zeros((2, 1 << _MEMO_BITS), np.uint64)

    def hashes(self, data: bytes, starts: Array, ends: Array) -> Array:
        keys = _fingerprints(data, starts, ends - starts)
        slots = (keys >> np.uint64(64 - _MEMO_BITS)).astype(np.intp)
        values: Array = self._values.take(slots)
        missed = np.flatnonzero(self._keys.take(slots) != keys)
        _, firsts, repeats = np.unique(keys[missed], return_index=True, return_inverse=True)
        new, text = missed[firsts], data.decode("latin-1")
        words = [text[a:b] for a, b in zip(starts[new].tolist(), ends[new].tolist(), strict=True)]
        values[missed] = np.frombuffer(terms.stem_hashes(words), "<u8")[repeats] & ~PLACE
        new = new[np.diff(slots[new], prepend=-1) != 0]  # One for each slot; they are in order.
        self._keys[slots[new]], self._values[slots[new]] = keys[new], values[new]
        return values


def _fingerprints(data: bytes, starts: Array, sizes: Array) -> Array:
    """64 bits for each word, taken eight bytes at a time."""
    eights: Array = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))
    keys: Array = (eights[starts] & _MASKS.take(sizes, mode="clip")) * _MIXER
    if len(longer := np.flatnonzero(sizes > 8)):
        mixed = keys[longer]
        mixed ^= mixed >> np.uint64(29)
        tails = _fingerprints(data, starts[longer] + 8, sizes[longer] - 8)
        keys[longer] = (mixed * _MIXER ^ tails ^ tails >> np.uint64(32)) * _MIXER
    return keys


_MEMO = _Memo()
