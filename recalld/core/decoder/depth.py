"""Measuring the nesting of JSON without decoding it."""

from itertools import accumulate

MAX_DEPTH = 200

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_CHUNK = 1 << 16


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
