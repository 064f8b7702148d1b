"""Reading one line of JSON, and saving the whole records of one that a crash has damaged."""

import gc
import json
import math
import re
from itertools import accumulate, pairwise
from typing import Any

import msgspec

from recalld.core.events import Fault, Reason
from recalld.core.text import storable

Json = dict[str, Any]
MAX_DEPTH = 200

_PADDING = " \t\r\n\x00\ufeff"
_STRING = r'"(?>[^"\\]++|\\.)*+"'
_SKIP = re.compile(f"[{_PADDING}]*+")
_UP_TO_NUL = re.compile(rf'((?>[^"\x00]++|{_STRING})*+(?:".*)?)\x00*+', re.DOTALL)
_ANY_STRING = re.compile(_STRING, re.DOTALL)
# In reversed text, a quote is escaped if an odd number of backslashes follows it.
_BACKWARDS = re.compile(
    r'(?>[^"{}]++|"(?>[^"]++|"(?=(?>\\\\)*+\\(?!\\)))*+")*+([{}])',
    re.DOTALL,
)
_UNFINISHED = re.compile(rf'(?>[^"]++|{_STRING})*+', re.DOTALL)
# How Claude Code and Codex begin a record, and nothing that they put inside one.
_RECORD_START = re.compile(
    r'\{ ?"(?:(parentUuid)"|(timestamp)": ?"[^"]{0,40}+",[^{]{0,100}"payload")'
)
_DECODER = msgspec.json.Decoder()
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_CHUNK = 1 << 16


class Decoded(msgspec.Struct, frozen=True):
    """The whole records of a line. The fault's payload is neither redacted nor cut."""

    values: tuple[dict[str, Any], ...] = ()
    fault: Fault | None = None


def decode(line: bytes) -> Decoded:
    """Never raises, and takes linear time. The values can always be encoded again."""
    try:
        value = _DECODER.decode(line)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return _too_deep(line) if is_too_deep(line) else Decoded(*salvage(_text(line)))
    if len(line) > 2 * MAX_DEPTH and _nests_too_deep(value):
        return _too_deep(line)
    return Decoded((value,)) if type(value) is dict else Decoded(fault=no_object(_text(line)))


def _too_deep(line: bytes) -> Decoded:
    detail = f"The record is nested more than {MAX_DEPTH} deep."
    return Decoded(fault=Fault(Reason.TOO_DEEP, detail, storable(_text(line))))


def _nests_too_deep(value: object) -> bool:
    """The collector lists a whole level in one call, and never reads the strings."""
    level = [value]
    for _ in range(MAX_DEPTH):
        if not (level := gc.get_referents(*level)):
            return False
    return any(isinstance(item, dict | list) for item in level)


def is_whole(line: bytes) -> bool:
    """Whether a last line with no newline is complete, so that there is no need to wait."""
    return line.rstrip(b" \t\r\n\x00").endswith(b"}") and decode(line).fault is None


def _text(line: bytes) -> str:
    return line.decode(errors="replace")


def no_object(text: str) -> Fault:
    detail = "The line is JSON, but not an object."
    return Fault(Reason.UNEXPECTED_SHAPE, detail, storable(text.strip(_PADDING)))


def salvage(text: str) -> tuple[tuple[Json, ...], Fault | None]:
    """Take whole records from the front, the back and the middle. What is left is the fault."""
    if not text.strip(_PADDING):
        return (), Fault(Reason.INVALID_JSON, "The line holds only NUL bytes or white space.")
    values, rest, problem = _from_the_front(text)
    if "\x00" in rest:
        more, left, _ = _from_the_front(_UP_TO_NUL.sub(r"\1", rest))
        if not left:
            values, rest = values + more, ""
    if not rest:
        return tuple(values), None
    if not values and not problem:
        return (), no_object(rest)
    last, rest = _from_the_back(rest)
    middle, rest = _from_the_middle(rest)
    detail = f"Not a whole JSON object: {problem or 'extra text'}."
    fault = Fault(Reason.INVALID_JSON, detail, storable(rest)) if rest else None
    return (*values, *middle, *last), fault


def _from_the_front(text: str) -> tuple[list[Json], str, str]:
    """The leading records, the text after them, and why that is not JSON, if it is not."""
    values: list[Json] = []
    position = _after_padding(text, 0)
    while position < len(text):
        try:
            value, end = _read_leniently(text, position)
        except ValueError as error:
            return values, text[position:], str(error)
        end = _after_padding(text, end)
        if type(value) is not dict:
            return values, text[position:], "extra text" if end < len(text) else ""
        if text.startswith((",", "]", "}"), end) and text[end:].strip(_PADDING) != ",":
            return values, text[position:], "a part of a larger value"
        values.append(value)
        position = end
    return values, "", ""


def _after_padding(text: str, position: int) -> int:
    padding = _SKIP.match(text, position)
    return padding.end() if padding else position


