"""Which documents a query's filters let through."""

import numpy as np

from recalld.core.text import storable
from recalld.search.index.reader import IndexView
from recalld.search.index.segments import KINDS, Array, read_numbers
from recalld.search.query import Query
from recalld.store.connection import Connection
from recalld.store.queries import queries

SQL = queries("search")


def allowed(connection: Connection, view: IndexView, query: Query) -> Array:
    """A flag for each document."""
    if query.kinds:
        mask = np.array([kind in query.kinds for kind in KINDS])[view.kind]
    else:
        mask = view.kind != KINDS.index("system")
    mask &= view.live
    sessions = _sessions(connection, view, query)
    if not sessions.all():
        mask &= sessions[view.session]
    if query.since:
        mask &= view.at >= np.floor(query.since.timestamp())
    if query.until:
        mask &= view.at < query.until.timestamp()
    if query.branch is not None:
        numbers = read_numbers(connection, SQL["messages_on_branch"], branch=storable(query.branch))
        mask &= flags(view, view.known_places(numbers))
    return np.asarray(mask)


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
