"""Cutting text that is too long for one note. Redact it first, or a secret may be cut in two."""

import re
from collections.abc import Iterator

import msgspec

from recalld.core.text import one_line
from recalld.importers.items import FoundNote, Skipped
from recalld.notes.drafts import MAX_BYTES

_CONTEXT_CHARACTERS = 300
_CODE = re.compile(r"(?ms)^[ \t>]*(`{3,}|~{3,}).*?(?:^[ \t>]*\1[`~]*[ \t]*$|\Z)")
_BREAKS = tuple(map(re.compile, (r"(?<=\n\n)", r"(?<=\n)", r"(?<=[.!?] )|(?<=。)", r"(?<= )")))


def size(text: str) -> int:
    return len(text.encode(errors="replace"))


def fitted(note: FoundNote, context: str, body: str) -> Iterator[FoundNote | Skipped]:
    """The note with `body` as its text, or several notes. Each starts with `context`."""
    if size(context) + size(body) + 1 > MAX_BYTES and len(context) > _CONTEXT_CHARACTERS:
        context, body = one_line(context, _CONTEXT_CHARACTERS), f"{context}\n\n{body}"
    room = MAX_BYTES - size(context) - 1
    pieces: list[list[str]] = [[]]
    used = 0
    for part in [body] if size(body) <= room else _parts(body, room):
        if size(part) > room:
            yield Skipped(note.where, "a code block is longer than 16 KB", lost=True)
            continue
        if used + size(part) > room:
            pieces.append([])
            used = 0
        pieces[-1].append(part)
        used += size(part)
    for piece in filter(None, ("".join(parts).strip() for parts in pieces)):
        text = f"{context}\n{piece}" if context else piece
        yield msgspec.structs.replace(note, draft=msgspec.structs.replace(note.draft, text=text))


def _parts(body: str, room: int) -> Iterator[str]:
    end = 0
    for code in _CODE.finditer(body):
        yield from _prose(body[end : code.start()], room)
        yield code[0]
        end = code.end()
    yield from _prose(body[end:], room)


def _prose(text: str, room: int, level: int = 0) -> Iterator[str]:
    """Break at paragraphs, or failing that at lines, sentences, words or anywhere."""
    if size(text) <= room:
        yield text
    elif level == len(_BREAKS):
        yield from (text[start : start + room // 4] for start in range(0, len(text), room // 4))
    else:
        for part in _BREAKS[level].split(text):
            yield from _prose(part, room, level + 1)
