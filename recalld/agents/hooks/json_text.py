"""Changing a JSON settings file so that the rest of it stays as typed, comments included."""

import copy
import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from recalld.agents.base import Json
from recalld.agents.hooks.contract import FileEdit
from recalld.agents.values import as_dict

_STRING = r'"(?:[^"\\]|\\.)*"'
_COMMENT = re.compile(rf"{_STRING}|//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*[}}\]])")
_GAP = re.compile(r"[\s,:]*")
_INDENT = re.compile(r'^[ \t]+(?=")', re.MULTILINE)
_decode_at = json.JSONDecoder().raw_decode


class _Member(NamedTuple):
    key: str
    start: int
    value: int
    end: int


def json_edit(path: Path, change: Callable[[Json], None], *, comments: bool = False) -> FileEdit:
    """`change` alters the parsed settings in place. `comments`: the agent allows them."""

    def apply(text: str) -> str:
        source = text if text.strip() else "{}\n"
        old = json.loads(_plain(source) if comments else source)
        if not isinstance(old, dict):
            raise ValueError("it is not a JSON object")
        new = copy.deepcopy(old)
        change(new)
        if new == old:
            return text
        for keys, value in _differences(old, new, ()):
            source = _put(source, keys, value)
        if json.loads(_plain(source)) != new:
            raise ValueError("it has a key twice")
        return source

    return FileEdit(path, apply)


def read_settings(path: Path) -> Json:
    """What an agent's settings file holds. One that is absent or broken sets nothing."""
    try:
        return as_dict(json.loads(_plain(path.read_text("utf-8-sig"))))
    except (OSError, ValueError, RecursionError):
        return {}


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda m: m[0] if m[0][0] == '"' else re.sub(r"[^\n]", " ", m[0]), text)


def _plain(text: str) -> str:
    """Strict JSON in which everything is at the same offset."""
    return _blanked(_LAST_COMMA, _blanked(_COMMENT, text))


def _differences(
    old: Json, new: Json, keys: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], object]]:
    """Each place that differs, with its new value: None if it has gone."""
    for key in old | new:
        before, after = old.get(key), new.get(key)
        if isinstance(before, dict) and isinstance(after, dict):
            yield from _differences(before, after, (*keys, key))
        elif before != after:
            yield (*keys, key), after


def _skip(plain: str, at: int) -> int:
    gap = _GAP.match(plain, at)
    return gap.end() if gap else at


def _members(plain: str, opening: int) -> tuple[list[_Member], int]:
    """The members of the object that opens here, and where it closes."""
    skip = partial(_skip, plain)
    members, at = [], skip(opening + 1)
    while plain[at] != "}":
        key, after = _decode_at(plain, at)
        members.append(_Member(key, at, skip(after), _decode_at(plain, skip(after))[1]))
        at = skip(members[-1].end)
    return members, at


def _at_the_end(
    text: str, plain: str, member: _Member, new: list[object], line: str, unit: str
) -> str | None:
    """Add or remove a list's last entry, if that is the whole change. The others stay as typed."""
    old = _decode_at(plain, member.value)[0]
    if not (isinstance(old, list) and old and new):
        return None
    ends = [member.value + 1]
    for _ in old:
        ends.append(_decode_at(plain, _skip(plain, ends[-1]))[1])
    if new[:-1] == old:
        entry = "\n" + json.dumps(new[-1], indent=unit, ensure_ascii=False)
        return text[: ends[-1]] + "," + entry.replace("\n", line + unit) + text[ends[-1] :]
    last = slice(ends[-2], ends[-1])
    if old[:-1] == new and text[last] == plain[last]:  # It holds no comment.
        return text[: last.start] + text[last.stop :]
    return None


def _put(text: str, keys: tuple[str, ...], value: object) -> str:
    plain = _plain(text)
    opening = plain.index("{")
    for key in keys[:-1]:
        opening = {member.key: member.value for member in _members(plain, opening)[0]}[key]
    members, closing = _members(plain, opening)
    place = {member.key: at for at, member in enumerate(members)}.get(keys[-1])
    unit = indent[0] if (indent := _INDENT.search(plain)) else "  "
    line = ("\r\n" if "\r\n" in text else "\n") + unit * len(keys)
    written = json.dumps(value, indent=unit, ensure_ascii=False).replace("\n", line)
    if place is None:
        entry = f"{line}{json.dumps(keys[-1])}: {written}"
        if members:
            return f"{text[: members[-1].end]},{entry}{text[members[-1].end :]}"
        return text[:closing].rstrip() + entry + line.removesuffix(unit) + text[closing:]
    member = members[place]
    if isinstance(value, list) and (edited := _at_the_end(text, plain, member, value, line, unit)):
        return edited
    if value is not None:
        start, end = member.value, member.end
    elif place:
        start, end = members[place - 1].end, member.end
    elif len(members) > 1:
        start, end = member.start, members[1].start
    else:
        start, end = opening + 1, closing
    comments = [found[0] for found in _COMMENT.finditer(text, start, end) if found[0][0] != '"']
    kept = "".join(f"{line}{comment}" for comment in comments) + (line if comments else "")
    return text[:start] + kept + ("" if value is None else written) + text[end:]