def _from_the_back(text: str) -> tuple[list[Json], str]:
    """The records that end a damaged text, and the text before them."""
    backwards = text[::-1]
    found = []
    position = _after_padding(backwards, 0)
    while backwards.startswith("}", position) and (stop := _opening(backwards, position)):
        start = len(text) - stop
        try:
            value, end = _read_leniently(text[start : len(text) - position], 0)
        except ValueError:
            break  # It stays in the fault's payload.
        if end != stop - position or not value:
            break
        found.append((start, value))
        position = _after_padding(backwards, stop)
    if found and _may_be_inner(text, found[-1][0]):
        found.pop()
    rest = text[: found[-1][0]] if found else text
    return [value for _, value in reversed(found)], rest.strip(_PADDING)


def _from_the_middle(text: str) -> tuple[list[Json], str]:
    """The records between two fragments, and the fragments, each on a line of its own."""
    starts = [
        found.start()
        for found in _RECORD_START.finditer(text)
        if _begins_like_a_record(text, found.start())
    ]
    values: list[Json] = []
    fragments = []
    pending = 0
    for start, end in pairwise([*starts, len(text)]):
        whole, left, _ = _from_the_front(text[start:end])
        if whole:
            values += whole
            fragments.append(text[pending:start].strip(_PADDING))
            pending = end - len(left)
    return values, "\n".join(filter(None, [*fragments, text[pending:]]))


def _begins_like_a_record(text: str, start: int) -> bool:
    """Whether the text at `start` begins as a record does, and as the line itself does."""
    first, own = _RECORD_START.match(text), _RECORD_START.match(text, start)
    return bool(first and own and first.lastindex == own.lastindex)


def _opening(backwards: str, position: int) -> int | None:
    """Just past the brace that opens the object which closes at `position`."""
    depth = 0
    while brace := _BACKWARDS.match(backwards, position):
        position = brace.end()
        depth += 1 if brace[1] == "}" else -1
        if not depth:
            return position
    return None


def _may_be_inner(text: str, start: int) -> bool:
    """Whether the object at `start` could be a part of the record that breaks off before it.

    It could where that record expects a value. There, only an object that begins as the broken
    record does is believed. Any other stays in the fault, where it can be seen.
    """
    before = text[:start].rstrip(" \t\r\n")
    if not before.endswith((":", ",", "[")):
        return False
    outside = _UNFINISHED.match(before)
    if text.startswith("{") and outside and outside.end() < len(before):
        return False  # It breaks off inside a string, where no bare quote can follow.
    if before.endswith(",") and _innermost(before) == "{":
        return False  # A key has to come next.
    return not _begins_like_a_record(text, start)


def _innermost(fragment: str) -> str | None:
    """The bracket that was opened last and is still open."""
    opened = []
    for bracket in re.findall(r"[][{}]", _ANY_STRING.sub("", fragment)):
        if bracket in "[{":
            opened.append(bracket)
        elif opened:
            opened.pop()
    return opened[-1] if opened and fragment.startswith("{") else None


def _float(literal: str) -> float | str:
    """A number that cannot be encoded again is kept as its text."""
    number = float(literal)
    return number if math.isfinite(number) else literal


def _integer(literal: str) -> int | str:
    return int(literal) if len(literal) <= 4000 else literal


_LENIENT = json.JSONDecoder(
    strict=False, parse_float=_float, parse_int=_integer, parse_constant=lambda _: None
)


def _read_leniently(text: str, start: int) -> tuple[Any, int]:
    """The value at `start` and where it ends, or a ValueError that gives the cause."""
    try:
        value, end = _LENIENT.raw_decode(text, start)
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").removesuffix(" starting").lower()
        raise ValueError(f"{cause} at character {error.pos - start + 1}") from None
    except RecursionError:
        raise ValueError("nested too deeply") from None
    # A fragment before a record can make the first check take its brackets for a string's.
    if is_too_deep(text[start:end].encode()):
        raise ValueError("nested too deeply")
    return (
        _without_lone_surrogates(value) if _SURROGATE_ESCAPE.search(text, start, end) else value
    ), end


def _without_lone_surrogates(value: Any) -> Any:
    return json.loads(storable(json.dumps(value, ensure_ascii=False)))


def is_too_deep(line: bytes) -> bool:
    """Brackets inside strings do not count. Few lines have enough of them to be walked."""
    if len(line) <= MAX_DEPTH or _count(line, b"{") + _count(line, b"[") <= MAX_DEPTH:
        return False
    if b'\\"' in line:
        line = line.replace(b"\\\\", b"").replace(b'\\"', b"")
    structure = line.translate(None, _NOT_STRUCTURE)
    depth = in_string = 0
    for start in range(0, len(structure), _CHUNK):
        parts = structure[start : start + _CHUNK].split(b'"')
        steps = b"".join(parts[in_string::2]).translate(_STEPS)
        depths = list(accumulate(memoryview(steps).cast("b"), initial=depth))
        if max(depths) > MAX_DEPTH:
            return True
        depth, in_string = max(depths[-1], 0), (in_string + len(parts) - 1) % 2
    return False


def _count(line: bytes, bracket: bytes) -> int:
    """Up to one past the limit. `replace` skips ahead with `memchr`, and `count` does not."""
    return len(line) - len(line.replace(bracket, b"", MAX_DEPTH + 1))
