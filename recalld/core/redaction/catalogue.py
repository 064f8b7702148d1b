"""Kingfisher's catalogue of vendors' tokens.

Only its scanner is used. Its validator would send each secret to the vendor.
"""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import structlog

from recalld.core.heap import IdleTimer, trim_heap
from recalld.core.redaction.spans import Span

if TYPE_CHECKING:
    from kingfisher_sdk import Finding, Scanner

log = structlog.get_logger()

WINDOW = 64 * 1024
"""Some of its rules take quadratic time, so it never sees more than this at once."""
_OVERLAP = 8 * 1024

# These report the text around a secret as well. Our own rules find the secret alone.
_TOO_WIDE = re.compile(
    r"betterleaks\.(?:private-key|generic-credential-uri|mongodb-connection-string|curl-auth-.*"
    r"|gcp-service-account|gcp-application-default-credentials)"
)
# Most rules want white space after a token. NULs would make it guess that the text is UTF-16.
_PUNCTUATION = bytes.maketrans(b")],<\x00", b"    \x01")
_FULL_STOP = re.compile(rb"\.(?=\s)")
_IDENTIFIER = re.compile(
    rb"[0-9a-f]{40}|[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|s\.[A-Za-z]{24}"
)
_SECRET_WORD = re.compile(rb"(?i)key|token|secret|passw")


class Catalogue:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def find(self, text: bytes) -> Iterator[Span]:
        for offset in range(0, max(len(text) - _OVERLAP, 1), WINDOW - _OVERLAP):
            for finding in self._scan(text[offset : offset + WINDOW]):
                start, end = _place(finding)
                is_cut = (offset and not start) or (end == WINDOW and offset + end < len(text))
                start, end = start + offset, end + offset
                if not is_cut and not _is_identifier(text, start, end):
                    yield Span(start, end, _kind(finding.rule_id))

    def touches(self, text: bytes) -> list[tuple[int, int]]:
        """Where `find` may have something to report, in a text of at most `WINDOW` bytes."""
        return [_place(finding) for finding in self._scan(text)]

    def _scan(self, text: bytes) -> list["Finding"]:
        text = _FULL_STOP.sub(b" ", text.translate(_PUNCTUATION) + b"\n")
        return [
            finding
            for finding in _scanner(self._folder).scan(b"\n" + text)
            if finding.visible and not _TOO_WIDE.fullmatch(finding.rule_id)
        ]


def _place(finding: "Finding") -> tuple[int, int]:
    location = finding.location
    return max(location["start_offset"] - 1, 0), location["end_offset"] - 1


def _is_identifier(text: bytes, start: int, end: int) -> bool:
    """A commit or a UUID that merely follows a vendor's name, or a member of `s` in code."""
    return bool(_IDENTIFIER.fullmatch(text, start, end)) and not _SECRET_WORD.search(
        text, max(start - 48, 0), start
    )


def _kind(rule: str) -> str:
    name = rule.removeprefix("betterleaks.").removeprefix("veles.secrets/").partition(".")[0]
    return re.sub("[^a-z0-9]+", "-", name.lower())[:64]


@cache
def _scanner(folder: Path) -> "Scanner":
    from kingfisher_sdk import Rules, Scanner

    rules = Rules(cache_dir=folder)
    if rules.cache_status == "bypassed":
        log.warning(
            "redaction_rules_not_cached",
            folder=str(folder),
            fix="Set RECALLD_CACHE to a folder that only you can write to.",
        )
    return Scanner(rules, base64=False, dedup=False)


def _put_away() -> None:
    _scanner.cache_clear()
    trim_heap()


_idle = IdleTimer(0, _put_away)


def put_away_after(seconds: float) -> None:
    """Its rules take 25 MB, and 0.4 s to load again. The latest time that was asked for holds."""
    _idle.touch(seconds)
