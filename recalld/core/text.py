"""Making arbitrary text safe for Postgres and for terminals."""

import re

import msgspec

TEXT_LIMIT = 8 * 1024**2
TRIM_MARK = "\n[… trimmed by recalld …]\n"

_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPE = re.compile(r"\\\\|\\u0000")
_ESCAPE_SEQUENCE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def storable(text: str) -> str:
    """Replace what Postgres rejects: NUL and half a surrogate pair."""
    text = text.replace("\x00", "\ufffd")
    if not text.isascii():
        try:
            text.encode()  # Many times quicker than the search.
        except UnicodeEncodeError:
            return _SURROGATE.sub("\ufffd", text)
    return text


def without_escapes(text: str) -> str:
    """Drop colour codes and other terminal sequences."""
    return _ESCAPE_SEQUENCE.sub("", text) if "\x1b" in text else text


def printable(text: str) -> str:
    """Text that cannot move the cursor, retitle the window or reorder a line."""
    return _UNPRINTABLE.sub("\ufffd", without_escapes(text).replace("\r\n", "\n"))


def one_line(text: str, limit: int) -> str:
    """The start of `text`, with white space folded and a mark if there is more."""
    line = " ".join(text[: limit * 8].split())
    return line if len(line) <= limit and len(text) <= limit * 8 else line[: limit - 1] + "…"


def head_and_tail(text: str, limit: int, margin: int = 0) -> str:
    """`text` itself if it fits. Each end keeps `margin` characters more than its share."""
    if len(text) <= limit + 2 * margin + len(TRIM_MARK):
        return text
    return text[: limit * 3 // 4 + margin] + TRIM_MARK + text[-(limit // 4 + margin) :]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def time_left(seconds: float) -> str:
    """No more exact than an estimate is."""
    if seconds < 55:
        return f"about {max(10 * round(seconds / 10), 10)} seconds left"
    if seconds < 90 * 60:
        return f"about {counted(round(seconds / 60), 'minute')} left"
    return f"about {counted(round(seconds / 3600), 'hour')} left"


def storable_json(value: object) -> str:
    """JSON text that Postgres takes as jsonb."""
    text = msgspec.json.encode(value).decode()
    return _ESCAPE.sub(lambda found: found[0] if found[0] == "\\\\" else "\ufffd", text)
