"""All documents at one moment, as columns, and what is derived from them.

Each new message makes a new view. The large segments seldom change, so they have a view of their
own, the base, and a new view sorts and sums only the documents after it.
"""

from functools import cached_property
from typing import Any

import numpy as np

from recalld.search.index.segments import DOCUMENT, KINDS, Array, Segment

PROSE = KINDS.index("summary")
"""Kinds up to this one are what people and agents said to each other."""
SYSTEM = KINDS.index("system")

_PROMPT = KINDS.index("prompt")
_QUOTING_TERMS = 20_000
_NUMBER_BITS = 38
_NO_TURN = np.iinfo(np.int64).max


class IndexView:
    """A document is known by its place in the columns. Those of `base` keep their places."""

    def __init__(
        self, tables: dict[Segment, Array], removed: Array, base: "IndexView | None" = None
    ) -> None:
        self.base, self.removed = base, removed
        self.segments: list[Segment] = [*(base.segments if base is not None else ()), *tables]
        self._start = 0 if base is None else len(base)
        sizes = np.cumsum([self._start, *map(len, tables.values())]).tolist()
        self.offsets: list[int] = [*(base.offsets[:-1] if base is not None else ()), *sizes]
        """The first place of each segment, and then the number of places."""

        def own(name: str) -> list[Array]:
            return [table[name] for table in (*tables.values(), np.empty(0, DOCUMENT))]

        self.number = self._column("number", own("number"), np.int64)
        self.at = self._column("at", own("at"), np.uint32)
        self.length = self._column("length", own("length"), np.float32)
        self.kind = self._column("kind", own("kind"), np.uint8)
        self.subagent = self._column("subagent", own("subagent"), bool)
        numbers = np.concatenate(own("session"))
        new = np.setdiff1d(numbers, numbers[:0] if base is None else base.sessions)
        self.sessions: Array = self._column("sessions", [new], np.int64)
        """`sessions.number` for each value of `session`."""
        order = np.argsort(self.sessions, kind="stable")
        indexes = order[self.sessions[order].searchsorted(numbers)]
        narrow = np.min_scalar_type(len(self.sessions))  # Each common word of a query reads it all.
        self.session = self._column("session", [indexes.astype(narrow)], narrow)
        self._by_number = self._start + np.argsort(self.number[self._start :], kind="stable")
        self._numbers = self.number[self._by_number]
        self.live = np.ones(len(self), bool)
        self.live[self.known_places(removed)] = False

    def __len__(self) -> int:
        return len(self.number)

    def places(self, numbers: Array) -> Array:
        """The place of each message, or -1."""
        places = np.full(len(numbers), -1) if self.base is None else self.base.places(numbers)
        if not len(self._numbers):
            return places
        found = self._numbers.searchsorted(numbers).clip(max=len(self._numbers) - 1)
        return np.where(self._numbers[found] == numbers, self._by_number[found], places)

    def known_places(self, numbers: Array) -> Array:
        places = self.places(numbers)
        known: Array = places[places >= 0]
        return known

    def windows(self, places: Array, reach: int) -> Array:
        """A row for each place: the turns before it, itself and those after; -1 past an end."""
        own = self._turn_keys(places)[:, None]
        layers = [self._turns] if self.base is None else [self.base._turns, self._turns]
        found = []
        for keys in layers:
            steps = keys.searchsorted(own) + np.arange(-reach, reach + 1)
            found.append(keys.take(steps, mode="clip"))
        near = np.hstack(found)
        same = near >> _NUMBER_BITS == own >> _NUMBER_BITS
        same &= ((self.kind[places] <= PROSE) & self.live[places])[:, None]
        before = np.sort(np.where(same & (near < own), near, -1))[:, -reach:]
        after = np.sort(np.where(same & (near > own), near, _NO_TURN))[:, :reach]
        turns = np.hstack([before, own, after])
        rows = self.places(turns.ravel() & (1 << _NUMBER_BITS) - 1).reshape(turns.shape)
        rows[:, reach] = places
        return rows

    @property
    def session_length(self) -> Array:
        """The terms of each session, without those of the kind `system`."""
        lengths: Array = self._session_sums[0]
        return lengths

    @cached_property
    def quoting(self) -> Array:
        """Flag each session that is one vast prompt and little else, as other plugins write."""
        _, whole, prompted, prompts = self._session_sums
        flags: Array = (prompted >= _QUOTING_TERMS) & (prompts == 1) & (prompted >= 0.9 * whole)
        return flags

    @cached_property
    def _session_sums(self) -> Array:
        own = slice(self._start, None)
        kind, live = self.kind[own], self.live[own]
        length, prompt = self.length[own] * live, (kind == _PROMPT) & live
        summed = length * (kind != SYSTEM), length, length * prompt, prompt
        count = len(self.sessions)
        sums = np.array([np.bincount(self.session[own], values, count) for values in summed], float)
        if self.base is not None:
            sums[:, : len(self.base.sessions)] += self.base._session_sums
        return sums

    @cached_property
    def _turns(self) -> Array:
        """The keys of the prose after the base in order, between two that belong to no thread."""
        prose = (self.kind[self._start :] <= PROSE) & self.live[self._start :]
        keys = np.sort(self._turn_keys(self._start + np.flatnonzero(prose)))
        return np.concatenate([[-1], keys, [_NO_TURN]])

    def _turn_keys(self, places: Array) -> Array:
        """The thread above the message's number, so that keys sort in conversation order."""
        thread = 2 * self.session[places].astype(np.int64) + self.subagent[places]
        keys: Array = thread << _NUMBER_BITS | self.number[places]
        return keys

    def _column(self, name: str, own: list[Array], kind: Any) -> Array:
        inherited = [] if self.base is None else [getattr(self.base, name)]
        return np.concatenate([*inherited, *own], dtype=kind)
