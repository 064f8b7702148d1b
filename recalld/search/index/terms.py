"""Text to terms: the one definition of which words count as the same.

Case, accents and English endings are dropped. An identifier gives itself and its parts, so
`getUserById` is found by that name, by `get_user_by_id` and by "user by id". Scripts that are
written without spaces give each character and each pair.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from typing import Generic, TypeVar

import Stemmer
from xxhash import xxh3_64_digest

T = TypeVar("T")

HASH_BITS = 48
SHORT_COMMIT = 7

UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff"
    "\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
)
RUN = re.compile(f"([{UNSPACED}]+)|((?:[^\\W{UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+)")
_ACCENT = re.compile("[\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u00ad\ufe0f]")
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]+")
_STROKED = str.maketrans("øØłŁđĐ\u0131", "oOlLdDi")
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_HEX = re.compile(r"(?=[a-f]*[0-9])[0-9a-f]{7,}")
_SEPARATORS = bytes(
    byte if byte > 127 or chr(byte).isalnum() or chr(byte) == "_" else 32 for byte in range(256)
)
_STEMMER = Stemmer.Stemmer("english", 0)


_IRREGULAR = """
    become became, begin began begun, bind bound, break broke broken, bring brought, build built,
    buy bought, catch caught, child children, choose chose chosen, come came, deal dealt,
    draw drew drawn, drive drove driven, eat ate eaten, fall fell fallen, feed fed, feel felt,
    fight fought, find found, fly flew flown, forget forgot forgotten, freeze froze frozen,
    get got gotten, give gave given, go went gone goes, grow grew grown, hang hung, hear heard,
    hide hid hidden, hold held, index indices, keep kept, know knew known, learn learnt, lose lost,
    make made, mean meant, meet met, override overrode overridden, overwrite overwrote overwritten,
    pay paid, rebuild rebuilt, rewrite rewrote rewritten, ride rode ridden, run ran, say said,
    see saw seen, seek sought, sell sold, send sent, show shown, sing sang sung, sleep slept,
    speak spoke spoken, spend spent, stand stood, steal stole stolen, stick stuck, swim swam swum,
    take took taken, teach taught, tell told, think thought, throw threw thrown,
    understand understood, wake woke woken, wear wore worn, write wrote written
"""

_BASE_FORMS = {
    form: base for base, *forms in map(str.split, _IRREGULAR.split(",")) for form in forms
}
"""The forms that a stemmer cannot undo by cutting off an ending."""
_ENCODED_BASE_FORMS = {form.encode(): base.encode() for form, base in _BASE_FORMS.items()}


def unaccented(text: str) -> str:
    if text.isascii():
        return text
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).translate(_STROKED)


def fold(text: str) -> str:
    """`text` without case or accents."""
    return unaccented(text).casefold()


def fold_text(text: str) -> str:
    """Like `fold`, but quick on a whole message, which can be megabytes of mostly ASCII."""
    return _folded(text, _fold_run)


def fold_in_place(text: str) -> str:
    """Like `fold_text`, but every character keeps its offset."""
    return _folded(text, _fold_each)


def _folded(text: str, fold_run: Callable[[re.Match[str]], str]) -> str:
    """Line by line, since a line of ASCII needs no scan."""
    lines = [text] if text.isascii() else text.splitlines(keepends=True)
    return "".join(
        (line if line.isascii() else _BEYOND_ASCII.sub(fold_run, line)).lower() for line in lines
    )


def _fold_run(run: re.Match[str]) -> str:
    return fold(run[0])


def _fold_each(run: re.Match[str]) -> str:
    return "".join(map(_fold_character, run[0]))


@lru_cache(maxsize=8192)
def _fold_character(character: str) -> str:
    return fold(character)[:1] or character


def words(text: str) -> list[bytes]:
    """Split at ASCII spaces and punctuation."""
    return text.encode("utf-8", "replace").translate(_SEPARATORS).split()


def terms(text: str) -> list[str]:
    """The terms of `text` in order, with repeats."""
    return [term for word in words(text) for term in TERMS[word]]


def hashed_terms(text: str) -> bytes:
    """The `term_hash` of each of `terms(text)`, little-endian."""
    return b"".join(map(HASHES.__getitem__, words(text)))


def stem_hashes(lowered: list[bytes]) -> bytes:
    """The hash of each word's stem, little-endian. Only its top bits are the `term_hash`."""
    stems = _STEMMER.stemWords(map(_ENCODED_BASE_FORMS.get, lowered, lowered))
    return b"".join(map(xxh3_64_digest, stems))


def term_hash(term: str) -> int:
    """In the top bits of a 64-bit integer."""
    return int.from_bytes(_digest(term), "little")


def is_hex(word: str) -> bool:
    """Whether `word` could be a commit id, which is also found by its first seven digits."""
    return _HEX.fullmatch(word) is not None


def _digest(term: str) -> bytes:
    return b"\0\0" + xxh3_64_digest(term.encode())[-HASH_BITS // 8 :]


def _stem(word: str) -> str:
    stem: str = _STEMMER.stemWord(_BASE_FORMS.get(word, word))
    return stem


def _word_terms(word: bytes) -> list[str]:
    if word.isascii():
        return _ascii_terms(word.decode())
    found: list[str] = []
    for unspaced, spaced in RUN.findall(unaccented(word.decode())):
        if unspaced:
            found += unspaced
            found += map(str.__add__, unspaced, unspaced[1:])
        elif spaced.isascii():
            found += _ascii_terms(spaced)
        else:
            found += [_stem(part) for part in spaced.casefold().split("_") if part]
    return found


def _ascii_terms(word: str) -> list[str]:
    """The whole word first, then its parts if it has several."""
    lower = word.lower()
    if word.isdigit():
        return [word]
    if word.isalpha() and word[1:] == lower[1:]:
        return [_stem(lower)]
    if is_hex(lower):
        return [lower, lower[:SHORT_COMMIT]] if len(word) > SHORT_COMMIT else [lower]
    pieces = [piece for piece in word.split("_") if piece]
    parts = [part for piece in pieces for part in _parts(piece)]
    if len(parts) > 1:
        parts.insert(0, "".join(pieces))
    return [_stem(part.lower()) for part in parts]


def _parts(piece: str) -> list[str]:
    """Split camel case. Random ids and base64 would split into noise, so they stay whole."""
    parts: list[str] = _PART.findall(piece)
    fragments = len(parts) > 4 and len(piece) < 2.8 * len(parts)
    return [piece] if fragments or _HEX.fullmatch(piece) else parts


class _WordCache(dict[bytes, T], Generic[T]):
    """A bounded memo whose hits run no Python code, unlike those of a wrapper function."""

    def __init__(self, compute: Callable[[bytes], T], limit: int) -> None:
        self._compute = compute
        self._limit = limit

    def __missing__(self, word: bytes) -> T:
        value = self._compute(word)
        if len(word) <= 64:
            if len(self) >= self._limit:
                self.clear()
            self[word] = value
        return value


TERMS = _WordCache(lambda word: tuple(_word_terms(word)), 20_000)
HASHES = _WordCache(lambda word: b"".join(map(_digest, _word_terms(word))), 20_000)


def forget() -> None:
    """Empty the caches of words, which take some megabytes."""
    TERMS.clear()
    HASHES.clear()
