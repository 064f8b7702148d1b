"""Which documents a query's filters let through."""

import threading

import numpy as np

from recalld.core.text import storable
from recalld.search.index.segments import KINDS, Array, read_numbers
from recalld.search.index.view import SYSTEM, IndexView
from recalld.search.query import Query
from recalld.store.connection import Connection
from recalld.store.queries import queries

SQL = queries("search")
_KEPT = 16


class Scope:
    """The documents that pass a query's filters, given the `sessions` that do."""

    def __init__(self, view: IndexView, query: Query, sessions: Array, on_branch: Array) -> None:
        if query.kinds:
            mask = np.array([kind in query.kinds for kind in KINDS]).take(view.kind)
        else:
            mask = view.kind != SYSTEM
        mask &= view.live
        if not sessions.all():
            mask &= sessions.take(view.session)
        if query.since:
            mask &= view.at >= np.floor(query.since.timestamp())
        if query.until:
            mask &= view.at < query.until.timestamp()
        if query.branch is not None:
            mask &= flags(view, view.known_places(on_branch))
        self.view = view
        self.mask: Array = mask
        self.size = int(np.count_nonzero(mask))
        self.session_length: Array = (
            np.bincount(view.session, view.length * mask, len(sessions))
            if query.kinds or query.since or query.until or query.branch is not None
            else view.session_length * sessions
        )


class ScopeCache:
    """Thread-safe. It keeps the scopes of the latest view that were asked for last."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._scopes: dict[object, Scope] = {}

    def of(self, connection: Connection, view: IndexView, query: Query) -> Scope:
        sessions = _sessions(connection, view, query)
        if query.branch is not None:
            branch = storable(query.branch)
            on_branch = read_numbers(connection, SQL["messages_on_branch"], branch=branch)
            return Scope(view, query, sessions, on_branch)
        key = query.kinds, query.since, query.until, sessions.tobytes()
        with self._lock:
            kept = {key: scope for key, scope in self._scopes.items() if scope.view is view}
            scope = kept.pop(key, None) or Scope(view, query, sessions, np.empty(0, np.int64))
            self._scopes = dict([*kept.items(), (key, scope)][-_KEPT:])
            return scope


def containing(connection: Connection, view: IndexView, text: str) -> Array:
    """Flag the documents that have `text` in them, by reading them all."""
    numbers = read_numbers(connection, SQL["messages_containing"], text=storable(text))
    return flags(view, view.known_places(numbers))


def flags(view: IndexView, places: Array) -> Array:
    mask = np.zeros(len(view), bool)
    mask[places] = True
    return mask


def _sessions(connection: Connection, view: IndexView, query: Query) -> Array:
    def listed(name: str, **parameters: str | list[str] | None) -> Array:
        clean = {k: storable(v) if isinstance(v, str) else v for k, v in parameters.items()}
        return np.isin(view.sessions, read_numbers(connection, SQL[name], **clean))

    mask = np.ones(len(view.sessions), bool)
    projects = None if query.projects is None else sorted(query.projects)
    if (projects, query.tool, query.machine) != (None, None, None):
        mask &= listed("sessions", projects=projects, tool=query.tool, machine=query.machine)
    if query.file is not None:
        mask &= listed("sessions_with_file", file=query.file.removeprefix("./"))
    if query.exclude_session is not None:
        mask &= ~listed("named_sessions", session_id=query.exclude_session)
    return mask
