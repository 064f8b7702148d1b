"""Redacting strings, decoded JSON and damaged lines."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from recalld.core.redaction import assignments, names
from recalld.core.redaction.names import Name
from recalld.core.redaction.scanner import Scanner
from recalld.core.redaction.spans import decode, encode, mark, replace

Redacted = tuple[str, int]
"""A text, and how many marks were put in it."""

_ROUNDS = 8
_LONGEST_NAME = 128
_ID_KEY = re.compile(r"(?:^|_)(?:id|uuid|timestamp)\Z|(?:Id|ID|Uuid)\Z")
_ID = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?:toolu|call|msg|req|ses|prt|rs|fc)_[\w-]+"
    r"|[0-9a-f]{32}|\d{4}-\d\d-\d\dT[\d:.+Z-]+"
)


class Texts:
    """The distinct keys and strings of some decoded JSON."""

    __slots__ = ("keys", "strings")

    def __init__(self, values: Iterable[dict[str, Any]]) -> None:
        _, keys, strings = _contents(values)
        self.keys, self.strings = set(keys), set(strings)


class Secrets(NamedTuple):
    """What `Redactor.find` found. It holds for any values among those that were searched."""

    changes: dict[str, Redacted]
    notable: set[str]
    """The texts that change, and those that name a value beside them as a secret."""

    def concern(self, texts: Texts) -> bool:
        return not (self.notable.isdisjoint(texts.keys) and self.notable.isdisjoint(texts.strings))

    def remove(self, values: Iterable[dict[str, Any]]) -> int:
        """Redact in place, and count the redactions."""
        nodes, keys, strings = _contents(values if self.notable else ())
        if self.notable.isdisjoint(chain(keys, strings)):
            return 0
        return sum(_rewrite(node, self.changes) for node in nodes)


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
        return list(map(self.find([Texts(chain.from_iterable(groups))]).remove, groups))

    def find(self, texts: Sequence[Texts]) -> Secrets:
        """All in one scan, which is far faster than several."""
        keys = set[str]().union(*(each.keys for each in texts))
        strings = keys.union(*(each.strings for each in texts))
        changes = {
            text: result
            for text, vendors in self._scanner.screen(strings).items()
            if (result := self._redact(text, vendors=vendors))[1]
        }
        labels = [text for text in strings if text[-3:].lower() in names.LAST_LETTERS]
        return Secrets(changes, {*changes, *filter(_name, chain(keys, labels))})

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


def _contents(group: Iterable[dict[str, Any]]) -> tuple[list[Any], list[str], list[str]]:
    """Every container, key and string of a group. This loop runs for each value captured."""
    nodes: list[Any] = list(group)
    keys: list[str] = []
    strings: list[str] = []
    for node in nodes:
        if type(node) is dict:
            keys += node
            node = node.values()
        for item in node:
            kind = type(item)
            if kind is str:
                strings.append(item)
            elif kind is dict or kind is list:
                nodes.append(item)
    return nodes, keys, strings


def _name(key: object) -> Name | None:
    return names.classify(key) if isinstance(key, str) and len(key) <= _LONGEST_NAME else None


def _label(text: object) -> Name | None:
    """What a string says of the value beside it: a flag, or the name in a name-value pair."""
    is_likely = isinstance(text, str) and text[-3:].lower() in names.LAST_LETTERS
    return _name(text) if is_likely else None


def _rewrite(node: dict[str, Any] | list[Any], changes: dict[str, Redacted]) -> int:
    if isinstance(node, list):
        return _rewrite_list(node, changes, None)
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
