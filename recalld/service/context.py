"""What every use case is given. It imports nothing slow, as every command loads it."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Protocol, TypeVar

from recalld.auth.access import Access, ForbiddenError
from recalld.core.errors import NotFoundError, UnavailableError
from recalld.core.instance import Instance, Status

if TYPE_CHECKING:
    from datetime import datetime, timedelta

    from recalld.core.events import Repository
    from recalld.core.invites import Invite, Welcome
    from recalld.episodes.views import Place
    from recalld.health.observations import Observations
    from recalld.history.dead import DeadLetter, Replayed
    from recalld.history.locations import CallerLocation
    from recalld.notes.callers import Fallback
    from recalld.search.searcher import Searcher
    from recalld.store.connection import Connection

P = ParamSpec("P")
R = TypeVar("R")


class Daemon(Protocol):
    """What only the daemon's layer can do, which this one may not import."""

    def check(self, instance: Instance, *, deep: bool = False) -> Observations: ...

    def status(self, instance: Instance) -> Status: ...
    def admit(self, instance: Instance, connection: Connection, secret: bytes) -> Welcome: ...
    def revoke(self, instance: Instance, connection: Connection, name: str) -> None: ...
    def invite(
        self,
        instance: Instance,
        connection: Connection,
        name: str,
        lasts: timedelta,
        projects: set[str],
        tenant: str | None,
    ) -> tuple[Invite, datetime]: ...
    def replace_backups(
        self, instance: Instance, connection: Connection, *, always: bool
    ) -> list[str]: ...
    def manual_backups(self, instance: Instance, connection: Connection) -> list[str]: ...
    def replay(
        self, instance: Instance, connection: Connection, letters: list[DeadLetter]
    ) -> Replayed: ...


class Database(Protocol):
    def connection(self) -> AbstractContextManager[Connection]: ...


class Services:
    """What lives as long as the server does, or as one call of a command."""

    def __init__(self, instance: Instance, pool: Database, daemon: Daemon) -> None:
        self.instance, self.pool, self.daemon = instance, pool, daemon
        self._searcher: Searcher | None = None
        self._lock = threading.Lock()

    @property
    def searcher(self) -> Searcher:
        if (host := HOST.get()) and host is not self:
            return host.searcher
        with self._lock:
            if self._searcher is None:
                from recalld.search.searcher import Searcher

                self._searcher = Searcher(self.instance)
            return self._searcher


HOST: ContextVar[Services | None] = ContextVar("host", default=None)
"""The daemon's, while it runs a command. Otherwise each command would load the model again."""


@dataclass(frozen=True)
class Caller:
    """Who asks. Only `token` and `machine` are proven; the rest is the caller's own word."""

    token: str | None = None
    """The token's name, or None on the owner's private socket."""
    client: str | None = None
    session: str | None = None
    """The agent's id of the session that asks."""
    folder: Path | None = None
    """A folder of this machine's. A caller from another has `whereabouts` in its place."""
    project: str | None = None
    """The project to use when a call names none, in place of the folder's."""
    machine: str | None = None
    """The joined machine whose token it is."""
    whereabouts: CallerLocation | None = None
    origin: str = "rest"
    """The face that the call came through: `cli`, `rest` or `mcp`."""
    show_progress: Callable[[int, int], None] | None = None
    """Hears how much of a long call is done, and of how much. It does not cross HTTP."""
    fallback: Fallback | None = None
    """What it chose to have notes judged by, where its own folder cannot."""

    @property
    def repository(self) -> Repository | None:
        """The one that a caller from another machine stands in."""
        here = self.whereabouts and self.whereabouts.here
        return here.repository if here else None

    @property
    def place(self) -> Place:
        """Where to look for the caller's checkout."""
        return "elsewhere" if self.machine or self.whereabouts else self.folder

    @property
    def location(self) -> str | None:
        """The caller's folder, on whichever machine. It is only for showing."""
        here = self.whereabouts and self.whereabouts.here
        return here.folder if here else str(self.folder) if self.folder else None


@dataclass(frozen=True)
class Context:
    services: Services
    access: Access
    caller: Caller
    hub: Callable[..., Any] | None = None
    """On a joined machine: it runs a use case, with its arguments, on the hub."""

    @property
    def instance(self) -> Instance:
        return self.services.instance

    @property
    def machine(self) -> str:
        return self.caller.machine or self.instance.identity.machine

    @property
    def searcher(self) -> Searcher:
        return self.services.searcher

    def connection(self) -> AbstractContextManager[Connection]:
        return self.services.pool.connection()

    def ask(
        self, use_case: Callable[Concatenate[Context, P], R], /, *args: P.args, **kwargs: P.kwargs
    ) -> R:
        """Run another use case where the database is."""
        if self.hub is None:
            return use_case(self, *args, **kwargs)
        result: R = self.hub(use_case, *args, **kwargs)
        return result

    def show_progress(self, done: int, total: int) -> None:
        if self.caller.show_progress:
            self.caller.show_progress(done, total)

    def limited_machine(self) -> str | None:
        """For what a limited machine may do to its own, and no other limited token at all."""
        if self.caller.machine is None:
            self.access.require_everything()
        return None if self.access.projects is None else self.caller.machine

    def require_command(self) -> None:
        if self.caller.token is not None and self.caller.machine is None:
            raise ForbiddenError("Only a command does this, on the hub or on a joined machine.")

    def project(self, connection: Connection, name: str | None = None) -> str | None:
        """The id of the project that is named, or else of the caller's own, if it has one.

        A project beyond the token's reach gets the same answer as one that does not exist.
        """
        name = name or self.caller.project
        found = self._find(connection, name)
        if (found is None and name) or (found is not None and not self.access.allows(found)):
            wanted = name or str(self.caller.location)
            raise NotFoundError(
                f"There is no project {wanted[:200]!r}. `recalld projects` lists them."
            )
        return found

    def scope(
        self,
        connection: Connection,
        project: str | None = None,
        *,
        everything: bool = False,
        widen: bool = True,
    ) -> frozenset[str] | None:
        """The ids of the projects to read, always within the token's reach. None is all.

        A caller whose folder belongs to no project reads everything, or without `widen` nothing.
        """
        if everything and not project:
            return self.access.projects
        if found := self.project(connection, project):
            return frozenset([found])
        return self.access.projects if widen or self.caller.location is None else frozenset()

    def _find(self, connection: Connection, name: str | None) -> str | None:
        from recalld.history import projects

        if self.caller.whereabouts:
            return self.caller.whereabouts.project(connection, name)
        try:
            return projects.scope(connection, name, folder=self.caller.folder)
        except NotFoundError:  # Only for a name, which `project` refuses in its own words.
            return None


def offline_context(instance: Instance, caller: Caller, reason: str) -> Context:
    """For a joined machine whose hub is away. Any use of the database or the daemon fails."""

    class Unreachable:
        def __getattr__(self, _name: str) -> Any:
            raise UnavailableError(reason)

    return Context(Services(instance, Unreachable(), Unreachable()), Access(), caller)
