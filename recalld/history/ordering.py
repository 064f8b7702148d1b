"""The order of a session's messages: each file in its own order, and the files by time."""

import heapq
from collections.abc import Iterable
from datetime import datetime
from operator import attrgetter
from typing import Protocol, TypeVar


class _Ordered(Protocol):
    @property
    def at(self) -> datetime: ...
    @property
    def kind(self) -> str: ...
    @property
    def call(self) -> str | None: ...


_Row = TypeVar("_Row", bound=_Ordered)


def merged(files: Iterable[Iterable[_Row]]) -> list[_Row]:
    return list(heapq.merge(*map(_results_under_calls, files), key=attrgetter("at")))


def _results_under_calls(rows: Iterable[_Row]) -> list[_Row]:
    """Agents write parallel calls first, and then the results as they come."""
    groups: list[list[_Row]] = []
    of_call: dict[str, list[_Row]] = {}
    for row in rows:
        if row.kind == "tool_result" and row.call in of_call:
            of_call[row.call].append(row)
            continue
        groups.append([row])
        if row.kind == "tool_call" and row.call:
            of_call[row.call] = groups[-1]
    return [row for group in groups for row in group]
