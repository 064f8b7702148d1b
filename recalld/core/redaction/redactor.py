"""Redacting strings, decoded JSON and damaged lines."""

import gc
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from recalld.core.redaction import assignments, names
from recalld.core.redaction.names import Name
from recalld.core.redaction.scanner import Scanner
from recalld.core.redaction.spans import decode, encode, mark, replace

Redacted = tuple[str, int]
"""A text, and how many marks were put in it."""

_ROUNDS = 8
_RUN = 32
"""Groups that are walked together. Few hold a secret, and only their runs are walked again."""
_LONGEST_NAME = 128
_ID_KEY = re.compile(r"(?:^|_)(?:id|uuid|timestamp)\Z|(?:Id|ID|Uuid)\Z")
_ID = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?:toolu|call|msg|req|ses|prt|rs|fc)_[\w-]+"
    r"|[0-9a-f]{32}|\d{4}-\d\d-\d\dT[\d:.+Z-]+"
)


class Redactor:
    """The result for a string depends on that string, the name it is under, and the rules."""

    def __init__(self, patterns: Sequence[str], cache: Path) -> None:
        self._scanner = Scanner(patterns, cache)
        self.version = self._scanner.version

    def text(self, text: str) -> str:
        return self._redact(text)[0]

    def damaged(self, text: str) -> str:
        """Redact raw JSON that cannot be decoded, where a secret may break off half way."""
        return self._redact(text, cut=True)[0]

    def values(self, groups: Sequence[Sequence[dict[str, Any]]]) -> list[int]:
        """Redact every string and key in place, and count the redactions in each group."""
        starts = range(0, len(groups), _RUN)
        keys = set[str]()
        runs = [_strings(chain(*groups[start : start + _RUN]), keys) for start in starts]
        strings = keys.union(*runs)
        changes = {
            text: result
            for text, vendors in self._scanner.screen(strings).items()
            if (result := self._redact(text, vendors=vendors))[1]
        }
        labels = [text for text in strings if text[-3:].lower() in names.LAST_LETTERS]
        notable = {*changes, *filter(_name, chain(keys, labels))}
        counts = [0] * len(groups)
        for start, held in zip(starts, runs, strict=True):
            if not notable.isdisjoint(held):
                for place, group in enumerate(groups[start : start + _RUN], start):
                    if not notable.isdisjoint(_strings(group, keys)):
                        nodes = [node for level in _levels(group) for node in level]
                        counts[place] = sum(_rewrite(node, changes) for node in nodes)
        return counts

    def _redact(self, text: str, *, cut: bool = False, vendors: bool = True) -> Redacted:
        """Repeat until nothing changes: a mark may make a word boundary that a rule waits for."""
        data, total = encode(text), 0
        for _ in range(_ROUNDS):
            spans = self._scanner.find(data, cut=cut, vendors=vendors or total > 0)
            data, count = replace(data, spans) if spans else (data, 0)
            if not count:
                break
            total += count
        return (decode(data) if total else text), total


def _levels(values: Iterable[dict[str, Any]]) -> Iterator[list[Any]]:
    """The values, then all that they hold, and so on. The collector lists a level in one call."""
    level = list[Any](values)
    while level:
        yield level
        level = gc.get_referents(*level)


def _strings(values: Iterable[dict[str, Any]], all_keys: set[str]) -> set[str]:
    """Every string and key. The keys are also added to `all_keys`."""
    items = list(chain.from_iterable(_levels(values)))
    keys = set[str]().union(*[item for item in items if type(item) is dict])
    all_keys |= keys
    return keys.union([item for item in items if type(item) is str])


def _name(key: object) -> Name | None:
    return names.classify(key) if isinstance(key, str) and len(key) <= _LONGEST_NAME else None


def _label(text: object) -> Name | None:
    """What a string says of the value beside it: a flag, or the name in a name-value pair."""
    is_likely = isinstance(text, str) and text[-3:].lower() in names.LAST_LETTERS
    return _name(text) if is_likely else None


def _rewrite(node: object, changes: dict[str, Redacted]) -> int:
    if not isinstance(node, dict):
        return _rewrite_list(node, changes, None) if isinstance(node, list) else 0
    total = 0
    for key, value in node.items():
        name = _label(node.get("name", node.get("key"))) if key == "value" else _name(key)
        if isinstance(value, list) and name:
            total += _rewrite_list(value, changes, name)
        elif not (isinstance(value, str) and value in changes and _is_id(key, value)):
            node[key], count = _member(name, value, changes)
            total += count
    return total + _rewrite_keys(node, changes)


def _is_id(key: str, value: str) -> bool:
    """Messages are known by these, so even a user's own pattern leaves them alone."""
    return bool(_ID_KEY.search(key) and _ID.fullmatch(value))


def _rewrite_list(items: list[Any], changes: dict[str, Redacted], name: Name | None) -> int:
    total = 0
    flag = None
    for index, item in enumerate(items):
        is_flag = isinstance(item, str) and item.startswith("--")
        items[index], count = _member(None if is_flag else flag or name, item, changes)
        flag = _label(item) if is_flag and "=" not in item else None
        total += count
    return total


def _member(name: Name | None, value: object, changes: dict[str, Redacted]) -> tuple[object, int]:
    if name is Name.PASSWORD and type(value) is int and value >= 1000:
        return mark(name.value), 1
    if not isinstance(value, str):
        return value, 0
    text, count = changes.get(value, (value, 0))
    if name and (spans := assignments.in_member(name, data := encode(text))):
        data, more = replace(data, spans)
        return decode(data), count + more
    return text, count


def _rewrite_keys(node: dict[str, Any], changes: dict[str, Redacted]) -> int:
    """Keep the order, and number the keys that would otherwise fall together."""
    if changes.keys().isdisjoint(node):
        return 0
    members = list(node.items())
    taken = set(node)
    node.clear()
    total = 0
    for position, (key, value) in enumerate(members, 1):
        if key in changes:
            key, count = changes[key]
            total += count
            while key in taken:
                key += f" {position}"
            taken.add(key)
        node[key] = value
    return total
