"""The lines that an episode wrote, kept as marks by which they are found again.

A line is first squeezed: what a formatter may change (white space, quotation marks, brackets,
separators, comment signs) is dropped. Its mark is eight bytes: the first three of the squeezed
line, its length, and its checksum. The start and the length let a line be found inside other text,
as it must be when it was wrapped or joined, or when the agent replaced only a part of a line.
"""

import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Annotated

import msgspec

from recalld.agents.actions import Edit
from recalld.core.text import TRIM_MARK
from recalld.episodes.records import WrittenLines

Mark = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]

_LAYOUT = b" \t\r\f\v'\"`,;(){}\\#"
SHORTEST = 8
"""Shorter lines, such as `else:`, are in every file."""
_SHORTEST_ALONE = 3
"""For an episode that changed nothing longer, as from `0.19` to `0.21`."""
_LONGEST_INSIDE = 255
_SEARCHED_FOR_A_PART = 2000


def squeezed(text: str | bytes) -> list[bytes]:
    data = text.encode(errors="replace") if isinstance(text, str) else text
    return data.translate(None, _LAYOUT).replace(b"//", b"").split(b"\n")


def mark(line: bytes) -> int:
    """Of a squeezed line. It fits a `bigint`."""
    size = len(line) if len(line) <= _LONGEST_INSIDE else 0
    return int.from_bytes(line[:3], signed=True) << 40 | size << 32 | zlib.crc32(line)


def length(marked: int) -> int:
    """Of the squeezed line, or 0 if that is too long to be found inside other text."""
    return marked >> 32 & 255


def is_short(marked: int) -> bool:
    return 0 < length(marked) < SHORTEST


def held(wanted: set[int], text: bytes) -> set[int]:
    """The marks that a text holds as lines. A short one is most often a part of a line."""
    short = set(filter(is_short, wanted))
    return wanted & marks(text) | (found(short, text) if short else short)


def marks(text: str | bytes) -> set[int]:
    """Of every line that is long enough to tell one piece of work from another."""
    return {mark(line) for line in squeezed(text) if len(line) >= SHORTEST}


def found(wanted: Collection[int], text: bytes, replaced: Collection[int] = ()) -> set[int]:
    """The marks that a text holds, as lines or within them, but not within a `replaced` line."""
    lines = [(mark(line), line) for line in squeezed(text)]
    present = {marked for marked, _ in lines}.intersection(wanted)
    sought: dict[bytes, set[int]] = defaultdict(set)
    for marked in wanted:
        if marked not in present and length(marked):
            sought[(marked >> 40).to_bytes(3, signed=True)].add(marked)
    joined = b"".join(line for marked, line in lines if marked not in replaced)
    for start, candidates in sought.items():
        lengths = set(map(length, candidates))
        sums = {marked & 0xFFFFFFFF: marked for marked in candidates}
        at = joined.find(start)
        while at >= 0:
            for size in lengths:
                if (checksum := zlib.crc32(joined[at : at + size])) in sums:
                    present.add(sums[checksum])
            at = joined.find(start, at + 1)
    return present


@dataclass
class _File:
    """Squeezed lines, each with the message that added or removed it."""

    added: dict[bytes, str] = field(default_factory=dict)
    removed: dict[bytes, str] = field(default_factory=dict)
    taken_back: dict[bytes, str] = field(default_factory=dict)

    def change(self, edit: Edit, message: str) -> None:
        old, new = _lines(edit.old), _lines(edit.new)
        if edit.whole:
            old = list(self.added)
        elif len(old) == 1 and len(new) <= 1 and (line := self._holding(old[0])):
            old, new = [line], [line.replace(old[0], b"".join(new))]
        before, after = set(old), set(new)
        for line in old:
            if line not in after:
                if line in self.added:
                    self.taken_back[line] = self.added.pop(line)
                elif line not in self.taken_back:
                    self.removed[line] = message
        for line in new:
            if line not in before and self.removed.pop(line, None) is None:
                self.added.setdefault(line, message)
                self.taken_back.pop(line, None)

    def _holding(self, part: bytes) -> bytes | None:
        """The episode's own line, if an edit replaces a part of one."""
        if part in self.added or len(self.added) > _SEARCHED_FOR_A_PART:
            return None
        return next((line for line in self.added if part in line), None)


def _lines(text: str) -> list[bytes]:
    head, cut, tail = text.partition(TRIM_MARK)
    if cut:
        text = head.rpartition("\n")[0] + "\n" + tail.partition("\n")[2]
    # The file holds the secret, where the transcript holds a placeholder.
    return [line for line in squeezed(text) if line and b"[REDACTED" not in line]


def written(edits: Iterable[tuple[str, Edit]]) -> tuple[WrittenLines, ...]:
    """What is left of a series of edits, each given with its message."""
    files: dict[str, _File] = defaultdict(_File)
    for message, edit in edits:
        files[edit.path].change(edit, message)
        if edit.moved_to:
            files[edit.moved_to] = files.pop(edit.path)
    return _marked(files, SHORTEST) or _marked(files, _SHORTEST_ALONE)


def _marked(files: dict[str, _File], shortest: int) -> tuple[WrittenLines, ...]:
    result = []
    for path, file in files.items():
        rows: dict[str, list[list[int]]] = defaultdict(lambda: [[], [], []])
        for column, lines in enumerate((file.added, file.removed, file.taken_back)):
            for line, message in lines.items():
                if len(line) >= shortest:
                    rows[message][column].append(mark(line))
        result += [WrittenLines(path, message, *map(tuple, row)) for message, row in rows.items()]
    return tuple(result)
